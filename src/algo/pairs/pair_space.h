/* pair_space.h - the work space that every comparison of two sets takes; see run/work_space.h. */
#ifndef ALGO_PAIRS_PAIR_SPACE_H
#define ALGO_PAIRS_PAIR_SPACE_H
#include "core/memory.h"
#include "run/source.h"

/* The usual capacities of a batch: for the samples of its queries, and for the pairs whose bounds
 * engine_compare_grid keeps. */
enum { BATCH_BYTES = 80 * MIB, BOUNDED_PAIRS = 1 << 21 };

/* Local. Declares the buffers for reading, for the queries and for the back end. */
void pair_space_declare(struct context *context, const struct metric *metric,
                        const struct source *train, const struct source *queries);

/* Local. Declares the bounds of a grid search among `series`, with `columns` in a shard. */
void pair_space_declare_bounds(struct context *context, int64_t series, int64_t columns);

#endif
