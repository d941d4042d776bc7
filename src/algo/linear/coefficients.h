/* coefficients.h - a linear model on standardised features, and its scores. Everything is local. */
#ifndef ALGO_LINEAR_COEFFICIENTS_H
#define ALGO_LINEAR_COEFFICIENTS_H
#include <stdint.h>

#include "core/error.h"

struct coefficients {
    int64_t classes, columns;

    /* These lie one after another, so that a checkpoint can hold them as one block. A feature is
     * standardised as (x - mean) x scale, and the scale of a constant one is 0. */
    double *means, *scales;
    double *weights; /* [class][column], and then an intercept for each class */

    /* The model as a back end applies it: a class's score is the sum of its factors times the raw
     * features, times its unit, plus its offset. */
    int32_t *factors;
    double *units, *offsets;
};

/* The weights, with the intercepts. */
static inline int64_t coefficients_count(const struct coefficients *self)
{
    return self->classes * (self->columns + 1);
}

static inline int64_t coefficients_block_bytes(const struct coefficients *self)
{
    return (2 * self->columns + coefficients_count(self)) * (int64_t)sizeof(double);
}

/* Makes a model of zeros, given `classes` and `columns`. Free it even on failure. */
int coefficients_create(struct coefficients *self, struct error *err);
void coefficients_free(struct coefficients *self);

/* The largest factor with which a sum over `terms` features cannot overflow; a power of two. */
double largest_factor(int64_t terms);

/* Sets the factors, units and offsets from `weights`, which are laid out as the model's own. */
void coefficients_round(struct coefficients *self, const double *weights);

/* Turns a series' sums into its scores, and returns the first class with the highest. */
int64_t coefficients_score(const struct coefficients *self, const int64_t *sums, double *scores);

/* Turns scores into probabilities, and returns the logarithm of the sum of their exponentials. */
double softmax_in_place(double *scores, int64_t classes);

#endif
