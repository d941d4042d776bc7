/* joiner.h - a back end at work on a grid. core/grid.h defines what it computes.
 *
 * Every pair is counted before any is listed. So each has its place in advance, and nothing can
 * overflow. */
#ifndef KERNELS_JOINER_H
#define KERNELS_JOINER_H
#include "core/grid.h"

enum { TASK_POINTS = 32 };

/* Consecutive positions of one of a's cells. */
struct join_task {
    uint32_t cell, first, size;
    uint32_t candidates; /* of its first point; not 0 */
    int64_t pairs;       /* once they are counted */
    int64_t place;       /* of its first pair, when they are listed */
};

/* Indices in the two sets. */
struct found_f32 {
    uint32_t a, b;
    float cost;
};

struct found_f64 {
    uint32_t a, b;
    double cost;
};

static inline size_t found_size(enum precision precision)
{
    return precision == PRECISION_F32 ? sizeof(struct found_f32) : sizeof(struct found_f64);
}

static inline struct found_f64 found_at(enum precision precision, const void *found, int64_t place)
{
    if (precision == PRECISION_F64)
        return ((const struct found_f64 *)found)[place];
    const struct found_f32 narrow = ((const struct found_f32 *)found)[place];
    const struct found_f64 wide = {narrow.a, narrow.b, narrow.cost};
    return wide;
}

/* By position of a, the pairs in which it is the first, and within one set the second. */
struct pair_counts {
    uint32_t *as_first, *as_second;
};

/* Tasks to count or, with `found`, to list there at places that follow one another. */
struct join_batch {
    const struct join_task *tasks;
    int64_t count;
    struct pair_counts counts; /* added to when counting; complete when listing */
    void *found;               /* from the room of the joiner that built the grid */
};

/* Each back end's own state begins with this. */
struct joiner {
    /* It may return before the work is done. Several threads may call the CPU's at once. */
    int (*start)(struct joiner *, const struct join_batch *, struct error *);
    /* May be NULL. Waits for every batch, and adds what it has counted unless that is NULL. */
    int (*finish)(struct joiner *, const struct pair_counts *, struct error *);
    /* Memory that lasts until the next call, or NULL. */
    void *(*room)(struct joiner *, int64_t bytes, struct error *);
    void (*close)(struct joiner *);
    const struct grid *grid;
    uint64_t counted; /* its part of the work of counting, as join_task_work has it */
};

static inline int64_t join_task_work(const struct join_task *task)
{
    return (int64_t)task->size * task->candidates;
}

/* Accepts NULL. */
static inline void joiner_close(struct joiner *joiner)
{
    if (joiner)
        joiner->close(joiner);
}

#endif
