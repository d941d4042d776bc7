#include "tests/conformance/elastic.h"

#include <string.h>

#include "core/memory.h"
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

int abandoning_changes_no_elastic_list(void)
{
    int rc = 0;
    memset(tested->settled, 0, sizeof tested->settled);
    for (int i = 0; i < METRICS * 4 && !rc; i++) {
        struct problem problem = any_problem(i, 24);
        problem.training.count = between(40, 70);
        problem.texture = between(0, 1) ? NEAR_COPIES : SMOOTH;
        problem.mode = i / METRICS % 2 ? LIMITED_LISTS : ONLY_LISTS;
        problem.k = between(1, 3);
        rc = check(problem);
    }
    return rc || tests_cuda() || tested->settled[STAGE_ABANDONED] > 0
               ? rc
               : fail(&err, ERR_OTHER, "no pair was abandoned");
}
