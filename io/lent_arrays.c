#include "io/lent_arrays.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

struct lent_reader {
    struct reader base;
    const struct lent_arrays *arrays;
    /* NULL unless an array on a GPU has gaps or another order. Fetching such an array a series at a
     * time could take far longer than whole, so each gets a copy of all the bytes that it spans. */
    char **copies;
};

static int check_sizes(const struct lent_arrays *self, const struct lent_array *array,
                       struct error *err)
{
    const int64_t *sizes = array->sizes;
    if (self->count > 0 && sizes[AXIS_OF_CHANNELS] != self->shape.channels)
        return fail(err, ERR_INPUT,
                    "series %" PRId64 " has %" PRId64 " channels, but those before it have %" PRId64
                    "; give all the same channels",
                    array->first, sizes[AXIS_OF_CHANNELS], self->shape.channels);
    if (sizes[AXIS_OF_CHANNELS] == 0 || sizes[AXIS_OF_TIME] == 0)
        return fail(err, ERR_INPUT, "series %" PRId64 " has no samples; drop it", array->first);
    const int64_t length = sizes[AXIS_OF_TIME];
    return shape_check_long(
        &(struct shape){sizes[AXIS_OF_SERIES], sizes[AXIS_OF_CHANNELS], length, length, NULL}, err);
}

int lent_arrays_add(struct lent_arrays *self, struct lent_array array, struct error *err)
{
    struct shape *shape = &self->shape;
    const int64_t count = array.sizes[AXIS_OF_SERIES], length = array.sizes[AXIS_OF_TIME];
    array.first = shape->count;
    int rc = count == 0 ? 0 : check_sizes(self, &array, err);
    if (rc || count == 0)
        return rc;
    struct lent_array *each =
        grow(self->each, &self->capacity, self->count + 1, sizeof *each, "a list of arrays", err);
    if (!each)
        return ERR_RESOURCE;
    self->each = each;
    each[self->count++] = array;
    self->held.end += count;
    self->needs_f64 |= !element_fits_f32(array.type);
    if (self->count == 1)
        *shape = (struct shape){count, array.sizes[AXIS_OF_CHANNELS], length, length, NULL};
    for (int64_t i = 0; i < count && self->count > 1 && !rc; i++)
        rc = shape_append(shape, &self->shape_capacity, length, err);
    return rc;
}

int lent_arrays_place(struct lent_arrays *self, const struct lent_arrays *part, int64_t first,
                      struct error *err)
{
    if (!(self->each = allocate(part->count, sizeof *self->each, "a list of arrays", err)))
        return ERR_RESOURCE;
    self->count = self->capacity = part->count;
    self->held = (struct range){first, first + part->shape.count};
    for (int64_t i = 0; i < part->count; i++) {
        self->each[i] = part->each[i];
        self->each[i].first += first;
    }
    return 0;
}

void lent_arrays_free(struct lent_arrays *self)
{
    free(self->each);
    free(self->shape.starts);
    labels_free(&self->labels);
    labels_free(&self->groups);
}

/* Whether it is in C order without gaps. */
static bool is_dense(const struct lent_array *array)
{
    int64_t stride = array->type.size;
    for (int axis = AXIS_OF_TIME; axis >= 0; stride *= array->sizes[axis--])
        if (array->sizes[axis] > 1 && array->strides[axis] != stride)
            return false;
    return true;
}

/* The offsets of the bytes that hold its elements. */
static struct range span_of(const struct lent_array *array)
{
    struct range span = {0, array->type.size};
    for (int axis = 0; axis < LENT_AXES; axis++) {
        const int64_t reach = (array->sizes[axis] - 1) * array->strides[axis];
        *(reach < 0 ? &span.begin : &span.end) += reach;
    }
    return span;
}

static struct lent_array array_holding(const struct lent_reader *self, int64_t series)
{
    int64_t low = 0;
    for (int64_t high = self->arrays->count - 1; low < high;) {
        const int64_t middle = (low + high + 1) / 2;
        if (self->arrays->each[middle].first <= series)
            low = middle;
        else
            high = middle - 1;
    }
    struct lent_array array = self->arrays->each[low];
    if (self->copies && self->copies[low]) {
        array.values = self->copies[low] - span_of(&array).begin;
        array.fetch = NULL;
    }
    return array;
}

/* Reads `count` elements that lie `stride` bytes apart. On a GPU they have no gaps. */
static int read_run(const struct lent_array *array, const char *from, int64_t stride, int64_t count,
                    double *values, struct error *err)
{
    const int64_t size = array->type.size;
    const bool has_gaps = !array->fetch && stride != size;
    const int rc = array->fetch ? array->fetch(values, from, count * size, err) : 0;
    for (int64_t i = 0; i < count && has_gaps; i++)
        memcpy((char *)values + i * size, from + i * stride, (size_t)size);
    if (!rc)
        elements_to_samples(array->type, array->fetch || has_gaps ? (void *)values : from, count,
                            values);
    return rc;
}

static const char *series_of(const struct lent_array *array, int64_t series)
{
    return array->values + (series - array->first) * array->strides[AXIS_OF_SERIES];
}

static bool is_held(const struct lent_arrays *arrays, int64_t series)
{
    return series >= arrays->held.begin && series < arrays->held.end;
}

static int read_time(struct reader *reader, const struct shape *shape, int64_t series,
                     struct range time, double *values, struct error *err)
{
    const struct lent_reader *self = (struct lent_reader *)reader;
    struct reader *elsewhere = self->arrays->elsewhere;
    if (!is_held(self->arrays, series))
        return elsewhere->read_time(elsewhere, shape, series, time, values, err);
    const struct lent_array array = array_holding(self, series);
    const char *first = series_of(&array, series) + time.begin * array.strides[AXIS_OF_TIME];
    int rc = 0;
    for (int64_t c = 0; c < shape->channels && !rc; c++)
        rc = read_run(&array, first + c * array.strides[AXIS_OF_CHANNELS],
                      array.strides[AXIS_OF_TIME], range_size(time), values + c * range_size(time),
                      err);
    return rc;
}

/* Reads the first of `rows`, and cuts them to as many as lie together with that one. */
static int read_some(struct lent_reader *self, const struct shape *shape, struct range *rows,
                     double *values, struct error *err)
{
    const struct lent_arrays *arrays = self->arrays;
    if (!is_held(arrays, rows->begin)) {
        if (rows->begin < arrays->held.begin)
            rows->end = min64(rows->end, arrays->held.begin);
        return arrays->elsewhere->read(arrays->elsewhere, shape, *rows, values, err);
    }
    const struct lent_array array = array_holding(self, rows->begin);
    rows->end = min64(rows->end, array.first + array.sizes[AXIS_OF_SERIES]);
    return is_dense(&array) ? read_run(&array, series_of(&array, rows->begin), array.type.size,
                                       shape_values(shape, *rows), values, err)
                            : reader_read_each(&self->base, shape, *rows, values, err);
}

static int read_series(struct reader *reader, const struct shape *shape, struct range rows,
                       double *values, struct error *err)
{
    int rc = 0;
    while (range_size(rows) > 0 && !rc) {
        struct range some = rows;
        rc = read_some((struct lent_reader *)reader, shape, &some, values, err);
        values += shape_values(shape, some);
        rows.begin = some.end;
    }
    return rc;
}

static void close_reader(struct reader *reader)
{
    struct lent_reader *self = (struct lent_reader *)reader;
    for (int64_t i = 0; self->copies && i < self->arrays->count; i++)
        free(self->copies[i]);
    free((void *)self->copies);
    free(self);
}

static int copy_if_scattered(struct lent_reader *self, int64_t index, struct error *err)
{
    const char *what = "a copy of an array on the GPU";
    const struct lent_array *array = &self->arrays->each[index];
    if (!array->fetch || is_dense(array))
        return 0;
    const struct range span = span_of(array);
    if (!self->copies)
        self->copies = (char **)allocate(self->arrays->count, sizeof *self->copies, what, err);
    if (!self->copies || !(self->copies[index] = allocate(range_size(span), 1, what, err)))
        return ERR_RESOURCE;
    return array->fetch(self->copies[index], array->values + span.begin, range_size(span), err);
}

/* A device can take one dense array as it is, if its kernels know the type. */
static struct sample_block block_of(const struct lent_arrays *arrays)
{
    const struct lent_array *array = arrays->each;
    struct sample_block block = {0};
    if (arrays->count == 1 && range_size(arrays->held) == arrays->shape.count && is_dense(array) &&
        element_as_sample_type(array->type, &block.type)) {
        block.values = array->values;
        block.fetch = array->fetch;
    }
    return block;
}

static int copy_shape(const struct shape *given, struct shape *shape, struct error *err)
{
    *shape = *given;
    if (!given->starts)
        return 0;
    if (!(shape->starts = allocate(given->count + 1, sizeof *shape->starts, "lengths", err)))
        return ERR_RESOURCE;
    memcpy(shape->starts, given->starts, (size_t)(given->count + 1) * sizeof *shape->starts);
    return 0;
}

static struct labels lend(const struct labels *labels, bool is_wanted)
{
    if (!is_wanted || labels->count == 0)
        return (struct labels){0};
    struct labels lent = *labels;
    lent.is_borrowed = true;
    return lent;
}

int lent_arrays_open(const struct lent_arrays *arrays, const struct read_options *options,
                     struct dataset *dataset, struct error *err)
{
    struct lent_reader *self = allocate(1, sizeof *self, "a reader", err);
    if (!self)
        return ERR_RESOURCE;
    *self = (struct lent_reader){{read_series, close_reader, .read_time = read_time,
                                  .is_concurrent = true, .block = block_of(arrays)},
                                 .arrays = arrays};
    dataset->reader = &self->base;
    dataset->has_labels = arrays->labels.count > 0;
    dataset->has_groups = arrays->groups.count > 0;
    dataset->labels = lend(&arrays->labels, options->wants_labels);
    dataset->groups = lend(&arrays->groups, options->wants_labels);
    dataset->is_lent = true;
    dataset->fits_f32 = !arrays->needs_f64;
    dataset_explain(dataset, "in memory");
    int rc = copy_shape(&arrays->shape, &dataset->shape, err);
    for (int64_t i = 0; i < arrays->count && !rc; i++)
        rc = copy_if_scattered(self, i, err);
    return rc;
}
