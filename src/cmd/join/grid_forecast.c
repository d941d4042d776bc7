/* What the samples say of the whole join. */
#include <math.h>

#include "cmd/device.h"
#include "cmd/join/gridded.h"
#include "core/clock.h"

struct trial {
    const struct gridded *gridded;
    struct engine *engine;
    const struct lattice *lattice;
    int64_t most; /* points of each sample */
    double pairs, candidates;
};

static int count_sample(struct trial *self, struct error *err)
{
    const struct join *join = self->gridded->join;
    struct series_set sets[] = {self->gridded->samples[0].set, self->gridded->samples[1].set};
    for (int side = 0; side < 2; side++)
        sets[side].shape.count = min64(sets[side].shape.count, self->most);
    const struct series_set *a = &sets[0], *b = &sets[join_sides(join) - 1];
    struct grid grid = {0};
    struct crew crew = {.threads =
                            self->engine->backend == &backend_reference ? 1 : join->job->threads,
                        .round_pairs = INT64_MAX,
                        .round_seconds = 1};
    int rc = grid_create(&grid, self->lattice, join->ceiling, a, b, err);
    rc = rc ? rc : crew_open(&crew, self->engine, NULL, &grid, a, b, err);
    rc = rc ? rc : crew_count_all(&crew, a->shape.count, err);
    self->pairs = (double)crew.pairs;
    self->candidates = (double)crew.candidates;
    crew_close(&crew);
    grid_free(&grid);
    return rc;
}

/* All pairs, over those of the samples. */
static double scale_of(const struct gridded *self)
{
    struct join *join = self->join;
    return (double)join_input(join, 0)->dataset.shape.count /
           (double)self->samples[0].set.shape.count *
           (double)join_input(join, 1)->dataset.shape.count /
           (double)self->samples[join_sides(join) - 1].set.shape.count;
}

int gridded_check_disk(const struct gridded *self, struct error *err)
{
    enum { LEAST_SAVING = 64 };
    const struct job *job = self->join->job;
    if (!self->join->result || !listing_keeps_pairs(self->join) ||
        scale_of(self) < LEAST_SAVING * job->team.size)
        return 0;
    struct trial trial = {self, .lattice = &self->lattice, .most = INT64_MAX};
    int rc = backend_cpu.open(&(struct placement){.threads = job->threads}, &trial.engine, err);
    rc = rc ? rc : count_sample(&trial, err);
    device_close(trial.engine);
    /* Three deviations less, as if they all came from one cluster. */
    const double sure = fmax(0, 1 - 6 / pow(2 * trial.pairs + 1, 0.25));
    return rc ? rc : listing_check_disk(self->join, sure * scale_of(self) * trial.pairs, err);
}

static int count_densely(void *context, double wanted, double *done, struct error *err)
{
    struct trial *self = context;
    self->most = (int64_t)sqrt(2 * wanted) + 2;
    const int rc = count_sample(self, err);
    *done = self->candidates;
    return rc;
}

/* A sample is sparser than its set. So it gives the time for each point, and the same points in
 * one cell give that for each candidate. */
int gridded_dry_run(struct gridded *self, int rc, struct error *err)
{
    static const double READ_VALUES_PER_SECOND = 5e7, LISTED_PAIRS_PER_SECOND = 4e7;
    struct join *join = self->join;
    const double started = clock_seconds(), ranks = (double)dry_run_ranks(join->job),
                 scale = scale_of(self);
    const struct lattice one_cell = {1, {{.stride = 1}}, 1, 1, self->lattice.edges, 1};
    struct trial dense = {self, join->experiment.engine, .lattice = &one_cell};
    struct trial sparse = {self, join->experiment.engine, &self->lattice, .most = INT64_MAX};
    struct layout layout = {0};
    rc = gridded_lay_out(self, rc, (struct range){0, dry_run_ranks(join->job)}, &layout, err);
    double rate = INFINITY;
    rc = rc ? rc : dry_run_rate(count_densely, &dense, 1e7, 1e12, &rate, err);
    const double before = clock_seconds();
    rc = rc ? rc : count_sample(&sparse, err);
    const double for_each_point =
        fmax(0, clock_seconds() - before - sparse.candidates / rate) /
        (double)(self->samples[0].set.shape.count + self->samples[1].set.shape.count);
    const double pairs = sparse.pairs * scale,
                 rows = join->job->options.join.only_counts
                            ? (double)join_input(join, 0)->dataset.shape.count
                            : pairs;
    const double once =
        for_each_point * (double)join_share(join) + sparse.candidates * scale / rate / ranks;
    /* Each tile is gathered from the whole input, in each pass. */
    const double readings =
        layout.is_whole ? 1 : 1 + ranks * (double)(layout.tiles * join->experiment.passes);
    const struct forecast forecast = {
        layout.demand,
        readings * (double)(join_share(join) * join_dimensions(join)) / READ_VALUES_PER_SECOND,
        join->job->options.join.only_counts
            ? once
            : 2 * once + pairs / LISTED_PAIRS_PER_SECOND * listing_keeps_pairs(join),
        rows,
        .cells = 3 * rows,
        .tiles = layout.tiles};
    job_report(join->job, "estimated_pairs", "%.0f", pairs);
    return dry_run_report(join->job, rc, join->experiment.engine, &forecast, started, err);
}
