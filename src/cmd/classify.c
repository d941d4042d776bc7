#include <inttypes.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/neighbors.h"
#include "core/memory.h"
#include "core/vote.h"

struct classifier {
    const struct neighbor_search *search;
    const struct counts *k;
    const struct labels *known, *truth; /* `truth` is NULL if the test set has no labels */
    struct column label_column, prediction_column;
    struct result *result;
    double *tally;
    int64_t correct[MAX_LIST];
};

static union cell label_cell(const struct column *column, const char *name)
{
    union cell cell = {.text = name};
    if (column->type == COLUMN_INTEGER)
        (void)label_as_integer(name, &cell.integer);
    return cell;
}

static int predict(void *context, int64_t query, const struct neighbor *list, struct error *err)
{
    struct classifier *self = context;
    const struct metric *metric = &self->search->metric;
    const char *label = self->truth ? labels_name_of(self->truth, query) : "";
    int64_t right_class = labels_find(self->known, label);
    int rc = 0;
    for (int i = 0; i < self->k->count && !rc; i++) {
        int64_t predicted = vote(list, self->k->values[i], self->known, self->tally);
        self->correct[i] += predicted == right_class;
        const union cell row[] = {
            {.integer = query},
            {.integer = self->k->values[i]},
            {.integer = metric->radius},
            label_cell(&self->label_column, label),
            label_cell(&self->prediction_column, self->known->names[predicted]),
            {.integer = list->id},
            {.real = metric_distance(metric, list->cost)}};
        rc = result_add_row(self->result, row, err);
    }
    return rc;
}

static void warn_of_unknown_classes(const struct classifier *self)
{
    int64_t unknown = 0;
    const char *example = NULL;
    for (int64_t i = 0; self->truth && i < self->truth->class_count; i++)
        if (labels_find(self->known, self->truth->names[i]) == NO_CLASS && unknown++ == 0)
            example = self->truth->names[i];
    if (unknown > 0)
        job_warn("%s: %" PRId64
                 " of its classes, such as '%s', are not in the training set and can "
                 "never be predicted",
                 self->search->test.dataset.name, unknown, example);
}

static int prepare(struct classifier *self, struct job *job, struct error *err)
{
    const struct dataset *train = &self->search->train.dataset, *test = &self->search->test.dataset;
    if (!train->has_labels)
        return fail(
            err, ERR_INPUT,
            "%s: has no labels; say where they are with --labels or --train-labels, or use knn",
            train->name);
    if (!job_leads(job))
        return 0;
    self->known = &train->labels;
    self->truth = test->has_labels ? &test->labels : NULL;
    warn_of_unknown_classes(self);
    self->tally = allocate(self->known->class_count, sizeof *self->tally, "votes", err);
    if (!self->tally)
        return ERR_RESOURCE;
    /* Both columns have one type, so that a reader can compare them. */
    bool integers =
        labels_are_integers(self->known) && (!self->truth || labels_are_integers(self->truth));
    enum column_type type = integers ? COLUMN_INTEGER : COLUMN_TEXT;
    self->label_column = (struct column){"label", self->truth ? type : COLUMN_TEXT,
                                         labels_longest_name(&test->labels)};
    self->prediction_column = (struct column){"prediction", type, labels_longest_name(self->known)};
    const struct column columns[] = {{"test", .type = COLUMN_INTEGER},
                                     {"k", .type = COLUMN_INTEGER},
                                     {"radius", .type = COLUMN_INTEGER},
                                     self->label_column,
                                     self->prediction_column,
                                     {"neighbor", .type = COLUMN_INTEGER},
                                     {"distance", .type = COLUMN_REAL}};
    return job_open_result(job, columns, COUNT_OF(columns), &self->result, err);
}

static void report_accuracy(const struct classifier *self, struct job *job)
{
    char list[2048] = "", text[64];
    for (int i = 0; i < self->k->count; i++) {
        snprintf(text, sizeof text, "%" PRId64, self->k->values[i]);
        text_append(list, sizeof list, ",", text);
    }
    job_report(job, "k", "%s", list);
    if (!self->truth)
        return;
    double total = (double)self->truth->count;
    job_report(job, "correct", "%" PRId64, self->correct[0]);
    job_report(job, "accuracy", "%.4f", (double)self->correct[0] / total);
    for (int i = 0; i < self->k->count && self->k->count > 1; i++) {
        snprintf(text, sizeof text, "accuracy_k%" PRId64, self->k->values[i]);
        job_report(job, text, "%.4f", (double)self->correct[i] / total);
    }
}

static int run_classify(struct job *job, struct error *err)
{
    if (!job->options.train.count || !job->options.test.count)
        return fail(err, ERR_USAGE, "classify needs two sets; write --train FILE --test FILE");
    struct neighbor_search search;
    struct classifier self = {.search = &search, .k = &job->options.k};
    int rc = neighbors_open(&search, job, err);
    if (!rc) {
        rc = prepare(&self, job, err);
        rc = neighbors_run(&search, rc, self.result, predict, &self, err);
        report_accuracy(&self, job);
        if (!rc && job_leads(job) && search.train.checksum == search.test.checksum)
            job_warn("the test set is the training set, so each series finds itself");
    }
    rc = job_finish(job, rc, self.result, err);
    result_close(self.result);
    free(self.tally);
    neighbors_close(&search);
    return rc;
}

const struct command command_classify = {
    .name = "classify",
    .usage = "--train FILE --test FILE [options]",
    .purpose = "Predict each test series' class from its nearest training series",
    .details = "Columns: test, k, radius, label, prediction, neighbor, distance.\n",
    .groups = TAKES_SETS | TAKES_K_LIST | TAKES_METRIC | TAKES_PRECISION | TAKES_READING |
              TAKES_DEVICE | TAKES_THREADS | TAKES_RESULT | TAKES_QUIET,
    .uses_ranks = true,
    .uses_labels = true,
    .run = run_classify,
};
