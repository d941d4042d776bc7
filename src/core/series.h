/* series.h - a set of series in memory.
 *
 * Series lie one after another, and within a series channel follows channel. */
#ifndef CORE_SERIES_H
#define CORE_SERIES_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"
#include "core/range.h"

/* Limits far above real use. They keep every product of sizes within 64 bits, and positions
 * inside one series within the 32 bits that the kernels index with. */
#define MAX_LENGTH ((int64_t)1 << 28)
#define MAX_CHANNELS ((int64_t)1 << 20)
#define MAX_VALUES ((int64_t)1 << 50)

enum precision { PRECISION_F32, PRECISION_F64 };

struct shape {
    int64_t count, channels;
    int64_t min_length, max_length;
    int64_t *starts; /* count + 1 running totals of length, owned; NULL if lengths are equal */
};

struct series_set {
    struct shape shape;
    int64_t first_id; /* the index in its file of series 0 */
    enum precision precision;
    void *values; /* float or double; always finite */
    bool is_view; /* it borrows the values */
};

static inline size_t precision_size(enum precision precision)
{
    return precision == PRECISION_F32 ? sizeof(float) : sizeof(double);
}

/* The summed length of the series before `index`, which may equal the count. */
static inline int64_t shape_start(const struct shape *shape, int64_t index)
{
    return shape->starts ? shape->starts[index] : index * shape->max_length;
}

static inline int64_t shape_length(const struct shape *shape, int64_t index)
{
    return shape_start(shape, index + 1) - shape_start(shape, index);
}

/* How many numbers the series in `rows` hold. */
static inline int64_t shape_values(const struct shape *shape, struct range rows)
{
    return (shape_start(shape, rows.end) - shape_start(shape, rows.begin)) * shape->channels;
}

static inline int64_t shape_all_values(const struct shape *shape)
{
    return shape_values(shape, (struct range){0, shape->count});
}

static inline double shape_mean_length(const struct shape *shape)
{
    return (double)shape_start(shape, shape->count) / (double)max64(shape->count, 1);
}

static inline void *series_values(const struct series_set *set, int64_t index)
{
    size_t before = (size_t)(shape_start(&set->shape, index) * set->shape.channels);
    return (char *)set->values + before * precision_size(set->precision);
}

/* Refuses an empty shape, or one beyond the limits, with ERR_INPUT. */
int shape_check(const struct shape *shape, struct error *err);

/* As shape_check, but without the limit on length, for series that are read in parts. */
int shape_check_long(const struct shape *shape, struct error *err);

/* Adds a series while a shape is being discovered. `capacity` starts at 0. */
int shape_append(struct shape *shape, int64_t *capacity, int64_t length, struct error *err);

/* The series that holds a sample, counted through all series in turn. */
int64_t shape_find(const struct shape *shape, int64_t sample);

/* The most series from the start of `rows` that hold at most `values` numbers, but at least one
 * series. */
struct range shape_take(const struct shape *shape, struct range rows, int64_t values);

/* Part `part` of `parts`: consecutive series, of near-equal summed length. It may be empty. */
struct range shape_share(const struct shape *shape, int64_t part, int64_t parts);

/* The same within `rows`. */
struct range shape_share_of(const struct shape *shape, struct range rows, int64_t part,
                            int64_t parts);

/* The series of a range by ascending length. */
struct order {
    struct range rows;
    int64_t *indices; /* free this; NULL if lengths are equal */
};

int order_by_length(const struct shape *shape, struct range rows, struct order *order,
                    struct error *err);

static inline int64_t order_at(const struct order *order, int64_t position)
{
    return order->indices ? order->indices[position] : order->rows.begin + position;
}

/* Writes "count x channels x length", with a range for unequal lengths. */
enum { SHAPE_TEXT_SIZE = 96 };
const char *shape_text(const struct shape *shape, char text[SHAPE_TEXT_SIZE]);

static inline double sample_at(enum precision precision, const void *values, int64_t at)
{
    return precision == PRECISION_F32 ? ((const float *)values)[at] : ((const double *)values)[at];
}

static inline void sample_store(enum precision precision, void *values, int64_t at, double value)
{
    if (precision == PRECISION_F32)
        ((float *)values)[at] = (float)value;
    else
        ((double *)values)[at] = value;
}

static inline double series_sample(const struct series_set *set, const void *values, int64_t at)
{
    return sample_at(set->precision, values, at);
}

/* A set of one series that borrows `values`, with the channels and precision of `kind`. */
static inline struct series_set series_view(const struct series_set *kind, int64_t length,
                                            void *values)
{
    struct series_set view = {
        {1, kind->shape.channels, length, length, NULL}, 0, kind->precision, values, true};
    return view;
}

/* Makes room for the series `rows` of a file of shape `whole`. Free the set even on failure. */
int series_set_create(struct series_set *set, const struct shape *whole, struct range rows,
                      enum precision precision, struct error *err);

/* A set that borrows the values of `rows` from `whole`. Free it even on failure. */
int series_set_view(struct series_set *view, const struct series_set *whole, struct range rows,
                    struct error *err);

/* As series_set_create, and copies the values of `rows` from a set in memory. */
int series_set_copy(struct series_set *set, const struct series_set *whole, struct range rows,
                    struct error *err);

/* Makes room for the series at `positions` of an order, but with `channels`, and with their lengths
 * divided by `step`. Free the set even on failure. */
int series_set_create_reduced(struct series_set *set, const struct series_set *whole,
                              const struct order *order, struct range positions, int64_t channels,
                              int64_t step, struct error *err);

/* Rounds one series to the set's precision and stores it. */
void series_set_store(struct series_set *set, int64_t index, const double *values);

void series_set_free(struct series_set *set);

#endif
