#include "io/hdf5/result_loader.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/series.h"
#include "io/hdf5/result_reader.h"

struct loading {
    struct result_reader *reader;
    const struct result_loader *loader;
};

static int load_text(const struct loading *self, const char *name, struct error *err)
{
    char *text = NULL;
    int rc = result_reader_text(self->reader, name, &text, err);
    rc = rc || !text ? rc : self->loader->add_text(self->loader->state, name, text, err);
    free(text);
    return rc;
}

static int load_column(const struct loading *self, const struct result_entry *entry,
                       struct error *err)
{
    const struct result_loader *loader = self->loader;
    const struct column column = {entry->name, .type = entry->type};
    struct range rows = {0, 0};
    int rc = result_reader_sizes(self->reader, entry->name, 1, &rows.end, err);
    rc = rc ? rc : loader->start_column(loader->state, &column, err);
    return rc || rows.end == 0 ? rc
                               : result_reader_visit(self->reader, &column, 1, rows,
                                                     loader->add_cell, loader->state, err);
}

static int load_matrix(const struct loading *self, const struct result_entry *entry,
                       struct error *err)
{
    enum { PIECE_CELLS = 1 << 20 };
    const enum precision precision = entry->is_single ? PRECISION_F32 : PRECISION_F64;
    int64_t sizes[2] = {0};
    void *cells = NULL;
    int rc = result_reader_sizes(self->reader, entry->name, 2, sizes, err);
    const int64_t rows = sizes[0], columns = sizes[1];
    rc = rc ? rc
            : self->loader->start_matrix(self->loader->state, rows, columns, entry->is_single,
                                         &cells, err);
    if (rc || columns == 0)
        return rc;
    const int64_t step = max64(PIECE_CELLS / columns, 1);
    double *piece = allocate(step * columns, sizeof *piece, "a part of the matrix", err);
    rc = piece ? 0 : ERR_RESOURCE;
    for (int64_t first = 0; first < rows && !rc; first += step) {
        const struct range some = range_from(first, step, rows);
        rc = result_reader_rows(self->reader, entry->name, some, (struct range){0, columns}, piece,
                                err);
        for (int64_t i = 0; i < range_size(some) * columns && !rc; i++)
            sample_store(precision, cells, first * columns + i, piece[i]);
    }
    free(piece);
    return rc;
}

static int load_entry(void *loading, const struct result_entry *entry, struct error *err)
{
    return entry->axes == 0   ? load_text(loading, entry->name, err)
           : entry->axes == 1 ? load_column(loading, entry, err)
                              : load_matrix(loading, entry, err);
}

int result_file_load(const char *path, const struct result_loader *loader, struct error *err)
{
    struct loading self = {.loader = loader};
    int rc = result_reader_open(path, &self.reader, err);
    rc = rc ? rc : result_reader_list(self.reader, load_entry, &self, err);
    result_reader_close(self.reader);
    return rc;
}
