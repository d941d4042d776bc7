/* swaps.h - what FasterPAM knows of a set of medoids: each point's
 * two nearest, from which one row of the matrix gives the gain of every swap with that row's point.
 *
 * Distances are rounded to integers, of which all points' add up to less than 2^62. So the ranks'
 * sums are exact, and every swap lowers the total. */
#ifndef ALGO_CLUSTER_SWAPS_H
#define ALGO_CLUSTER_SWAPS_H
#include "algo/cluster/medoid_matrix.h"

struct near_medoid {
    double cost;
    int64_t slot;     /* in `medoids` */
    int64_t distance; /* rounded */
};

/* A zeroed struct may be closed. */
struct swaps {
    const struct medoid_matrix *matrix;
    int64_t k, *medoids; /* as points; borrowed */
    double scale;        /* from a distance to its integer */
    /* For each own point. If k is 1, the second is no medoid, and as far away as any point. */
    struct near_medoid *nearest, *second;
    double *second_costs; /* apart, since most points need nothing else */
    int64_t *removals;    /* for each slot, what losing it would add for the own points */
    int64_t *changes;     /* [candidate][slot] */
    int64_t most_candidates;
};

enum { SWAPS_POINT_BYTES = 2 * sizeof(struct near_medoid) + sizeof(double) };

/* These are local, once the matrix is complete. Call swaps_begin when all medoids have been set. */
int swaps_open(struct swaps *self, const struct medoid_matrix *matrix, int64_t *medoids, int64_t k,
               struct error *err);
void swaps_begin(struct swaps *self);
void swaps_close(struct swaps *self);

/* Collective. Of these points, at most `most_candidates`, finds the first that would lower the
 * total distance in place of a medoid, and swaps it for the one for which it does so most. Sets
 * *swapped to that point, or to the range's end. */
int swaps_try(struct swaps *self, struct range candidates, int64_t *swapped, struct error *err);

/* Collective. The sum of all points' distances to their medoids, without rounding. */
int swaps_total(const struct swaps *self, double *total, struct error *err);

#endif
