/* cascade.h - pruning on the CPU: ever finer boxes, then the exact kernel with early abandoning. */
#ifndef KERNELS_CPU_CASCADE_H
#define KERNELS_CPU_CASCADE_H
#include "kernels/cpu/blocks.h"

/* Some queries and columns of a workspace as boxes, both numbered from 0. */
struct level {
    struct series_set queries, columns;
    struct workspace space; /* with the same costs */
};

/* Keeps the level's boxes of queries, if it has any. Close it even on failure. */
int level_open(struct level *level, const struct workspace *exact, int64_t segment,
               struct range rows, struct range series, struct error *err);
void level_close(struct level *level);

/* Whether the workspace's series are long enough for boxes of this size. */
bool level_fits(const struct workspace *exact, int64_t segment);

/* Tries boxes of every size on a few pairs, and keeps the quickest sequence, which may be none. */
int cascade_choose(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                   struct error *err);

/* Does the batch, unless it would not pay. */
int cascade_compare(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                    bool *is_done, struct error *err);

#endif
