#include "io/output/matrix_file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/number.h"
#include "core/stop.h"
#include "core/version.h"
#include "io/hdf5/library.h"

enum { MOST_CHARACTERS = 24 }; /* of a distance and its comma */

struct matrix_file {
    struct result base;
    int64_t rows, columns;
    bool is_csv;
    const char *name; /* for messages */
    hid_t hdf5, dataset;
};

double matrix_file_bytes(const char *path, int64_t rows, int64_t columns)
{
    bool has_text = !path_is_hdf5(path) && !path_is_standard_output(path);
    return (double)rows * (double)columns *
           (double)(sizeof(double) + (has_text ? MOST_CHARACTERS : 0));
}

static int print_rows(const struct matrix_file *self, FILE *stream, struct error *err)
{
    double *row = allocate(self->columns, sizeof *row, "a row of the matrix", err);
    int rc = row ? 0 : ERR_RESOURCE;
    char text[NUMBER_TEXT_SIZE];
    for (int64_t i = 0; i < self->rows && !rc; i++) {
        if (!hdf5_read_part(self->dataset, H5T_NATIVE_DOUBLE, 0, (struct range){i, i + 1}, row))
            rc = hdf5_write_failure(self->name, err);
        for (int64_t j = 0; j < self->columns && !rc; j++)
            fprintf(stream, "%s%c", number_text(row[j], text), j + 1 < self->columns ? ',' : '\n');
        if (!rc && ferror(stream))
            rc = atomic_write_failure(self->name, err);
        rc = rc ? rc : stop_check(i * self->columns, err);
    }
    free(row);
    return rc;
}

static int matrix_finish(struct result *result, struct error *err)
{
    struct matrix_file *self = (struct matrix_file *)result;
    if (!self->is_csv)
        return hdf5_finish_dataset(&self->dataset) && hdf5_finish_file(&self->hdf5)
                   ? 0
                   : hdf5_write_failure(self->name, err);
    FILE *stream = result->file.path ? fopen(result->file.temporary, "w") : stdout;
    if (!stream)
        return atomic_write_failure(self->name, err);
    int rc = print_rows(self, stream, err);
    bool closed = (stream == stdout ? fflush(stream) : fclose(stream)) == 0;
    return rc || closed ? rc : atomic_write_failure(self->name, err);
}

static int matrix_describe(struct result *result, const char *name, const char *value,
                           struct error *err)
{
    const struct matrix_file *self = (struct matrix_file *)result;
    return hdf5_set_text(self->hdf5, name, value) ? 0 : hdf5_write_failure(self->name, err);
}

static void matrix_release(struct result *result)
{
    hdf5_release(((struct matrix_file *)result)->dataset);
    hdf5_release(((struct matrix_file *)result)->hdf5);
}

/* The scratch file loses its name at once, so nothing can leave it behind. */
static int create_scratch(struct matrix_file *self, double bytes, struct error *err)
{
    char path[PATH_MAX];
    const char *folder = getenv("TMPDIR");
    if (self->base.file.path)
        snprintf(path, sizeof path, "%s-XXXXXX", self->base.file.name);
    else
        snprintf(path, sizeof path, "%s/warpkin-XXXXXX", folder && *folder ? folder : "/tmp");
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return atomic_write_failure(path, err);
    close(descriptor);
    int rc = atomic_check_space(
        &(struct atomic_file){.path = self->base.file.path ? self->name : path, .temporary = path},
        bytes, err);
    if (!rc && (self->hdf5 = hdf5_create(path)) < 0)
        rc = hdf5_write_failure(path, err);
    unlink(path);
    return rc;
}

int matrix_file_open(const char *path, int64_t rows, int64_t columns, struct matrix_file **file,
                     struct error *err)
{
    static const struct result_writer writer = {
        .describe = matrix_describe, .finish = matrix_finish, .release = matrix_release};
    struct matrix_file *self = *file = allocate(1, sizeof *self, "the result", err);
    if (!self)
        return ERR_RESOURCE;
    *self = (struct matrix_file){{.writer = &writer},
                                 rows,
                                 columns,
                                 !path_is_hdf5(path),
                                 .name = path_is_standard_output(path) ? "standard output" : path};
    double bytes = matrix_file_bytes(path, rows, columns);
    int rc = path_is_standard_output(path) ? 0 : atomic_begin(&self->base.file, path, err);
    if (!rc)
        rc = self->is_csv ? create_scratch(self, bytes, err)
                          : atomic_check_space(&self->base.file, bytes, err);
    if (rc)
        return rc;
    if (!self->is_csv)
        self->hdf5 = hdf5_create(self->base.file.temporary);
    const hsize_t sizes[] = {(hsize_t)rows, (hsize_t)columns};
    if (self->hdf5 < 0 || !hdf5_stamp(self->hdf5, RESULT_FORMAT, RESULT_FORMAT_VERSION) ||
        (self->dataset =
             hdf5_create_dataset(self->hdf5, "distance", H5T_NATIVE_DOUBLE, 2, sizes, 0)) < 0)
        return hdf5_write_failure(self->name, err);
    return 0;
}

int matrix_file_write(struct matrix_file *file, struct range rows, struct range columns,
                      const double *values, struct error *err)
{
    const hsize_t start[] = {(hsize_t)rows.begin, (hsize_t)columns.begin},
                  sizes[] = {(hsize_t)range_size(rows), (hsize_t)range_size(columns)};
    hid_t in_file = H5Dget_space(file->dataset), in_memory = H5Screate_simple(2, sizes, NULL);
    bool done =
        in_file >= 0 && in_memory >= 0 &&
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, sizes, NULL) >= 0 &&
        H5Dwrite(file->dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, H5P_DEFAULT, values) >= 0;
    hdf5_release(in_memory);
    hdf5_release(in_file);
    return done ? 0 : hdf5_write_failure(file->name, err);
}

struct result *matrix_file_result(struct matrix_file *file)
{
    return file ? &file->base : NULL;
}
