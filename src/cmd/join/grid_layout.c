/* Cuts a region into tiles that fit, each with its halo. The samples tell how many points those
 * hold, so this reads nothing, and a dry run finds the same tiles. */
#include <math.h>
#include <stdlib.h>

#include "cmd/join/gridded.h"
#include "core/memory.h"
#include "core/radix.h"

/* A tile has more points than is allowed for with a chance of e to the minus this. */
static const double CERTAINTY = 12;

/* The samples, in order. One set has only the first. */
struct census {
    const struct gridded *gridded;
    struct mark *marks[2];
    int64_t counts[2];
};

static int take_census(struct census *self, struct error *err)
{
    int rc = 0;
    for (int side = 0; side < join_sides(self->gridded->join) && !rc; side++) {
        const struct hand *sample = &self->gridded->samples[side];
        const int64_t count = sample->set.shape.count;
        uint64_t *keys = allocate(count, sizeof *keys, "a sample", err);
        uint32_t *order = allocate(count, sizeof *order, "a sample", err);
        self->marks[side] = allocate(count, sizeof(struct mark), "a sample", err);
        rc = keys && order && self->marks[side] ? 0 : ERR_RESOURCE;
        for (int64_t i = 0; i < count && !rc; i++)
            keys[i] = lattice_key(&self->gridded->lattice, &sample->set, i);
        rc = rc ? rc : radix_sort(keys, order, count, err);
        for (int64_t i = 0; i < count && !rc; i++)
            self->marks[side][i] = (struct mark){keys[i], sample->ids[order[i]]};
        self->counts[side] = rc ? 0 : count;
        free(keys);
        free(order);
    }
    return rc;
}

static void end_census(const struct census *self)
{
    free(self->marks[0]);
    free(self->marks[1]);
}

static int64_t sampled_before(const struct census *self, int side, struct mark mark)
{
    int64_t low = 0;
    for (int64_t high = self->counts[side]; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (mark_is_before(self->marks[side][middle], mark))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Those of the second set that region_needs. */
static int64_t sampled_around(const struct census *self, struct region region)
{
    const struct lattice *lattice = &self->gridded->lattice;
    const int side = join_sides(self->gridded->join) - 1;
    int64_t count = 0, passed = side == 0 ? sampled_before(self, 0, region.from) : 0;
    for (int run = side == 0 ? lattice->runs / 2 : 0; run < lattice->runs; run++) {
        const struct mark from = {lattice_run(lattice, region.from.key, run), 0},
                          to = {lattice_run(lattice, region_last_key(region), run) + RUN_KEYS, 0};
        const int64_t first = max64(passed, sampled_before(self, side, from));
        passed = max64(first, sampled_before(self, side, to));
        count += passed - first;
    }
    return count;
}

/* Chernoff's bound. It is exact if the sample is the whole set. */
static int64_t most_points(const struct census *self, int side, int64_t sampled)
{
    const double all = (double)join_input(self->gridded->join, side)->dataset.shape.count;
    const double scale = all / (double)self->counts[side];
    const double doubt = CERTAINTY * (1 - 1 / scale), seen = (double)sampled;
    return (int64_t)fmin(all, ceil(scale * (seen + doubt + sqrt(doubt * (doubt + 2 * seen)))));
}

/* In a region and its halo, at most. */
struct population {
    int64_t first, both; /* of the sets */
};

static struct population population_of(const struct census *self, struct region region)
{
    const int64_t owned = most_points(
        self, 0, sampled_before(self, 0, region.to) - sampled_before(self, 0, region.from));
    if (owned == 0 || !mark_is_before(region.from, region.to))
        return (struct population){0};
    const int side = join_sides(self->gridded->join) - 1;
    const int64_t around = most_points(self, side, sampled_around(self, region));
    return side == 0 ? (struct population){around, around}
                     : (struct population){owned, owned + around};
}

static struct demand demand_of(const struct join *join, int64_t points, int64_t fewest,
                               double ledger_bytes)
{
    enum { HOST_BYTES_FOR_A_POINT = 80, DEVICE_BYTES_FOR_A_POINT = 60 };
    const double size = (double)precision_size(join->experiment.metric.precision);
    const int64_t dimensions = join_dimensions(join);
    return (struct demand){points * dimensions,
                           fewest * dimensions,
                           3 * size + HOST_BYTES_FOR_A_POINT / (double)dimensions,
                           2 * size + DEVICE_BYTES_FOR_A_POINT / (double)dimensions,
                           ledger_bytes,
                           ""};
}

/* The most points of a tile. */
static int64_t capacity_of(const struct join *join, double ledger_bytes)
{
    const struct demand demand = demand_of(join, MOST_GRID_POINTS, 1, ledger_bytes);
    return budget_values(join->job, join->experiment.engine, &demand) / join_dimensions(join);
}

int gridded_check_fit(const struct gridded *self, bool *fits, struct error *err)
{
    struct join *join = self->join;
    const int64_t capacity = capacity_of(join, 0), share = join_share(join);
    *fits = share * self->regions.count <= capacity;
    if (*fits || share > capacity)
        return 0;
    struct census census = {.gridded = self};
    const int rc = take_census(&census, err);
    *fits = !rc && population_of(&census, region_of(&self->regions, join->job->team.rank)).both <=
                       capacity;
    end_census(&census);
    return rc;
}

/* The end of the longest start of a region that fits: first its key, and then its id. */
static struct mark reach(const struct census *self, struct region left, int64_t capacity)
{
    if (population_of(self, left).both <= capacity)
        return left.to;
    struct mark end = left.from;
    for (uint64_t high = left.to.key; end.key < high;) {
        const struct mark middle = {high - (high - end.key) / 2, 0};
        if (population_of(self, (struct region){left.from, middle}).both <= capacity)
            end = middle;
        else
            high = middle.key - 1;
    }
    for (int64_t high = join_input(self->gridded->join, 0)->dataset.shape.count; end.id < high;) {
        const struct mark middle = {end.key, high - (high - end.id) / 2};
        if (population_of(self, (struct region){left.from, middle}).both <= capacity)
            end = middle;
        else
            high = middle.id - 1;
    }
    return end;
}

/* Returns how many tiles, or -1 if they cannot be so small. One that is surely empty is left out.
 */
static int64_t cut(const struct census *self, struct region left, int64_t capacity,
                   struct tile *tiles)
{
    int64_t count = 0;
    while (mark_is_before(left.from, left.to)) {
        const struct region next = {left.from, reach(self, left, capacity)};
        if (!mark_is_before(next.from, next.to) || count == MOST_TILES)
            return -1;
        if (population_of(self, next).both > 0)
            tiles[count++] = (struct tile){.region = next};
        left.from = next.to;
    }
    return count;
}

/* About the least that `cut` accepts, which is more than `low`. */
static int64_t least_capacity(const struct census *self, struct region region, int64_t low,
                              struct tile *tiles)
{
    enum { PRECISION = 64 };
    int64_t high = population_of(self, region).both;
    while (high - low > 1 + high / PRECISION) {
        const int64_t middle = low + (high - low) / 2;
        if (cut(self, region, middle, tiles) < 0)
            low = middle;
        else
            high = middle;
    }
    return high;
}

/* What would do, if it is given to every rank. */
enum { LEAST_POINTS, LEDGER_BYTES, NEEDS };

static void lay_out_region(struct gridded *self, const struct census *census, struct region region,
                           struct layout *layout, double needs[NEEDS])
{
    const struct population all = population_of(census, region);
    self->is_whole = all.both <= capacity_of(self->join, 0);
    const double ledger = self->is_whole ? 0 : (double)all.first * gridded_ledger_bytes(self);
    const int64_t capacity = capacity_of(self->join, ledger);
    const int64_t count = cut(census, region, capacity, self->tiles);
    self->tile_count = max64(count, 0);
    needs[LEDGER_BYTES] = fmax(needs[LEDGER_BYTES], ledger);
    if (count < 0)
        needs[LEAST_POINTS] = fmax(needs[LEAST_POINTS],
                                   (double)least_capacity(census, region, capacity, self->tiles));
    const struct layout own = {demand_of(self->join, all.both, 1, ledger), count, self->is_whole};
    if (count > layout->tiles ||
        (count == layout->tiles && own.demand.values > layout->demand.values))
        *layout = own;
}

static int refuse(const struct join *join, const double needs[NEEDS], struct error *err)
{
    const int64_t points = (int64_t)needs[LEAST_POINTS];
    struct demand demand = demand_of(join, points, points, needs[LEDGER_BYTES]);
    demand.remedy =
        demand.host_besides > (double)demand.values * demand.host_per_value
            ? ", or use more ranks, since degrees and checkpoints keep numbers for each point"
            : ", or add --index none, since a tile of a grid holds a cell and all those beside it";
    struct budget budget;
    if (points > MOST_GRID_POINTS)
        return fail(
            err, ERR_RESOURCE,
            "a cell and those beside it have more than the %d points that a grid holds; use "
            "a smaller --eps, or add --index none",
            MOST_GRID_POINTS);
    return budget_plan(join->job, join->experiment.engine, &demand, &budget, err);
}

int gridded_lay_out(struct gridded *self, int rc, struct range ranks, struct layout *layout,
                    struct error *err)
{
    struct join *join = self->join;
    struct census census = {.gridded = self};
    double needs[NEEDS] = {0};
    rc = rc ? rc
            : regions_draw(join, &self->lattice, self->samples, dry_run_ranks(join->job),
                           &self->regions, err);
    rc = rc ? rc : take_census(&census, err);
    self->tiles = rc ? NULL : allocate(MOST_TILES, sizeof *self->tiles, "tiles", err);
    rc = rc || self->tiles ? rc : ERR_RESOURCE;
    for (int64_t rank = ranks.begin; rank < ranks.end && !rc; rank++)
        lay_out_region(self, &census, region_of(&self->regions, rank), layout, needs);
    end_census(&census);
    const bool has_failed = needs[LEAST_POINTS] > 0;
    rc = team_max(&join->job->team, rc, needs, NEEDS, err);
    return team_agree(&join->job->team, rc || !has_failed ? rc : refuse(join, needs, err), err);
}
