/* Points under Euclidean distance. Rank 0 writes its own pairs, and then each other rank's, which
 * meanwhile works ahead for as long as its buffer lasts. */
#include <math.h>
#include <stdlib.h>

#include "cmd/device.h"
#include "cmd/join/join.h"
#include "core/memory.h"
#include "kernels/crew.h"
#include "mpi/traffic.h"

enum {
    SAMPLED_POINTS = 1 << 15,
    SAMPLED_VALUES = 1 << 19,
    FEWEST_SAMPLED = 64,
    FEW_DIMENSIONS = 16, /* for which the grid's kernel is as quick as the tiled one */
    MOST_DIMENSIONS = 1 << 16,
    GPU_ROUND_PAIRS = 1 << 23,
    THREAD_ROUND_PAIRS = 1 << 19,
    HELD_PAIRS = 1 << 21,
};

/* In more dimensions, a grid must leave less than this share of all pairs. */
static const double HELPFUL_SHARE = 0.1;

struct gridded {
    struct join *join;
    struct hand samples[2];
    struct lattice lattice;
    struct grid grid;
    struct engine *helper;
    struct crew crew;
    struct pair *held;
    int64_t held_count;
};

static int64_t dimensions_of(const struct join *join)
{
    const struct shape *shape = &join->experiment.train.dataset.shape;
    return shape->channels * shape->max_length;
}

static int choose_lattice(struct gridded *self, int rc, struct error *err)
{
    struct join *join = self->join;
    const int64_t wanted =
        clamp64(SAMPLED_VALUES / dimensions_of(join), FEWEST_SAMPLED, SAMPLED_POINTS);
    for (int side = 0; side < join_sides(join); side++) {
        const struct shape *whole = &join_input(join, side)->dataset.shape;
        rc = hand_sample(join->job, rc, &join->hands[side], whole, min64(wanted, whole->count),
                         &self->samples[side], err);
    }
    rc = rc ? rc
            : lattice_choose(&self->samples[0].set, &self->samples[join_sides(join) - 1].set,
                             join->experiment.train.dataset.shape.count, join->ceiling,
                             &self->lattice, err);
    return team_agree(&join->job->team, rc, err);
}

static void report_lattice(const struct gridded *self)
{
    char names[MOST_AXES * 24] = "", name[24];
    for (int i = 0; i < self->lattice.axis_count; i++) {
        snprintf(name, sizeof name, "%d", (int)self->lattice.axes[i].value);
        text_append(names, sizeof names, ",", name);
    }
    job_report(self->join->job, "index", "grid");
    job_report(self->join->job, "grid_dimensions", "%s", names);
}

static int open_crew(struct gridded *self, struct error *err)
{
    const struct join *join = self->join;
    const struct job *job = join->job;
    const struct series_set *a = &join->hands[0].set, *b = &join->hands[join_sides(join) - 1].set;
    struct engine *engine = join->experiment.engine;
    const bool has_gpu = engine->backend == &backend_cuda;
    self->crew =
        (struct crew){.threads = engine->backend == &backend_reference ? 1 : job->threads,
                      .gpu_share = job->options.join.gpu_share,
                      .round_pairs = has_gpu ? GPU_ROUND_PAIRS
                                             : min64(GPU_ROUND_PAIRS,
                                                     (int64_t)THREAD_ROUND_PAIRS * job->threads)};
    int rc =
        has_gpu && self->crew.gpu_share != 1
            ? backend_cpu.open(&(struct placement){.threads = job->threads}, &self->helper, err)
            : 0;
    rc = rc ? rc : grid_create(&self->grid, &self->lattice, join->ceiling, a, b, err);
    return rc ? rc : crew_open(&self->crew, engine, self->helper, &self->grid, a, b, err);
}

static void show(void *context, double done)
{
    experiment_show(&((struct gridded *)context)->join->experiment, done);
}

/* Even counting may take hours. A sample tells sooner that the pairs cannot be kept. */
static int check_disk_by_sample(const struct gridded *self, struct error *err)
{
    enum { LEAST_SAVING = 64 };
    struct join *join = self->join;
    const struct series_set *a = &self->samples[0].set,
                            *b = &self->samples[join_sides(join) - 1].set;
    const double scale = (double)join_input(join, 0)->dataset.shape.count / (double)a->shape.count *
                         (double)join_input(join, 1)->dataset.shape.count / (double)b->shape.count;
    if (!job_leads(join->job) || !listing_keeps_pairs(join) ||
        scale < LEAST_SAVING * join->job->team.size)
        return 0;
    struct engine *engine = NULL;
    struct grid grid = {0};
    struct crew crew = {.threads = join->job->threads, .round_pairs = THREAD_ROUND_PAIRS};
    int rc = backend_cpu.open(&(struct placement){.threads = crew.threads}, &engine, err);
    rc = rc ? rc : grid_create(&grid, &self->lattice, join->ceiling, a, b, err);
    rc = rc ? rc : crew_open(&crew, engine, NULL, &grid, a, b, err);
    rc = rc ? rc : crew_count(&crew, a->shape.count, NULL, NULL, err);
    /* Three deviations less, as if they all came from one cluster. */
    const double sure = fmax(0, 1 - 6 / pow(2 * (double)crew.pairs + 1, 0.25));
    rc = rc ? rc : listing_check_disk(join, sure * scale * (double)crew.pairs, err);
    crew_close(&crew);
    grid_free(&grid);
    device_close(engine);
    return rc;
}

static int write_poured(void *context, int size, struct error *err)
{
    const struct gridded *self = context;
    return listing_add_pairs(self->join, self->held, size / (int)sizeof *self->held, err);
}

static int release_held(struct gridded *self, struct error *err)
{
    struct job *job = self->join->job;
    const int size = (int)(self->held_count * (int64_t)sizeof *self->held);
    self->held_count = 0;
    job_enter(job, job_leads(job) ? PHASE_WRITE : PHASE_REDUCE);
    const int rc = job_leads(job) ? write_poured(self, size, err)
                                  : team_pour(&job->team, self->held, size, err);
    job_enter(job, PHASE_COMPUTE);
    return rc;
}

static int hold(void *context, const void *found, struct range places, struct error *err)
{
    struct gridded *self = context;
    const struct join *join = self->join;
    const int64_t *a = join->hands[0].ids, *b = join->hands[join_sides(join) - 1].ids;
    int rc = 0;
    for (int64_t place = places.begin; place < places.end && !rc; place++) {
        const struct found_f64 one = found_at(self->grid.precision, found, place);
        const bool swaps = self->grid.is_self && one.b < one.a;
        self->held[self->held_count++] =
            (struct pair){a[swaps ? one.b : one.a], b[swaps ? one.a : one.b],
                          metric_distance(&join->experiment.metric, one.cost)};
        rc = self->held_count == HELD_PAIRS ? release_held(self, err) : 0;
    }
    return rc;
}

static int list_pairs(struct gridded *self, int rc, struct error *err)
{
    struct join *join = self->join;
    const bool keeps = listing_keeps_pairs(join);
    join->experiment.pass++;
    job_enter(join->job, PHASE_COMPUTE);
    self->held = allocate(keeps ? HELD_PAIRS : 0, sizeof *self->held, "pairs", err);
    rc = rc           ? rc
         : self->held ? crew_list(&self->crew, keeps ? hold : NULL, show, self, err)
                      : ERR_RESOURCE;
    rc = rc || self->held_count == 0 ? rc : release_held(self, err);
    job_enter(join->job, job_leads(join->job) && keeps ? PHASE_WRITE : PHASE_REDUCE);
    return team_drain(&join->job->team, rc, self->held, write_poured, self, err);
}

static int list_degrees(const struct gridded *self, int rc, struct error *err)
{
    const struct grid_side *side = &self->grid.a;
    const struct pair_counts counts = self->crew.counts;
    uint64_t *degrees = allocate(side->count, sizeof *degrees, "degrees", err);
    rc = rc || degrees ? rc : ERR_RESOURCE;
    for (int64_t at = 0; at < side->count && !rc; at++)
        degrees[side->indices[at]] = (uint64_t)counts.as_first[at] + counts.as_second[at];
    rc = listing_add_degrees(self->join, rc, degrees, err);
    free(degrees);
    return rc;
}

static int find_pairs(struct gridded *self, struct error *err)
{
    struct join *join = self->join;
    struct job *job = join->job;
    struct experiment *experiment = &join->experiment;
    int64_t owned = 0;
    report_lattice(self);
    experiment->passes = job->options.join.only_counts ? 1 : 2;
    int rc = team_agree(&job->team, check_disk_by_sample(self, err), err);
    rc = device_open(job, rc, self->lattice.share * experiment_work(experiment),
                     &experiment->engine, err);
    job_enter(job, PHASE_LOAD);
    rc = regions_settle(join, rc, &self->lattice, self->samples, &owned, err);
    rc = rc ? rc : open_crew(self, err);
    job_enter(job, PHASE_COMPUTE);
    experiment->progress = job_start_progress(job);
    rc = rc ? rc : crew_count(&self->crew, owned, show, self, err);
    job_enter(job, PHASE_REDUCE);
    uint64_t sums[] = {join->pairs = self->crew.pairs, join->load = self->crew.candidates,
                       self->crew.gpu ? self->crew.gpu->counted : 0};
    rc = team_sum(&job->team, rc, sums, COUNT_OF(sums), err);
    job_report(job, "gpu_share", "%.4f", (double)sums[2] / fmax((double)sums[1], 1));
    if (job->options.join.only_counts)
        return job->options.output ? list_degrees(self, rc, err) : rc;
    return list_pairs(self, listing_expect(join, rc, (double)sums[0], (double)sums[0], err), err);
}

int join_by_grid(struct join *join, int rc, bool *is_done, struct error *err)
{
    const enum index_kind wanted = join->job->options.join.index;
    const bool suits =
        grid_suits(&join->experiment.metric, &join->experiment.train.dataset.shape) &&
        dimensions_of(join) <= MOST_DIMENSIONS;
    *is_done = false;
    if (!rc && wanted == INDEX_GRID && !suits)
        return fail(
            err, ERR_USAGE,
            "a grid needs --metric ed without --rotate, and points of up to %d values in up "
            "to %d channels; drop --index grid",
            MOST_DIMENSIONS, FUSED_CHANNELS);
    if (rc || !suits || wanted == INDEX_NONE)
        return rc;
    struct gridded self = {.join = join};
    job_enter(join->job, PHASE_LOAD);
    rc = choose_lattice(&self, rc, err);
    *is_done = wanted == INDEX_GRID || dimensions_of(join) <= FEW_DIMENSIONS ||
               self.lattice.share < HELPFUL_SHARE;
    rc = rc || !*is_done ? rc : find_pairs(&self, err);
    crew_close(&self.crew);
    device_close(self.helper);
    grid_free(&self.grid);
    free(self.lattice.edges);
    free(self.held);
    for (int side = 0; side < COUNT_OF(self.samples); side++)
        hand_free(&self.samples[side]);
    return rc;
}
