#include "tests/conformance/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/metric_text.h"
#include "kernels/grid_search.h"

struct engine *tested, *reference;
struct random generator;
struct error err;
int64_t stride = 1, problems_seen;

bool tests_cuda(void)
{
    return tested->backend == &backend_cuda;
}

struct metric_traits plain_traits(void)
{
    return (struct metric_traits){.name = "plain",
                                  .recurrence = RECURRENCE_DTW,
                                  .warps = true,
                                  .is_never_negative = true,
                                  .ignores_front_padding = true};
}

static bool has_copies(const struct problem *problem)
{
    return problem->texture == NEAR_COPIES || problem->texture == COPIES_IN_FLOAT;
}

static double textured(const struct problem *problem, double smooth, int64_t channel, bool is_spike)
{
    switch (problem->texture) {
    case NEAR_COPIES:
        return between(0, 30) ? (float)smooth : nextafterf((float)smooth, 0);
    case OFFSET:
        return 1e6 + smooth;
    case MICROVOLTS:
        return 3e4 * smooth;
    case ONE_SPIKE:
        return is_spike ? 1e12 : smooth;
    case UNEVEN_CHANNELS:
        return pow(1e3, (double)(channel % 4 - 1)) * smooth;
    case FAINT:
        return 1e-21 * smooth;
    case HUGE_VALUES:
        return 1e15 * smooth;
    case ABOVE_FLOAT:
        return 1e149 * smooth;
    case BELOW_FLOAT:
        return 1e-140 * smooth;
    case UNDERFLOWING_SQUARES:
        return 1e-155 * smooth / (double)(1 + channel * channel * channel);
    case OFFSET_BEYOND_FLOAT:
        return 1e13 + smooth;
    case SPIKE_ABOVE_FLOAT:
        return is_spike ? 1e100 : smooth;
    case COPIES_IN_FLOAT:
        return smooth * (1 + 1e-12 * (double)between(0, 3));
    default:
        return smooth;
    }
}

static void repeat_samples(double *values, int64_t channels, int64_t length)
{
    for (int64_t c = 0; c < channels; c++)
        for (int64_t t = 1; t < length; t += 2)
            values[c * length + t] = values[c * length + t - 1];
}

int make_set(const struct problem *problem, struct sizes sizes, struct series_set *set)
{
    struct shape shape = {.channels = problem->channels};
    int64_t capacity = 0;
    double *values = allocate(sizes.longest * shape.channels, sizeof *values, "a series", &err);
    int rc = values ? 0 : ERR_RESOURCE;
    for (int64_t i = 0; i < sizes.count && !rc; i++)
        rc = shape_append(&shape, &capacity, between(sizes.shortest, sizes.longest), &err);
    if (!rc)
        rc = series_set_create(set, &shape, (struct range){0, sizes.count}, problem->precision,
                               &err);
    for (int64_t i = 0; i < sizes.count && !rc; i++) {
        /* Walks warp far from the diagonal, so that a band that is off by one changes the cost. */
        double position = 0;
        struct random original = random_start(2, has_copies(problem) ? (uint64_t)between(0, 4) : 0);
        for (int64_t t = 0; t < shape_length(&shape, i) * shape.channels; t++) {
            struct random *source = has_copies(problem) ? &original : &generator;
            position = 0.9 * position + random_normal(source);
            values[t] = problem->levels ? (double)between(1, problem->levels)
                                        : textured(problem, position, t / shape_length(&shape, i),
                                                   i == 1 && t == 3);
            const int64_t independent = problem->sources * shape_length(&shape, i);
            if (independent > 0 && t >= independent)
                values[t] = (t / independent % 2 ? -1 : 1) * values[t % independent];
            values[t] += problem->noise > 0 ? problem->noise * random_normal(&generator) : 0;
        }
        if (problem->repeats_samples)
            repeat_samples(values, shape.channels, shape_length(&shape, i));
        series_set_store(set, i, values);
    }
    free(values);
    free(shape.starts);
    return rc;
}

/* A back end's answer: lists, then reverse lists; and costs. */
struct answer {
    struct neighbor *lists;
    double *costs;
    int64_t list_slots, cost_count;
};

/* What both back ends are asked. */
struct question {
    const struct problem *problem;
    struct batch batch;
    struct pair_list pairs;
    int64_t radii;
};

/* The reference answers for every radius by computing each in full. */
static int every_radius_plainly(struct engine *engine, const struct question *question,
                                struct neighbor *lists)
{
    struct batch batch = question->batch;
    int64_t queries = batch.queries->shape.count, k = batch.k;
    batch.lists = allocate(queries * k, sizeof *lists, "lists", &err);
    int rc = batch.lists ? 0 : ERR_RESOURCE;
    for (int64_t radius = 0; radius < question->radii && !rc; radius++) {
        engine->metric.radius = radius;
        rc = engine->backend->compare(engine, &batch, &err);
        for (int64_t i = 0; i < queries * k; i++)
            lists[(i / k * question->radii + radius) * k + i % k] = batch.lists[i];
    }
    free(batch.lists);
    return rc;
}

static const struct backend *wrapped;

/* Short series would get the right costs in any order, so the order itself is checked. */
static int compare_listed_in_order(struct engine *engine, const struct pair_list *pairs,
                                   struct error *error)
{
    const struct shape *shape = &engine->shard->shape;
    for (int64_t q = 0; q < pairs->queries->shape.count; q++)
        for (int64_t i = pairs->starts[q] + 1; i < pairs->starts[q + 1]; i++)
            if (shape_length(shape, pairs->members[i]) < shape_length(shape, pairs->members[i - 1]))
                return fail(error, ERR_OTHER, "listed pairs are not by ascending length");
    return wrapped->compare_listed(engine, pairs, error);
}

static int every_radius_by_search(struct engine *engine, const struct question *question)
{
    struct backend checking = *(wrapped = engine->backend);
    checking.compare_listed = compare_listed_in_order;
    engine->backend = &checking;
    uint64_t pairs = 0;
    struct parameter_grid grid;
    parameter_grid_of_radii(&grid, &engine->metric, question->radii);
    const int rc = engine_compare_grid(engine, &question->batch, &grid, 2, &pairs, &err);
    engine->backend = wrapped;
    return rc;
}

static int solve(struct engine *engine, struct question question, struct answer *answer)
{
    struct batch *batch = &question.batch;
    int64_t queries = batch->queries->shape.count, columns = range_size(batch->columns);
    bool has_reverse =
        question.problem->mode == EVERY_OUTPUT || question.problem->mode == LIMITED_LISTS;
    batch->wants_bounds = question.problem->mode == LOWER_BOUNDS;
    batch->wants_only_order = question.problem->wants_only_order;
    batch->most_held_pairs = question.problem->most_held_pairs;
    answer->list_slots = (queries * question.radii + (has_reverse ? columns : 0)) * batch->k;
    answer->cost_count = question.problem->mode == ONLY_LISTS ? 0 : queries * columns;
    answer->lists = batch->lists =
        allocate(answer->list_slots, sizeof *answer->lists, "lists", &err);
    answer->costs = question.pairs.costs =
        allocate(answer->cost_count, sizeof *answer->costs, "costs", &err);
    if (!answer->lists || !answer->costs)
        return ERR_RESOURCE;
    batch->costs =
        question.problem->mode == EVERY_OUTPUT || batch->wants_bounds ? answer->costs : NULL;
    batch->reverse_lists = has_reverse ? answer->lists + queries * batch->k : NULL;
    if (question.problem->mode == LISTED_PAIRS)
        return engine->backend->compare_listed(engine, &question.pairs, &err);
    if (question.problem->mode != EVERY_RADIUS)
        return engine->backend->compare(engine, batch, &err);
    if (engine == reference)
        return every_radius_plainly(engine, &question, answer->lists);
    batch->limits = answer->costs; /* zeros, which must be ignored */
    return every_radius_by_search(engine, &question);
}

static int compare(const struct answer *got, const struct answer *want, bool only_order)
{
    for (int64_t i = 0; i < got->list_slots; i++) {
        struct neighbor a = got->lists[i], b = want->lists[i];
        if ((only_order ? a.cost < b.cost : a.cost != b.cost) || a.id != b.id)
            return fail(&err, ERR_OTHER,
                        "slot %" PRId64 ": got series %" PRId64 " at %.17g, not %" PRId64
                        " at %.17g",
                        i, a.id, a.cost, b.id, b.cost);
    }
    for (int64_t i = 0; i < got->cost_count; i++)
        if (got->costs[i] != want->costs[i])
            return fail(&err, ERR_OTHER, "pair %" PRId64 ": got %.17g, not %.17g", i, got->costs[i],
                        want->costs[i]);
    return 0;
}

/* Each limit is a cost in the right list, or none. Both answers are then cut off at it. */
static int solve_within_limits(struct question question, const struct answer *want,
                               struct answer *got)
{
    const int64_t k = question.batch.k, lists = want->list_slots / k;
    double *limits = allocate(lists, sizeof *limits, "limits", &err);
    if (!limits)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < lists; i++)
        limits[i] = between(0, 2) ? want->lists[i * k + between(0, k - 1)].cost : INFINITY;
    question.batch.limits = limits;
    question.batch.reverse_limits = limits + question.batch.queries->shape.count;
    int rc = solve(tested, question, got);
    for (int64_t i = 0; i < 2 * want->list_slots && !rc; i++) {
        struct neighbor *slot = (i % 2 ? got : want)->lists + i / 2;
        if (slot->cost > limits[i / 2 / k])
            topk_clear(slot, 1);
    }
    free(limits);
    return rc;
}

static int widen(const struct series_set *set, struct series_set *wide)
{
    const struct range all = {0, set->shape.count};
    int rc = series_set_create(wide, &set->shape, all, PRECISION_F64, &err);
    for (int64_t i = 0; i < shape_values(&set->shape, all) && !rc; i++)
        ((double *)wide->values)[i] = series_sample(set, set->values, i);
    return rc;
}

/* The least share of its cost that a close bound has. Sums in halves lose with each cell of a path,
 * and with each step of a cell but the first. */
static double close_share(const struct shape *training, const struct shape *queries)
{
    if (!strstr(tested->strategy, "in halves"))
        return strstr(tested->strategy, "half2") ? 0.8 : 0.97;
    const double cells = (double)(training->max_length + queries->max_length);
    const double further_steps = (double)ceil_div(training->channels + 4, 16) - 1;
    return fmin(0.97, 1 - cells * 0x1p-11) - 0.03 * further_steps;
}

/* A bound is below both the cost in its own precision and that in float64. Where the data is kind,
 * the screen's is also close. A back end that has no bound for the problem gives the costs. */
static int compare_bounds(struct question question, const struct answer *got,
                          const struct answer *want)
{
    struct series_set shard = {0}, queries = {0};
    struct answer wide = {0};
    struct metric metric = reference->metric;
    metric.precision = PRECISION_F64;
    int rc = widen(reference->shard, &shard);
    rc = rc ? rc : widen(question.batch.queries, &queries);
    question.batch.queries = &queries;
    rc = rc ? rc : reference->backend->load(reference, &shard, &metric, &err);
    rc = rc ? rc : solve(reference, question, &wide);
    const struct problem *problem = question.problem;
    const bool is_kind = !has_copies(problem) && problem->texture != ONE_SPIKE &&
                         problem->texture != FAINT && problem->texture != SPIKE_ABOVE_FLOAT &&
                         problem->texture != UNDERFLOWING_SQUARES;
    const bool is_close =
        problem->pruning == PRUNING_SCREEN && is_kind &&
        (problem->radius == NO_BAND || !(shard.shape.starts || queries.shape.starts));
    /* A projection loses nothing of a few sources. Its band may be wider than a pair's own. */
    const bool is_projected = strstr(tested->strategy, "principal") &&
                              !strstr(tested->strategy, "pooled") && problem->sources > 0 &&
                              problem->noise < 1e-3 && problem->radius == NO_BAND &&
                              (problem->texture == SMOOTH || problem->texture == OFFSET ||
                               problem->texture == MICROVOLTS || problem->texture == HUGE_VALUES);
    const double share = close_share(&shard.shape, &queries.shape);
    for (int64_t i = 0; i < got->cost_count && !rc && *tested->strategy; i++) {
        const double cost = fmin(want->costs[i], wide.costs[i]);
        /* A GPU's second stage takes each pair that can be in a list, with the pair's own band. */
        const bool is_tightened =
            strstr(tested->strategy, "then a screen") && is_kind &&
            !batch_excludes(&question.batch, i / shard.shape.count, i % shard.shape.count);
        if (!(got->costs[i] <= cost &&
              got->costs[i] >= (is_close || is_projected || is_tightened ? share * cost : 0)))
            rc = fail(&err, ERR_OTHER, "pair %" PRId64 ": the bound is %.17g, for %.17g", i,
                      got->costs[i], cost);
    }
    series_set_free(&shard);
    series_set_free(&queries);
    free(wide.lists);
    free(wide.costs);
    return rc;
}

/* The `count` series of the shard lie at consecutive positions, and the queries among them. The
 * zone may cover every series, and the positions may end at the largest that a fold can be. */
static void draw_exclusion_zone(struct batch *batch, int64_t count, int32_t *folds)
{
    const int64_t first = between(0, 1) * (INT32_MAX - count);
    for (int64_t i = 0; i < count + batch->queries->shape.count; i++)
        folds[i] = (int32_t)(first + (i < count ? i : between(0, count)));
    batch->fold_margin = (int32_t)between(1, 1 + count / between(1, 4));
}

/* Draws folds, columns and a list of pairs. `room` holds the list. */
static int draw_question(const struct series_set *shard, struct question *question, int32_t *folds,
                         int64_t *room)
{
    struct batch *batch = &question->batch;
    int64_t count = shard->shape.count, queries = batch->queries->shape.count;
    for (int64_t i = 0; i < count + queries; i++)
        folds[i] = (int32_t)between(0, 2);
    if (question->problem->has_exclusion_zone)
        draw_exclusion_zone(batch, count, folds);
    if (between(0, 1) || question->problem->has_exclusion_zone) {
        batch->shard_folds = folds;
        batch->query_folds = folds + count;
    }
    if ((question->problem->mode == EVERY_OUTPUT || question->problem->mode == LIMITED_LISTS) &&
        !question->problem->queries_are_training)
        batch->columns = (struct range){between(0, count / 2), between(count / 2, count)};
    if (question->problem->mode == EVERY_RADIUS)
        question->radii = max64(shard->shape.max_length, batch->queries->shape.max_length);
    int64_t *starts = room, *members = room + queries + 1;
    struct order order;
    int rc = order_by_length(&shard->shape, (struct range){0, count}, &order, &err);
    for (int64_t q = 0; q < queries && !rc; q++) {
        starts[q + 1] = starts[q];
        for (int64_t i = 0, share = between(0, 3); i < count; i++)
            if (between(1, 3) <= share)
                members[starts[q + 1]++] = order_at(&order, i);
    }
    question->pairs = (struct pair_list){batch->queries, starts, members, NULL};
    free(order.indices);
    return rc;
}

static int ask_both(const struct problem *problem, const struct series_set *shard,
                    const struct series_set *queries, const struct metric *metric, int64_t k)
{
    int64_t count = shard->shape.count;
    struct question question = {
        problem, {.queries = queries, .columns = {0, count}, .k = k}, .radii = 1};
    struct answer got = {0}, want = {0};
    int32_t *folds = allocate(count + queries->shape.count, sizeof *folds, "folds", &err);
    int64_t *room = allocate((count + 1) * queries->shape.count + 1, sizeof *room, "pairs", &err);
    int rc = folds && room ? 0 : ERR_RESOURCE;
    if (!rc && problem->mode != ONLY_LISTS)
        rc = draw_question(shard, &question, folds, room);
    tested->pruning = problem->pruning;
    rc = rc ? rc : tested->backend->load(tested, shard, metric, &err);
    rc = rc ? rc : reference->backend->load(reference, shard, metric, &err);
    rc = rc ? rc : solve(reference, question, &want);
    rc = rc                               ? rc
         : problem->mode == LIMITED_LISTS ? solve_within_limits(question, &want, &got)
                                          : solve(tested, question, &got);
    rc = rc                              ? rc
         : problem->mode == LOWER_BOUNDS ? compare_bounds(question, &got, &want)
                                         : compare(&got, &want, problem->wants_only_order);
    void *owned[] = {got.lists, got.costs, want.lists, want.costs, folds, room};
    for (int i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    return rc;
}

int check(struct problem problem)
{
    if (problems_seen++ % stride)
        return 0;
    struct series_set shard = {0}, queries = {0};
    struct metric metric = {.kind = problem.independent ? METRIC_DTW_I : METRIC_DTW,
                            .radius = problem.radius,
                            .sum_roots = problem.sum_roots,
                            .precision = problem.precision,
                            .slope = problem.slope,
                            .test_traits = problem.traits};
    int64_t k = problem.k ? problem.k : problem.training.count;
    int rc = problem.metric ? metric_parse(problem.metric, &metric, &err) : 0;
    rc = rc ? rc : make_set(&problem, problem.training, &shard);
    shard.first_id = ((int64_t)1 << 32) - 2; /* ids cross 32 bits */
    if (!rc)
        rc = problem.queries_are_training
                 ? series_set_copy(&queries, &shard, (struct range){0, problem.queries.count}, &err)
                 : make_set(&problem, problem.queries, &queries);
    queries.first_id = 7;
    rc = rc ? rc : engine_add_derivatives(&tested, &metric, 2, &err);
    rc = rc ? rc : ask_both(&problem, &shard, &queries, &metric, k);
    tested = engine_drop_derivatives(tested);
    char texts[2][SHAPE_TEXT_SIZE];
    if (rc)
        error_prefix(
            &err, "%s, slope %d, %s against %s, radius %" PRId64 ", k %" PRId64 ", %s, texture %d",
            problem.metric ? problem.metric : "dtw", problem.slope,
            shape_text(&queries.shape, texts[0]), shape_text(&shard.shape, texts[1]), metric.radius,
            k, precision_names[metric.precision], problem.texture);
    series_set_free(&shard);
    series_set_free(&queries);
    return rc;
}
