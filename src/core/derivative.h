/* derivative.h - the series that DDTW and WDDTW compare.
 *
 * Sample t of a channel's derivative belongs to sample t + 1 of the series, so it has two fewer. It
 * is computed in float64 from the rounded samples, and then rounded. */
#ifndef CORE_DERIVATIVE_H
#define CORE_DERIVATIVE_H
#include "core/series.h"

enum { DERIVATIVE_SHORTENS = 2 };

/* A derivative is at most this many times the largest sample. */
static const double DERIVATIVE_GAIN = 1.5;

static inline double derivative_at(double before, double sample, double after)
{
    return (after - before + 2 * (sample - before)) / 4;
}

/* The `before` that gives this derivative. Errors die out in this direction, and would triple with
 * each sample in the other. */
static inline double derivative_solve_before(double derivative, double sample, double after)
{
    return (after + 2 * sample - 4 * derivative) / 3;
}

/* Replaces `derived`, which is zeroed or an earlier result. Every series has at least three
 * samples. Free the set even on failure. */
int derivatives_make(const struct series_set *set, int threads, struct series_set *derived,
                     struct error *err);

#endif
