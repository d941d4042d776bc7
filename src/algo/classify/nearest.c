#include "algo/classify/nearest.h"

#include <math.h>
#include <stdlib.h>

#include "algo/classify/permutations.h"
#include "algo/classify/tuning.h"
#include "algo/classify/validation.h"
#include "algo/pairs/neighbors.h"
#include "core/memory.h"

struct predictor {
    struct comparison comparison;
    const struct classify_parameters *parameters;
    const struct classify_sink *sink;
    struct classify_figures *figures;
    struct folds folds; /* none with a test set */
    struct tuner tuner;
    struct permuter permuter;
    const int64_t *k; /* the parameters' own, or the one that was chosen */
    int64_t largest_k;
    int radius_index;

    /* On rank 0 only. */
    struct ballot ballot;
    double *probabilities; /* NULL unless they are wanted */
};

static int predict(struct predictor *self, int64_t query, const struct neighbor *list, int k_index,
                   struct error *err)
{
    const struct ballot *ballot = &self->ballot;
    struct prediction made = {.query = query,
                              .fold = self->folds.of ? self->folds.of[query] : 0,
                              .setting = self->radius_index * self->parameters->k_count + k_index,
                              .k = self->k[k_index],
                              .metric = self->comparison.metric,
                              .probabilities = self->probabilities,
                              .neighbor = list->id,
                              .shift = list->shift,
                              .distance = metric_distance(ballot->metric, list->cost)};
    if (self->parameters->regresses)
        made.mean = vote_mean(ballot, list, made.k);
    else
        made.predicted = ballot->labels->names[vote(ballot, list, made.k)];
    if (self->probabilities)
        vote_shares(ballot, list, made.k, self->probabilities);
    if (made.setting == 0)
        permuter_keep(&self->permuter, query, list, made.k);
    return validation_deliver(&self->figures->scores, self->sink, &made, err);
}

static int predict_batch(void *state, const struct found *found, struct error *err)
{
    struct predictor *self = state;
    int rc = 0;
    for (int64_t i = 0; i < range_size(found->rows); i++)
        for (int k_index = 0; k_index < self->parameters->k_count && !rc; k_index++)
            rc = predict(self, found->rows.begin + i, found->lists + i * self->largest_k, k_index,
                         err);
    return rc;
}

/* On rank 0. */
static int prepare_voting(struct predictor *self, struct error *err)
{
    const struct classify_parameters *parameters = self->parameters;
    const struct comparison *comparison = &self->comparison;
    const struct dataset *train = &comparison->train->dataset;
    const int64_t classes = train->labels.class_count;
    self->ballot =
        (struct ballot){parameters->weighting, parameters->ties, &comparison->metric,
                        &train->labels, .tally = allocate(classes, sizeof(double), "votes", err)};
    if (parameters->wants_probabilities &&
        !(self->probabilities = allocate(classes, sizeof(double), "votes", err)))
        return ERR_RESOURCE;
    int rc = self->ballot.tally ? 0 : ERR_RESOURCE;
    if (!rc && parameters->regresses)
        rc = scores_read_targets(&train->labels, train->name, &self->ballot.targets, err);
    return rc ? rc
              : validation_open_scores(comparison->context, parameters, train,
                                       &comparison->queries->dataset, self->figures, err);
}

/* Collective. Decides which series are held out, and what is tried on them. */
static int plan(struct predictor *self, struct error *err)
{
    struct comparison *comparison = &self->comparison;
    const struct classify_parameters *parameters = self->parameters;
    int rc = 0;
    if (comparison_is_one_set(comparison)) {
        rc = validation_make_folds(comparison->context, comparison->train, parameters, &self->folds,
                                   err);
        self->figures->folds = self->folds.count;
    }
    rc = rc ? rc : neighbors_check_k(comparison, self->largest_k, self->folds.largest, err);
    return rc || !tunes(parameters->tuning)
               ? rc
               : tuner_plan(&self->tuner, comparison, parameters, &self->folds, err);
}

/* Collective. The order of the tracked variables is part of the checkpoints' format. */
static int start(struct predictor *self, struct error *err)
{
    struct comparison *comparison = &self->comparison;
    struct context *context = comparison->context;
    const struct classify_parameters *parameters = self->parameters;
    comparison->passes = parameters->radius_count + tunes(parameters->tuning);
    int rc = plan(self, err);
    if (!rc && context_is_root(context))
        rc = prepare_voting(self, err);
    const int64_t k = max64(self->largest_k, self->tuner.k.end - 1);
    self->permuter =
        permuter_for(comparison, parameters, self->folds.of, parameters->tuning.k ? k : *self->k);
    neighbors_declare(comparison, k, self->tuner.grid.count);
    rc = validation_declare(context, rc, comparison->train, &self->figures->scores,
                            tuner_bytes(&self->tuner) + permuter_bytes(&self->permuter), err);
    rc = rc ? rc : comparison_start(comparison, k, self->tuner.grid.count, err);
    rc = rc ? rc : scoreboard_track(&self->figures->scores, context, err);
    return rc ? rc : permuter_open(&self->permuter, err);
}

static int tune(struct predictor *self, struct error *err)
{
    struct tuning_choice *choice = &self->figures->choice;
    const int rc = tuner_choose(&self->tuner, &self->ballot, choice, err);
    metric_retune(&self->comparison.metric, &choice->metric);
    if (self->parameters->tuning.k) {
        self->k = &choice->k;
        self->largest_k = choice->k;
    }
    return rc;
}

static int predict_all(struct predictor *self, struct error *err)
{
    struct comparison *comparison = &self->comparison;
    const struct classify_parameters *parameters = self->parameters;
    if (!comparison_is_one_set(comparison))
        validation_warn_of_overlap(comparison->context, parameters, comparison->train,
                                   comparison->queries);
    int rc = tunes(parameters->tuning) ? tune(self, err) : 0;
    const struct neighbor_request request = {comparison->queries, self->largest_k, self->folds.of,
                                             .consume = predict_batch, .state = self};
    for (; self->radius_index < parameters->radius_count && !rc; self->radius_index++) {
        if (self->radius_index > 0)
            comparison->metric.radius = parameters->radii[self->radius_index];
        rc = neighbors_find(comparison, &request, err);
    }
    return rc ? rc
              : permuter_run(&self->permuter, &self->ballot, *self->k, &self->figures->scores,
                             &self->figures->permutations, err);
}

int nearest_run(struct context *context, const struct classify_parameters *parameters,
                struct source *train, struct source *test, const struct classify_sink *sink,
                struct classify_figures *figures, struct error *err)
{
    struct predictor self = {
        .parameters = parameters, .sink = sink, .figures = figures, .k = parameters->k};
    for (int i = 0; i < parameters->k_count; i++)
        self.largest_k = max64(self.largest_k, parameters->k[i]);
    int rc = comparison_open(&self.comparison, context, &parameters->metric, train, test,
                             &sink->base, err);
    rc = rc ? rc : start(&self, err);
    rc = rc ? rc : predict_all(&self, err);
    rc = comparison_finish(&self.comparison, rc, &figures->work, err);
    comparison_close(&self.comparison);
    permuter_close(&self.permuter);
    tuner_close(&self.tuner);
    free(self.ballot.tally);
    free(self.ballot.targets);
    free(self.probabilities);
    free(self.folds.of);
    return rc;
}
