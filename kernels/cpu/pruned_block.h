/* pruned_block.h - one block of pairs on its way through the CPU's cascade. */
#ifndef KERNELS_CPU_PRUNED_BLOCK_H
#define KERNELS_CPU_PRUNED_BLOCK_H
#include "kernels/cpu/level.h"

/* pruned_block_compare sets the last three members itself. */
struct pruned_block {
    struct cpu *cpu;
    const struct workspace *exact;
    const struct batch *batch;
    struct level levels[MOST_LEVELS];
    struct range rows, series;
    /* [channel][2][column]: first and last samples. NULL unless the first level has boxes, and a
     * pair has one path. */
    double *ends;
    bool is_heavy; /* a pair takes so long that scheduling it with care costs next to nothing */
    /* The first level is computed like the others, and so not for pairs within a fold. */
    bool skips_folds;
    /* Up to `most_single` exact pairs are quicker one by one, in the wavefront kernel with this
     * plan, than in a vector whose other lanes idle. */
    int64_t most_single;
    struct wavefront_plan single_plan;

    double column_limits[BLOCK_SERIES];
    int64_t groups; /* of a vector's lanes, that one query computes at a time on as many threads */
    bool guesses_columns; /* between the rows' first level and the rest */
};

/* Whether the columns, like the rows, can get limits from their own lowest bounds. A column's pairs
 * cannot share a vector, and that stage takes two more barriers. */
static inline bool pruned_block_may_guess_columns(const struct pruned_block *self)
{
    return self->is_heavy && self->most_single > 0 && self->batch->reverse_lists &&
           !self->batch->wants_bounds;
}

/* Offers the pairs of `rows` and `series` to the batch's lists. The levels hold those series. */
int pruned_block_compare(struct pruned_block *self, struct error *err);

#endif
