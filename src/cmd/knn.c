#include <inttypes.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/neighbors.h"
#include "cmd/paths.h"
#include "core/path.h"

struct listing {
    struct experiment experiment;
    int64_t k;
    struct result *result;
    const struct found *found; /* being listed */
};

static struct path_sizes path_sizes(const struct experiment *experiment)
{
    const struct shape *train = &experiment->train.dataset.shape;
    const int64_t length = experiment->queries->dataset.shape.max_length;
    return (struct path_sizes){metric_paths(&experiment->metric, train->channels),
                               length + train->max_length, train->max_length,
                               path_bytes(length, train->max_length, train->channels)};
}

static int trace_entry(void *context, int64_t entry, int64_t path, unsigned char *steps,
                       struct error *err)
{
    struct listing *self = context;
    struct experiment *experiment = &self->experiment;
    const struct neighbor *neighbor = &self->found->lists[entry];
    if (neighbor->id < experiment->own.begin || neighbor->id >= experiment->own.end)
        return 0;
    struct series_set alone = {0};
    const struct series_set *set = experiment->tiles ? &alone : &experiment->shard;
    const int64_t channels = experiment->train.dataset.shape.channels;
    int rc = 0;
    if (experiment->tiles)
#pragma omp critical(reading)
        rc = experiment_read(experiment, &experiment->train,
                             (struct range){neighbor->id, neighbor->id + 1}, &alone, err);
    rc =
        rc ? rc
           : path_find(&experiment->metric,
                       (struct path_side){self->found->queries, entry / self->k, path, 0},
                       (struct path_side){set, neighbor->id - set->first_id, path, neighbor->shift},
                       channels / metric_paths(&experiment->metric, channels), steps, err);
    series_set_free(&alone);
    return rc;
}

static int add_entry(void *context, int64_t entry, const char *path, struct error *err)
{
    const struct listing *self = context;
    const struct found *found = self->found;
    const struct neighbor *neighbor = &found->lists[entry];
    union cell row[] = {{.integer = found->rows.begin + entry / self->k},
                        {.integer = entry % self->k + 1},
                        {.integer = neighbor->id},
                        {.real = metric_distance(&self->experiment.metric, neighbor->cost)},
                        {.integer = neighbor->shift},
                        {0}};
    row[4 + self->experiment.metric.rotate].text = path;
    return result_add_row(self->result, row, err);
}

static int list_neighbors(void *context, const struct found *found, struct error *err)
{
    struct listing *self = context;
    struct job *job = self->experiment.job;
    const int64_t entries = range_size(found->rows) * self->k;
    self->found = found;
    if (job->options.paths) {
        const struct tracing tracing = {path_sizes(&self->experiment), entries, trace_entry,
                                        .consume = add_entry, .context = self};
        return paths_trace(job, 0, &tracing, err);
    }
    int rc = 0;
    for (int64_t entry = 0; entry < entries && job_leads(job) && !rc; entry++)
        rc = add_entry(self, entry, NULL, err);
    return rc;
}

static int open_result(struct listing *self, struct job *job, struct error *err)
{
    struct column columns[MAX_COLUMNS] = {{"query", .type = COLUMN_INTEGER},
                                          {"rank", .type = COLUMN_INTEGER},
                                          {"neighbor", .type = COLUMN_INTEGER},
                                          {"distance", .type = COLUMN_REAL}};
    int count = 4;
    if (self->experiment.metric.rotate)
        columns[count++] = (struct column){"shift", .type = COLUMN_INTEGER};
    if (job->options.paths)
        columns[count++] = (struct column){"path", COLUMN_LONG_TEXT,
                                           paths_text_size(path_sizes(&self->experiment))};
    if (job_leads(job) && !job->options.output)
        job_warn("the neighbours will not be kept; add -o FILE.csv, -o FILE.h5 or -o -");
    return job_open_result(job, columns, count, &self->result, err);
}

static struct outlook foresee(const struct listing *self)
{
    const struct experiment *experiment = &self->experiment;
    const double rows = (double)experiment->queries->dataset.shape.count * (double)self->k;
    return (struct outlook){{self->result, .rows = rows},
                            self->k,
                            .meets_once = !experiment->job->options.paths &&
                                          neighbors_meet_once(experiment, self->k)};
}

static int run_knn(struct job *job, struct error *err)
{
    const struct options *options = &job->options;
    if (!options->train.count)
        return fail(err, ERR_USAGE, "the training set is missing; add --train FILE");
    struct listing self = {.k = options->k.values[0]};
    struct experiment *experiment = &self.experiment;
    int32_t *folds = NULL;
    int rc = experiment_open(experiment, job, options->train, options->test, err);
    rc = rc ? rc : neighbors_check_k(experiment, self.k, experiment_is_one_set(experiment), err);
    if (!rc) {
        job_report_metric(job, &experiment->metric, NULL);
        job_report(job, "k", "%" PRId64, self.k);
        rc = experiment_is_one_set(experiment) ? neighbors_own_folds(experiment, &folds, err) : 0;
        rc = rc ? rc : open_result(&self, job, err);
        experiment->outlook = foresee(&self);
        rc = experiment_start(experiment, rc, self.result, err);
        const struct neighbor_search search = {
            experiment->queries,       self.k,          folds, .needs_queries = options->paths,
            .consume = list_neighbors, .context = &self};
        rc = neighbors_find(experiment, rc, &search, err);
        rc = experiment_finish(experiment, rc, err);
    }
    rc = job_finish(job, rc, self.result, err);
    result_close(self.result);
    experiment_close(experiment);
    free(folds);
    return rc;
}

const struct command command_knn = {
    .name = "knn",
    .usage = "--train FILE [--test FILE] -k K -o FILE [options]",
    .purpose = "List each query's nearest training series",
    .details = "Without --test, lists each training series' nearest among the others.\n"
               "Columns: query, rank, neighbor, distance; with their options, shift and path.\n",
    .groups = TAKES_EXPERIMENT | TAKES_PRUNING | TAKES_SETS | TAKES_NEIGHBORS | TAKES_RADIUS,
    .uses_ranks = true,
    .run = run_knn,
};
