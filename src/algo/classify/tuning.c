#include "algo/classify/tuning.h"

#include <math.h>
#include <stdlib.h>

#include "algo/classify/grid_statistics.h"
#include "algo/pairs/neighbors.h"
#include "core/memory.h"
#include "run/checkpoint.h"

static const char *tuned_name(struct tuning tuning)
{
    return tuning.radius ? "the radius" : tuning.metric ? "the metric's setting" : "k";
}

/* Collective. */
static int choose_folds(struct tuner *self, const struct folds *outer, struct error *err)
{
    struct context *context = self->comparison->context;
    const struct source *train = self->comparison->train;
    const char *tuned = tuned_name(self->parameters->tuning);
    struct classify_parameters one_out = *self->parameters;
    one_out.split = (struct split){.folds = LEAVE_ONE_OUT};
    if (outer->of)
        context_warn(
            context, "%s is chosen on the series that are then scored, which flatters %s", tuned,
            one_out.permutations ? "the accuracy and p; tune on other data, and give the setting"
                                 : "the accuracy; --nested chooses within each training part");
    else if (!one_out.keeps_groups && train->dataset.has_groups)
        context_warn(context,
                     "%s: %s is chosen by neighbours from a series' own group; --by-group keeps "
                     "the groups apart",
                     train->dataset.name, tuned);
    if (!one_out.keeps_groups) {
        self->folds.largest = 1;
        return neighbors_own_folds(train, &self->folds.of, err);
    }
    if (!outer->of && train->dataset.groups.class_count == 1)
        return fail(
            err, ERR_INPUT,
            "%s: has one group, so tuning can leave none out; add groups, or give the setting",
            train->dataset.name);
    if (!outer->of)
        return validation_make_folds(context, train, &one_out, &self->folds, err);
    self->folds = *outer;
    self->borrows_folds = true;
    return 0;
}

/* Collective. */
static int make_grid(struct tuner *self, struct error *err)
{
    struct comparison *comparison = self->comparison;
    const struct metric *metric = &comparison->metric;
    const struct shape *train = source_shape(comparison->train);
    const struct tuning tuning = self->parameters->tuning;
    if (!tuning.metric) {
        self->grid =
            (struct parameter_grid){1, 1, .settings = {{metric->radius, metric->parameters, 1}}};
        if (tuning.radius)
            parameter_grid_of_radii(&self->grid, metric, train->max_length);
        return 0;
    }
    const int64_t longest = max64(train->max_length, source_shape(comparison->queries)->max_length);
    struct grid_statistics statistics = {0};
    const int rc = parameter_grid_needs_statistics(metric)
                       ? grid_statistics_measure(comparison, &statistics, err)
                       : 0;
    parameter_grid_usual(&self->grid, metric, train, longest, statistics);
    const struct metric extreme = parameter_grid_extreme(metric);
    const struct metric_parameters *last = &self->grid.settings[self->grid.count - 1].parameters;
    if (metric_underflows(&extreme, longest))
        context_warn(comparison->context,
                     "g is tried only up to %g, since greater ones would make the weights of such "
                     "long series vanish in %s",
                     last->steepness, precision_names[metric->precision]);
    /* Under WDTW the survey refuses samples that would vanish at the metric's g, so that must be
     * the greatest. Every other metric has a g of 0. */
    comparison->metric.parameters.steepness = last->steepness;
    return rc;
}

int tuner_plan(struct tuner *self, struct comparison *comparison,
               const struct classify_parameters *parameters, const struct folds *outer,
               struct error *err)
{
    *self = (struct tuner){comparison, parameters, .k = {*parameters->k, *parameters->k + 1}};
    int rc = choose_folds(self, outer, err);
    rc = rc ? rc : neighbors_check_k(comparison, self->k.begin, self->folds.largest, err);
    if (parameters->tuning.k) {
        const int64_t held_out = max64(self->folds.largest, outer->largest);
        self->k.end = 1 + min64(source_shape(comparison->train)->count - held_out, LARGEST_TUNED_K);
    }
    return rc ? rc : make_grid(self, err);
}

double tuner_bytes(const struct tuner *self)
{
    return (double)(self->grid.count * range_size(self->k)) * sizeof *self->scores;
}

struct scoring {
    const struct tuner *tuner;
    const struct ballot *ballot;
};

/* Queries come in order, so the sums of errors are the same on any ranks. */
static int score_lists(void *state, const struct found *found, struct error *err)
{
    (void)err;
    const struct tuner *self = ((const struct scoring *)state)->tuner;
    const struct ballot *ballot = ((const struct scoring *)state)->ballot;
    const struct neighbor *list = found->lists;
    for (int64_t query = found->rows.begin; query < found->rows.end; query++) {
        const int64_t class = ballot->labels->classes[query];
        union tuning_score *score = self->scores;
        for (int64_t setting = 0; setting < self->grid.count; setting++, list += self->k.end - 1) {
            for (int64_t k = self->k.begin; k < self->k.end; k++, score++) {
                if (ballot->targets) {
                    const double error = vote_mean(ballot, list, k) - ballot->targets[class];
                    score->squared_error += error * error;
                } else {
                    score->correct += vote(ballot, list, k) == class;
                }
            }
        }
    }
    return 0;
}

/* Higher is better. */
static double merit(const struct tuner *self, int64_t index)
{
    const union tuning_score score = self->scores[index];
    return self->parameters->regresses ? -score.squared_error : (double)score.correct;
}

static int64_t best_index(const struct tuner *self)
{
    const int64_t ks = range_size(self->k);
    int64_t best = 0;
    for (int64_t k = 0; k < ks; k++)
        for (int64_t index = k; index < self->grid.count * ks; index += ks)
            best = merit(self, index) > merit(self, best) ? index : best;
    return best;
}

int tuner_choose(struct tuner *self, const struct ballot *ballot, struct tuning_choice *choice,
                 struct error *err)
{
    struct comparison *comparison = self->comparison;
    struct context *context = comparison->context;
    const int64_t ks = range_size(self->k), count = self->grid.count * ks, k = self->k.end - 1;
    if (!(self->scores = allocate(count, sizeof *self->scores, "scores", err)))
        return ERR_RESOURCE;
    const struct neighbor_request request = {
        comparison->train,
        k,
        self->folds.of,
        self->grid.count > 1 || self->grid.is_every_radius ? &self->grid : NULL,
        .consume = score_lists,
        .state = &(struct scoring){self, ballot},
        .wants_only_order = self->parameters->weighting == VOTE_MAJORITY || k == 1};
    if (!request.grid)
        parameter_grid_apply(&self->grid, 0, &comparison->metric);
    int rc = checkpoint_track(context, self->scores, count * (int64_t)sizeof *self->scores, err);
    rc = rc ? rc : neighbors_find(comparison, &request, err);
    /* A dry run's sample cannot tell what is best, so it goes on with the widest band and most k.
     */
    int64_t best = context_is_dry(context) ? count - 1 : best_index(self);
    rc = team_broadcast(context->team, rc, &best, sizeof best, err);
    const double mean = fabs(merit(self, best)) / (double)source_shape(comparison->train)->count;
    *choice =
        (struct tuning_choice){comparison->metric, self->k.begin + best % ks, self->grid.count,
                               self->parameters->regresses ? sqrt(mean) : mean};
    parameter_grid_apply(&self->grid, best / ks, &choice->metric);
    return rc;
}

void tuner_close(struct tuner *self)
{
    if (!self->borrows_folds)
        free(self->folds.of);
    free(self->scores);
}
