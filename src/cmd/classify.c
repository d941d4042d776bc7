#include "cmd/classify.h"

#include <inttypes.h>

#include "cmd/classify_request.h"
#include "cmd/commands.h"
#include "cmd/option_parser.h"
#include "cmd/prediction_table.h"
#include "cmd/score_summary.h"

struct classify_command {
    struct job *job;
    const struct classify_observer *observer;
    struct pair_inputs inputs;
    struct counts radii; /* in samples */
    struct classify_parameters parameters;
    struct prediction_table table;
    struct classify_figures figures;
};

static int add_row(void *state, const struct prediction *made, struct error *err)
{
    struct classify_command *self = state;
    if (self->observer && made->setting == 0)
        self->observer->predicted(self->observer->state, made);
    return prediction_table_add(&self->table, made, err);
}

static int classify(void *state, struct error *err)
{
    struct classify_command *self = state;
    struct job *job = self->job;
    const struct classify_parameters *parameters = &self->parameters;
    const int rc =
        classify_run(&job->context, parameters, &self->inputs.train, self->inputs.test,
                     &(struct classify_sink){job_sink(job, self), add_row}, &self->figures, err);
    /* A dry run knows the folds too, so they are reported here. */
    if (!self->inputs.test)
        job_report(job, "folds", "%" PRId64, self->figures.folds);
    if (!self->inputs.test || parameters->keeps_groups)
        job_report(job, "by_group", parameters->keeps_groups ? "yes" : "no");
    if (parameters->split.shuffles)
        job_report(job, "shuffle", "%" PRIu64, parameters->split.seed);
    if (parameters->resamples)
        job_report(job, "resamples", "%" PRId64, parameters->resamples);
    if (parameters->permutations)
        job_report(job, "permutations", "%" PRId64, parameters->permutations);
    if (parameters->resamples || parameters->permutations || parameters->model)
        job_report(job, "seed", "%" PRIu64, parameters->seed);
    return rc;
}

static const char *list_text(const struct counts *list, char *text, size_t size)
{
    *text = '\0';
    for (int i = 0; i < list->count; i++) {
        char item[24];
        snprintf(item, sizeof item, "%" PRId64, list->values[i]);
        text_append(text, size, ",", list->values[i] == NO_BAND ? "none" : item);
    }
    return list->automatic ? "auto" : text;
}

/* Puts what was chosen in place of what was asked. Where each split made its own choice, that stays
 * "auto", and the rows tell. */
static void report_tuning(struct classify_command *self, struct counts *k)
{
    struct job *job = self->job;
    const struct tuning tuning = self->parameters.tuning;
    const struct tuning_choice *choice = &self->figures.choice;
    if (classify_runs_each_split(&self->parameters)) {
        job_report(job, "tuning", "nested");
        job->metric_name = tuning.metric ? options_given(&job->options, text_of("--metric")) : NULL;
        self->radii.automatic = tuning.radius || choice->metric.radius != self->radii.values[0];
        self->inputs.metric.radius = self->radii.automatic ? VARIOUS_RADII : choice->metric.radius;
        return;
    }
    self->inputs.metric = choice->metric;
    self->radii.values[0] = choice->metric.radius;
    if (tuning.k)
        *k = (struct counts){{choice->k}, .count = 1};
    job_report(job, "tuning", self->parameters.keeps_groups ? "by group" : "leave-one-out");
    job_report(job, "tuning_settings", "%" PRId64, choice->settings);
    if (self->parameters.regresses) {
        job_report(job, "tuning_rmse", "%.6g", choice->score);
        return;
    }
    job_report(job, "tuning_accuracy", "%.4f", choice->score);
    if (tuning.radius) {
        job_report(job, "radius_accuracy", "%.4f", choice->score);
        job_report(job, "radius_chosen_for_k", "%" PRId64, choice->k);
    }
}

static int report_scores(const struct classify_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct counts *k = &job->options.k, *radii = &self->radii;
    const struct scoreboard *scores = &self->figures.scores;
    scores_report(scores, 0, job, "");
    for (int i = 0; i < scores->settings && scores->settings > 1; i++) {
        char radius[24], suffix[64];
        list_text(&(struct counts){{radii->values[i / k->count]}, .count = 1}, radius,
                  sizeof radius);
        snprintf(suffix, sizeof suffix, "_k%" PRId64 "%s%s", k->values[i % k->count],
                 radii->count > 1 ? "_r" : "", radii->count > 1 ? radius : "");
        scores_report(scores, i, job, suffix);
    }
    if (self->parameters.regresses)
        return 0;
    job_report(job, "correct", "%" PRId64, scores->each->all.right);
    if (self->parameters.permutations) {
        job_report(job, "permutation_mean", "%.4f", self->figures.permutations.mean_accuracy);
        job_report(job, "permutation_p", "%.6g", self->figures.permutations.p);
    }
    const int rc = scores_report_confusion(scores, job, err);
    return rc || !self->observer ? rc : self->observer->scored(self->observer->state, scores, err);
}

static int report(struct classify_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct classify_parameters *parameters = &self->parameters;
    struct counts k = job->options.k;
    char text[4096];
    if (tunes(parameters->tuning))
        report_tuning(self, &k);
    if (parameters->model) {
        job_report(job, "classifier", "%s", job->options.classifier);
        job_report(job, "model", "%s", self->figures.model);
    } else {
        pair_figures_report(&self->figures.work, job);
    }
    if (parameters->model && !parameters->model_has_distances) {
        job_report(job, "znorm", self->inputs.metric.znorm ? "yes" : "no");
        self->inputs.has_no_metric = true;
    } else {
        job_report_metric(job, &self->inputs.metric, list_text(&self->radii, text, sizeof text));
    }
    if (!parameters->model)
        job_report(job, "k", "%s", list_text(&k, text, sizeof text));
    const int rc = self->figures.scores.each ? report_scores(self, err) : 0;
    return rc ? rc : pair_inputs_describe(&self->inputs, job, err);
}

int classify_command_run(struct job *job, const struct classify_observer *observer,
                         struct error *err)
{
    struct classify_command self = {job, .observer = observer};
    struct pair_inputs *inputs = &self.inputs;
    int rc = classify_request_read(job, &self.parameters, err);
    rc = rc ? rc : pair_inputs_open(inputs, job, job->options.train, job->options.test, err);
    if (inputs->test) /* the checksums show whether it is the training set */
        inputs->train.skips_checksum = inputs->test->skips_checksum = false;
    rc = rc ? rc
            : classify_request_complete(&job->options, inputs, &self.radii, &self.parameters, err);
    rc = rc || !observer ? rc : observer->opened(observer->state, inputs, err);
    if (!rc && job_leads(job))
        rc = prediction_table_open(&self.table, job, inputs, &self.parameters, err);
    rc = job_run(job, rc, classify, &self, err);
    rc = job_finish(job, rc ? rc : report(&self, err), err);
    prediction_table_close(&self.table);
    classify_figures_free(&self.figures);
    pair_inputs_close(inputs);
    return rc;
}

static int run_classify(struct job *job, struct error *err)
{
    return classify_command_run(job, NULL, err);
}

const struct command command_classify = {
    .name = "classify",
    .usage = "--train FILE (--test FILE | --folds N) [options]",
    .purpose = "Predict classes from the nearest training series, or cross-validate",
    .details = "Columns: test, k, radius, label, prediction, neighbor, distance; with their "
               "options, fold,\nshift, group, resample, metric and p_LABEL.\n",
    .example = "--train train.ts --test test.ts --metric msm:auto -o result.csv",
    .answers = "permutation_mean permutation_p fold_mean fold_deviation resample_mean "
               "resample_deviation balanced_accuracy correct accuracy",
    .groups = TAKES_PAIRS | TAKES_PRUNING | TAKES_SETS | TAKES_PREDICTING | TAKES_CLASSIFYING |
              TAKES_GROUPS,
    .uses_ranks = true,
    .uses_labels = true,
    .run = run_classify,
};

const struct command command_regress = {
    .name = "regress",
    .usage = "--train FILE (--test FILE | --folds N) [options]",
    .purpose = "Predict numbers as the mean of the nearest training series' labels",
    .details = "Columns: test, k, target, prediction, radius; with their options, fold, group and "
               "metric.\n",
    .example = "--train train.ts --test test.ts -k auto --vote distance -o result.csv",
    .answers = "r2 mae rmse",
    .groups = TAKES_PAIRS | TAKES_PRUNING | TAKES_SETS | TAKES_PREDICTING | TAKES_GROUPS,
    .uses_ranks = true,
    .uses_labels = true,
    .uses_targets = true,
    .run = run_classify,
};
