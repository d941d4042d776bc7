/* The average command: the barycentre of a set, or of each class, as a data set. */
#include "algo/cluster/average.h"

#include <inttypes.h>
#include <limits.h>

#include "cmd/cluster/files.h"
#include "cmd/commands.h"
#include "core/number.h"

struct average_command {
    struct job *job;
    struct cluster_inputs inputs;
    struct averages averages;
};

static int check_options(const struct options *options, struct error *err)
{
    const struct cluster_request *request = &options->cluster;
    if (!options->output)
        return fail(err, ERR_USAGE, "average needs a file to write; add -o FILE.h5");
    if (options->reading.label_file && !request->by_label)
        return fail(err, ERR_USAGE, "--label-file cannot apply to one average; add --by-label");
    if (metric_is_euclidean(&options->metric) && (request->init || request->iterations >= 0))
        return fail(err, ERR_USAGE, "%s cannot apply, since the average is the plain mean; drop it",
                    request->init ? "--init" : "--iterations");
    return 0;
}

/* On rank 0. Centres are matched by their order, so labels that say otherwise are refused. */
static int check_labels(const struct cluster_inputs *inputs, struct error *err)
{
    const struct dataset *series = &inputs->series.dataset, *init = &inputs->init_source.dataset;
    if (!series->has_labels)
        return fail(err, ERR_INPUT, "%s has no labels for --by-label; add --label-file FILE",
                    series->name);
    for (int64_t i = 0; i < init->labels.count; i++) {
        const char *name = labels_name_of(&init->labels, i);
        if (labels_find(&series->labels, name) == NO_CLASS ||
            (i > 0 && label_compare(labels_name_of(&init->labels, i - 1), name) >= 0))
            return fail(err, ERR_INPUT,
                        "%s: series %" PRId64 " has the label '%s'; give --init each label of %s "
                        "once, in ascending order",
                        init->name, i, name, series->name);
    }
    return 0;
}

static int find_averages(void *state, struct error *err)
{
    struct average_command *self = state;
    const struct cluster_request *request = &self->job->options.cluster;
    const struct average_parameters parameters = {
        self->inputs.metric, request->iterations < 0 ? DEFAULT_DBA_STEPS : request->iterations,
        request->by_label};
    return average_run(&self->job->context, &parameters, &self->inputs.series, self->inputs.init,
                       &self->averages, err);
}

/* On rank 0. */
static int conclude(const struct average_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct averages *averages = &self->averages;
    const struct series_set *centers = &averages->centers.set;
    const struct dataset *series = &self->inputs.series.dataset;
    struct labels labels = {0};
    char text[NUMBER_TEXT_SIZE];
    int rc = 0;
    for (int64_t i = 0; averages->classes && i < centers->shape.count && !rc; i++)
        rc = labels_append_name(&labels, text_of(series->labels.names[averages->classes[i]]), err);
    rc = rc ? rc : centers_file_write(job, job->options.output, centers, &labels, series, err);
    labels_free(&labels);
    job_report(job, "file", "%s", job->options.output);
    job_report(job, "averages", "%" PRId64, centers->shape.count);
    job_report(job, "inertia", "%s", number_text(averages->inertia, text));
    job_report(job, "iterations", "%" PRId64, averages->iterations);
    job_report(job, "converged", averages->has_converged ? "yes" : "no");
    return rc;
}

static int run_average(struct job *job, struct error *err)
{
    struct average_command self = {.job = job};
    job->options.reading.wants_labels = job->options.cluster.by_label;
    int rc = check_options(&job->options, err);
    rc = rc ? rc : cluster_inputs_open(&self.inputs, job, err);
    if (!rc && job_leads(job) && job->options.cluster.by_label)
        rc = check_labels(&self.inputs, err);
    rc = job_run(job, rc, find_averages, &self, err);
    if (!rc && job_leads(job) && !job->options.is_dry)
        rc = conclude(&self, err);
    rc = job_finish(job, rc, err);
    averages_free(&self.averages);
    cluster_inputs_close(&self.inputs);
    return rc;
}

const struct command command_average = {
    .name = "average",
    .usage = "FILE... -o FILE.h5 [options]",
    .purpose = "Average a set, or each of its classes, along warping paths",
    .details = "It writes the barycentres (DBA) as a data set. With --metric ed they are means.\n",
    .example = "train.ts --by-label -o averages.h5",
    .answers = "file averages inertia iterations converged",
    .groups = TAKES_AVERAGING | TAKES_METRIC | TAKES_RADIUS | TAKES_PRECISION | TAKES_READING |
              TAKES_ONE_SET | TAKES_DEVICE | TAKES_THREADS | TAKES_SCHEDULING | TAKES_STORE |
              TAKES_QUIET,
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .uses_ranks = true,
    .uses_labels = true,
    .run = run_average,
};
