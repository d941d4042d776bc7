/* scaling.h - what queries and subject share in being normalised and checked. */
#ifndef CMD_SEARCH_SCALING_H
#define CMD_SEARCH_SCALING_H
#include "cmd/search/search.h"

/* A sample x becomes (x - centre) * factor. */
struct scaling {
    double centre, factor;
};

/* Without any spread, samples are only centred. */
static inline struct scaling scaling_of(double centre, double spread)
{
    return (struct scaling){centre, isnormal(spread) ? 1 / spread : 1};
}

/* The median, and half the distance between two percentiles. Reorders the values. */
struct scaling scaling_by_percentiles(double *values, int64_t count, double percentile);

/* Refuses samples, as read, whose statistics would overflow or vanish. */
int scaling_check_raw(const struct input *input, double magnitude, struct error *err);

/* Refuses normalised samples whose costs could overflow. */
int scaling_check(const struct search *self, const struct input *input, struct error *err);

#endif
