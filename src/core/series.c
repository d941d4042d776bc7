#include "core/series.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static int check_limits(const struct shape *shape, int64_t longest, struct error *err)
{
    if (shape->count < 1 || shape->channels < 1 || shape->min_length < 1)
        return fail(err, ERR_INPUT,
                    "holds no series, or a series with no values; check how it was made");
    double samples = shape->starts ? (double)shape->starts[shape->count]
                                   : (double)shape->count * (double)shape->max_length;
    char text[SHAPE_TEXT_SIZE];
    if (shape->max_length > longest || shape->channels > MAX_CHANNELS ||
        samples * (double)shape->channels > (double)MAX_VALUES)
        return fail(err, ERR_INPUT,
                    "the shape %s is beyond the limits (2^20 channels, length 2^28, 2^50 values); "
                    "check the sizes, or split the data",
                    shape_text(shape, text));
    return 0;
}

int shape_check(const struct shape *shape, struct error *err)
{
    return check_limits(shape, MAX_LENGTH, err);
}

int shape_check_long(const struct shape *shape, struct error *err)
{
    return check_limits(shape, MAX_VALUES, err);
}

int shape_append(struct shape *shape, int64_t *capacity, int64_t length, struct error *err)
{
    if (shape->count == 0)
        shape->min_length = shape->max_length = length;
    if (shape->starts || length != shape->max_length) {
        int64_t *starts =
            grow(shape->starts, capacity, shape->count + 2, sizeof *starts, "series lengths", err);
        if (!starts)
            return ERR_RESOURCE;
        if (!shape->starts)
            for (int64_t i = 0; i <= shape->count; i++)
                starts[i] = i * shape->max_length;
        starts[shape->count + 1] = starts[shape->count] + length;
        shape->starts = starts;
    }
    shape->min_length = min64(shape->min_length, length);
    shape->max_length = max64(shape->max_length, length);
    shape->count++;
    return 0;
}

/* The first index whose start is at least `position`, or the count. */
static int64_t first_from(const struct shape *shape, int64_t position)
{
    int64_t low = 0, high = shape->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (shape_start(shape, middle) < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t shape_find(const struct shape *shape, int64_t sample)
{
    return first_from(shape, sample + 1) - 1;
}

struct range shape_take(const struct shape *shape, struct range rows, int64_t values)
{
    int64_t limit = shape_start(shape, rows.begin) + values / shape->channels;
    int64_t end = first_from(shape, limit);
    if (shape_start(shape, end) > limit)
        end--;
    return (struct range){rows.begin, clamp64(end, rows.begin + 1, rows.end)};
}

static int64_t share_begin(const struct shape *shape, struct range rows, int64_t part,
                           int64_t parts)
{
    const int64_t first = shape_start(shape, rows.begin),
                  total = shape_start(shape, rows.end) - first;
    return first_from(shape, first + total / parts * part + ceil_div(total % parts * part, parts));
}

struct range shape_share_of(const struct shape *shape, struct range rows, int64_t part,
                            int64_t parts)
{
    return (struct range){share_begin(shape, rows, part, parts),
                          share_begin(shape, rows, part + 1, parts)};
}

struct range shape_share(const struct shape *shape, int64_t part, int64_t parts)
{
    return shape_share_of(shape, (struct range){0, shape->count}, part, parts);
}

static int by_length(const void *left, const void *right, void *shape)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    int64_t difference = shape_length(shape, a) - shape_length(shape, b);
    if (difference == 0)
        difference = a - b;
    return (difference > 0) - (difference < 0);
}

int order_by_length(const struct shape *shape, struct range rows, struct order *order,
                    struct error *err)
{
    *order = (struct order){rows, NULL};
    if (!shape->starts)
        return 0;
    order->indices = allocate(range_size(rows), sizeof *order->indices, "the order of series", err);
    if (!order->indices)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < range_size(rows); i++)
        order->indices[i] = rows.begin + i;
    qsort_r(order->indices, (size_t)range_size(rows), sizeof *order->indices, by_length,
            (void *)shape);
    return 0;
}

const char *shape_text(const struct shape *shape, char text[SHAPE_TEXT_SIZE])
{
    int used = snprintf(text, SHAPE_TEXT_SIZE, "%" PRId64 " x %" PRId64 " x %" PRId64, shape->count,
                        shape->channels, shape->min_length);
    if (shape->max_length != shape->min_length)
        snprintf(text + used, (size_t)(SHAPE_TEXT_SIZE - used), "..%" PRId64, shape->max_length);
    return text;
}

/* `part` has its channels, and no series yet. */
static int take_lengths(struct shape *part, const struct shape *whole, struct range rows,
                        struct error *err)
{
    if (!whole->starts && range_size(rows) > 0) {
        *part = (struct shape){range_size(rows), whole->channels, whole->max_length,
                               whole->max_length, NULL};
        return 0;
    }
    int rc = 0;
    int64_t capacity = 0;
    for (int64_t i = rows.begin; i < rows.end && !rc; i++)
        rc = shape_append(part, &capacity, shape_length(whole, i), err);
    return rc;
}

int series_set_create(struct series_set *set, const struct shape *whole, struct range rows,
                      enum precision precision, struct error *err)
{
    *set = (struct series_set){
        .shape = {.channels = whole->channels}, .first_id = rows.begin, .precision = precision};
    set->values = allocate(shape_values(whole, rows), precision_size(precision), "series", err);
    return set->values ? take_lengths(&set->shape, whole, rows, err) : ERR_RESOURCE;
}

int series_set_view(struct series_set *view, const struct series_set *whole, struct range rows,
                    struct error *err)
{
    *view = (struct series_set){{.channels = whole->shape.channels},
                                whole->first_id + rows.begin,
                                whole->precision,
                                series_values(whole, rows.begin),
                                .is_view = true};
    return take_lengths(&view->shape, &whole->shape, rows, err);
}

int series_set_copy(struct series_set *set, const struct series_set *whole, struct range rows,
                    struct error *err)
{
    int rc = series_set_create(set, &whole->shape, rows, whole->precision, err);
    set->first_id += whole->first_id;
    if (!rc)
        memcpy(set->values, series_values(whole, rows.begin),
               (size_t)shape_values(&whole->shape, rows) * precision_size(whole->precision));
    return rc;
}

int series_set_create_reduced(struct series_set *set, const struct series_set *whole,
                              const struct order *order, struct range positions, int64_t channels,
                              int64_t step, struct error *err)
{
    struct shape shape = {.channels = channels};
    int64_t capacity = 0;
    int rc = 0;
    for (int64_t i = positions.begin; i < positions.end && !rc; i++)
        rc = shape_append(&shape, &capacity, shape_length(&whole->shape, order_at(order, i)) / step,
                          err);
    rc = rc ? rc
            : series_set_create(set, &shape, (struct range){0, shape.count}, whole->precision, err);
    free(shape.starts);
    return rc;
}

void series_set_store(struct series_set *set, int64_t index, const double *values)
{
    int64_t count = shape_length(&set->shape, index) * set->shape.channels;
    if (set->precision == PRECISION_F64) {
        memcpy(series_values(set, index), values, (size_t)count * sizeof *values);
        return;
    }
    float *stored = series_values(set, index);
    for (int64_t i = 0; i < count; i++)
        stored[i] = (float)values[i];
}

void series_set_free(struct series_set *set)
{
    free(set->shape.starts);
    if (!set->is_view)
        free(set->values);
    *set = (struct series_set){0};
}
