#include "cmd/trial.h"

#include <math.h>
#include <stdlib.h>

#include "cmd/device.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/quantile.h"
#include "core/samples.h"
#include "core/synthetic.h"

enum { TIMED_RUNS = 5, MOST_SERIES = 1 << 15, SET_VALUES = 1 << 26, MOST_CHECKS = 64 };

/* What the reference does in about a second. */
static const double CHECK_WORK = 5e8;

static int choose_counts(struct job *job, const struct engine *engine, struct trial *trial,
                         struct error *err)
{
    const struct options *options = &job->options;
    const struct shape *one = &trial->train_shape;
    double pairs =
        options->seconds * engine->work_per_second / metric_pair_work(&trial->metric, one, one);
    pairs = fmax(pairs, (double)engine->filling_pairs / 4);
    int rc = team_max(&job->team, 0, &pairs, 1, err);
    double most =
        fmax(1, fmin(MOST_SERIES, (double)SET_VALUES / (double)(one->channels * one->max_length)));
    double train = fmin(most, exp2(ceil(log2(fmax(1, sqrt(2 * pairs))))));
    bool given = options->pairs.count > 0;
    trial->train_shape.count = given ? options->pairs.values[0] : (int64_t)train;
    trial->query_shape.count =
        given ? options->pairs.values[1] : (int64_t)fmin(most, ceil(pairs / train));
    if (!rc && (shape_check(&trial->train_shape, err) || shape_check(&trial->query_shape, err)))
        rc = ERR_USAGE;
    return rc;
}

static int make_series(enum synthetic_kind kind, const struct shape *shape, uint64_t seed,
                       enum precision precision, struct series_set *set, struct error *err)
{
    const struct synthetic spec = {kind, shape->channels, shape->max_length, 1, seed};
    double *values = allocate(spec.channels * spec.length, sizeof *values, "a series", err);
    int rc = values ? series_set_create(set, shape, (struct range){0, shape->count}, precision, err)
                    : ERR_RESOURCE;
    for (int64_t i = 0; i < shape->count && !rc; i++) {
        synthetic_series(&spec, i, values);
        for (int64_t c = 0; c < spec.channels; c++)
            samples_znorm(values + c * spec.length, spec.length);
        series_set_store(set, i, values);
    }
    free(values);
    return rc;
}

static struct batch batch_of(const struct trial *trial, struct neighbor *lists)
{
    return (struct batch){&trial->queries, {0, trial->train_shape.count}, .k = 1, .lists = lists};
}

/* Loads the training set, and takes the median of the slowest rank's times after one run that warms
 * up. */
static int time_runs(struct job *job, int rc, struct engine *engine, struct trial *trial,
                     struct batch batch, double *median, struct error *err)
{
    job_enter(job, PHASE_LOAD);
    const double started = clock_seconds();
    rc = rc ? rc : engine->backend->load(engine, &trial->train, &trial->metric, err);
    trial->seconds.load = clock_seconds() - started;
    double seconds[1 + TIMED_RUNS] = {0};
    for (int run = 0; run < COUNT_OF(seconds); run++) {
        rc = team_agree(&job->team, rc, err);
        job_enter(job, PHASE_COMPUTE);
        double start = clock_seconds();
        rc = rc ? rc : engine->backend->compare(engine, &batch, err);
        seconds[run] = clock_seconds() - start;
        job_enter(job, PHASE_REDUCE);
    }
    rc = team_max(&job->team, rc, seconds, COUNT_OF(seconds), err);
    *median = nth_least(seconds + 1, TIMED_RUNS, TIMED_RUNS / 2);
    return rc;
}

/* A view of one series of an equal-length set. */
static struct series_set only(const struct series_set *set, int64_t index)
{
    struct series_set view = *set;
    view.shape.count = 1;
    view.first_id = index;
    view.values = series_values(set, index);
    return view;
}

/* For queries spread over the batch, the reference must give the reported neighbour the same cost,
 * and must not find another series, a different one each time, to be nearer. */
static int check_answers(struct trial *trial, struct error *err)
{
    struct engine *reference = NULL;
    int rc = backend_reference.open(&(struct placement){.threads = 1}, &reference, err);
    double work = 2 * metric_pair_work(&trial->metric, &trial->train_shape, &trial->query_shape);
    int64_t queries = trial->query_shape.count, count = trial->train_shape.count;
    int64_t checks = clamp64((int64_t)(CHECK_WORK / work), 1, min64(queries, MOST_CHECKS));
    for (int64_t i = 0; i < checks && !rc; i++) {
        const struct series_set query = only(&trial->queries, (i + 1) * queries / checks - 1);
        struct neighbor claimed = trial->nearest[query.first_id], found[2] = {0};
        const int64_t ids[] = {clamp64(claimed.id, 0, count - 1), i * count / checks};
        for (int j = 0; j < COUNT_OF(ids) && !rc; j++) {
            const struct series_set series = only(&trial->train, ids[j]);
            rc = backend_reference.load(reference, &series, &trial->metric, err);
            rc = rc ? rc
                    : backend_reference.compare(
                          reference, &(struct batch){&query, {0, 1}, .k = 1, .lists = &found[j]},
                          err);
        }
        trial->checked++;
        trial->wrong += found[0].id != claimed.id || found[0].cost != claimed.cost ||
                        neighbor_precedes(found[1], claimed);
    }
    device_close(reference);
    return rc;
}

static uint64_t count_differences(const struct trial *trial, const struct neighbor *others)
{
    uint64_t count = 0;
    for (int64_t q = 0; q < trial->query_shape.count; q++)
        count += others[q].id != trial->nearest[q].id || others[q].cost != trial->nearest[q].cost;
    return count;
}

static int time_pruned(struct job *job, int rc, struct engine *engine, struct trial *trial,
                       struct error *err)
{
    struct neighbor *others = trial->nearest ? trial->nearest + trial->query_shape.count : NULL;
    const uint64_t before = engine->settled[STAGE_EXACT];
    engine->pruning = device_pruning(job);
    rc = time_runs(job, rc, engine, trial, batch_of(trial, others), &trial->seconds.pruned, err);
    trial->spared = 1 - (double)(engine->settled[STAGE_EXACT] - before) / (1 + TIMED_RUNS) /
                            ((double)trial->train_shape.count * (double)trial->query_shape.count);
    trial->wrong += rc || !others ? 0 : count_differences(trial, others);
    return rc;
}

int trial_run(struct job *job, int rc, struct engine *engine, struct trial *trial,
              struct error *err)
{
    const enum synthetic_kind kind = job->options.noise ? SYNTHETIC_NOISE : SYNTHETIC_WALK;
    const enum precision precision = trial->metric.precision;
    job_enter(job, PHASE_READ);
    rc = rc ? rc : choose_counts(job, engine, trial, err);
    double started = clock_seconds();
    rc = rc ? rc : make_series(kind, &trial->train_shape, 1, precision, &trial->train, err);
    rc = rc ? rc : make_series(kind, &trial->query_shape, 2, precision, &trial->queries, err);
    trial->seconds.read = clock_seconds() - started;
    if (!rc && !(trial->nearest = allocate(2 * trial->query_shape.count, sizeof *trial->nearest,
                                           "neighbours", err)))
        rc = ERR_RESOURCE;
    engine->pruning = PRUNING_NONE;
    rc = time_runs(job, rc, engine, trial, batch_of(trial, trial->nearest),
                   &trial->seconds.every_cell, err);
    if (device_pruning(job) != PRUNING_NONE && engine->backend != &backend_reference)
        rc = time_pruned(job, rc, engine, trial, err);
    rc = team_agree(&job->team, rc ? rc : check_answers(trial, err), err);
    started = clock_seconds();
    rc = team_merge_topk(&job->team, rc, trial->nearest, trial->query_shape.count, 1, err);
    double worst[] = {trial->seconds.read, trial->seconds.load, clock_seconds() - started};
    rc = team_max(&job->team, rc, worst, COUNT_OF(worst), err);
    trial->seconds.read = worst[0];
    trial->seconds.load = worst[1];
    trial->seconds.reduce = worst[2];
    rc = team_sum(&job->team, rc, &trial->checked, 1, err);
    return team_sum(&job->team, rc, &trial->wrong, 1, err);
}

int trial_repeat(struct job *job, int rc, struct engine *other, struct trial *trial,
                 struct error *err)
{
    uint64_t wrong = 0;
    rc = rc ? rc : other->backend->load(other, &trial->train, &trial->metric, err);
    if (!rc) {
        const struct batch batch = batch_of(trial, trial->nearest + trial->query_shape.count);
        rc = other->backend->compare(other, &batch, err);
        wrong = count_differences(trial, batch.lists);
    }
    rc = team_sum(&job->team, rc, &wrong, 1, err);
    trial->wrong += wrong;
    return rc;
}

void trial_close(struct trial *trial)
{
    series_set_free(&trial->train);
    series_set_free(&trial->queries);
    free(trial->nearest);
}
