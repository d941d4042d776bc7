#include "algo/classify/permutations.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "run/checkpoint.h"

/* A first guess at the votes and swaps that a thread makes in a second. */
static const double STEPS_PER_SECOND = 2e7;

/* Permutation i draws from this stream of the seed, plus i. Resamples use the first streams. */
static const uint64_t FIRST_STREAM = UINT64_C(1) << 62;

static int64_t queries_of(const struct permuter *self)
{
    return source_shape(self->comparison->queries)->count;
}

static int64_t series_of(const struct permuter *self)
{
    return source_shape(self->comparison->train)->count;
}

struct permuter permuter_for(const struct comparison *comparison,
                             const struct classify_parameters *parameters, const int32_t *folds,
                             int64_t k)
{
    return (struct permuter){comparison, parameters, folds,
                             .stride = parameters->permutations ? k : 0};
}

double permuter_bytes(const struct permuter *self)
{
    const int threads = self->comparison->context->resources.threads;
    return self->stride == 0 ? 0
                             : (double)(queries_of(self) * self->stride) * sizeof *self->lists +
                                   (double)series_of(self) *
                                       (2 * sizeof(int64_t) + (double)threads * sizeof(int32_t));
}

int permuter_open(struct permuter *self, struct error *err)
{
    struct context *context = self->comparison->context;
    const int64_t entries = context_is_root(context) ? queries_of(self) * self->stride : 0;
    if (self->stride == 0)
        return 0;
    if (!(self->lists = allocate(entries, sizeof *self->lists, "lists of neighbours", err)))
        return ERR_RESOURCE;
    const int rc =
        checkpoint_track(context, self->lists, entries * (int64_t)sizeof *self->lists, err);
    return rc ? rc : checkpoint_track_shared(context, &self->counts, sizeof self->counts, err);
}

void permuter_keep(struct permuter *self, int64_t query, const struct neighbor *list, int64_t k)
{
    if (self->lists)
        memcpy(self->lists + query * self->stride, list, (size_t)k * sizeof *list);
}

struct permuting {
    struct permuter *permuter;
    const struct ballot *ballot;
    int64_t k;
    const struct scoreboard *scores;
    /* On rank 0: the training series stratum after stratum, and where each stratum ends. */
    int64_t *members, *ends, strata;
    int32_t *truth; /* with a test set: its classes as the training set numbers them */
    double work_per_second;
};

/* Labels are permuted within a group and, if the folds were stratified, within a fold. Otherwise
 * the classes would be balanced over the folds for the real labels alone, which favours those. */
static int64_t stratum_of(const struct permuter *self, int64_t series)
{
    const struct dataset *train = &self->comparison->train->dataset;
    const int64_t folds = self->parameters->keeps_groups ? 0 : self->parameters->split.folds;
    const int64_t group = train->has_groups ? train->groups.classes[series] : 0;
    return folds > 0 ? group * folds + self->folds[series] : group;
}

static int by_stratum(const void *left, const void *right, void *permuter)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    const int64_t difference = stratum_of(permuter, a) - stratum_of(permuter, b);
    return difference ? (difference > 0) - (difference < 0) : (a > b) - (a < b);
}

static int list_members(struct permuting *self, struct error *err)
{
    struct permuter *permuter = self->permuter;
    const int64_t count = series_of(permuter);
    int64_t *members = self->members = allocate(count, sizeof *members, "groups", err);
    self->ends = allocate(count, sizeof *self->ends, "groups", err);
    if (!members || !self->ends)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < count; i++)
        members[i] = i;
    qsort_r(members, (size_t)count, sizeof *members, by_stratum, permuter);
    for (int64_t i = 1; i <= count; i++)
        if (i == count || stratum_of(permuter, members[i]) != stratum_of(permuter, members[i - 1]))
            self->ends[self->strata++] = i;
    return 0;
}

static void warn_if_nothing_moves(const struct permuting *self)
{
    const struct comparison *comparison = self->permuter->comparison;
    const int32_t *classes = self->ballot->labels->classes;
    for (int64_t stratum = 0, begin = 0; stratum < self->strata; begin = self->ends[stratum++])
        for (int64_t i = begin + 1; i < self->ends[stratum]; i++)
            if (classes[self->members[i]] != classes[self->members[begin]])
                return;
    if (self->strata > 1)
        context_warn(comparison->context,
                     "%s: each group or fold has one class, so permuting within them changes "
                     "nothing, and p is 1",
                     comparison->train->dataset.name);
}

static int prepare(struct permuting *self, struct error *err)
{
    const struct labels *known = self->scores->known, *truth = self->scores->truth;
    const int rc = list_members(self, err);
    if (rc)
        return rc;
    warn_if_nothing_moves(self);
    if (comparison_is_one_set(self->permuter->comparison))
        return 0;
    self->truth = allocate(truth->count, sizeof *self->truth, "labels", err);
    for (int64_t i = 0; i < truth->count && self->truth; i++)
        self->truth[i] = (int32_t)labels_find(known, labels_name_of(truth, i));
    return self->truth ? 0 : ERR_RESOURCE;
}

static void permute(const struct permuting *self, int64_t index, int32_t *classes)
{
    const int64_t *members = self->members;
    struct random random =
        random_start(self->permuter->parameters->seed, FIRST_STREAM + (uint64_t)index);
    for (int64_t stratum = 0, begin = 0; stratum < self->strata; begin = self->ends[stratum++]) {
        for (int64_t i = begin; i < self->ends[stratum]; i++) {
            const int64_t other = members[random_between(&random, begin, i)];
            classes[members[i]] = classes[other];
            classes[other] = self->ballot->labels->classes[members[i]];
        }
    }
}

struct permutation_unit {
    struct unit unit;
    const struct permuting *permuting;
    struct range indices;
    int64_t as_good, correct;
};

/* Several threads call this at once. */
static int score_permutation(void *state, int64_t step, struct error *err)
{
    struct permutation_unit *unit = state;
    const struct permuting *self = unit->permuting;
    const struct permuter *permuter = self->permuter;
    struct labels permuted = *self->ballot->labels;
    struct ballot ballot = *self->ballot;
    ballot.labels = &permuted;
    permuted.classes = allocate(permuted.count, sizeof *permuted.classes, "labels", err);
    ballot.tally = allocate(permuted.class_count, sizeof *ballot.tally, "votes", err);
    const int rc = permuted.classes && ballot.tally ? 0 : ERR_RESOURCE;
    if (!rc) {
        permute(self, unit->indices.begin + step, permuted.classes);
        const int32_t *truth = self->truth ? self->truth : permuted.classes;
        int64_t correct = 0;
        for (int64_t query = 0; query < queries_of(permuter); query++)
            correct +=
                vote(&ballot, permuter->lists + query * permuter->stride, self->k) == truth[query];
#pragma omp atomic
        unit->correct += correct;
#pragma omp atomic
        unit->as_good += correct >= self->scores->each->all.right;
    }
    free(permuted.classes);
    free(ballot.tally);
    return rc;
}

static double steps_of_one(const struct permuting *self)
{
    return (double)(series_of(self->permuter) + queries_of(self->permuter) * self->k);
}

static int next_permutations(void *state, double work, void *unit, struct error *err)
{
    (void)err;
    const struct permuting *self = state;
    const int64_t all = self->permuter->parameters->permutations;
    const int64_t count = (int64_t)fmin(1 + work / steps_of_one(self), (double)all);
    const struct range indices = range_from(self->permuter->counts.done, count, all);
    *(struct permutation_unit *)unit = (struct permutation_unit){
        {range_size(indices) > 0, {.work = (double)range_size(indices) * steps_of_one(self)}},
        self,
        .indices = indices};
    return 0;
}

static int compute_permutations(void *state, void *unit, struct error *err)
{
    const struct context *context = ((struct permuting *)state)->permuter->comparison->context;
    const int64_t count = range_size(((struct permutation_unit *)unit)->indices);
    return context_is_root(context)
               ? in_parallel(context->resources.threads, count, score_permutation, unit, err)
               : 0;
}

static int count_permutations(void *state, void *unit, struct error *err)
{
    (void)err;
    struct permuter *permuter = ((struct permuting *)state)->permuter;
    const struct permutation_unit *done = unit;
    permuter->counts.done = done->indices.end;
    permuter->counts.as_good += done->as_good;
    permuter->counts.correct += done->correct;
    return 0;
}

int permuter_run(struct permuter *self, const struct ballot *ballot, int64_t k,
                 const struct scoreboard *scores, struct permutation_test *test, struct error *err)
{
    struct context *context = self->comparison->context;
    const double all = (double)self->parameters->permutations;
    if (self->stride == 0)
        return 0;
    struct permuting state = {self, ballot, k, scores,
                              .work_per_second = pass_first_speed(context, STEPS_PER_SECOND)};
    const struct pass pass = {.mode = PASS_LOCKSTEP,
                              .unit_size = sizeof(struct permutation_unit),
                              .work_per_second = &state.work_per_second,
                              .next = next_permutations,
                              .compute = compute_permutations,
                              .reduce = count_permutations,
                              .whole = {.work = all * steps_of_one(&state)}};
    int rc = context_is_root(context) ? prepare(&state, err) : 0;
    rc = rc ? rc : pass_run(context, &pass, &state, err);
    *test =
        (struct permutation_test){(double)(self->counts.as_good + 1) / (all + 1),
                                  (double)self->counts.correct / all / (double)queries_of(self)};
    free(state.members);
    free(state.ends);
    free(state.truth);
    return rc;
}

void permuter_close(struct permuter *self)
{
    free(self->lists);
}
