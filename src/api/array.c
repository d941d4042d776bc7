#include "api/array.h"

#include <inttypes.h>
#include <string.h>

#include "api/status.h"
#include "core/memory.h"
#include "kernels/shared_gpu.h"

static const struct element elements[] = {
    [WARPKIN_FLOAT32] = {'f', 4, false},        [WARPKIN_FLOAT64] = {'f', 8, false},
    [WARPKIN_INT8] = {'i', 1, false},           [WARPKIN_INT16] = {'i', 2, false},
    [WARPKIN_INT32] = {'i', 4, false},          [WARPKIN_INT64] = {'i', 8, false},
    [WARPKIN_UINT8] = {'u', 1, false},          [WARPKIN_UINT16] = {'u', 2, false},
    [WARPKIN_UINT32] = {'u', 4, false},         [WARPKIN_UINT64] = {'u', 8, false},
    [WARPKIN_TEXT] = {0, sizeof(char *), false}};

int64_t array_element_size(int32_t type)
{
    return elements[type].size;
}

bool array_set_strides(warpkin_array *array)
{
    int64_t stride = array_element_size(array->type);
    for (int64_t axis = array->axes - 1; axis >= 0; axis--) {
        array->strides[axis] = stride;
        if (__builtin_mul_overflow(stride, array->shape[axis], &stride))
            return false;
    }
    return true;
}

static int take(const warpkin_array *given, warpkin_array *array, struct error *err)
{
    const int rc = status_take_sized(array, sizeof *array, given, "warpkin_array", err);
    if (rc)
        return rc;
    if (array->type < WARPKIN_FLOAT32 || array->type >= COUNT_OF(elements))
        return fail(err, ERR_USAGE, "an array has the type %d; give an enum warpkin_type",
                    array->type);
    if (array->memory != WARPKIN_HOST && array->memory != WARPKIN_CUDA)
        return fail(err, ERR_USAGE, "an array is in memory %d; give an enum warpkin_memory",
                    array->memory);
    if (array->axes < 1 || array->axes > LENT_AXES)
        return fail(err, ERR_INPUT,
                    "an array has %" PRId64
                    " axes; give (series, channel, time), (series, time) or (time)",
                    array->axes);
    bool is_empty = false, is_negative = false;
    for (int axis = 0; axis < array->axes; axis++) {
        is_empty |= array->shape[axis] == 0;
        is_negative |= array->shape[axis] < 0;
    }
    const bool has_strides = array->strides[0] || array->strides[1] || array->strides[2];
    if (is_negative || (!has_strides && !array_set_strides(array)))
        return fail(err, ERR_USAGE, "an array has an impossible shape; correct it");
    return array->values || is_empty ? 0 : fail(err, ERR_USAGE, "an array has no values; set them");
}

int array_add_samples(const warpkin_array *given, struct lent_arrays *arrays, struct error *err)
{
    /* For an array of 1, 2 or 3 axes, what each stands for. */
    static const int roles[LENT_AXES][LENT_AXES] = {
        {AXIS_OF_TIME},
        {AXIS_OF_SERIES, AXIS_OF_TIME},
        {AXIS_OF_SERIES, AXIS_OF_CHANNELS, AXIS_OF_TIME}};
    warpkin_array array;
    const int rc = take(given, &array, err);
    if (rc)
        return rc;
    if (array.type == WARPKIN_TEXT)
        return fail(err, ERR_INPUT, "an array holds text; give samples as numbers");
    struct lent_array lent = {array.values, elements[array.type], .sizes = {1, 1, 1},
                              .fetch = array.memory == WARPKIN_CUDA ? cuda_fetch : NULL};
    for (int axis = 0; axis < array.axes; axis++) {
        lent.sizes[roles[array.axes - 1][axis]] = array.shape[axis];
        lent.strides[roles[array.axes - 1][axis]] = array.strides[axis];
    }
    return lent_arrays_add(arrays, lent, err);
}

static int append_label(const warpkin_array *array, int64_t index, struct labels *labels,
                        struct error *err)
{
    const char *item = (const char *)array->values + index * array->strides[0], *text = NULL;
    /* Labels often come in runs, and spelling a number takes far longer than this. */
    if (index > 0 &&
        memcmp(item, item - array->strides[0], (size_t)elements[array->type].size) == 0)
        return labels_append_class(labels, labels->classes[index - 1], err);
    if (array->type != WARPKIN_TEXT)
        return element_append_label(elements[array->type], item, labels, err);
    memcpy((void *)&text, item, sizeof text);
    return labels_append_name(labels, text_of(text ? text : ""), err);
}

int array_read_labels(const warpkin_array *given, int64_t count, const char *what,
                      struct labels *labels, struct error *err)
{
    warpkin_array array;
    int rc = take(given, &array, err);
    if (!rc && (array.axes != 1 || array.memory != WARPKIN_HOST))
        return fail(err, ERR_INPUT,
                    "has %" PRId64 " series; give as many %s, in one axis on the host", count,
                    what);
    if (!rc && array.shape[0] != count)
        return fail(err, ERR_INPUT, "has %" PRId64 " series; give as many %s, not %" PRId64, count,
                    what, array.shape[0]);
    for (int64_t i = 0; i < count && !rc; i++)
        if ((rc = append_label(&array, i, labels, err)))
            error_prefix(err, "the %s of series %" PRId64, what, i);
    return rc ? rc : labels_parse_numbers(labels, err);
}
