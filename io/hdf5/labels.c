#include "io/hdf5/labels.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "io/arrays/element.h"

enum { PIECE_BYTES = 4 * MIB, LONGEST_ENUM_NAME = 1024, SMALL_INTEGERS = 1024 };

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

/* Most labels are small integers, and spelling each out would take most of the time. `classes` has
 * the class of each that was seen, plus 1. */
static int append_quickly(const struct label_column *column, const void *item,
                          int32_t classes[SMALL_INTEGERS], struct labels *labels, struct error *err)
{
    const bool is_integer = column->type.kind == 'i' || column->type.kind == 'u';
    const uint64_t value = is_integer ? *(const uint64_t *)item : SMALL_INTEGERS;
    if (value < SMALL_INTEGERS && classes[value])
        return labels_append_class(labels, classes[value] - 1, err);
    const int rc = append_item(column, item, labels, err);
    if (!rc && value < SMALL_INTEGERS)
        classes[value] = labels->classes[labels->count - 1] + 1;
    return rc;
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
    int32_t classes[SMALL_INTEGERS] = {0};
    int rc = items ? 0 : ERR_RESOURCE;
    for (int64_t first = 0; first < count && !rc; first += step) {
        struct range piece = range_from(first, step, count);
        if (!hdf5_read_part(column->dataset, column->memory_type, axis, piece, items)) {
            rc = hdf5_read_failure(column->name, err);
            break;
        }
        for (char *item = items; item < items + range_size(piece) * size; item += size) {
            rc = rc ? rc : append_quickly(column, item, classes, labels, err);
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

/* Opens the list's column of indices, if it has one. Returns the list's length, or -1. */
static int64_t open_index(hid_t file, const struct label_list *list, hid_t *index)
{
    if (!list->index_column)
        return list->labels->count;
    *index = H5Dopen2(file, list->index_column, H5P_DEFAULT);
    const hid_t space = *index < 0 ? *index : H5Dget_space(*index);
    const int64_t rows = space < 0 ? -1 : H5Sget_simple_extent_npoints(space);
    hdf5_release(space);
    return rows;
}

int hdf5_write_label_list(hid_t file, const struct label_list *list, const char *path,
                          struct error *err)
{
    const struct labels *labels = list->labels;
    bool integers = !list->is_text && labels_are_integers(labels);
    const size_t longest = labels_longest_name(labels);
    const bool is_variable = !integers && longest > LONGEST_PADDED_TEXT;
    size_t size = integers ? sizeof(int64_t) : is_variable ? sizeof(char *) : longest;
    const int64_t step = PIECE_BYTES / LONGEST_PADDED_TEXT;
    int64_t *series = allocate(step, sizeof *series + size, "labels", err);
    if (!series)
        return ERR_RESOURCE;
    char *items = (char *)(series + step);
    hid_t index = 0;
    const int64_t length = open_index(file, list, &index);
    hsize_t count = (hsize_t)length;
    hid_t type =
        integers ? H5Tcopy(H5T_NATIVE_INT64) : hdf5_text_type(is_variable ? H5T_VARIABLE : size);
    hid_t dataset = type < 0 || length < 0
                        ? H5I_INVALID_HID
                        : hdf5_create_dataset(file, list->name, type, 1, &count, 0);
    bool done = dataset >= 0;
    for (int64_t first = 0; first < length && done; first += step) {
        struct range piece = range_from(first, step, length);
        done = !index || hdf5_read_part(index, H5T_NATIVE_INT64, 0, piece, series);
        for (int64_t i = 0; i < range_size(piece) && done; i++) {
            const char *label = labels_name_of(labels, index ? series[i] : first + i);
            if (integers)
                (void)label_as_integer(label, (int64_t *)items + i);
            else if (is_variable)
                ((const char **)items)[i] = label;
            else
                strncpy(items + (size_t)i * size, label, size);
        }
        done = done && hdf5_write_rows(dataset, type, piece, items);
    }
    int rc = done && hdf5_finish_dataset(&dataset) ? 0 : hdf5_write_failure(path, err);
    hdf5_release(dataset);
    hdf5_release(type);
    hdf5_release(index);
    free(series);
    return rc;
}
