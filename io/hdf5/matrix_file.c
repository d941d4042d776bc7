#include "io/output/matrix_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/number.h"
#include "core/version.h"
#include "io/hdf5/labels.h"
#include "io/hdf5/matrix_dataset.h"

static const char DATASET[] = "distance";

/* A dataset of a MiB or more starts at a multiple of this many bytes, so that no chunk shares a
 * page or a disk block with another. */
enum { DATASET_ALIGNMENT = 128 << 10 };

/* In CSV, for a distance and its comma. */
static const int MOST_CHARACTERS[] = {[PRECISION_F32] = 16, [PRECISION_F64] = 24};

struct matrix_file {
    struct result base;
    int64_t rows, columns;
    enum precision stored;
    bool is_of_rows[MOST_LABEL_LISTS]; /* for each of the result's lists of labels */
    int scratch;
    char scratch_path[PATH_MAX];
    hid_t hdf5, dataset; /* a new file has no dataset until matrix_file_allocate */
};

double matrix_file_bytes(const char *path, int64_t rows, int64_t columns, enum precision stored)
{
    bool has_text = !path_is_hdf5(path) && !path_is_standard_output(path);
    return (double)rows * (double)columns *
           ((double)precision_size(stored) + (has_text ? MOST_CHARACTERS[stored] : 0));
}

const char *matrix_file_text(double distance, enum precision stored, char text[NUMBER_TEXT_SIZE])
{
    return stored == PRECISION_F32 ? number_text_f32((float)distance, text)
                                   : number_text(distance, text);
}

static int read_rows(const struct matrix_file *self, struct range rows, double *values,
                     struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    return hdf5_read_part(self->dataset, H5T_NATIVE_DOUBLE, 0, rows, values)
               ? 0
               : hdf5_write_failure(self->base.staging.name, err);
}

/* Prints the fields before a row's distances. They are empty for a row of headings, which is -1. */
static void print_row_labels(const struct matrix_file *self, int64_t row, FILE *stream)
{
    for (int i = 0; i < self->base.label_list_count; i++)
        if (self->is_of_rows[i]) {
            csv_put_text(row < 0 ? "" : labels_name_of(self->base.label_lists[i].labels, row),
                         stream);
            putc(',', stream);
        }
}

static void print_column_labels(const struct matrix_file *self, FILE *stream)
{
    for (int i = 0; i < self->base.label_list_count; i++) {
        if (self->is_of_rows[i])
            continue;
        print_row_labels(self, -1, stream);
        for (int64_t j = 0; j < self->columns; j++) {
            csv_put_text(labels_name_of(self->base.label_lists[i].labels, j), stream);
            putc(j + 1 < self->columns ? ',' : '\n', stream);
        }
    }
}

static int print_rows(const struct matrix_file *self, FILE *stream, struct error *err)
{
    enum { CELLS_AT_A_TIME = 1 << 18 }; /* since HDF5 spends time on each chunk that a read meets */
    const int64_t height = clamp64(CELLS_AT_A_TIME / self->columns, 1, self->rows);
    double *values = allocate(height * self->columns, sizeof *values, "rows of the matrix", err);
    int rc = values ? 0 : ERR_RESOURCE;
    char text[NUMBER_TEXT_SIZE];
    print_column_labels(self, stream);
    for (int64_t i = 0; i < self->rows && !rc; i++) {
        const double *row = values + i % height * self->columns;
        rc = i % height ? 0 : read_rows(self, range_from(i, height, self->rows), values, err);
        print_row_labels(self, i, stream);
        for (int64_t j = 0; j < self->columns && !rc; j++)
            fprintf(stream, "%s%c", matrix_file_text(row[j], self->stored, text),
                    j + 1 < self->columns ? ',' : '\n');
        if (!rc && ferror(stream))
            rc = atomic_write_failure(result_name(&self->base), err);
        rc = rc ? rc : staging_check_stop(&self->base.staging, i * self->columns, err);
    }
    free(values);
    return rc;
}

static int finish_hdf5(struct matrix_file *self, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    const struct result *result = &self->base;
    int rc = 0;
    for (int i = 0; i < result->label_list_count && !rc; i++)
        rc = hdf5_write_label_list(self->hdf5, &result->label_lists[i], result->staging.name, err);
    return rc || (hdf5_finish_dataset(&self->dataset) && hdf5_finish_file(&self->hdf5))
               ? rc
               : hdf5_write_failure(result->staging.name, err);
}

static int matrix_finish(struct result *result, struct error *err)
{
    struct matrix_file *self = (struct matrix_file *)result;
    if (!result->is_printed)
        return finish_hdf5(self, err);
    FILE *stream = result->file.path ? fopen(result->file.temporary, "w") : stdout;
    if (!stream)
        return atomic_write_failure(result_name(result), err);
    int rc = print_rows(self, stream, err);
    bool closed = (stream == stdout ? fflush(stream) : fclose(stream)) == 0;
    return rc || closed ? rc : atomic_write_failure(result_name(result), err);
}

static int matrix_describe(struct result *result, const char *name, const char *value,
                           struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    const struct matrix_file *self = (struct matrix_file *)result;
    return hdf5_set_text(self->hdf5, name, value) ? 0
                                                  : hdf5_write_failure(result->staging.name, err);
}

static int matrix_flush(struct result *result, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    return H5Fflush(((struct matrix_file *)result)->hdf5, H5F_SCOPE_GLOBAL) >= 0
               ? 0
               : hdf5_write_failure(result->staging.name, err);
}

static void matrix_release(struct result *result)
{
    struct matrix_file *self = (struct matrix_file *)result;
    hdf5_release(self->dataset);
    hdf5_release(self->hdf5);
    if (*self->scratch_path && self->scratch >= 0)
        close(self->scratch);
}

/* Creates the staging file for CSV without checkpoints. It is unlinked at once, so no failure can
 * leave it behind. */
static int create_scratch(struct matrix_file *self, struct error *err)
{
    const struct atomic_file *file = &self->base.file;
    const char *folder = getenv("TMPDIR");
    char *path = self->scratch_path;
    if (file->path)
        snprintf(path, PATH_MAX, "%s-XXXXXX", file->name);
    else
        snprintf(path, PATH_MAX, "%s/warpkin-XXXXXX", folder && *folder ? folder : "/tmp");
    if ((self->scratch = mkostemp(path, O_CLOEXEC)) < 0)
        return atomic_write_failure(path, err);
    unlink(path);
    self->base.staging.name = file->path ? file->path : path;
    self->base.staging.descriptor = self->scratch;
    return 0;
}

/* Checks the space for the matrix, with rows of `stored_columns` cells in the staging file. */
static int check_disk(const struct matrix_file *self, int64_t stored_columns, struct error *err)
{
    const double rows = (double)self->rows;
    const double bytes = rows * (double)stored_columns * (double)precision_size(self->stored);
    const double text_bytes = rows * (double)self->columns * MOST_CHARACTERS[self->stored];
    return result_check_disk(&self->base, bytes, self->base.is_printed ? text_bytes : bytes, err);
}

static int matrix_start(struct result *result, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct matrix_file *self = (struct matrix_file *)result;
    int rc = result->is_printed && !*result->staging.path ? create_scratch(self, err) : 0;
    rc = rc ? rc : check_disk(self, self->columns, err);
    if (rc)
        return rc;
    const bool is_new = result->staging.size == 0;
    self->hdf5 = hdf5_open_aligned_staging(&result->staging, MIB, DATASET_ALIGNMENT);
    const bool is_ready =
        self->hdf5 >= 0 &&
        (is_new ? hdf5_stamp(self->hdf5, RESULT_FORMAT, RESULT_FORMAT_VERSION)
                : (self->dataset = H5Dopen2(self->hdf5, DATASET, H5P_DEFAULT)) >= 0);
    return is_ready ? 0 : hdf5_write_failure(result->staging.name, err);
}

int matrix_file_open(const char *path, int64_t rows, int64_t columns, enum precision stored,
                     struct matrix_file **file, struct error *err)
{
    static const struct result_writer writer = {.format = "HDF5",
                                                .size = sizeof(struct matrix_file),
                                                .start = matrix_start,
                                                .describe = matrix_describe,
                                                .flush = matrix_flush,
                                                .finish = matrix_finish,
                                                .release = matrix_release};
    struct result *result = NULL;
    const int rc = result_open_with(&writer, path, &result, err);
    struct matrix_file *self = *file = (struct matrix_file *)result;
    if (rc)
        return rc;
    self->rows = rows;
    self->columns = columns;
    self->stored = stored;
    result->is_printed = !path_is_hdf5(path);
    return 0;
}

void matrix_file_add_labels(struct matrix_file *file, struct label_list list, bool is_of_rows)
{
    file->is_of_rows[file->base.label_list_count] = is_of_rows;
    file->base.label_lists[file->base.label_list_count++] = list;
}

/* The flush extends the file to hold the dataset, so that writers only fill it in. */
static int create_dataset(struct matrix_file *self, const struct matrix_layout *layout,
                          struct error *err)
{
    const int rc = check_disk(self, round_up(self->columns, layout->chunk_columns), err);
    if (rc)
        return rc;
    self->dataset = hdf5_create_matrix(self->hdf5, DATASET, layout);
    return self->dataset < 0 ? hdf5_write_failure(self->base.staging.name, err)
                             : matrix_flush(&self->base, err);
}

int matrix_file_allocate(struct matrix_file *file, int64_t chunk_rows, int64_t chunk_columns,
                         struct matrix_layout *layout, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    const bool is_contiguous = chunk_rows == 1 || chunk_columns == 1;
    *layout =
        (struct matrix_layout){file->rows, file->columns, file->stored, chunk_rows,
                               .chunk_columns = is_contiguous ? file->columns : chunk_columns};
    const int rc = file->dataset > 0 ? 0 : create_dataset(file, layout, err);
    return rc || hdf5_locate_matrix(file->dataset, layout)
               ? rc
               : fail(err, ERR_OTHER,
                      "%s: HDF5 does not keep the matrix in one block of the file; report this, "
                      "with the library's version",
                      file->base.staging.name);
}

struct result *matrix_file_result(struct matrix_file *file)
{
    return file ? &file->base : NULL;
}
