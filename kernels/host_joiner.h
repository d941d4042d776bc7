/* host_joiner.h - the joiner of both back ends that run on the CPU, but for its inner loop. */
#ifndef KERNELS_HOST_JOINER_H
#define KERNELS_HOST_JOINER_H
#include "kernels/backend.h"

/* Does one of a batch's tasks, beside other threads. */
typedef void join_sweeper(const struct grid *, const struct join_batch *, const struct join_task *);

/* As a joiner_opener. */
int host_joiner_open(join_sweeper *sweep, int threads, struct grid *grid,
                     const struct series_set *a, const struct series_set *b, struct joiner **opened,
                     struct error *err);

#endif
