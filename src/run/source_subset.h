/* source_subset.h - some series of one or two sources, as a source of their own. */
#ifndef RUN_SOURCE_SUBSET_H
#define RUN_SOURCE_SUBSET_H
#include "run/source.h"

/* Sources whose series are numbered in turn. The second may be NULL. */
struct source_pool {
    const struct source *first, *second;
};

/* The data set that holds series `*id` of the pool. It makes `*id` the index in that. */
static inline const struct dataset *source_pool_find(struct source_pool pool, int64_t *id)
{
    const int64_t count = source_shape(pool.first)->count;
    if (*id < count)
        return &pool.first->dataset;
    *id -= count;
    return &pool.second->dataset;
}

/* Local. Borrows the pool and the `count` ascending `ids`, of which there is at least one. Their
 * sources must have equally many channels. The subset has no labels and no checksum. Close it even
 * on failure. */
int source_from_subset(struct source *subset, struct source_pool pool, const int64_t *ids,
                       int64_t count, const char *name, struct error *err);

/* Local. Gives a subset of the same `ids` the labels and groups that all its series have. As in any
 * source, only rank 0 gets their values. */
int source_label_subset(const struct context *context, struct source *subset,
                        struct source_pool pool, const int64_t *ids, struct error *err);

#endif
