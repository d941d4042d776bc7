/* The cluster command: each series' cluster under k-means or k-medoids, as a table. */
#include "algo/cluster/cluster.h"

#include <inttypes.h>
#include <limits.h>

#include "algo/cluster/dba.h"
#include "cmd/cluster/attributes.h"
#include "cmd/cluster/files.h"
#include "cmd/commands.h"
#include "cmd/pair_inputs.h"
#include "core/adjusted_rand.h"
#include "core/memory.h"
#include "core/number.h"
#include "io/open.h"

enum { DEFAULT_ITERATIONS = 50 };

struct cluster_command {
    struct job *job;
    struct cluster_inputs inputs;
    struct clustering clustering;
    int32_t *clusters; /* of each series, on rank 0, if they have labels */
};

static bool only_assigns(const struct cluster_request *request)
{
    return request->init && request->iterations == 0 && request->method == KMEANS;
}

/* The name of an option that the others leave without effect, and why. */
static const char *idle_option(const struct options *options)
{
    const struct cluster_request *request = &options->cluster;
    if (request->sample && request->method != KMEDOIDS)
        return "--sample cannot apply, since k-means uses every series";
    if (request->dba_steps && request->method != KMEANS)
        return "--dba-steps cannot apply, since k-medoids averages nothing";
    if (request->dba_steps && metric_is_euclidean(&options->metric))
        return "--dba-steps cannot apply, since the centres are plain means";
    if (request->init && request->restarts > 1)
        return "--restarts cannot apply, since --init fixes the start";
    if (request->init && options->seed && !request->sample)
        return "--seed cannot apply, since --init fixes the start";
    return NULL;
}

/* On rank 0. Finds out before the work whether --centers can be written. */
static int check_centers_path(const struct options *options, struct error *err)
{
    const char *path = options->cluster.centers;
    const char *const others[] = {options->output, options->reading.label_file,
                                  options->cluster.init};
    bool is_taken = false;
    for (int i = 0; i < options->operands.count; i++)
        is_taken |= dataset_is_at(options->operands.items[i], path);
    for (int i = 0; i < COUNT_OF(others); i++)
        is_taken |=
            others[i] && (atomic_is_same_target(others[i], path) || dataset_is_at(others[i], path));
    return is_taken ? fail(err, ERR_USAGE,
                           "%s: is an input or the result, which --centers would replace; choose "
                           "another name",
                           path)
                    : atomic_check(path, err);
}

static int check_options(struct job *job, struct error *err)
{
    const struct options *options = &job->options;
    const char *idle = idle_option(options);
    if (options->cluster.k == 0)
        return fail(err, ERR_USAGE, "the number of clusters is missing; add -k N");
    if (idle)
        return fail(err, ERR_USAGE, "%s; drop it", idle);
    const bool is_file = options->cluster.centers && !job->host->is_library;
    return job_leads(job) && is_file ? check_centers_path(options, err) : 0;
}

static int open_table(struct cluster_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct cluster_request *request = &job->options.cluster;
    const struct labels *labels = &self->inputs.series.dataset.labels;
    const struct column columns[] = {{"series", .type = COLUMN_INTEGER},
                                     {"cluster", .type = COLUMN_INTEGER},
                                     {"distance", .type = COLUMN_REAL},
                                     {"medoid", .type = COLUMN_INTEGER}};
    job_report(job, "method", request->method == KMEDOIDS ? "kmedoids" : "kmeans");
    job_report(job, "k", "%" PRId64, request->k);
    job_report(job, "seed", "%" PRId64, job->options.seed);
    job_report(job, "restarts", "%" PRId64, max64(request->restarts, 1));
    if (job_leads(job) && !job->options.output && !request->centers)
        job_warn(job, "the clusters will not be kept; add -o FILE.csv, -o FILE.h5 or -o -");
    if (job_leads(job) && labels->count > 0 &&
        !(self->clusters = allocate(labels->count, sizeof *self->clusters, "clusters", err)))
        return ERR_RESOURCE;
    return job_open_result(job, columns, COUNT_OF(columns) - (request->method != KMEDOIDS), err);
}

static int add_row(void *state, const struct cluster_member *member, struct error *err)
{
    const struct cluster_command *self = state;
    const union cell row[] = {{.integer = member->series},
                              {.integer = member->cluster},
                              {.real = member->distance},
                              {.integer = member->medoid}};
    if (self->clusters)
        self->clusters[member->series] = (int32_t)member->cluster;
    return result_add_row(self->job->result, row, err);
}

static int find_clusters(void *state, struct error *err)
{
    struct cluster_command *self = state;
    struct job *job = self->job;
    const struct cluster_request *request = &job->options.cluster;
    const struct cluster_parameters parameters = {
        self->inputs.metric,
        request->k,
        (uint64_t)job->options.seed,
        max64(request->restarts, 1),
        request->iterations < 0 ? DEFAULT_ITERATIONS : request->iterations,
        request->dba_steps ? request->dba_steps : DEFAULT_DBA_STEPS,
        request->sample,
        only_assigns(request)};
    cluster_runner *run = request->method == KMEDOIDS ? kmedoids_run : kmeans_run;
    return run(&job->context, &parameters, &self->inputs.series, self->inputs.init,
               &(struct cluster_sink){job_sink(job, self), add_row}, &self->clustering, err);
}

static int summarise(const struct cluster_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct clustering *clustering = &self->clustering;
    const struct labels *labels = &self->inputs.series.dataset.labels;
    const int64_t k = job->options.cluster.k;
    char text[NUMBER_TEXT_SIZE];
    job_report(job, "inertia", "%s", number_text(clustering->inertia, text));
    job_report(job, "iterations", "%" PRId64, clustering->history->iterations);
    job_report(job, "converged", clustering->history->has_converged ? "yes" : "no");
    job_report(job, "exact", clustering->sample ? "no" : "yes");
    if (clustering->sample)
        job_report(job, "sample", "%" PRId64, clustering->sample);
    int64_t empty = 0;
    for (int64_t i = 0; i < k && !only_assigns(&job->options.cluster); i++)
        empty += clustering->sizes[i] == 0;
    if (empty)
        job_warn(job,
                 "%" PRId64 " of the clusters are empty, since fewer than %" PRId64
                 " series differ; lower -k",
                 empty, k);
    double index = 0;
    const int rc = self->clusters
                       ? adjusted_rand(self->clusters, labels->classes, labels->count, &index, err)
                       : 0;
    if (self->clusters)
        job_report(job, "adjusted_rand", "%.6f", index);
    return rc;
}

/* Each centre's label is the number of its cluster. */
static int write_centers(const struct cluster_command *self, struct error *err)
{
    const struct series_set *centers = &self->clustering.centers.set;
    struct labels labels = {0};
    char name[NUMBER_TEXT_SIZE];
    int rc = 0;
    for (int64_t i = 0; i < centers->shape.count && !rc; i++) {
        snprintf(name, sizeof name, "%" PRId64, i);
        rc = labels_append(&labels, text_of(name), err);
    }
    rc = rc ? rc
            : centers_file_write(self->job, self->job->options.cluster.centers, centers, &labels,
                                 &self->inputs.series.dataset, err);
    labels_free(&labels);
    return rc;
}

/* On rank 0. */
static int conclude(const struct cluster_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct cluster_inputs *inputs = &self->inputs;
    char definition[DEFINITION_SIZE];
    context_enter(&job->context, PHASE_WRITE);
    int rc = summarise(self, err);
    rc = rc ? rc : clustering_describe(job->result, &self->clustering, err);
    rc = rc ? rc
            : job_describe_metric(job, &inputs->metric,
                                  metric_definition(&inputs->metric, definition), err);
    rc = rc ? rc : job_describe_source(job, "train", &inputs->series, err);
    rc = rc || !inputs->init ? rc : job_describe_source(job, "init", inputs->init, err);
    return rc || !job->options.cluster.centers ? rc : write_centers(self, err);
}

static int run_cluster(struct job *job, struct error *err)
{
    struct cluster_command self = {.job = job};
    int rc = team_agree(&job->team, check_options(job, err), err);
    rc = rc ? rc : cluster_inputs_open(&self.inputs, job, err);
    rc = rc ? rc : open_table(&self, err);
    rc = job_run(job, rc, find_clusters, &self, err);
    if (!rc && job_leads(job) && !job->options.is_dry)
        rc = conclude(&self, err);
    pair_figures_report(&self.clustering.figures, job);
    rc = job_finish(job, rc, err);
    clustering_free(&self.clustering);
    cluster_inputs_close(&self.inputs);
    free(self.clusters);
    return rc;
}

const struct command command_cluster = {
    .name = "cluster",
    .usage = "FILE... -k N -o FILE [options]",
    .purpose = "Cluster a set by k-means or k-medoids",
    .details = "Columns: series, cluster, distance; for k-medoids also medoid.\n",
    .example = "train.ts -k 4 --znorm --centers centers.h5 -o clusters.csv",
    .answers = "inertia iterations converged exact sample adjusted_rand",
    .groups = TAKES_CLUSTERING | (TAKES_PAIRS & ~TAKES_ROTATION) | TAKES_RADIUS | TAKES_PRUNING |
              TAKES_ONE_SET,
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .uses_ranks = true,
    .uses_labels = true,
    .run = run_cluster,
};
