#include "cmd/pair_inputs.h"

#include <inttypes.h>
#include <string.h>

#include "cmd/conditions.h"

/* A label file also tells a table that it has no label column. */
static void learn_of_set(struct job *job, const struct source *set, enum condition uses_labels)
{
    conditions_add_input(job, &set->dataset, ROLE_SET);
    conditions_learn(job, uses_labels,
                     job->command->uses_labels || job->stores_labels ||
                         set->dataset.heeded & HEEDS_TABLE);
}

int pair_inputs_open(struct pair_inputs *self, struct job *job, struct names train,
                     struct names test, struct error *err)
{
    const struct options *options = &job->options;
    *self = (struct pair_inputs){.test = test.count ? &self->test_source : NULL};
    struct read_options reading = options->reading;
    reading.label_file = options->train_labels;
    reading.is_one_of_two = self->test != NULL;
    int rc = job_open_source(job, "train", train, &reading, &self->train, err);
    self->metric = options_metric(options, 0, source_shape(&self->train)->max_length);
    const bool is_unlabelled = options->test_labels && strcmp(options->test_labels, "none") == 0;
    reading.label_file = is_unlabelled ? NULL : options->test_labels;
    reading.labels = is_unlabelled ? "none" : reading.labels;
    reading.group_file = options->test_groups;
    reading.first_input = &self->train.dataset;
    rc = rc || !self->test ? rc : job_open_source(job, "test", test, &reading, self->test, err);
    if (rc)
        return rc;
    self->metric.precision =
        options_precision(options, max64(source_shape(&self->train)->max_length,
                                         source_shape(&self->test_source)->max_length));
    learn_of_set(job, &self->train, USES_TRAIN_LABELS);
    conditions_learn(job, HAS_TEST_SET, self->test != NULL);
    if (self->test)
        learn_of_set(job, self->test, USES_TEST_LABELS);
    return conditions_check(job, err);
}

int pair_inputs_open_operands(struct pair_inputs *self, struct job *job, struct error *err)
{
    const struct names *files = &job->options.operands;
    return pair_inputs_open(self, job, (struct names){files->items + files->count - 1, 1},
                            (struct names){files->items, files->count - 1}, err);
}

int pair_inputs_describe(const struct pair_inputs *self, struct job *job, struct error *err)
{
    char definition[DEFINITION_SIZE];
    const struct radii_request *radii = &job->options.radii;
    struct metric metric = self->metric;
    metric.radius = radii->count > 1 || radii->automatic ? VARIOUS_RADII : metric.radius;
    int rc = self->has_no_metric
                 ? 0
                 : job_describe_metric(job, &metric, metric_definition(&metric, definition), err);
    rc = rc ? rc : job_describe_source(job, "train", &self->train, err);
    return rc || !self->test ? rc : job_describe_source(job, "test", self->test, err);
}

void pair_inputs_close(struct pair_inputs *self)
{
    source_close(&self->train);
    source_close(&self->test_source);
}

void pair_figures_report(const struct pair_figures *figures, struct job *job)
{
    job_report(job, "pairs", "%" PRIu64, figures->pairs);
    job_report(job, "pairs_busiest_rank", "%" PRIu64, figures->pairs_busiest_rank);
    job_report_pruning(job, &figures->pruning);
}
