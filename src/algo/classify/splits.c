#include "algo/classify/splits.h"

#include <stdlib.h>
#include <string.h>

#include "algo/classify/nearest.h"
#include "algo/classify/validation.h"
#include "core/memory.h"
#include "run/checkpoint.h"
#include "run/inner_runs.h"
#include "run/source_subset.h"

/* With a test set, a resample has these two folds, and only the second is held out. */
enum { TRAINING_FOLD, TEST_FOLD };

struct splitter {
    struct context *context;
    const struct classify_parameters *parameters;
    struct source *train, *test;
    const struct classify_sink *sink;
    struct classify_figures *figures;
    int64_t count;         /* series in both sets, which are numbered in turn */
    double *probabilities; /* on rank 0, if wanted: for each class of the whole training set */

    /* The current split. */
    int64_t resample, fold;
    struct folds folds; /* of that resample */
    int64_t *ids;       /* of the training part, and then of the test part */
    struct source training_part, test_part;
};

/* Collective. Resample 0 is the split as it was given. */
static int assign_series(struct splitter *self, struct error *err)
{
    struct context *context = self->context;
    struct classify_parameters drawn = *self->parameters;
    const int64_t training = source_shape(self->train)->count;
    if (self->resample > 0)
        drawn.split = (struct split){drawn.split.folds, true, drawn.seed, (uint64_t)self->resample};
    free(self->folds.of);
    if (!self->test)
        return validation_make_folds(context, self->train, &drawn, &self->folds, err);
    int32_t *folds = self->folds.of = allocate(self->count, sizeof *folds, "folds", err);
    if (!folds)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < self->count; i++)
        folds[i] = i < training ? TRAINING_FOLD : TEST_FOLD;
    if (self->resample == 0)
        return 0;
    const int rc = context_is_root(context)
                       ? folds_resample(self->figures->scores.truth, training,
                                        random_start(drawn.seed, drawn.split.stream), folds, err)
                       : 0;
    return team_broadcast(context->team, rc, folds, self->count * (int64_t)sizeof *folds, err);
}

static int open_parts(struct splitter *self, struct error *err)
{
    const struct source_pool pool = {self->train, self->test};
    const int64_t held_out = self->test ? TEST_FOLD : self->fold;
    int64_t training = 0;
    for (int64_t i = 0; i < self->count; i++)
        if (self->folds.of[i] != held_out)
            self->ids[training++] = i;
    for (int64_t i = 0, next = training; i < self->count; i++)
        if (self->folds.of[i] == held_out)
            self->ids[next++] = i;
    struct error name;
    error_set(&name, "%s%s", self->test ? "" : "a training part of ", self->train->dataset.name);
    int rc = source_from_subset(&self->training_part, pool, self->ids, training, name.message, err);
    rc = rc ? rc : source_label_subset(self->context, &self->training_part, pool, self->ids, err);
    return rc ? rc
              : source_from_subset(&self->test_part, pool, self->ids + training,
                                   self->count - training,
                                   (self->test ? self->test : self->train)->dataset.name, err);
}

/* Takes a prediction in the terms of the two parts, and delivers it in those of the inputs. */
static int add_prediction(void *state, const struct prediction *inner, struct error *err)
{
    struct splitter *self = state;
    const struct labels *own = &self->training_part.dataset.labels,
                        *known = &self->train->dataset.labels;
    struct prediction made = *inner;
    made.query = self->ids[source_shape(&self->training_part)->count + inner->query];
    if (self->test && self->parameters->resamples == 0)
        made.query -= source_shape(self->train)->count;
    made.neighbor = self->ids[inner->neighbor];
    made.fold = self->fold;
    made.resample = self->resample;
    if (inner->predicted)
        made.predicted = known->names[labels_find(known, inner->predicted)];
    if (inner->probabilities) {
        made.probabilities =
            memset(self->probabilities, 0, (size_t)known->class_count * sizeof(double));
        for (int64_t i = 0; i < own->class_count; i++)
            self->probabilities[labels_find(known, own->names[i])] = inner->probabilities[i];
    }
    return validation_deliver(&self->figures->scores, self->sink, &made, err);
}

static int add_model_prediction(void *state, const struct model_prediction *inner,
                                struct error *err)
{
    const struct splitter *self = state;
    const struct prediction made = {
        inner->query, .metric = self->parameters->metric,
        .predicted = self->training_part.dataset.labels.names[inner->predicted],
        .probabilities = inner->probabilities, .distance = inner->distance};
    return add_prediction(state, &made, err);
}

static int run_model(struct splitter *self, struct error *err)
{
    const struct classify_parameters *outer = self->parameters;
    const struct model_parameters parameters = {outer->metric, outer->seed, outer->iterations,
                                                outer->wants_probabilities};
    const struct model_sink sink = {{self, self->sink->base.file}, add_model_prediction};
    return outer->model(self->context, &parameters, &self->training_part, &self->test_part, &sink,
                        self->figures->model, err);
}

static int run_nearest(struct splitter *self, struct error *err)
{
    const struct classify_sink sink = {{self, self->sink->base.file}, add_prediction};
    struct classify_figures inner = {.folds = 1};
    const int rc = nearest_run(self->context, self->parameters, &self->training_part,
                               &self->test_part, &sink, &inner, err);
    struct pair_figures *all = &self->figures->work;
    for (int stage = 0; stage < STAGES; stage++)
        inner.work.pruning.settled[stage] += all->pruning.settled[stage];
    *all = (struct pair_figures){all->pairs + inner.work.pairs,
                                 all->pairs_busiest_rank + inner.work.pairs_busiest_rank,
                                 inner.work.pruning};
    self->figures->choice = inner.choice;
    return rc;
}

static int run_split(void *state, int64_t index, struct error *err)
{
    struct splitter *self = state;
    const bool is_assigned = self->resample == index / self->figures->folds;
    self->resample = index / self->figures->folds;
    self->fold = index % self->figures->folds;
    int rc = is_assigned ? 0 : assign_series(self, err);
    rc = team_agree(self->context->team, rc ? rc : open_parts(self, err), err);
    if (!rc)
        rc = self->parameters->model ? run_model(self, err) : run_nearest(self, err);
    source_close(&self->training_part);
    source_close(&self->test_part);
    return rc;
}

/* Collective. A fault in a sample is thus named by its place in its file, not in a part. */
static int survey_inputs(const struct splitter *self, struct error *err)
{
    struct context *context = self->context;
    struct source *const inputs[] = {self->train, self->test};
    const struct metric *metric = &self->parameters->metric;
    const struct shape *a = source_shape(self->train),
                       *b = self->test ? source_shape(self->test) : a;
    const struct preparation survey = {
        metric, metric_terms(metric, a->channels, b->max_length, a->max_length), true};
    int rc = 0;
    if (!context->resources.memory_is_default) /* it is not planned yet, so read with the least */
        context->work_space.scale = LEAST_WORK_SCALE;
    for (int i = 0; i < COUNT_OF(inputs) && inputs[i] && !rc; i++) {
        const struct range share = context_rank_share(context, source_shape(inputs[i]));
        rc = team_agree(context->team, source_read(context, inputs[i], share, &survey, NULL, err),
                        err);
    }
    rc = source_combine_surveys(context, rc, self->train, self->test, err);
    if (!rc && self->test)
        validation_warn_of_overlap(context, self->parameters, self->train, self->test);
    return rc ? rc : checkpoint_resume(context, self->train, self->test, &self->sink->base, err);
}

/* On rank 0. */
static int prepare_scoring(struct splitter *self, struct error *err)
{
    const struct dataset *train = &self->train->dataset,
                         *scored = self->test ? &self->test->dataset : train;
    if (self->test && self->parameters->resamples > 1 && train->has_groups)
        context_warn(self->context,
                     "%s: resamples will mix its groups with the test set's, which flatters the "
                     "accuracy; use --folds with --by-group",
                     train->name);
    if (self->parameters->wants_probabilities &&
        !(self->probabilities = allocate(train->labels.class_count, sizeof(double), "votes", err)))
        return ERR_RESOURCE;
    return validation_open_scores(self->context, self->parameters, train, scored, self->figures,
                                  err);
}

int splits_run(struct context *context, const struct classify_parameters *parameters,
               struct source *train, struct source *test, const struct classify_sink *sink,
               struct classify_figures *figures, struct error *err)
{
    struct splitter self = {context,
                            parameters,
                            train,
                            test,
                            sink,
                            figures,
                            .count = source_shape(train)->count +
                                     (test ? source_shape(test)->count : 0)};
    /* Each run plans its own memory, beside a fold, an id, a label and a group for every series. */
    if (context->work_space.program_bytes > 0)
        context->work_space.program_bytes +=
            (double)self.count * (sizeof *self.ids + 4 * sizeof(int32_t));
    self.ids = allocate(self.count, sizeof *self.ids, "folds", err);
    int rc = self.ids ? assign_series(&self, err) : ERR_RESOURCE;
    figures->folds = test ? 1 : self.folds.count;
    if (!rc && context_is_root(context))
        rc = prepare_scoring(&self, err);
    rc = rc || context_is_dry(context) ? rc : survey_inputs(&self, err);
    rc = rc ? rc : scoreboard_track(&figures->scores, context, err);
    rc = rc ? rc
            : inner_runs(context, max64(parameters->resamples, 1) * figures->folds, run_split,
                         &self, err);
    free(self.ids);
    free(self.folds.of);
    free(self.probabilities);
    return team_agree(context->team, rc, err);
}
