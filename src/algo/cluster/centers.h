/* centers.h - a few series that are replaced one by one, and may differ in length.
 *
 * They lie in one block of memory that never moves, so that a checkpoint can track it. */
#ifndef ALGO_CLUSTER_CENTERS_H
#define ALGO_CLUSTER_CENTERS_H
#include "run/context.h"

/* A zeroed struct may be freed. */
struct centers {
    struct series_set set; /* a view of the block */
    int64_t *starts;       /* the block: running totals of length, and then the values */
    int64_t bytes;
};

/* The size of a block with room for the count, channels and greatest length of `room`. */
int64_t centers_bytes(const struct shape *room, enum precision precision);

/* Every centre starts with no samples. */
int centers_create(struct centers *self, const struct shape *room, enum precision precision,
                   struct error *err);

void centers_clear(struct centers *self);

/* Leaves that centre's values undefined. */
void centers_resize(struct centers *self, int64_t center, int64_t length);

void centers_put(struct centers *self, int64_t center, const struct series_set *from,
                 int64_t index);

/* Both were created with the same room. */
void centers_copy(struct centers *self, const struct centers *from);

/* Collective; see checkpoint_track_shared. */
int centers_track(struct centers *self, struct context *context, struct error *err);

void centers_free(struct centers *self);

#endif
