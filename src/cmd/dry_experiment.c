/* A dry run of classify, knn, matrix or a join in tiles. It times the first series, unpruned. */
#include <math.h>
#include <stdlib.h>

#include "cmd/device.h"
#include "cmd/dry_run.h"
#include "cmd/tiles.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/path.h"

enum { SAMPLED_VALUES = 1 << 23, MOST_SAMPLED_ROWS = 1 << 16 };

/* Of all ordered pairs, with the thin squares on the diagonal. */
static const double TRIANGLE_SHARE = 0.52;

struct sampling {
    struct experiment *experiment;
    struct rehearsal rehearsal;
    struct series_set queries;
};

static struct series_set first_of(const struct series_set *set, int64_t count)
{
    struct series_set view = *set;
    view.shape.count = count;
    return view;
}

static int list_nearest(void *context, const struct series_set *rows, int64_t columns,
                        struct error *err)
{
    struct experiment *experiment = context;
    const int64_t k = min64(experiment->outlook.k, columns);
    const bool is_mutual = experiment->outlook.meets_once;
    struct neighbor *lists =
        allocate((rows->shape.count + is_mutual * columns) * k, sizeof *lists, "a sample", err);
    if (!lists)
        return ERR_RESOURCE;
    const struct batch batch = {rows,
                                {0, columns},
                                .k = k,
                                .lists = lists,
                                .reverse_lists = is_mutual ? lists + rows->shape.count * k : NULL};
    const int rc = experiment_compare(experiment, &batch, err);
    free(lists);
    return rc;
}

static int compare_sample(void *context, double wanted, double *done, struct error *err)
{
    const struct sampling *self = context;
    const struct experiment *experiment = self->experiment;
    const struct series_set *shard = &experiment->shard;
    const int64_t k = experiment->outlook.k,
                  most_rows = clamp64(MIB / k, 1, self->queries.shape.count);
    const double pairs =
        wanted / metric_pair_work(&experiment->metric, &shard->shape, &self->queries.shape);
    /* A list's cost for each pair falls as the columns grow, so long lists get more of them. */
    const int64_t columns =
        clamp64((int64_t)fmax(fmin(2 * sqrt(pairs * (double)k), pairs), pairs / (double)most_rows),
                1, shard->shape.count);
    const struct series_set rows =
        first_of(&self->queries, clamp64((int64_t)(pairs / (double)columns), 1, most_rows));
    const struct series_set used = first_of(shard, columns);
    *done = metric_pair_work(&experiment->metric, &used.shape, &rows.shape) *
            (double)(columns * rows.shape.count);
    return self->rehearsal.compare(self->rehearsal.context, &rows, columns, err);
}

static int trace_sample(void *context, double wanted, double *done, struct error *err)
{
    const struct sampling *self = context;
    const struct experiment *experiment = self->experiment;
    const struct series_set *shard = &experiment->shard, *queries = &self->queries;
    int rc = 0;
    for (int64_t i = 0; (*done = (double)i) < fmax(wanted, 1) && !rc; i++) {
        unsigned char *steps =
            allocate(shard->shape.max_length + queries->shape.max_length, 1, "a path", err);
        rc = steps ? path_find(&experiment->metric,
                               (struct path_side){queries, .index = i % queries->shape.count},
                               (struct path_side){shard, .index = i % shard->shape.count},
                               shard->shape.channels, steps, err)
                   : ERR_RESOURCE;
        free(steps);
    }
    return rc;
}

/* Adds this rank's time for so many rows against the whole training set. A cell's time depends on
 * the radius, so each has its own sample. */
static int add_pass(struct sampling *self, int64_t radius, double rows, double *seconds,
                    struct error *err)
{
    struct experiment *experiment = self->experiment;
    const struct shape *train = &experiment->train.dataset.shape;
    experiment->metric.radius = radius;
    const double work =
        metric_pair_work(&experiment->metric, train, &experiment->queries->dataset.shape) * rows *
        (double)train->count * (experiment->metric.rotate ? (double)train->max_length : 1) /
        (double)dry_run_ranks(experiment->job);
    double rate = INFINITY;
    const int rc = dry_run_rate(compare_sample, self, experiment->engine->work_per_second / 20,
                                work, &rate, err);
    *seconds += work / rate;
    return rc;
}

static int add_passes(struct sampling *self, double *seconds, struct error *err)
{
    enum { RADII_FOR_EACH_SAMPLED = 3 };
    const struct experiment *experiment = self->experiment;
    const struct options *options = &experiment->job->options;
    const struct shape *train = &experiment->train.dataset.shape;
    const double rows = (double)experiment->queries->dataset.shape.count *
                        (experiment->outlook.meets_once ? TRIANGLE_SHARE : 1);
    int rc = 0;
    /* Of the radii that are tried, the widest of a group stands for it. */
    for (int64_t end = train->max_length; options->radii.automatic && end > 0 && !rc;
         end /= RADII_FOR_EACH_SAMPLED) {
        const int64_t radii = end - end / RADII_FOR_EACH_SAMPLED;
        rc = add_pass(self, end - 1, (double)radii * (double)train->count, seconds, err);
    }
    for (int i = 0; i < max64(options->radii.count, 1) && !rc; i++)
        rc = add_pass(self, options_metric(options, i, train->max_length).radius, rows, seconds,
                      err);
    return rc;
}

static int read_first(struct experiment *self, struct input *input, int64_t most,
                      struct series_set *set, struct error *err)
{
    const struct shape *shape = &input->dataset.shape;
    const struct preparation preparation = experiment_preparation(self, true);
    return input_read(self->job, input,
                      shape_take(shape, range_from(0, most, shape->count), SAMPLED_VALUES),
                      &preparation, set, err);
}

static double values_in(const struct shape *shape)
{
    return (double)shape_values(shape, (struct range){0, shape->count});
}

static int measure(struct sampling *self, struct forecast *forecast, struct error *err)
{
    struct experiment *experiment = self->experiment;
    struct engine *engine = experiment->engine;
    const struct job *job = experiment->job;
    const struct shape *train = &experiment->train.dataset.shape,
                       *queries = &experiment->queries->dataset.shape;
    const double ranks = (double)dry_run_ranks(job), started = clock_seconds();
    int rc = read_first(experiment, &experiment->train, ceil_div(train->count, dry_run_ranks(job)),
                        &experiment->shard, err);
    rc = rc ? rc
            : read_first(experiment, experiment->queries, MOST_SAMPLED_ROWS, &self->queries, err);
    engine->pruning = PRUNING_NONE;
    rc = rc ? rc : engine->backend->load(engine, &experiment->shard, &experiment->metric, err);
    if (rc)
        return rc;
    const bool reads_together = job->command->groups & (TAKES_NEIGHBORS | TAKES_CLASSIFYING);
    const double again = experiment->outlook.meets_once ? (1 - 1 / ranks) / 2
                         : reads_together               ? 1 / ranks
                                                        : 1;
    forecast->reading =
        (clock_seconds() - started) *
        (values_in(train) / ranks + values_in(queries) * again * experiment->passes) /
        (values_in(&experiment->shard.shape) + values_in(&self->queries.shape));
    double path_rate = INFINITY;
    const double paths = (double)queries->count * (double)job->options.k.values[0];
    rc = add_passes(self, &forecast->computing, err);
    rc = rc || !job->options.paths ? rc
                                   : dry_run_rate(trace_sample, self, 1, paths, &path_rate, err);
    forecast->computing += paths / path_rate / ranks / job->threads;
    return rc;
}

int dry_run_experiment(struct experiment *experiment, int rc, const struct rehearsal *rehearsal,
                       struct error *err)
{
    struct job *job = experiment->job;
    const struct shape *train = &experiment->train.dataset.shape;
    const struct range share = shape_share(train, 0, dry_run_ranks(job));
    const double started = clock_seconds();
    const int64_t series = max64(range_size(share), ceil_div(train->count, dry_run_ranks(job)));
    struct forecast forecast = {
        tiles_demand(experiment, series, shape_values(train, (struct range){0, series})),
        .table = experiment->outlook.table,
        .is_upper_bound = job->options.radii.automatic || ((job->command->groups & TAKES_PRUNING) &&
                                                           device_pruning(job) != PRUNING_NONE)};
    struct sampling sampling = {
        experiment, .rehearsal = rehearsal
                                     ? *rehearsal
                                     : (struct rehearsal){list_nearest, .context = experiment}};
    rc = rc ? rc : measure(&sampling, &forecast, err);
    if (sampling.rehearsal.conclude)
        sampling.rehearsal.conclude(sampling.rehearsal.context, &forecast);
    series_set_free(&sampling.queries);
    return dry_run_report(job, rc, experiment->engine, &forecast, started, err);
}
