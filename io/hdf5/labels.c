#include "io/hdf5/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/number.h"
#include "io/text/encoding.h"

enum { PIECE_BYTES = 4 * MIB, LONGEST_ENUM_NAME = 1024 };

struct label_column {
    const char *name;
    hid_t dataset, stored_type, memory_type;
    H5T_class_t kind;
    bool is_unsigned, is_variable;
    size_t size; /* of one label in memory */
};

static int append_string(struct labels *labels, struct text text, struct error *err)
{
    char *room = allocate(3 * (int64_t)text_size(text), 1, "a label", err);
    int rc = room ? labels_append(labels, encoding_to_utf8(text, room), err) : ERR_RESOURCE;
    free(room);
    return rc;
}

static int append_item(const struct label_column *column, const void *item, struct labels *labels,
                       struct error *err)
{
    char text[LONGEST_ENUM_NAME] = "";
    if (column->is_variable) {
        const char *string = *(char *const *)item;
        return append_string(labels, text_of(string ? string : ""), err);
    }
    if (column->kind == H5T_STRING)
        return append_string(
            labels, (struct text){item, (const char *)item + strnlen(item, column->size)}, err);
    if (column->kind == H5T_ENUM &&
        H5Tenum_nameof(column->memory_type, item, text, sizeof text) < 0)
        return hdf5_read_failure(column->name, err);
    if (column->kind == H5T_FLOAT && !isnan(*(const double *)item))
        number_text(*(const double *)item, text);
    if (column->kind == H5T_INTEGER && column->is_unsigned)
        snprintf(text, sizeof text, "%" PRIu64, *(const uint64_t *)item);
    else if (column->kind == H5T_INTEGER)
        snprintf(text, sizeof text, "%" PRId64, *(const int64_t *)item);
    /* h5py stores booleans as an enum of these two names. */
    if (column->kind == H5T_ENUM && (!strcmp(text, "FALSE") || !strcmp(text, "TRUE")))
        return labels_append(labels, text_of(text[0] == 'T' ? "1" : "0"), err);
    return append_string(labels, text_of(text), err);
}

static int choose_memory_type(struct label_column *column, struct error *err)
{
    hid_t stored = column->stored_type = H5Dget_type(column->dataset);
    if (stored < 0)
        return hdf5_read_failure(column->name, err);
    column->kind = H5Tget_class(stored);
    column->is_unsigned = column->kind == H5T_INTEGER && H5Tget_sign(stored) == H5T_SGN_NONE;
    column->is_variable = column->kind == H5T_STRING && H5Tis_variable_str(stored) > 0;
    if (column->kind == H5T_INTEGER)
        column->memory_type = H5Tcopy(column->is_unsigned ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64);
    else if (column->kind == H5T_FLOAT)
        column->memory_type = H5Tcopy(H5T_NATIVE_DOUBLE);
    else if (column->kind == H5T_STRING || column->kind == H5T_ENUM)
        column->memory_type = H5Tget_native_type(stored, H5T_DIR_DEFAULT);
    else
        return fail(err, ERR_INPUT, "%s holds neither numbers nor strings; store labels as either",
                    column->name);
    column->size = column->memory_type < 0 ? 0 : H5Tget_size(column->memory_type);
    return column->size ? 0 : hdf5_read_failure(column->name, err);
}

/* Sets how many labels lie in each step of the first axis: 1, or all of them for a row. */
static int check_extent(const struct label_column *column, int64_t count, int64_t *per_row,
                        struct error *err)
{
    hsize_t sizes[H5S_MAX_RANK] = {0};
    hid_t space = H5Dget_space(column->dataset);
    int rank = space < 0 ? -1 : H5Sget_simple_extent_dims(space, sizes, NULL);
    int64_t stored = rank < 0 ? -1 : H5Sget_simple_extent_npoints(space);
    hdf5_release(space);
    if (stored < 0)
        return hdf5_read_failure(column->name, err);
    *per_row = sizes[0] == 1 ? max64(count, 1) : 1;
    if (stored == count && (sizes[0] == 1 || sizes[0] == (hsize_t)count))
        return 0;
    return fail(err, ERR_INPUT,
                "%s holds %" PRId64 " labels for %" PRId64
                " series; store one for each, with series along the first axis of the samples",
                column->name, stored, count);
}

static int read_column(const struct label_column *column, int64_t count, int64_t per_row,
                       struct labels *labels, struct error *err)
{
    int64_t rows = count / per_row, step = clamp64(PIECE_BYTES / (int64_t)column->size, 1, rows);
    char *items = allocate(step * per_row, column->size, "labels", err);
    int rc = items ? 0 : ERR_RESOURCE;
    for (int64_t row = 0; row < rows && !rc; row += step) {
        struct range piece = range_from(row, step, rows);
        if (!hdf5_read_rows(column->dataset, column->memory_type, piece, items)) {
            rc = hdf5_read_failure(column->name, err);
            break;
        }
        for (int64_t i = 0; i < range_size(piece) * per_row; i++) {
            void *item = items + (size_t)i * column->size;
            rc = rc ? rc : append_item(column, item, labels, err);
            if (column->is_variable)
                H5free_memory(*(void **)item);
        }
    }
    free(items);
    return rc;
}

int hdf5_read_labels(hid_t file, const char *name, int64_t count, struct labels *labels,
                     struct error *err)
{
    struct label_column column = {.name = name, .dataset = H5Dopen2(file, name, H5P_DEFAULT)};
    int64_t per_row = 1;
    int rc = column.dataset < 0 ? hdf5_read_failure(name, err) : 0;
    rc = rc ? rc : check_extent(&column, count, &per_row, err);
    rc = rc ? rc : choose_memory_type(&column, err);
    rc = rc ? rc : read_column(&column, count, per_row, labels, err);
    hdf5_release(column.memory_type);
    hdf5_release(column.stored_type);
    hdf5_release(column.dataset);
    return rc;
}

int hdf5_write_labels(hid_t file, const char *name, const struct labels *labels, const char *path,
                      struct error *err)
{
    bool integers = labels_are_integers(labels);
    size_t size = integers ? sizeof(int64_t) : labels_longest_name(labels);
    int64_t step = clamp64(PIECE_BYTES / (int64_t)size, 1, labels->count);
    char *items = allocate(step, size, "labels", err);
    if (!items)
        return ERR_RESOURCE;
    hsize_t count = (hsize_t)labels->count;
    hid_t type = integers ? H5Tcopy(H5T_NATIVE_INT64) : hdf5_text_type(size);
    hid_t dataset = type < 0 ? type : hdf5_create_dataset(file, name, type, 1, &count, 0);
    bool done = dataset >= 0;
    for (int64_t first = 0; first < labels->count && done; first += step) {
        struct range piece = range_from(first, step, labels->count);
        for (int64_t i = 0; i < range_size(piece); i++) {
            const char *label = labels_name_of(labels, first + i);
            if (integers)
                (void)label_as_integer(label, (int64_t *)items + i);
            else
                strncpy(items + (size_t)i * size, label, size);
        }
        done = hdf5_write_rows(dataset, type, piece, items);
    }
    int rc = done && hdf5_finish_dataset(&dataset) ? 0 : hdf5_write_failure(path, err);
    hdf5_release(dataset);
    hdf5_release(type);
    free(items);
    return rc;
}
