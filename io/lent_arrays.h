/* lent_arrays.h - a data set over a caller's arrays, of any type and strides, on the host or a GPU.
 */
#ifndef IO_LENT_ARRAYS_H
#define IO_LENT_ARRAYS_H
#include "io/arrays/element.h"
#include "io/dataset.h"

enum { AXIS_OF_SERIES, AXIS_OF_CHANNELS, AXIS_OF_TIME, LENT_AXES };

struct lent_array {
    const char *values;
    struct element type;
    int64_t sizes[LENT_AXES], strides[LENT_AXES]; /* strides are in bytes */
    device_fetcher *fetch;                        /* NULL for an array on the host */
    int64_t first;                                /* the number in the set of its first series */
};

/* The series of some arrays, one array after another. It starts zeroed. */
struct lent_arrays {
    struct lent_array *each;
    int64_t count, capacity;
    struct shape shape;
    int64_t shape_capacity;
    bool needs_f64; /* some sample has a type that a float does not hold exactly */
    struct labels labels, groups;
    /* The series that are in the arrays. If the shape has others, this reader must read those. */
    struct range held;
    struct reader *elsewhere;
};

/* Fails if the array has other channels than those before it, or series without samples. */
int lent_arrays_add(struct lent_arrays *self, struct lent_array array, struct error *err);

/* Puts the arrays of `part` into a set that has a shape but no arrays, from series `first` on. */
int lent_arrays_place(struct lent_arrays *self, const struct lent_arrays *part, int64_t first,
                      struct error *err);

void lent_arrays_free(struct lent_arrays *self);

/* As a format's `open`. The data set borrows the arrays and their labels. */
int lent_arrays_open(const struct lent_arrays *arrays, const struct read_options *options,
                     struct dataset *dataset, struct error *err);

#endif
