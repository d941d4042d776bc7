/* A region is a range of the first set, ordered by key and id, so even one cell can be shared. Its
 * halo is every point of the second set whose key could be a neighbour's. */
#include <stdlib.h>
#include <string.h>

#include "cmd/join/join.h"
#include "core/grid.h"
#include "core/memory.h"
#include "mpi/traffic.h"

enum { SAMPLED_FOR_A_RANK = 1 << 15, MOST_SAMPLED_VALUES = 1 << 22 };

struct mark {
    uint64_t key;
    int64_t id;
};

struct regions {
    struct team *team;
    const struct lattice *lattice;
    struct mark *borders; /* where the region of each rank above 0 starts */
    bool is_self;
};

/* Weighs each point of the sample by its candidates within the sample, and a little for itself. */
static int draw_borders(const struct join *self, const struct regions *regions,
                        const struct hand samples[2], struct error *err)
{
    const struct series_set *a = &samples[0].set, *b = &samples[join_sides(self) - 1].set;
    const double own_work = (double)regions->lattice->runs * (double)b->shape.count /
                            (double)self->experiment.train.dataset.shape.count;
    struct grid grid;
    int rc = grid_create(&grid, regions->lattice, self->ceiling, a, b, err);
    rc = rc ? rc : grid_build(&grid, a, b, self->job->threads, err);
    double total = 0, before = 0;
    for (int64_t cell = 0; cell < grid.a.cells && !rc; cell++)
        for (int64_t at = grid.a.starts[cell]; at < grid.a.starts[cell + 1]; at++)
            total += own_work + (double)grid_candidates(&grid, cell, at);
    int rank = 1;
    for (int64_t cell = 0; cell < grid.a.cells && !rc; cell++) {
        for (int64_t at = grid.a.starts[cell]; at < grid.a.starts[cell + 1]; at++) {
            before += own_work + (double)grid_candidates(&grid, cell, at);
            for (; rank < regions->team->size && before * regions->team->size >= total * rank;
                 rank++)
                regions->borders[rank - 1] =
                    (struct mark){grid.a.keys[cell], samples[0].ids[grid.a.indices[at]] + 1};
        }
    }
    grid_free(&grid);
    return rc;
}

static int owner_of(const struct regions *regions, struct mark point)
{
    int low = 0;
    for (int high = regions->team->size - 1; low < high;) {
        const int middle = (low + high) / 2;
        const struct mark border = regions->borders[middle];
        if (border.key < point.key || (border.key == point.key && border.id <= point.id))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct mark mark_of(const struct regions *regions, const struct hand *hand, int64_t index)
{
    return (struct mark){lattice_key(regions->lattice, &hand->set, index), hand->ids[index]};
}

/* Within one set, a point meets only those before it. */
static struct range ranks_for(const struct regions *regions, int side, struct mark point)
{
    const uint64_t span = regions->lattice->span;
    const struct mark first = {point.key - span, 0}, last = {point.key + span, INT64_MAX};
    return (struct range){owner_of(regions, side == 1 || regions->is_self ? first : point),
                          owner_of(regions, side == 1 ? last : point) + 1};
}

/* Points on their way: an id, and then the values. */
struct parcel {
    int64_t value_bytes, item_bytes;
    int64_t *counts, *places; /* for each rank */
    char *items;
};

static int pack(const struct regions *regions, int side, const struct hand *hand, struct range part,
                struct parcel *parcel, struct error *err)
{
    int64_t total = 0;
    for (int64_t i = part.begin; i < part.end; i++) {
        const struct range ranks = ranks_for(regions, side, mark_of(regions, hand, i));
        for (int64_t rank = ranks.begin; rank < ranks.end; rank++)
            parcel->counts[rank]++;
    }
    for (int rank = 0; rank < regions->team->size; total += parcel->counts[rank++])
        parcel->places[rank] = total;
    parcel->items = allocate(total, (size_t)parcel->item_bytes, "points for other ranks", err);
    for (int64_t i = part.begin; i < part.end && parcel->items; i++) {
        const struct range ranks = ranks_for(regions, side, mark_of(regions, hand, i));
        for (int64_t rank = ranks.begin; rank < ranks.end; rank++) {
            char *item = parcel->items + parcel->places[rank]++ * parcel->item_bytes;
            memcpy(item, &hand->ids[i], sizeof *hand->ids);
            memcpy(item + sizeof *hand->ids, series_values(&hand->set, i),
                   (size_t)parcel->value_bytes);
        }
    }
    return parcel->items ? 0 : ERR_RESOURCE;
}

static int unpack(const struct parcel *parcel, const char *items, int64_t count,
                  struct hand *region, int64_t capacities[2], struct error *err)
{
    const int64_t total = region->set.shape.count + count + 1;
    int64_t *ids = grow(region->ids, &capacities[0], total, sizeof *ids, "a region", err);
    region->ids = ids ? ids : region->ids;
    void *values = grow(region->set.values, &capacities[1], total, (size_t)parcel->value_bytes,
                        "a region", err);
    region->set.values = values ? values : region->set.values;
    for (int64_t i = 0; i < count && ids && values; i++, items += parcel->item_bytes) {
        const int64_t index = region->set.shape.count++;
        memcpy(&ids[index], items, sizeof *ids);
        memcpy(series_values(&region->set, index), items + sizeof *ids,
               (size_t)parcel->value_bytes);
    }
    return ids && values ? 0 : ERR_RESOURCE;
}

/* A block at a time, so that ids arrive in order. */
static int move_side(struct join *self, int rc, const struct regions *regions, int side,
                     struct error *err)
{
    struct team *team = regions->team;
    const struct shape *whole = &join_input(self, side)->dataset.shape;
    struct hand *hand = &self->hands[side];
    struct hand region = {.set = {{0, whole->channels, whole->max_length, whole->max_length, NULL},
                                  .precision = hand->set.precision}};
    const int64_t bytes =
        whole->channels * whole->max_length * (int64_t)precision_size(hand->set.precision);
    int64_t capacities[2] = {0};
    struct range blocks[HAND_ROUNDS] = {{0}};
    hand_blocks(whole, team, blocks);
    for (int round = 0; round < hand_rounds(team); round++) {
        const struct range block = blocks[round];
        struct parcel parcel = {
            bytes, bytes + (int64_t)sizeof *hand->ids,
            .counts = allocate((int64_t)2 * team->size, sizeof(int64_t), "a list of ranks", err)};
        rc = rc || parcel.counts ? rc : ERR_RESOURCE;
        if (!rc) {
            const struct range part = {hand_find(hand, block.begin), hand_find(hand, block.end)};
            parcel.places = parcel.counts + team->size;
            rc = pack(regions, side, hand, part, &parcel, err);
        }
        void *received = NULL;
        int64_t count = 0;
        rc = team_exchange(team, rc, parcel.items, parcel.counts, (int)parcel.item_bytes, &received,
                           &count, err);
        rc = rc ? rc : unpack(&parcel, received, count, &region, capacities, err);
        free(received);
        free(parcel.items);
        free(parcel.counts);
    }
    hand_free(hand);
    *hand = region;
    return rc;
}

int regions_settle(struct join *self, int rc, const struct lattice *lattice, int64_t *owned,
                   struct error *err)
{
    struct team *team = &self->job->team;
    *owned = self->hands[0].set.shape.count;
    if (team->size == 1)
        return rc;
    const struct regions regions = {
        team, lattice, allocate(team->size, sizeof *regions.borders, "a list of ranks", err),
        join_sides(self) == 1};
    struct hand samples[2] = {0};
    if ((rc = team_agree(team, rc || regions.borders ? rc : ERR_RESOURCE, err))) {
        free(regions.borders);
        return rc;
    }
    rc = join_sample(self, rc,
                     min64((int64_t)SAMPLED_FOR_A_RANK * team->size,
                           max64(MOST_SAMPLED_VALUES / join_dimensions(self), 1)),
                     samples, err);
    rc = rc ? rc : draw_borders(self, &regions, samples, err);
    for (int side = 0; side < COUNT_OF(samples); side++)
        hand_free(&samples[side]);
    for (int side = 0; side < join_sides(self); side++)
        rc = move_side(self, rc, &regions, side, err);
    *owned = 0;
    for (int64_t i = 0; i < self->hands[0].set.shape.count && !rc; i++)
        *owned += owner_of(&regions, mark_of(&regions, &self->hands[0], i)) == team->rank;
    free(regions.borders);
    return rc;
}
