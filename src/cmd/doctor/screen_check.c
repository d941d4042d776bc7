#include "cmd/doctor/screen_check.h"

#include <string.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/random.h"

enum { ORIGINALS = 8, MOST_QUERIES = 32, MOST_TRAINING = 64, MOST_CHANNELS = 64 };

/* Forced bounds are pooled only from LONG samples on. */
enum { SHORT = 8, LONG = 32 };

/* Each kernel for tensor cores, with cells of one step (up to 12 channels) and of several. A Hopper
 * card screens tiles of pairs with mma.sync for up to 16 queries, and with wgmma for more. */
static const struct problem {
    int64_t queries, training, channels, length;
    enum metric_kind metric;
    enum pruning pruning;
    const char *strategy;
} problems[] = {
    {16, 8, 1, SHORT, METRIC_DTW, PRUNING_SCREEN, "half2"},
    {16, 8, 2, SHORT, METRIC_ED, PRUNING_SCREEN, "tensor cores"},
    {16, 8, 12, SHORT, METRIC_DTW, PRUNING_SCREEN, "tensor cores"},
    {16, 8, 24, SHORT, METRIC_DTW, PRUNING_SCREEN, "tensor cores"},
    {MOST_QUERIES, 8, 12, SHORT, METRIC_DTW, PRUNING_SCREEN, "tensor cores"},
    {MOST_QUERIES, 8, MOST_CHANNELS, SHORT, METRIC_DTW, PRUNING_SCREEN, "tensor cores"},
    /* With wgmma, these have their sums in halves. */
    {16, MOST_TRAINING, 12, SHORT, METRIC_DTW, PRUNING_SCREEN, "tensor cores"},
    {16, MOST_TRAINING, 24, SHORT, METRIC_DTW, PRUNING_SCREEN, "tensor cores"},
    /* The screen of single pairs runs pooled and then in full, and the higher bound is kept. */
    {16, 8, 12, LONG, METRIC_DTW, PRUNING_BOUNDS, "pooled bounds, then a screen"},
    {16, 8, MOST_CHANNELS, LONG, METRIC_DTW, PRUNING_BOUNDS, "components, then a screen"},
};

/* The data leaves a bound no slack but its allowance for the card's rounding. Samples are integers
 * that half precision holds exactly, even after centring. They are large, and each query is nearly
 * a copy of a training series, so the terms of that pair's products cancel. A channel is constant,
 * so every cell of the best path has the series' largest norm. */
static int make_set(const struct problem *problem, int64_t count, struct series_set *set,
                    struct error *err)
{
    const struct shape shape = {count, problem->channels, problem->length, problem->length, NULL};
    const int rc = series_set_create(set, &shape, (struct range){0, count}, PRECISION_F32, err);
    for (int64_t i = 0; i < count && !rc; i++) {
        struct random levels = random_start(0, (uint64_t)(i % ORIGINALS));
        double values[MOST_CHANNELS * LONG];
        for (int64_t c = 0; c < problem->channels; c++) {
            const int64_t level = random_between(&levels, -1000, 1000) + (i >= ORIGINALS && c == 0);
            for (int64_t t = 0; t < problem->length; t++)
                values[c * problem->length + t] = (double)level;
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
        engine->pruning = batch.wants_bounds ? problem->pruning : PRUNING_NONE;
        rc = engine->backend->load(engine, &training, &metric, err);
        rc = rc ? rc : engine->backend->compare(engine, &batch, err);
        result->seconds[side] += clock_seconds() - started;
    }
    if (!rc && !strstr(engines[SIDE_DEVICE]->strategy, problem->strategy))
        rc = fail(err, ERR_RESOURCE, "the screen's strategy lacks '%s'; rebuild warpkin",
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
