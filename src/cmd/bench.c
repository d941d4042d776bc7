/* Times the back ends on generated series, and checks that they agree. */
#include <inttypes.h>
#include <math.h>

#include "algo/trial/trial.h"
#include "cmd/commands.h"
#include "cmd/conditions.h"
#include "cmd/terminal.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/metric_text.h"
#include "run/device.h"

static const struct counts usual_shapes = {{1, 100,  1, 128,  1, 129,  1, 257, 1, 512, 1,  561,
                                            1, 1024, 1, 1025, 1, 3000, 3, 152, 9, 128, 64, 3000},
                                           .count = 24};

static const struct column columns[] = {{"backend", COLUMN_TEXT, sizeof "reference"},
                                        {"channels", .type = COLUMN_INTEGER},
                                        {"length", .type = COLUMN_INTEGER},
                                        {"radius", .type = COLUMN_INTEGER},
                                        {"train", .type = COLUMN_INTEGER},
                                        {"queries", .type = COLUMN_INTEGER},
                                        {"seconds", .type = COLUMN_REAL},
                                        {"cells_per_second", .type = COLUMN_REAL},
                                        {"pruned_seconds", .type = COLUMN_REAL},
                                        {"pruned_cells_per_second", .type = COLUMN_REAL},
                                        {"pruned_share", .type = COLUMN_REAL},
                                        {"start_seconds", .type = COLUMN_REAL},
                                        {"read_seconds", .type = COLUMN_REAL},
                                        {"load_seconds", .type = COLUMN_REAL},
                                        {"reduce_seconds", .type = COLUMN_REAL},
                                        {"checked", .type = COLUMN_INTEGER},
                                        {"wrong", .type = COLUMN_INTEGER}};

/* The open back ends, quickest first. */
struct backends {
    struct engine *engines[3];
    double start_seconds[3];
    int count;
};

/* Collective. Opens the back end that the options name; with `auto`, the slower ones too. */
static int open_backends(struct job *job, struct backends *all, struct error *err)
{
    const struct placement placement = {.threads = job->context.resources.threads};
    double started = clock_seconds();
    int rc = device_open(&job->context, INFINITY, &all->engines[all->count++], err);
    all->start_seconds[0] = clock_seconds() - started;
    double has_gpu = !rc && all->engines[0]->backend == &backend_cuda;
    rc = team_max(&job->team, rc, &has_gpu, 1, err);
    const struct backend *const slower[] = {&backend_cpu, &backend_reference};
    for (int i = has_gpu == 0; i < COUNT_OF(slower) && job->options.backend == BACKEND_AUTO && !rc;
         i++) {
        started = clock_seconds();
        rc = slower[i]->open(&placement, &all->engines[all->count], err);
        all->start_seconds[all->count++] = clock_seconds() - started;
    }
    for (int i = 0; i < all->count && !rc; i++)
        rc = engine_add_derivatives(&all->engines[i], &job->options.metric, placement.threads, err);
    return team_agree(&job->team, rc, err);
}

static int report_trial(struct job *job, const struct backends *all, int which,
                        const struct trial *trial, struct error *err)
{
    const struct shape *train = &trial->train_shape;
    const char *backend = all->engines[which]->backend->name;
    const double length = (double)train->max_length;
    const double cells = (double)train->count * (double)trial->query_shape.count * length *
                         (metric_is_euclidean(&trial->metric) ? 1 : length);
    const double pruned = trial->seconds.pruned > 0 ? trial->seconds.pruned : NAN;
    char name[64], with_pruning[64] = "";
    snprintf(name, sizeof name, "%s_%" PRId64 "x%" PRId64, backend, train->channels,
             train->max_length);
    if (pruned > 0)
        snprintf(with_pruning, sizeof with_pruning, "; %.4g with %.1f%% of pairs pruned",
                 cells / pruned / 1e12, 100 * trial->spared);
    job_report(job, name,
               "%.4g Tcells/s for every cell%s; %" PRId64 " x %" PRId64 " pairs, %" PRIu64 " wrong",
               cells / trial->seconds.every_cell / 1e12, with_pruning, train->count,
               trial->query_shape.count, trial->wrong);
    if (trial->wrong > 0)
        return fail(err, ERR_RESOURCE,
                    "in %s, %" PRIu64 " answers differ between back ends, or with pruning; do not "
                    "use this device, and run 'make test-gpu' on it",
                    name, trial->wrong);
    const union cell row[] = {{.text = backend},
                              {.integer = train->channels},
                              {.integer = train->max_length},
                              {.integer = trial->metric.radius},
                              {.integer = train->count},
                              {.integer = trial->query_shape.count},
                              {.real = trial->seconds.every_cell},
                              {.real = cells / trial->seconds.every_cell},
                              {.real = pruned},
                              {.real = cells / pruned},
                              {.real = trial->spared},
                              {.real = all->start_seconds[which]},
                              {.real = trial->seconds.read},
                              {.real = trial->seconds.load},
                              {.real = trial->seconds.reduce},
                              {.integer = (int64_t)trial->checked},
                              {.integer = (int64_t)trial->wrong}};
    return result_add_row(job->result, row, err);
}

static int time_shape(struct job *job, const struct backends *all, struct shape one,
                      struct error *err)
{
    const struct options *options = &job->options;
    const struct trial_parameters parameters = {options->noise ? SYNTHETIC_NOISE : SYNTHETIC_WALK,
                                                options->seconds, options->pairs.values[0],
                                                options->pairs.values[1]};
    const int64_t length = one.max_length;
    int rc = shape_check(&one, err) || metric_check_lengths(&options->metric, length, length, err)
                 ? ERR_USAGE
                 : 0;
    for (int which = 0; which < all->count && !rc; which++) {
        struct trial trial = {options_metric(options, 0, length), one, .query_shape = one};
        rc = trial_run(&job->context, rc, &parameters, all->engines[which], &trial, err);
        for (int quicker = 0; quicker < which; quicker++)
            rc = trial_repeat(&job->context, rc, all->engines[quicker], &trial, err);
        rc = team_agree(&job->team, rc ? rc : report_trial(job, all, which, &trial, err), err);
        trial_close(&trial);
    }
    return rc;
}

static int run_bench(struct job *job, struct error *err)
{
    const struct options *options = &job->options;
    const struct counts *shapes = options->shapes.count ? &options->shapes : &usual_shapes;
    struct backends all = {0};
    conditions_learn(job, SIZES_TRIALS, options->pairs.count == 0);
    int rc = job_open_result(job, columns, COUNT_OF(columns), err);
    char text[METRIC_TEXT_SIZE];
    job_report(job, "metric", "%s", metric_text(&options->metric, text));
    job_report(job, "precision", "%s", precision_names[options->metric.precision]);
    rc = rc ? rc : open_backends(job, &all, err);
    struct progress progress = job_start_progress(job);
    for (int i = 0; i < shapes->count && !rc; i += 2) {
        const int64_t length = shapes->values[i + 1];
        rc = time_shape(job, &all, (struct shape){1, shapes->values[i], length, length, NULL}, err);
        progress_update(&progress, (double)(i + 2) / shapes->count, clock_seconds());
    }
    progress_clear(&progress);
    rc = job_finish(job, rc, err);
    for (int i = 0; i < all.count; i++)
        device_close(all.engines[i]);
    return rc;
}

const struct command command_bench = {
    .name = "bench",
    .usage = "[options]",
    .purpose = "Time the back ends, and check that they agree",
    .details = "Finds nearest neighbours among z-normalised random walks, with every cell and with "
               "pruning.\n"
               "A time is the median of five runs, with copies and selection; a pair counts as "
               "length x length\n"
               "cells (ed: length). Every rank does the same work, and the slowest counts.\n",
    .example = "--shapes 1x128,9x128",
    .groups = TAKES_BENCH | TAKES_METRIC | TAKES_RADIUS | TAKES_PRECISION | TAKES_DEVICE |
              TAKES_PRUNING | TAKES_THREADS | TAKES_RESULT | TAKES_QUIET,
    .uses_ranks = true,
    .run = run_bench,
};
