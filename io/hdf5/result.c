/* Results as HDF5: one dataset for each column, and attributes that describe the run. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/version.h"
#include "io/hdf5/library.h"
#include "io/output/result_writer.h"

enum { HELD_ROWS = 1 << 14, HELD_BYTES = MIB };

struct hdf5_result {
    struct result base;
    hid_t file, datasets[MAX_COLUMNS], types[MAX_COLUMNS];
    bool is_variable[MAX_COLUMNS]; /* its strings are stored at their own lengths */
    /* Rows not yet written. Variable strings follow one another, each with its terminator. */
    char *held[MAX_COLUMNS];
    size_t variable_bytes[MAX_COLUMNS];
    int64_t capacity, held_count, written;
};

static size_t cell_size(const struct column *column)
{
    return column->type < COLUMN_TEXT ? sizeof(int64_t) : column->text_size;
}

/* Reopens the columns that an earlier run began, if it wrote any rows. */
static bool reopen_columns(struct hdf5_result *self)
{
    const htri_t has_rows = H5Lexists(self->file, self->base.columns[0].name, H5P_DEFAULT);
    for (int i = 0; i < self->base.column_count && has_rows > 0; i++)
        if ((self->datasets[i] = H5Dopen2(self->file, self->base.columns[i].name, H5P_DEFAULT)) < 0)
            return false;
    if (has_rows <= 0)
        return has_rows == 0;
    const hid_t space = H5Dget_space(self->datasets[0]);
    self->written = space < 0 ? -1 : H5Sget_simple_extent_npoints(space);
    hdf5_release(space);
    return self->written >= 0;
}

/* A column that an earlier run began keeps its type. */
static hid_t type_of_column(const struct hdf5_result *self, int index)
{
    const struct column *column = &self->base.columns[index];
    if (column->type < COLUMN_TEXT)
        return H5Tcopy(column->type == COLUMN_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64);
    bool is_variable = column->type == COLUMN_LONG_TEXT || column->text_size > LONGEST_PADDED_TEXT;
    if (self->datasets[index] > 0) {
        const hid_t stored = H5Dget_type(self->datasets[index]);
        if (stored < 0)
            return stored;
        is_variable = H5Tis_variable_str(stored) > 0;
        hdf5_release(stored);
    }
    return hdf5_text_type(is_variable ? H5T_VARIABLE : column->text_size);
}

static int hdf5_result_start(struct result *result, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_result *self = (struct hdf5_result *)result;
    const bool is_new = result->staging.size == 0;
    self->file = hdf5_open_staging(&result->staging);
    if (self->file < 0 || !(is_new ? hdf5_stamp(self->file, RESULT_FORMAT, RESULT_FORMAT_VERSION)
                                   : reopen_columns(self)))
        return hdf5_write_failure(result->staging.name, err);
    self->capacity = HELD_ROWS;
    for (int i = 0; i < result->column_count; i++) {
        if ((self->types[i] = type_of_column(self, i)) < 0)
            return hdf5_write_failure(result->staging.name, err);
        self->is_variable[i] = H5Tis_variable_str(self->types[i]) > 0;
        if (!self->is_variable[i])
            self->capacity =
                clamp64(HELD_BYTES / (int64_t)cell_size(&result->columns[i]), 1, self->capacity);
    }
    for (int i = 0; i < result->column_count; i++) {
        const size_t size = cell_size(&result->columns[i]);
        self->held[i] = allocate(
            1, self->is_variable[i] ? HELD_BYTES + size + 1 : (size_t)self->capacity * size,
            "result rows", err);
        if (!self->held[i])
            return ERR_RESOURCE;
    }
    return 0;
}

static bool write_column(const struct hdf5_result *self, int index, struct range rows)
{
    const char *texts[HELD_ROWS];
    for (int64_t i = 0; self->is_variable[index] && i < range_size(rows); i++)
        texts[i] = i ? strchr(texts[i - 1], '\0') + 1 : self->held[index];
    return hdf5_write_rows(self->datasets[index], self->types[index], rows,
                           self->is_variable[index] ? (const void *)texts : self->held[index]);
}

/* Writes the buffered rows. Datasets are created at the first write, so that a table that fits in
 * one buffer is stored contiguously and does not take a whole chunk. */
static int write_held(struct hdf5_result *self, bool is_last, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct range rows = {self->written, self->written + self->held_count};
    hsize_t size = (hsize_t)rows.end, chunk = is_last ? 0 : (hsize_t)self->capacity;
    for (int i = 0; i < self->base.column_count; i++) {
        if (rows.begin == 0)
            self->datasets[i] = hdf5_create_dataset(self->file, self->base.columns[i].name,
                                                    self->types[i], 1, &size, chunk);
        if (self->datasets[i] < 0 ||
            (rows.begin > 0 && H5Dset_extent(self->datasets[i], &size) < 0) ||
            (self->held_count > 0 && !write_column(self, i, rows)))
            return hdf5_write_failure(self->base.staging.name, err);
    }
    self->written = rows.end;
    self->held_count = 0;
    memset(self->variable_bytes, 0, sizeof self->variable_bytes);
    return 0;
}

static int hdf5_result_add_row(struct result *result, const union cell *cells, struct error *err)
{
    struct hdf5_result *self = (struct hdf5_result *)result;
    bool is_full = self->held_count + 1 == self->capacity;
    for (int i = 0; i < result->column_count; i++) {
        const size_t size = cell_size(&result->columns[i]);
        char *slot = self->held[i] + (self->is_variable[i] ? self->variable_bytes[i]
                                                           : (size_t)self->held_count * size);
        if (self->is_variable[i]) {
            const size_t length = strnlen(cells[i].text, size);
            memcpy(slot, cells[i].text, length);
            slot[length] = '\0';
            self->variable_bytes[i] += length + 1;
            is_full |= self->variable_bytes[i] >= HELD_BYTES;
        } else if (result->columns[i].type >= COLUMN_TEXT) {
            strncpy(slot, cells[i].text, size);
        } else {
            memcpy(slot, &cells[i], sizeof *cells);
        }
    }
    self->held_count++;
    return is_full ? write_held(self, false, err) : 0;
}

static int hdf5_result_add_numbers(struct result *result, const void *cells, int64_t rows,
                                   struct error *err)
{
    struct hdf5_result *self = (struct hdf5_result *)result;
    const size_t size = sizeof(union cell), row_size = (size_t)result->column_count * size;
    int rc = 0;
    for (int64_t done = 0, count = 0; done < rows && !rc; done += count) {
        count = min64(rows - done, self->capacity - self->held_count);
        for (int i = 0; i < result->column_count; i++) {
            const char *from = (const char *)cells + (size_t)done * row_size + (size_t)i * size;
            char *to = self->held[i] + (size_t)self->held_count * size;
            for (size_t row = 0; row < (size_t)count; row++)
                memcpy(to + row * size, from + row * row_size, size);
        }
        self->held_count += count;
        rc = self->held_count == self->capacity ? write_held(self, false, err) : 0;
    }
    return rc;
}

static int hdf5_result_flush(struct result *result, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_result *self = (struct hdf5_result *)result;
    const int rc = self->held_count > 0 ? write_held(self, false, err) : 0;
    return rc || H5Fflush(self->file, H5F_SCOPE_GLOBAL) >= 0
               ? rc
               : hdf5_write_failure(result->staging.name, err);
}

static int hdf5_result_describe(struct result *result, const char *name, const char *value,
                                struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    bool done = hdf5_set_text(((struct hdf5_result *)result)->file, name, value);
    return done ? 0 : hdf5_write_failure(result->staging.name, err);
}

static int hdf5_result_finish(struct result *result, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_result *self = (struct hdf5_result *)result;
    int rc = write_held(self, true, err);
    for (int i = 0; i < result->column_count && !rc; i++)
        if (!hdf5_finish_dataset(&self->datasets[i]))
            rc = hdf5_write_failure(result->staging.name, err);
    return rc || hdf5_finish_file(&self->file) ? rc : hdf5_write_failure(result->staging.name, err);
}

static void hdf5_result_release(struct result *result)
{
    struct hdf5_result *self = (struct hdf5_result *)result;
    for (int i = 0; i < result->column_count; i++) {
        hdf5_release(self->datasets[i]);
        hdf5_release(self->types[i]);
        free(self->held[i]);
    }
    hdf5_release(self->file);
}

const struct result_writer result_hdf5 = {.format = "HDF5",
                                          .size = sizeof(struct hdf5_result),
                                          .start = hdf5_result_start,
                                          .add_row = hdf5_result_add_row,
                                          .add_numbers = hdf5_result_add_numbers,
                                          .describe = hdf5_result_describe,
                                          .flush = hdf5_result_flush,
                                          .finish = hdf5_result_finish,
                                          .release = hdf5_result_release};
