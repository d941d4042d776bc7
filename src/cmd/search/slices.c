/* Takes a sweep's tiles a slice at a time. A slice is a range of the subject for all the queries,
 * so pages are still read once, and matches can be thinned up to its end. */
#include "cmd/search/pace.h"
#include "cmd/search/unfinished.h"

struct slicing {
    struct sweep *sweep;
    struct view view;
    slice_scan *scan;
    void *context;
    int64_t reached;  /* the tiles that begin before this are done */
    struct load left; /* only counted if there is a limit */
};

/* How many of the rank's tiles begin before a sample, which is `offset` into its record. */
static int64_t tiles_before(const struct tiling *tiling, int64_t record, int64_t offset)
{
    int64_t low = 0;
    for (int64_t high = tiling->run_count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (tiling->runs[middle].record < record)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == tiling->run_count)
        return tiling->count;
    const struct tile_run *run = &tiling->runs[low];
    const int64_t into = run->record == record ? max64(offset - run->positions.begin, 0) : 0;
    return min64(run->tiles.begin + ceil_div(into, tiling->size), run->tiles.end);
}

static int64_t subject_size(const struct slicing *self)
{
    const struct shape *records = self->sweep->search->allotment.records;
    return shape_start(records, records->count);
}

/* The next scan takes the chosen tiles that begin among these samples. */
static void take(const struct slicing *self, struct range samples)
{
    const struct shape *records = self->sweep->search->allotment.records;
    const int64_t first = shape_find(records, samples.begin),
                  last = shape_find(records, samples.end - 1);
    for (int64_t q = 0; q < self->sweep->queries.shape.count; q++) {
        struct track *track = &self->sweep->tracks[q];
        const struct range tiles = {
            tiles_before(track->tiling, first, samples.begin - shape_start(records, first)),
            tiles_before(track->tiling, last, samples.end - shape_start(records, last))};
        track->taken = range_overlap(track->chosen, tiles);
    }
}

/* The work of a stretch of the fewest tiles for each lane. A part of that takes as long. */
static double turn_work(const struct slicing *self)
{
    const struct search *search = self->sweep->search;
    const struct scanner *scanner = self->view.scanner;
    const int64_t tile = TILE_LENGTHS * self->sweep->queries.shape.max_length;
    const int64_t tiles = matching_is_classic(&scanner->matching)
                              ? clamp64(scanner->longest_stretch / tile, 1, CLASSIC_TILES)
                              : 1;
    return (double)(scanner->lanes_of_work * tiles * tile) *
           (view_work(search, self->view, self->view.queries->shape.max_length) +
            search->reading_work);
}

/* With free ends each stretch repeats a halo of half a tile, so a long query gets longer slices.
 * Several ranks must soon learn of a failure; a lone one has only to stop in time. */
static double sliced_work(const struct slicing *self, double allowed)
{
    enum { THRIFTY_TILES = 25 };
    const double lengthening = self->sweep->search->job->team.size > 1 ? 4 : 30;
    const struct matching *matching = &self->view.scanner->matching;
    const bool has_halo = !matching->windows && !matching_is_classic(matching);
    const double turn = turn_work(self);
    const double thrifty = has_halo ? fmin(THRIFTY_TILES, lengthening * allowed / turn) : 0;
    return turn * floor(fmax(fmax(allowed / turn, thrifty), 1));
}

static bool fits(const struct slicing *self, struct load load, double allowed)
{
    return load.work <= allowed && (!self->view.in_detail || load.positions <= DETAIL_HITS);
}

/* The end of the longest slice that fits, or of the shortest that has a tile. Strides double and
 * then halve, so that the counting follows the slice's size and not the share's. */
static int64_t find_end(const struct slicing *self, double allowed)
{
    const int64_t total = subject_size(self);
    struct load sum = {0};
    int64_t end = self->reached, stride = 1;
    for (bool grows = true; stride > 0 && end < total; stride = grows ? 2 * stride : stride / 2) {
        const struct range more = range_from(end, stride, total);
        take(self, more);
        struct load load = stretches_load(self->sweep, self->view);
        load.work += sum.work;
        load.positions += sum.positions;
        if (load.positions > 0 && !fits(self, load, allowed)) {
            grows = false;
            continue;
        }
        sum = load.positions > 0 ? load : sum; /* nothing is read before the first tile */
        end = more.end;
    }
    return sum.positions > 0 ? end : min64(end + 1, total);
}

static int scan_slice(void *context, double allowed, double *done, struct error *err)
{
    struct slicing *self = context;
    struct range samples = {self->reached, subject_size(self)};
    *done = 0;
    if (range_size(samples) == 0)
        return 0;
    take(self, samples);
    if (isinf(allowed) && !self->view.in_detail) {
        self->reached = samples.end;
        return self->scan(self->context, self->view, samples.end, err);
    }
    if (self->reached == 0)
        self->left = stretches_load(self->sweep, self->view);
    struct load load = self->left;
    const double work = sliced_work(self, allowed);
    if (load.positions > 0 && !fits(self, load, PACE_LEEWAY * fmax(work, allowed))) {
        samples.end = find_end(self, work * (1 + 1e-9)); /* sums are rounded */
        take(self, samples);
        load = stretches_load(self->sweep, self->view);
    }
    self->reached = samples.end;
    self->left.work -= load.work;
    self->left.positions -= load.positions;
    if (load.positions == 0)
        return 0;
    *done = fmax(load.work, 1);
    return self->scan(self->context, self->view, samples.end, err);
}

static enum leg leg_of(struct view view)
{
    return view.in_detail ? LEG_DETAIL : view.of_seeds ? LEG_SEEDS : LEG_TILES;
}

static int save(void *context, struct error *err)
{
    const struct slicing *self = context;
    const struct sweep *sweep = self->sweep;
    return unfinished_save_sweep(sweep, sweep->save ? sweep->save(sweep->owner, err) : 0,
                                 leg_of(self->view), err);
}

int slices_scan(struct sweep *self, int rc, struct view view, slice_scan *scan, void *context,
                struct error *err)
{
    const struct search *search = self->search;
    struct slicing slicing = {self, view, scan, .context = context};
    const double share = view.in_detail  ? search_detail_work(search)
                         : view.of_seeds ? SEEDS_WORK
                                         : 1;
    const double work = search_share(search) * (share * self->most_work + search->reading_work);
    return pace_run(self->search, rc,
                    &(struct paced){leg_of(view), work, scan_slice, save, &slicing}, err);
}
