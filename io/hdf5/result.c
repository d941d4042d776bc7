/* Results as HDF5: one dataset for each column, and attributes that describe the run. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/version.h"
#include "io/hdf5/labels.h"
#include "io/output/result_writer.h"

enum { HELD_ROWS = 1 << 14, HELD_CELLS = HELD_ROWS * MAX_COLUMNS, HELD_BYTES = MIB };

struct stored_column {
    char *name; /* of its dataset */
    hid_t dataset, type;
    bool is_variable; /* its strings are stored at their own lengths */
    /* Rows not yet written. Variable strings follow one another, each with its terminator. */
    char *held;
    size_t variable_bytes;
};

struct hdf5_result {
    struct result base;
    hid_t file;
    struct stored_column *stored;
    int64_t capacity, held_count, written;
};

/* In HDF5 a slash would start a group, so it is written as in a URL. */
static void print_dataset_name(const void *column, FILE *stream)
{
    for (const char *letter = ((const struct column *)column)->name; *letter; letter++)
        fprintf(stream, *letter == '/' ? "%%%02X" : "%c", *letter);
}

static int name_datasets(struct hdf5_result *self, struct error *err)
{
    const struct result *result = &self->base;
    self->stored = allocate(result->column_count, sizeof *self->stored, "the result", err);
    for (int i = 0; i < result->column_count && self->stored; i++)
        if (!(self->stored[i].name =
                  print_to_memory(print_dataset_name, &result->columns[i], "the result", err)))
            return ERR_RESOURCE;
    return self->stored ? 0 : ERR_RESOURCE;
}

static size_t cell_size(const struct column *column)
{
    return column->type < COLUMN_TEXT ? sizeof(int64_t) : column->text_size;
}

/* Reopens the columns that an earlier run began, if it wrote any rows. */
static bool reopen_columns(struct hdf5_result *self)
{
    const htri_t has_rows = H5Lexists(self->file, self->stored[0].name, H5P_DEFAULT);
    for (int i = 0; i < self->base.column_count && has_rows > 0; i++)
        if ((self->stored[i].dataset = H5Dopen2(self->file, self->stored[i].name, H5P_DEFAULT)) < 0)
            return false;
    if (has_rows <= 0)
        return has_rows == 0;
    const hid_t space = H5Dget_space(self->stored[0].dataset);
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
    if (self->stored[index].dataset > 0) {
        const hid_t stored = H5Dget_type(self->stored[index].dataset);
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
    if (name_datasets(self, err))
        return ERR_RESOURCE;
    const bool is_new = result->staging.size == 0;
    self->file = hdf5_open_staging(&result->staging);
    if (self->file < 0 || !(is_new ? hdf5_stamp(self->file, RESULT_FORMAT, RESULT_FORMAT_VERSION)
                                   : reopen_columns(self)))
        return hdf5_write_failure(result->staging.name, err);
    self->capacity = HELD_CELLS / max64(result->column_count, MAX_COLUMNS);
    for (int i = 0; i < result->column_count; i++) {
        if ((self->stored[i].type = type_of_column(self, i)) < 0)
            return hdf5_write_failure(result->staging.name, err);
        self->stored[i].is_variable = H5Tis_variable_str(self->stored[i].type) > 0;
        if (!self->stored[i].is_variable)
            self->capacity =
                clamp64(HELD_BYTES / (int64_t)cell_size(&result->columns[i]), 1, self->capacity);
    }
    for (int i = 0; i < result->column_count; i++) {
        const size_t size = cell_size(&result->columns[i]);
        self->stored[i].held = allocate(
            1, self->stored[i].is_variable ? HELD_BYTES + size + 1 : (size_t)self->capacity * size,
            "result rows", err);
        if (!self->stored[i].held)
            return ERR_RESOURCE;
    }
    return 0;
}

static bool write_column(const struct hdf5_result *self, int index, struct range rows)
{
    const char *texts[HELD_ROWS];
    for (int64_t i = 0; self->stored[index].is_variable && i < range_size(rows); i++)
        texts[i] = i ? strchr(texts[i - 1], '\0') + 1 : self->stored[index].held;
    return hdf5_write_rows(self->stored[index].dataset, self->stored[index].type, rows,
                           self->stored[index].is_variable ? (const void *)texts
                                                           : self->stored[index].held);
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
            self->stored[i].dataset = hdf5_create_dataset(self->file, self->stored[i].name,
                                                          self->stored[i].type, 1, &size, chunk);
        if (self->stored[i].dataset < 0 ||
            (rows.begin > 0 && H5Dset_extent(self->stored[i].dataset, &size) < 0) ||
            (self->held_count > 0 && !write_column(self, i, rows)))
            return hdf5_write_failure(self->base.staging.name, err);
        self->stored[i].variable_bytes = 0;
    }
    self->written = rows.end;
    self->held_count = 0;
    return 0;
}

static int hdf5_result_add_row(struct result *result, const union cell *cells, struct error *err)
{
    struct hdf5_result *self = (struct hdf5_result *)result;
    bool is_full = self->held_count + 1 == self->capacity;
    for (int i = 0; i < result->column_count; i++) {
        const size_t size = cell_size(&result->columns[i]);
        char *slot =
            self->stored[i].held + (self->stored[i].is_variable ? self->stored[i].variable_bytes
                                                                : (size_t)self->held_count * size);
        if (self->stored[i].is_variable) {
            const size_t length = strnlen(cells[i].text, size);
            memcpy(slot, cells[i].text, length);
            slot[length] = '\0';
            self->stored[i].variable_bytes += length + 1;
            is_full |= self->stored[i].variable_bytes >= HELD_BYTES;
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
            char *to = self->stored[i].held + (size_t)self->held_count * size;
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
        if (!hdf5_finish_dataset(&self->stored[i].dataset))
            rc = hdf5_write_failure(result->staging.name, err);
    for (int i = 0; i < result->label_list_count && !rc; i++)
        rc = hdf5_write_label_list(self->file, &result->label_lists[i], result->staging.name, err);
    return rc || hdf5_finish_file(&self->file) ? rc : hdf5_write_failure(result->staging.name, err);
}

static void hdf5_result_release(struct result *result)
{
    struct hdf5_result *self = (struct hdf5_result *)result;
    for (int i = 0; self->stored && i < result->column_count; i++) {
        free(self->stored[i].name);
        hdf5_release(self->stored[i].dataset);
        hdf5_release(self->stored[i].type);
        free(self->stored[i].held);
    }
    free(self->stored);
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
