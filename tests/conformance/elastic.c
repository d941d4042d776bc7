#include "tests/conformance/elastic.h"

#include <string.h>

#include "core/memory.h"
#include "core/metric_text.h"
#include "tests/conformance/check.h"

/* Their number is prime, so that every stride meets every one. */
static const char *const metrics[] = {"wdtw:g=0.3",
                                      "adtw:penalty=0.7",
                                      "erp:g=0.3",
                                      "erp:g=-0.2,cost=squared",
                                      "lcss:eps=1",
                                      "edr",
                                      "msm:c=0.4",
                                      "twe:nu=0.01,lambda=0.3",
                                      "twe:nu=0.2,lambda=0,cost=squared",
                                      "soft-dtw:gamma=0.6",
                                      "dtw",
                                      "ddtw",
                                      "wddtw",
                                      "edr-i:eps=1",
                                      "soft-dtw-i:gamma=20",
                                      "edr-i",
                                      "ddtw-i"};
enum { METRICS = COUNT_OF(metrics) };

enum constraint_kind { WHOLE, BAND, PARALLELOGRAM };

/* Series of 1 to `longest` samples, or from 3 for derivatives; of one length in a third of them. */
static struct problem elastic_problem(int number, enum constraint_kind constraint, int64_t longest)
{
    const char *metric = metrics[number % METRICS];
    const int64_t fewest = strstr(metric, "ddtw") ? 3 : 1, length = between(fewest, longest);
    const bool is_equal = between(0, 2) == 0;
    const int slopes[] = {100, 150, 200, 333};
    constraint = strcmp(metric, "dtw") == 0 ? PARALLELOGRAM : constraint;
    return (struct problem){
        {between(1, 19), is_equal ? length : fewest, length},
        {between(1, 3), is_equal ? length : fewest, is_equal ? length : longest},
        1,
        .radius = constraint == BAND ? between(0, 1 + longest / 6) : NO_BAND,
        .levels = between(0, 3) ? 0 : 4,
        .metric = metric,
        .slope = constraint == PARALLELOGRAM ? slopes[between(0, 3)] : 0};
}

static struct problem any_problem(int number, int64_t longest)
{
    struct problem problem = elastic_problem(number, (enum constraint_kind)between(0, 2), longest);
    problem.precision = (enum precision)between(0, 1);
    problem.channels = between(0, 2) ? 1 : 2;
    return problem;
}

int elastic_metrics_in_every_kernel(void)
{
    int rc = 0;
    for (int i = 0; i < METRICS * 12 && !rc; i++) {
        struct problem problem = elastic_problem(i, (enum constraint_kind)(i / METRICS % 3), 44);
        problem.precision = (enum precision)(i / METRICS / 3 % 2);
        problem.channels = i < METRICS * 6 ? 1 : between(2, 5);
        problem.sum_roots = strcmp(problem.metric, "ddtw-i") == 0 && i % 2;
        rc = check(problem);
    }
    return rc;
}

int elastic_metrics_in_every_mode(void)
{
    int rc = 0;
    for (int i = 0; i < METRICS * 5 && !rc; i++) {
        const bool searches_radii = i >= METRICS * 4;
        struct problem problem = any_problem(i, searches_radii ? 9 : 36);
        problem.mode = searches_radii    ? EVERY_RADIUS
                       : i / METRICS % 2 ? LISTED_PAIRS
                                         : EVERY_OUTPUT;
        problem.slope = searches_radii ? 0 : problem.slope;
        problem.queries.count = between(2, 6);
        problem.k = between(1, 3);
        problem.pruning = (enum pruning)between(PRUNING_AUTO, PRUNING_SCREEN);
        rc = check(problem);
    }
    return rc;
}

/* A warp holds at most 1,024 columns of one pair, and fewer when it has several. */
int elastic_metrics_over_many_strips(void)
{
    int rc = 0;
    for (int i = 0; i < METRICS * 2 && !rc; i++) {
        const bool is_wide = i < METRICS;
        struct problem problem = any_problem(i, 30);
        const int64_t length = !is_wide ? 150 : strstr(problem.metric, "soft") ? 530 : 1100;
        problem.training = (struct sizes){is_wide ? 1 : 3, length - 60, length};
        problem.queries = is_wide ? (struct sizes){1, 3, 30} : (struct sizes){1, 120, 200};
        problem.precision = is_wide ? PRECISION_F32 : PRECISION_F64;
        problem.channels = is_wide ? 1 : 2;
        problem.metric = is_wide && i == 0 ? "wdtw:g=0.02" : problem.metric;
        rc = check(problem);
    }
    /* Pairs that fill a small GPU get few lanes each, so a warp's pairs differ in their strips. */
    for (int i = 0; i < METRICS * 2 && !rc; i++) {
        struct problem problem =
            elastic_problem(i, (enum constraint_kind)(i % 2 * between(1, 2)), 30);
        problem.training = strstr(problem.metric, "soft") ? (struct sizes){64, 17, 24}
                                                          : (struct sizes){96, 100, 150};
        problem.queries = (struct sizes){6, 3, 9};
        rc = check(problem);
    }
    return rc;
}

int elastic_metrics_with_hostile_samples(void)
{
    int rc = 0;
    for (int i = 0; i < METRICS * 4 && !rc; i++) {
        struct problem problem = any_problem(i, 24);
        problem.levels = 0;
        problem.texture = (enum texture)between(
            NEAR_COPIES, (problem.precision == PRECISION_F32 ? SERIES_TEXTURES : ALL_TEXTURES) - 1);
        rc = check(problem);
    }
    return rc;
}

/* Few enough queries for the emulator, and enough columns that a warp has several pairs. */
static struct problem pruned_problem(int number, int64_t longest)
{
    struct problem problem = any_problem(number, longest);
    problem.training.count = between(40, 70);
    problem.texture = between(0, 1) ? NEAR_COPIES : SMOOTH;
    problem.mode = between(0, 1) ? LIMITED_LISTS : ONLY_LISTS;
    problem.k = between(1, 3);
    problem.pruning = between(0, 1) ? PRUNING_BOUNDS : PRUNING_SCREEN;
    return problem;
}

static int expect_settled(int rc, enum stage stage)
{
    return rc || tested->settled[stage] > 0
               ? rc
               : fail(&err, ERR_OTHER, "stage %d settled no pair", stage);
}

int abandoning_changes_no_elastic_list(void)
{
    int rc = 0;
    memset(tested->settled, 0, sizeof tested->settled);
    for (int i = 0; i < METRICS * 4 && !rc; i++) {
        struct problem problem = pruned_problem(i, 24);
        if (i >= METRICS * 2 &&
            !problem.levels) /* where penalties vanish in rounding, or samples do */
            problem.texture = (enum texture)between(NEAR_COPIES, SERIES_TEXTURES - 1);
        rc = check(problem);
    }
    return expect_settled(rc, STAGE_ABANDONED);
}

/* Penalties from none to so large that only the diagonal is live. Their number is prime. */
static const char *const abandoned_metrics[] = {
    "msm:c=0.01",   "msm:c=2", "twe:nu=0,lambda=0", "twe:nu=0.01,lambda=3", "erp:g=0.3",
    "lcss:eps=0.5", "edr",     "wdtw:g=0.3",        "adtw:penalty=0.1",     "adtw:penalty=1e6",
    "dtw"};

/* With many pairs for each query a GPU takes narrow strips, and only their live rows. */
int abandoning_holds_over_many_strips(void)
{
    enum { COUNT = COUNT_OF(abandoned_metrics) };
    int rc = 0;
    memset(tested->settled, 0, sizeof tested->settled);
    for (int i = 0; i < COUNT * 3 && !rc; i++) {
        struct problem problem = pruned_problem(0, 24);
        const int64_t length = between(50, 80), shortest = between(0, 1) ? length : length - 14;
        problem.metric = abandoned_metrics[i % COUNT];
        problem.slope = strcmp(problem.metric, "dtw") == 0 ? 200 : problem.slope;
        problem.radius = problem.slope || problem.radius == NO_BAND ? NO_BAND : between(1, 30);
        problem.training = (struct sizes){64, shortest, length};
        problem.queries = (struct sizes){4, shortest, length};
        problem.texture = NEAR_COPIES;
        problem.noise = 0.3 * (double)between(0, 2);
        problem.levels = 0;
        rc = check(problem);
    }
    return expect_settled(rc, STAGE_ABANDONED);
}

/* The check also wants a screen's bounds to be close, which they are only without a penalty or a
 * parallelogram. */
int bounds_of_dtw_hold_for_its_relatives(void)
{
    const char *const relatives[] = {"adtw:penalty=0", "adtw-i:penalty=0", "wdtw:g=0", "wdtw:g=1",
                                     "dtw"};
    int rc = 0;
    memset(tested->settled, 0, sizeof tested->settled);
    for (int i = 0; i < COUNT_OF(relatives) * 12 && !rc; i++) {
        struct problem problem = pruned_problem(0, 24);
        const int64_t length = between(16, 40), shortest = between(0, 1) ? length : 12;
        problem.metric = relatives[i % COUNT_OF(relatives)];
        const bool is_sloped = strcmp(problem.metric, "dtw") == 0;
        problem.slope = is_sloped ? 150 : 0;
        problem.radius = is_sloped ? NO_BAND : problem.radius;
        problem.training = (struct sizes){between(16, 30), shortest, length};
        problem.queries = (struct sizes){2, shortest, length};
        problem.channels = between(0, 3) || is_sloped ? problem.channels : 6;
        problem.texture = (enum texture)between(
            SMOOTH, (problem.precision == PRECISION_F32 ? SERIES_TEXTURES : ALL_TEXTURES) - 1);
        problem.levels = 0;
        problem.mode = i % 2 ? problem.mode : LOWER_BOUNDS;
        if (problem.mode == LOWER_BOUNDS && !strstr(problem.metric, "adtw"))
            problem.pruning = PRUNING_BOUNDS;
        rc = check(problem);
    }
    return expect_settled(rc, STAGE_BOUNDS);
}

enum { RETUNED_SERIES = 32, RETUNED_QUERIES = 2, RETUNED_PAIRS = RETUNED_SERIES * RETUNED_QUERIES };

/* An engine's nearest neighbours, and its costs of listed pairs. */
struct retuned_answer {
    struct neighbor lists[RETUNED_QUERIES];
    double costs[RETUNED_PAIRS];
};

static int answer_retuned(struct engine *engine, const struct metric *metric,
                          const struct series_set *queries, struct retuned_answer *answer)
{
    int64_t starts[RETUNED_QUERIES + 1], members[RETUNED_PAIRS];
    for (int64_t q = 0; q <= RETUNED_QUERIES; q++)
        starts[q] = q * RETUNED_SERIES;
    for (int64_t i = 0; i < RETUNED_PAIRS; i++)
        members[i] = i % RETUNED_SERIES;
    metric_retune(&engine->metric, metric);
    const struct batch batch = {queries, {0, RETUNED_SERIES}, .k = 1, .lists = answer->lists};
    const struct pair_list pairs = {queries, starts, members, answer->costs};
    const int rc = engine->backend->compare(engine, &batch, &err);
    return rc ? rc : engine->backend->compare_listed(engine, &pairs, &err);
}

static int check_retuned(const char *text, const struct series_set *queries)
{
    struct metric metric = {.radius = NO_BAND};
    struct retuned_answer got, want;
    *tested->strategy = '\0';
    int rc = metric_parse(text, &metric, &err);
    rc = rc ? rc : answer_retuned(tested, &metric, queries, &got);
    rc = rc ? rc : answer_retuned(reference, &metric, queries, &want);
    for (int i = 0; i < RETUNED_PAIRS && !rc; i++)
        if (got.costs[i] != want.costs[i] ||
            got.lists[i / RETUNED_SERIES].id != want.lists[i / RETUNED_SERIES].id ||
            got.lists[i / RETUNED_SERIES].cost != want.lists[i / RETUNED_SERIES].cost)
            rc = fail(&err, ERR_OTHER, "%s: pair %d or its query's list is wrong", text, i);
    return rc || *tested->strategy ? rc : fail(&err, ERR_OTHER, "%s: the strategy was kept", text);
}

/* The costs fall from the first setting to the second, so a bound that was kept would be too high.
 */
int parameters_change_while_a_shard_stays_loaded(void)
{
    enum { LENGTH = 24 };
    const char *const settings[][2] = {{"wdtw:g=0", "wdtw:g=0.8"},
                                       {"adtw:penalty=9", "adtw:penalty=0.01"},
                                       {"msm:c=9", "msm:c=0.01"},
                                       {"twe:lambda=9", "twe:lambda=0"},
                                       {"edr:eps=0.01", "edr"}};
    float values[RETUNED_SERIES + RETUNED_QUERIES][LENGTH];
    for (int i = 0; i < COUNT_OF(values); i++)
        for (int t = 0; t < LENGTH; t++)
            values[i][t] = (t ? values[i][t - 1] : 0) + (float)random_normal(&generator);
    const struct series_set shard = {{RETUNED_SERIES, 1, LENGTH, LENGTH, NULL}, .values = values},
                            queries = {{RETUNED_QUERIES, 1, LENGTH, LENGTH, NULL},
                                       .values = values + RETUNED_SERIES};
    tested->pruning = PRUNING_BOUNDS;
    int rc = 0;
    for (int i = 0; i < COUNT_OF(settings) && !rc; i++) {
        struct metric metric = {.radius = NO_BAND};
        rc = metric_parse(settings[i][0], &metric, &err);
        rc = rc ? rc : tested->backend->load(tested, &shard, &metric, &err);
        rc = rc ? rc : reference->backend->load(reference, &shard, &metric, &err);
        for (int turn = 0; turn < 3 && !rc; turn++)
            rc = check_retuned(settings[i][turn % 2], &queries);
    }
    return rc;
}
