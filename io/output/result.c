#include "io/output/result.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/text.h"
#include "io/output/journal.h"

bool path_is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0;
}

bool path_is_hdf5(const char *path)
{
    return text_ends_with(text_of(path), ".h5") || text_ends_with(text_of(path), ".hdf5");
}

bool path_is_paf(const char *path)
{
    return text_ends_with(text_of(path), ".paf");
}

bool result_path_is_valid(const char *path)
{
    return path_is_standard_output(path) || text_ends_with(text_of(path), ".csv") ||
           path_is_hdf5(path);
}

int result_open(const char *path, const struct column *columns, int column_count,
                struct result **result, struct error *err)
{
    *result = NULL;
    if (!path)
        return 0;
    const struct result_writer *writer = path_is_hdf5(path)  ? &result_hdf5
                                         : path_is_paf(path) ? &result_paf
                                                             : &result_csv;
    struct result *self = *result = allocate(1, writer->size, "the result", err);
    if (!self)
        return ERR_RESOURCE;
    self->writer = writer;
    self->column_count = column_count;
    memcpy(self->columns, columns, (size_t)column_count * sizeof *columns);
    int rc = path_is_standard_output(path) ? 0 : atomic_begin(&self->file, path, err);
    return rc ? rc : writer->start(self, err);
}

int result_add_row(struct result *result, const union cell *cells, struct error *err)
{
    if (!result)
        return 0;
    return result->journal.vault ? journal_add_row(result, cells, err)
                                 : result->writer->add_row(result, cells, err);
}

int result_describe(struct result *result, const char *name, const char *value, struct error *err)
{
    return result && result->writer->describe ? result->writer->describe(result, name, value, err)
                                              : 0;
}

int result_describe_printed(struct result *result, const char *name,
                            void (*print)(const void *context, FILE *), const void *context,
                            struct error *err)
{
    if (!result || !result->writer->describe)
        return 0;
    char *text = print_to_memory(print, context, name, err);
    const int rc = text ? result_describe(result, name, text, err) : ERR_RESOURCE;
    free(text);
    return rc;
}

int result_commit(struct result *result, struct error *err)
{
    int rc = result && result->journal.vault ? journal_play(result, err) : 0;
    rc = rc || !result ? rc : result->writer->finish(result, err);
    return !rc && result && result->file.path ? atomic_commit(&result->file, err) : rc;
}

void result_close(struct result *result)
{
    if (!result)
        return;
    result->writer->release(result);
    atomic_end(&result->file);
    free(result->journal.held);
    free(result);
}
