/* Times the back end on z-normalised random walks, and checks its answers against the reference. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/device.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/samples.h"
#include "core/synthetic.h"

enum { TIMED_RUNS = 5, MOST_SERIES = 1 << 15, SET_VALUES = 1 << 26, MOST_CHECKS = 64 };

/* What the reference does in about a second. */
static const double CHECK_WORK = 5e8;

static const struct counts usual_shapes = {{1, 100,  1, 128,  1, 129,  1, 257, 1, 512, 1,  561,
                                            1, 1024, 1, 1025, 1, 3000, 3, 152, 9, 128, 64, 3000},
                                           24};

struct trial {
    struct metric metric;
    struct shape train_shape, query_shape;
    struct series_set train, queries;
    struct neighbor *nearest;
    double seconds;
    uint64_t checked, wrong;
};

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

static int make_walks(const struct shape *shape, uint64_t seed, enum precision precision,
                      struct series_set *set, struct error *err)
{
    const struct synthetic spec = {SYNTHETIC_WALK, shape->channels, shape->max_length, 1, seed};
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

static int by_size(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The median of the slowest rank's times, after one run that warms up. */
static int time_runs(struct job *job, int rc, struct engine *engine, struct trial *trial,
                     struct error *err)
{
    const struct batch batch = {
        &trial->queries, {0, trial->train_shape.count}, .k = 1, .lists = trial->nearest};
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
    qsort(seconds + 1, TIMED_RUNS, sizeof *seconds, by_size);
    trial->seconds = seconds[1 + TIMED_RUNS / 2];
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

static int run_trial(struct job *job, struct engine *engine, struct trial *trial, struct error *err)
{
    enum precision precision = trial->metric.precision;
    job_enter(job, PHASE_READ);
    int rc = choose_counts(job, engine, trial, err);
    rc = rc ? rc : make_walks(&trial->train_shape, 1, precision, &trial->train, err);
    rc = rc ? rc : make_walks(&trial->query_shape, 2, precision, &trial->queries, err);
    if (!rc) {
        trial->nearest =
            allocate(trial->query_shape.count, sizeof *trial->nearest, "neighbours", err);
        rc = trial->nearest ? 0 : ERR_RESOURCE;
    }
    job_enter(job, PHASE_LOAD);
    rc = rc ? rc : engine->backend->load(engine, &trial->train, &trial->metric, err);
    rc = time_runs(job, rc, engine, trial, err);
    rc = rc ? rc : check_answers(trial, err);
    rc = team_sum(&job->team, rc, &trial->checked, 1, err);
    return team_sum(&job->team, rc, &trial->wrong, 1, err);
}

static int report_trial(struct job *job, const struct trial *trial, struct result *result,
                        struct error *err)
{
    const struct shape *train = &trial->train_shape;
    double length = (double)train->max_length;
    double cells = (double)train->count * (double)trial->query_shape.count * length *
                   (metric_is_euclidean(&trial->metric) ? 1 : length);
    char name[64];
    snprintf(name, sizeof name, "%" PRId64 "x%" PRId64, train->channels, train->max_length);
    job_report(job, name,
               "%.4g Tcells/s, %" PRId64 " x %" PRId64 " pairs in %.4f s, %" PRIu64
               " wrong of %" PRIu64 " checked",
               cells / trial->seconds / 1e12, train->count, trial->query_shape.count,
               trial->seconds, trial->wrong, trial->checked);
    if (trial->wrong > 0)
        return fail(err, ERR_RESOURCE,
                    "at shape %s, %" PRIu64 " of %" PRIu64
                    " answers differ from the reference; do not "
                    "use this device, and run 'make test-gpu' on it",
                    name, trial->wrong, trial->checked);
    const union cell row[] = {
        {.integer = train->channels},          {.integer = train->max_length},
        {.integer = trial->metric.radius},     {.integer = train->count},
        {.integer = trial->query_shape.count}, {.real = trial->seconds},
        {.real = cells / trial->seconds},      {.integer = (int64_t)trial->checked},
        {.integer = (int64_t)trial->wrong}};
    return result_add_row(result, row, err);
}

static int run_bench(struct job *job, struct error *err)
{
    static const struct column columns[] = {
        {"channels", .type = COLUMN_INTEGER},      {"length", .type = COLUMN_INTEGER},
        {"radius", .type = COLUMN_INTEGER},        {"train", .type = COLUMN_INTEGER},
        {"queries", .type = COLUMN_INTEGER},       {"seconds", .type = COLUMN_REAL},
        {"cells_per_second", .type = COLUMN_REAL}, {"checked", .type = COLUMN_INTEGER},
        {"wrong", .type = COLUMN_INTEGER}};
    const struct options *options = &job->options;
    const struct counts *shapes = options->shapes.count ? &options->shapes : &usual_shapes;
    struct engine *engine = NULL;
    struct result *result = NULL;
    int rc = job_open_result(job, columns, COUNT_OF(columns), &result, err);
    job_report(job, "metric", "%s", metric_names[options->metric.kind]);
    job_report(job, "precision", "%s", precision_names[options->metric.precision]);
    rc = device_open(job, rc, INFINITY, &engine, err);
    struct progress progress = job_start_progress(job);
    for (int i = 0; i < shapes->count && !rc; i += 2) {
        struct shape one = {1, shapes->values[i], shapes->values[i + 1], shapes->values[i + 1],
                            NULL};
        if (shape_check(&one, err)) {
            rc = ERR_USAGE;
            break;
        }
        struct trial trial = {options_metric(options, 0, one.max_length), one, .query_shape = one};
        rc = run_trial(job, engine, &trial, err);
        rc = team_agree(&job->team, rc ? rc : report_trial(job, &trial, result, err), err);
        series_set_free(&trial.train);
        series_set_free(&trial.queries);
        free(trial.nearest);
        progress_update(&progress, (double)(i + 2) / shapes->count, clock_seconds());
    }
    progress_clear(&progress);
    rc = job_finish(job, rc, result, err);
    result_close(result);
    device_close(engine);
    return rc;
}

const struct command command_bench = {
    .name = "bench",
    .usage = "[options]",
    .purpose = "Time a back end, and check its answers",
    .details =
        "Finds nearest neighbours among z-normalised random walks. A time is the median of five\n"
        "runs, with copies and selection; a pair counts as length x length cells (ed: length).\n"
        "Every rank does the same work, and the slowest counts.\n",
    .groups = TAKES_BENCH | TAKES_METRIC | TAKES_RADIUS | TAKES_PRECISION | TAKES_DEVICE |
              TAKES_THREADS | TAKES_RESULT | TAKES_QUIET,
    .uses_ranks = true,
    .run = run_bench,
};
