#include "io/hdf5/labels.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "io/arrays/element.h"

enum { PIECE_BYTES = 4 * MIB, LONGEST_ENUM_NAME = 1024 };

struct label_column {
    const char *name;
    hid_t dataset, stored_type, memory_type;
    bool is_enum, is_variable;
    struct element type; /* in memory */
};

static int append_item(const struct label_column *column, const void *item, struct labels *labels,
                       struct error *err)
{
    if (!column->is_enum && !column->is_variable)
        return element_append_label(column->type, item, labels, err);
    char name[LONGEST_ENUM_NAME] = "";
    const char *text = name;
    if (column->is_variable && *(char *const *)item)
        text = *(char *const *)item;
    if (column->is_enum && H5Tenum_nameof(column->memory_type, item, name, sizeof name) < 0)
        return hdf5_read_failure(column->name, err);
    /* h5py stores booleans as an enum of these two names. */
    if (!strcmp(name, "FALSE") || !strcmp(name, "TRUE"))
        text = name[0] == 'T' ? "1" : "0";
    return element_append_label((struct element){'S', (int64_t)strlen(text), false}, text, labels,
                                err);
}

static int choose_memory_type(struct label_column *column, struct error *err)
{
    hid_t stored = column->stored_type = H5Dget_type(column->dataset);
    if (stored < 0)
        return hdf5_read_failure(column->name, err);
    H5T_class_t kind = H5Tget_class(stored);
    column->is_enum = kind == H5T_ENUM;
    column->is_variable = kind == H5T_STRING && H5Tis_variable_str(stored) > 0;
    if (kind == H5T_INTEGER) {
        bool is_unsigned = H5Tget_sign(stored) == H5T_SGN_NONE;
        column->type.kind = is_unsigned ? 'u' : 'i';
        column->memory_type = H5Tcopy(is_unsigned ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64);
    } else if (kind == H5T_FLOAT) {
        column->type.kind = 'f';
        column->memory_type = H5Tcopy(H5T_NATIVE_DOUBLE);
    } else if (kind == H5T_STRING || kind == H5T_ENUM) {
        column->type.kind = 'S';
        column->memory_type = H5Tget_native_type(stored, H5T_DIR_DEFAULT);
    } else {
        return fail(err, ERR_INPUT, "%s holds neither numbers nor strings; store labels as either",
                    column->name);
    }
    column->type.size = column->memory_type < 0 ? 0 : (int64_t)H5Tget_size(column->memory_type);
    return column->type.size ? 0 : hdf5_read_failure(column->name, err);
}

static int read_column(const struct label_column *column, int axis, int64_t count,
                       struct labels *labels, struct error *err)
{
    int64_t size = max64(column->type.size, 1), step = clamp64(PIECE_BYTES / size, 1, count);
    char *items = allocate(step, (size_t)size, "labels", err);
    int rc = items ? 0 : ERR_RESOURCE;
    for (int64_t first = 0; first < count && !rc; first += step) {
        struct range piece = range_from(first, step, count);
        if (!hdf5_read_part(column->dataset, column->memory_type, axis, piece, items)) {
            rc = hdf5_read_failure(column->name, err);
            break;
        }
        for (char *item = items; item < items + range_size(piece) * size; item += size) {
            rc = rc ? rc : append_item(column, item, labels, err);
            if (column->is_variable)
                H5free_memory(*(void **)item);
        }
    }
    free(items);
    return rc;
}

int hdf5_read_labels(hid_t dataset, const struct array *array, struct labels *labels,
                     struct error *err)
{
    struct label_column column = {.name = array->name, .dataset = dataset};
    int axis = 0;
    while (axis + 1 < array->rank && array->sizes[axis] == 1)
        axis++;
    int rc = choose_memory_type(&column, err);
    rc = rc ? rc : read_column(&column, axis, array_span(array, 0, array->rank), labels, err);
    hdf5_release(column.memory_type);
    hdf5_release(column.stored_type);
    return rc;
}

int hdf5_write_labels(hid_t file, const char *name, const struct labels *labels, const char *path,
                      struct error *err)
{
    bool integers = labels_are_integers(labels);
    const size_t longest = labels_longest_name(labels);
    const bool is_variable = !integers && longest > LONGEST_PADDED_TEXT;
    size_t size = integers ? sizeof(int64_t) : is_variable ? sizeof(char *) : longest;
    int64_t step = clamp64(PIECE_BYTES / (int64_t)size, 1, labels->count);
    char *items = allocate(step, size, "labels", err);
    if (!items)
        return ERR_RESOURCE;
    hsize_t count = (hsize_t)labels->count;
    hid_t type =
        integers ? H5Tcopy(H5T_NATIVE_INT64) : hdf5_text_type(is_variable ? H5T_VARIABLE : size);
    hid_t dataset = type < 0 ? type : hdf5_create_dataset(file, name, type, 1, &count, 0);
    bool done = dataset >= 0;
    for (int64_t first = 0; first < labels->count && done; first += step) {
        struct range piece = range_from(first, step, labels->count);
        for (int64_t i = 0; i < range_size(piece); i++) {
            const char *label = labels_name_of(labels, first + i);
            if (integers)
                (void)label_as_integer(label, (int64_t *)items + i);
            else if (is_variable)
                ((const char **)items)[i] = label;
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
