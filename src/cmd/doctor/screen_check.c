#include "cmd/doctor/screen_check.h"

#include <string.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/random.h"

enum { ORIGINALS = 8, MOST_QUERIES = 32, MOST_TRAINING = 64, LENGTH = 8, MOST_CHANNELS = 24 };

/* One problem for each of the screen's kernels. A Hopper card takes mma.sync for up to 16 queries,
 * and wgmma for more. */
static const struct problem {
    int64_t queries, training, channels;
    enum metric_kind metric;
    const char *strategy;
} problems[] = {
    {16, 8, 1, METRIC_DTW, "half2"},
    {16, 8, 12, METRIC_DTW, "tensor cores"}, /* a cell is one step, which adds the running cost */
    {16, 8, MOST_CHANNELS, METRIC_DTW, "tensor cores"}, /* a cell is two steps */
    {16, 8, 2, METRIC_ED, "tensor cores"},
    {MOST_QUERIES, 8, MOST_CHANNELS, METRIC_DTW, "tensor cores"},
    {16, MOST_TRAINING, 12, METRIC_DTW, "tensor cores"}, /* with wgmma, sums in halves */
    {16, MOST_TRAINING, MOST_CHANNELS, METRIC_DTW, "tensor cores"},
};

/* The data leaves a bound no slack but its allowance for the card's rounding. Samples are integers
 * that half precision holds exactly, even after centring. They are large, and each query is nearly
 * a copy of a training series, so the terms of that pair's products cancel. A channel is constant,
 * so every cell of the best path has the series' largest norm. */
static int make_set(const struct problem *problem, int64_t count, struct series_set *set,
                    struct error *err)
{
    const struct shape shape = {count, problem->channels, LENGTH, LENGTH, NULL};
    const int rc = series_set_create(set, &shape, (struct range){0, count}, PRECISION_F32, err);
    for (int64_t i = 0; i < count && !rc; i++) {
        struct random levels = random_start(0, (uint64_t)(i % ORIGINALS));
        double values[MOST_CHANNELS * LENGTH];
        for (int64_t c = 0; c < problem->channels; c++) {
            const int64_t level = random_between(&levels, -1000, 1000) + (i >= ORIGINALS && c == 0);
            for (int t = 0; t < LENGTH; t++)
                values[c * LENGTH + t] = (double)level;
        }
        series_set_store(set, i, values);
    }
    return rc;
}

static int check_problem(struct engine *const engines[SIDES], const struct problem *problem,
                         struct check_result *result, struct error *err)
{
    const struct metric metric = {problem->metric, problem->metric == METRIC_ED ? 0 : NO_BAND,
                                  .precision = PRECISION_F32};
    struct series_set training = {0}, queries = {0};
    struct neighbor nearest[MOST_QUERIES];
    double costs[SIDES][MOST_QUERIES * MOST_TRAINING];
    int rc = make_set(problem, problem->training, &training, err);
    rc = rc ? rc : make_set(problem, problem->queries, &queries, err);
    for (int side = 0; side < SIDES && !rc; side++) {
        struct engine *engine = engines[side];
        const struct batch batch = {
            &queries,         {0, problem->training}, .k = 1,
            .lists = nearest, .costs = costs[side],   .wants_bounds = side == SIDE_DEVICE};
        const double started = clock_seconds();
        engine->pruning = batch.wants_bounds ? PRUNING_SCREEN : PRUNING_NONE;
        rc = engine->backend->load(engine, &training, &metric, err);
        rc = rc ? rc : engine->backend->compare(engine, &batch, err);
        result->seconds[side] += clock_seconds() - started;
    }
    if (!rc && !strstr(engines[SIDE_DEVICE]->strategy, problem->strategy))
        rc = fail(err, ERR_RESOURCE, "the screen did not use %s; rebuild warpkin",
                  problem->strategy);
    for (int pair = 0; pair < problem->queries * problem->training && !rc; pair++) {
        result->answers++;
        result->wrong += !(costs[SIDE_DEVICE][pair] <= costs[SIDE_CPU][pair]);
    }
    series_set_free(&queries);
    series_set_free(&training);
    return rc;
}

int screen_check(struct engine *const engines[SIDES], struct check_result *result,
                 struct error *err)
{
    int rc = 0;
    for (int i = 0; i < COUNT_OF(problems) && !rc; i++)
        rc = check_problem(engines, &problems[i], result, err);
    result->finished = !rc;
    return rc;
}
