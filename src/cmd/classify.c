#include "cmd/classify.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/validation.h"
#include "core/memory.h"

struct classifier {
    struct experiment experiment;
    const struct classify_observer *observer;
    const struct counts *k;
    int64_t largest_k;
    struct counts radii; /* in samples */
    int radius_index;
    int32_t *folds; /* NULL with a test set */
    int64_t fold_count;
    int64_t *correct_by_radius;

    /* On rank 0 only. */
    struct ballot ballot;
    const struct labels *truth; /* NULL if the test set has no labels */
    struct scores *scores;      /* [radius][k] */
    struct column label_column, prediction_column;
    struct result *result;
};

static union cell label_cell(const struct column *column, const char *name)
{
    union cell cell = {.text = name};
    if (column->type == COLUMN_INTEGER)
        (void)label_as_integer(name, &cell.integer);
    return cell;
}

static int predict(struct classifier *self, int64_t query, const struct neighbor *list, int k_index,
                   struct error *err)
{
    const struct metric *metric = &self->experiment.metric;
    int64_t class = vote(&self->ballot, list, self->k->values[k_index]);
    const struct prediction made = {query, self->folds ? self->folds[query] : 0,
                                    self->truth ? labels_name_of(self->truth, query) : "",
                                    self->ballot.labels->names[class],
                                    metric_distance(metric, list->cost)};
    int setting = self->radius_index * self->k->count + k_index;
    if (self->truth)
        scores_add(&self->scores[setting], query, made.fold, class);
    if (self->observer && setting == 0)
        self->observer->predicted(self->observer->context, &made);
    const union cell row[] = {{.integer = query},
                              {.integer = self->k->values[k_index]},
                              {.integer = metric->radius},
                              label_cell(&self->label_column, made.label),
                              label_cell(&self->prediction_column, made.predicted),
                              {.integer = list->id},
                              {.real = made.distance},
                              {.integer = self->folds ? made.fold : list->shift},
                              {.integer = list->shift}};
    return result_add_row(self->result, row, err);
}

static int predict_batch(void *context, const struct found *found, struct error *err)
{
    struct classifier *self = context;
    int rc = 0;
    for (int64_t i = 0; i < range_size(found->rows) && job_leads(self->experiment.job); i++)
        for (int k_index = 0; k_index < self->k->count && !rc; k_index++)
            rc = predict(self, found->rows.begin + i, found->lists + i * self->largest_k, k_index,
                         err);
    return rc;
}

static void warn_of_unknown_classes(const struct classifier *self)
{
    int64_t unknown = 0;
    const char *example = NULL;
    for (int64_t i = 0; self->truth && i < self->truth->class_count; i++)
        if (labels_find(self->ballot.labels, self->truth->names[i]) == NO_CLASS && unknown++ == 0)
            example = self->truth->names[i];
    if (unknown > 0)
        job_warn(
            "%s: %" PRId64
            " of its classes, such as '%s', are not in the training set and can never be predicted",
            self->experiment.queries->dataset.name, unknown, example);
}

static int open_result(struct classifier *self, struct job *job, struct error *err)
{
    const struct labels *known = self->ballot.labels;
    /* Both columns have one type, so that a reader can compare them. */
    bool integers =
        labels_are_integers(known) && (!self->truth || labels_are_integers(self->truth));
    enum column_type type = integers ? COLUMN_INTEGER : COLUMN_TEXT;
    self->label_column = (struct column){"label", self->truth ? type : COLUMN_TEXT,
                                         self->truth ? labels_longest_name(self->truth) : 1};
    self->prediction_column = (struct column){"prediction", type, labels_longest_name(known)};
    struct column columns[MAX_COLUMNS] = {{"test", .type = COLUMN_INTEGER},
                                          {"k", .type = COLUMN_INTEGER},
                                          {"radius", .type = COLUMN_INTEGER},
                                          self->label_column,
                                          self->prediction_column,
                                          {"neighbor", .type = COLUMN_INTEGER},
                                          {"distance", .type = COLUMN_REAL}};
    int count = 7;
    if (self->folds)
        columns[count++] = (struct column){"fold", .type = COLUMN_INTEGER};
    if (self->experiment.metric.rotate)
        columns[count++] = (struct column){"shift", .type = COLUMN_INTEGER};
    return job_open_result(job, columns, count, &self->result, err);
}

static int prepare_leader(struct classifier *self, struct job *job, struct error *err)
{
    const struct dataset *train = &self->experiment.train.dataset,
                         *test = &self->experiment.queries->dataset;
    self->ballot = (struct ballot){
        job->options.weighting, job->options.ties, &self->experiment.metric, &train->labels,
        allocate(train->labels.class_count, sizeof(double), "votes", err)};
    self->truth = test->has_labels ? &test->labels : NULL;
    warn_of_unknown_classes(self);
    int settings = self->radii.count * self->k->count;
    self->scores = allocate(settings, sizeof *self->scores, "scores", err);
    int rc = self->ballot.tally && self->scores ? 0 : ERR_RESOURCE;
    for (int i = 0; i < settings && self->truth && !rc; i++)
        rc = scores_start(&self->scores[i], &train->labels, self->truth, self->fold_count, err);
    return rc ? rc : open_result(self, job, err);
}

static const char *list_text(const struct counts *list, char *text, size_t size)
{
    *text = '\0';
    for (int i = 0; i < list->count; i++) {
        char item[24];
        snprintf(item, sizeof item, "%" PRId64, list->values[i]);
        text_append(text, size, ",", list->values[i] == NO_BAND ? "none" : item);
    }
    return text;
}

static int report(const struct classifier *self, struct job *job, struct error *err)
{
    char text[4096];
    job_report_metric(job, &self->experiment.metric, list_text(&self->radii, text, sizeof text));
    job_report(job, "k", "%s", list_text(self->k, text, sizeof text));
    if (!self->truth)
        return 0;
    job_report(job, "correct", "%" PRId64, self->scores->all.right);
    scores_report(self->scores, job, "");
    int settings = self->radii.count * self->k->count;
    for (int i = 0; i < settings && settings > 1; i++) {
        char radius[24];
        list_text(&(struct counts){{self->radii.values[i / self->k->count]}, 1}, radius,
                  sizeof radius);
        snprintf(text, sizeof text, "_k%" PRId64 "%s%s", self->k->values[i % self->k->count],
                 self->radii.count > 1 ? "_r" : "", self->radii.count > 1 ? radius : "");
        scores_report(&self->scores[i], job, text);
    }
    int rc = scores_report_confusion(self->scores, job, err);
    return rc || !self->observer
               ? rc
               : self->observer->scored(self->observer->context, self->scores, err);
}

/* Percentages that come to the same number of samples are one radius. */
static void resolve_radii(struct classifier *self, const struct options *options)
{
    for (int i = 0; i < max64(options->radii.count, 1); i++) {
        int64_t radius =
            options_metric(options, i, self->experiment.train.dataset.shape.max_length).radius;
        bool is_new = true;
        for (int j = 0; j < self->radii.count; j++)
            is_new &= self->radii.values[j] != radius;
        if (is_new)
            self->radii.values[self->radii.count++] = radius;
    }
}

static int classify(struct classifier *self, struct job *job, struct error *err)
{
    struct experiment *experiment = &self->experiment;
    const struct options *options = &job->options;
    if (!experiment->train.dataset.has_labels)
        return fail(
            err, ERR_INPUT,
            "%s: has no labels; say where they are with --labels or --train-labels, or use knn",
            experiment->train.dataset.name);
    resolve_radii(self, options);
    experiment->passes = self->radii.count + options->radii.automatic;
    int rc = self->observer ? self->observer->opened(self->observer->context, experiment, err) : 0;
    if (experiment_is_one_set(experiment))
        rc =
            validation_folds(experiment, rc, self->largest_k, &self->folds, &self->fold_count, err);
    else if (!rc)
        rc = neighbors_check_k(experiment, self->largest_k, 0, err);
    if (!rc && job_leads(job))
        rc = prepare_leader(self, job, err);
    const double rows =
        (double)experiment->queries->dataset.shape.count * self->radii.count * self->k->count;
    experiment->outlook =
        (struct outlook){{self->result, .rows = rows},
                         self->largest_k,
                         .meets_once = neighbors_meet_once(experiment, self->largest_k)};
    rc = experiment_start(experiment, rc, self->result, err);
    for (int i = 0; i < self->radii.count * self->k->count && self->truth && !rc; i++)
        rc = scores_track(&self->scores[i], job, err);
    if (!rc && job_leads(job) && experiment->train.checksum == experiment->test.checksum)
        job_warn("the test set is the training set, so each series finds itself; use --folds");
    if (!rc && job_leads(job) && options->radii.automatic && self->folds)
        job_warn(
            "the radius is chosen on the series that are then scored, which flatters the accuracy");
    if (options->radii.automatic) {
        rc = validation_choose_radius(experiment, rc, &self->ballot, self->k->values[0],
                                      options_keep_groups(options) ? self->folds : NULL,
                                      &self->correct_by_radius, err);
        self->radii.values[0] = experiment->metric.radius;
    }
    const struct neighbor_search search = {experiment->queries, self->largest_k, self->folds,
                                           .consume = predict_batch, .context = self};
    for (; self->radius_index < self->radii.count; self->radius_index++) {
        experiment->metric.radius = self->radii.values[self->radius_index];
        rc = neighbors_find(experiment, rc, &search, err);
    }
    rc = experiment_finish(experiment, rc, err);
    return rc || !job_leads(job) ? rc : report(self, job, err);
}

static int check_usage(const struct options *options, struct error *err)
{
    const struct split *split = &options->split;
    if (!options->train.count || (options->test.count > 0) == (split->folds != 0))
        return fail(err, ERR_USAGE,
                    "classify needs a test set or folds; write --train FILE with either --test "
                    "FILE or --folds N");
    if (!split->folds && (split->shuffles || options_keep_groups(options)))
        return fail(err, ERR_USAGE,
                    "--shuffle, --groups and --by-group shape folds; use them with --folds");
    if (split->folds && options->test_labels)
        return fail(err, ERR_USAGE,
                    "--test-labels needs a test set; with --folds, use --train-labels");
    return 0;
}

int classify_run(struct job *job, const struct classify_observer *observer, struct error *err)
{
    int rc = check_usage(&job->options, err);
    if (rc)
        return rc;
    struct classifier self = {.observer = observer, .k = &job->options.k, .fold_count = 1};
    for (int i = 0; i < self.k->count; i++)
        self.largest_k = max64(self.largest_k, self.k->values[i]);
    rc = experiment_open(&self.experiment, job, job->options.train, job->options.test, err);
    rc = rc ? rc : classify(&self, job, err);
    rc = job_finish(job, rc, self.result, err);
    result_close(self.result);
    for (int i = 0; self.scores && i < self.radii.count * self.k->count; i++)
        scores_free(&self.scores[i]);
    free(self.scores);
    free(self.ballot.tally);
    free(self.folds);
    free(self.correct_by_radius);
    experiment_close(&self.experiment);
    return rc;
}

static int run_classify(struct job *job, struct error *err)
{
    return classify_run(job, NULL, err);
}

const struct command command_classify = {
    .name = "classify",
    .usage = "--train FILE (--test FILE | --folds N) [options]",
    .purpose = "Predict classes from the nearest training series, or cross-validate",
    .details = "Columns: test, k, radius, label, prediction, neighbor, distance; with their "
               "options, fold and\nshift.\n",
    .groups = TAKES_EXPERIMENT | TAKES_PRUNING | TAKES_SETS | TAKES_CLASSIFYING | TAKES_GROUPS,
    .uses_ranks = true,
    .uses_labels = true,
    .run = run_classify,
};
