/* regions.h - the parts that a join on a grid is cut into, among ranks and in tiles.
 *
 * A region is a range of the first set, ordered by key and id, so even one cell can be shared. Its
 * halo is every point of the second set that lies in a cell beside one of its keys. Functions that
 * take `rc` are collective. */
#ifndef CMD_JOIN_REGIONS_H
#define CMD_JOIN_REGIONS_H
#include "cmd/join/join.h"

enum { RUN_KEYS = 3 };

struct mark {
    uint64_t key;
    int64_t id;
};

struct region {
    struct mark from, to;
};

/* One for each rank. */
struct regions {
    const struct lattice *lattice;
    bool is_self;
    int64_t count;
    struct mark *borders; /* one more than that; free this */
};

static inline struct mark mark_in_hand(const struct regions *regions, const struct hand *hand,
                                       int64_t index)
{
    return (struct mark){lattice_key(regions->lattice, &hand->set, index), hand->ids[index]};
}

static inline bool mark_is_before(struct mark a, struct mark b)
{
    return a.key != b.key ? a.key < b.key : a.id < b.id;
}

static inline struct region region_of(const struct regions *regions, int64_t rank)
{
    return (struct region){regions->borders[rank], regions->borders[rank + 1]};
}

static inline uint64_t region_last_key(struct region region)
{
    return region.to.key - (region.to.id == 0);
}

static inline bool region_owns(struct region region, struct mark point)
{
    return !mark_is_before(point, region.from) && mark_is_before(point, region.to);
}

/* Whether a point of that side's set is in the region or its halo. Within one set, a halo has only
 * later points. */
bool region_needs(const struct regions *regions, struct region region, int side, struct mark point);

/* Values of the first axis, outside which no point is needed. That is quicker to test than a key.
 */
struct slab {
    double low, high; /* the high one is outside */
};

struct slab region_slab(const struct lattice *lattice, struct region region);

/* Draws so many, with equal shares of the samples' work. */
int regions_draw(const struct join *self, const struct lattice *lattice,
                 const struct hand samples[2], int64_t count, struct regions *regions,
                 struct error *err);

/* The same for the team, from a sample of the hands that grows with it. */
int regions_draw_finely(struct join *self, int rc, const struct lattice *lattice,
                        struct regions *regions, struct error *err);

/* Collective, once all agree that all is well. Replaces the hands by the points of this rank's
 * region and halo. `*owned` is the region's part of the first, which comes first in a grid. */
int regions_exchange(struct join *self, const struct regions *regions, int64_t *owned,
                     struct error *err);

#endif
