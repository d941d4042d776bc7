#include "algo/cluster/swaps.h"

#include <math.h>

#include "core/memory.h"

static const struct metric *metric_of(const struct swaps *self)
{
    return &self->matrix->members->comparison.metric;
}

static struct context *context_of(const struct swaps *self)
{
    return members_context(self->matrix->members);
}

int swaps_open(struct swaps *self, const struct medoid_matrix *matrix, int64_t *medoids, int64_t k,
               struct error *err)
{
    enum { MOST_CANDIDATES = 1024, MOST_CHANGES = 1 << 16 };
    const char *what = "the swaps of k-medoids";
    const int64_t width = range_size(matrix->own);
    *self =
        (struct swaps){matrix, k, .most_candidates = clamp64(MOST_CHANGES / k, 1, MOST_CANDIDATES)};
    self->medoids = medoids;
    int exponent = 0;
    (void)frexp(metric_distance(metric_of(self), matrix->cursor.highest_cost), &exponent);
    self->scale = ldexp(0x1p61 / (double)matrix->cursor.points, (int)min64(-exponent, 900));
    self->nearest = allocate(width, sizeof *self->nearest, what, err);
    self->second = allocate(width, sizeof *self->second, what, err);
    self->second_costs = allocate(width, sizeof *self->second_costs, what, err);
    self->removals = allocate(k, sizeof *self->removals, what, err);
    self->changes = allocate(self->most_candidates * k, sizeof *self->changes, what, err);
    return self->nearest && self->second && self->second_costs && self->removals && self->changes
               ? 0
               : ERR_RESOURCE;
}

static int64_t rounded_distance(const struct swaps *self, double cost)
{
    return (int64_t)(metric_distance(metric_of(self), cost) * self->scale);
}

static void offer_medoid(const struct swaps *self, int64_t point, int64_t slot)
{
    const double cost = sample_at(metric_of(self)->precision,
                                  medoid_matrix_row(self->matrix, self->medoids[slot]), point);
    if (cost > self->second[point].cost)
        return;
    const struct near_medoid offered = {cost, slot, rounded_distance(self, cost)};
    const bool is_nearest = cost <= self->nearest[point].cost;
    self->second[point] = is_nearest ? self->nearest[point] : offered;
    self->nearest[point] = is_nearest ? offered : self->nearest[point];
    self->second_costs[point] = self->second[point].cost;
}

static void find_two_nearest(const struct swaps *self, int64_t point)
{
    const double highest = self->matrix->cursor.highest_cost;
    self->nearest[point] = self->second[point] =
        (struct near_medoid){highest, -1, rounded_distance(self, highest)};
    for (int64_t slot = 0; slot < self->k; slot++)
        offer_medoid(self, point, slot);
}

/* After one slot has changed, or with a negative `changed` all of them. Which of two medoids at one
 * distance counts as the nearer has no effect on any swap's gain. */
static void update(struct swaps *self, int64_t changed)
{
    const int64_t width = range_size(self->matrix->own);
#pragma omp parallel for num_threads(context_of(self)->resources.threads)
    for (int64_t point = 0; point < width; point++) {
        if (changed < 0 || self->nearest[point].slot == changed ||
            self->second[point].slot == changed)
            find_two_nearest(self, point);
        else
            offer_medoid(self, point, changed);
    }
    memset(self->removals, 0, (size_t)self->k * sizeof *self->removals);
    for (int64_t point = 0; point < width; point++)
        self->removals[self->nearest[point].slot] +=
            self->second[point].distance - self->nearest[point].distance;
}

void swaps_begin(struct swaps *self)
{
    update(self, -1);
}

/* For each slot, how the own points' total would change if the candidate took it. */
static void find_changes(const struct swaps *self, int64_t candidate, int64_t *changes)
{
    enum { POINTS_AT_A_TIME = 1024 };
    const enum precision precision = metric_of(self)->precision;
    const void *row = medoid_matrix_row(self->matrix, candidate);
    const int64_t width = range_size(self->matrix->own);
    int64_t whichever_slot = 0, near[POINTS_AT_A_TIME] = {0};
    memcpy(changes, self->removals, (size_t)self->k * sizeof *changes);
    for (int64_t begin = 0; begin < width; begin += POINTS_AT_A_TIME) {
        /* Listing the points that the candidate matters to needs no branch to be predicted. */
        int64_t count = 0;
        for (int64_t point = begin; point < min64(begin + POINTS_AT_A_TIME, width); point++) {
            near[count] = point;
            count += sample_at(precision, row, point) < self->second_costs[point];
        }
        for (int64_t i = 0; i < count; i++) {
            const struct near_medoid *nearest = &self->nearest[near[i]];
            const int64_t distance = rounded_distance(self, sample_at(precision, row, near[i]));
            whichever_slot += min64(distance - nearest->distance, 0);
            changes[nearest->slot] +=
                max64(distance, nearest->distance) - self->second[near[i]].distance;
        }
    }
    for (int64_t slot = 0; slot < self->k; slot++)
        changes[slot] += whichever_slot;
}

/* All candidates are tried against the same medoids, and those after the first that gains are
 * thrown away. So the swaps are those of trying one candidate at a time. */
int swaps_try(struct swaps *self, struct range candidates, int64_t *swapped, struct error *err)
{
    struct context *context = context_of(self);
    const int64_t k = self->k, count = range_size(candidates);
#pragma omp parallel for num_threads(context->resources.threads)
    for (int64_t i = 0; i < count; i++)
        find_changes(self, candidates.begin + i, self->changes + i * k);
    context_enter(context, PHASE_REDUCE);
    const int rc = team_sum(context->team, 0, (uint64_t *)self->changes, (int)(count * k), err);
    context_enter(context, PHASE_COMPUTE);
    for (*swapped = candidates.begin; *swapped < candidates.end && !rc; ++*swapped) {
        const int64_t *changes = self->changes + (*swapped - candidates.begin) * k;
        int64_t best = 0;
        for (int64_t slot = 1; slot < k; slot++)
            best = changes[slot] < changes[best] ? slot : best;
        if (changes[best] < 0) {
            self->medoids[best] = *swapped;
            update(self, best);
            break;
        }
    }
    return rc;
}

int swaps_total(const struct swaps *self, double *total, struct error *err)
{
    struct exact_sum sum = {0};
    for (int64_t point = 0; point < range_size(self->matrix->own); point++)
        exact_sum_add(&sum, metric_distance(metric_of(self), self->nearest[point].cost));
    const int rc = team_sum(context_of(self)->team, 0, sum.words, EXACT_SUM_WORDS, err);
    *total = exact_sum_value(&sum);
    return rc;
}

void swaps_close(struct swaps *self)
{
    free(self->nearest);
    free(self->second);
    free(self->second_costs);
    free(self->removals);
    free(self->changes);
}
