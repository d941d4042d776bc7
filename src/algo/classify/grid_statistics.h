/* grid_statistics.h - measuring the training set for a parameter grid. */
#ifndef ALGO_CLASSIFY_GRID_STATISTICS_H
#define ALGO_CLASSIFY_GRID_STATISTICS_H
#include "algo/pairs/comparison.h"

/* Collective. Rank 0 reads the whole set in order, so the sums are the same on any ranks. Beside
 * tuning, which compares all pairs, that takes no time. A dry run reads only the first piece. */
int grid_statistics_measure(const struct comparison *comparison, struct grid_statistics *statistics,
                            struct error *err);

#endif
