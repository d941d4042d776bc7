/* axes.h - series out of an array whose axes come in any order. */
#ifndef IO_ARRAYS_AXES_H
#define IO_ARRAYS_AXES_H
#include "io/arrays/array.h"

struct axes {
    int series;           /* the stored axis that counts series, or -1 if the array is one series */
    char roles[MAX_RANK]; /* of each stored axis: s, c or t */
};

/* Sets the data set's shape. `order` is as in read_options, and may be NULL. */
int axes_choose(const struct array *array, const char *order, struct axes *axes,
                struct dataset *dataset, struct error *err);

bool axes_have_one_time(const struct axes *axes);

/* `time` is NULL for whole series. Otherwise one axis must be time. */
int axes_read(struct array *array, const struct axes *axes, struct range rows,
              const struct range *time, double *values, struct error *err);

/* The same for unequal lengths: `values` is (samples, channels), and `offsets` cuts it up. */
int ragged_choose(const struct array *values, struct array *offsets, struct dataset *dataset,
                  struct error *err);

int ragged_read(struct array *array, const struct shape *shape, struct range rows, double *values,
                struct error *err);

int ragged_read_time(struct array *array, const struct shape *shape, int64_t series,
                     struct range time, double *values, struct error *err);

#endif
