/* The search on arrays in memory, with nothing of the command line linked in. */
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "algo/search/search.h"
#include "run/forecast.h"

enum { RECORDS = 2, SAMPLES = 3000, QUERIES = 3, LENGTH = 16, TOP = 5, MOST_RESULTS = 64 };

static struct error err;
static double subject[RECORDS][SAMPLES], queries[QUERIES][LENGTH];

/* Each query is planted once in each record. One copy crosses the end of a tile. */
static int64_t planted_at(int64_t query, int64_t record)
{
    return 56 + 700 * query + 333 * record;
}

/* The samples are small integers, so every sum is exact and ties are common. */
static void make_data(void)
{
    struct random random = random_start(1, 0);
    for (int i = 0; i < RECORDS * SAMPLES; i++)
        subject[i / SAMPLES][i % SAMPLES] = (double)random_between(&random, -9, 9);
    for (int i = 0; i < QUERIES * LENGTH; i++)
        queries[i / LENGTH][i % LENGTH] = (double)random_between(&random, -9, 9);
    for (int i = 0; i < QUERIES * RECORDS; i++)
        memcpy(&subject[i % RECORDS][planted_at(i / RECORDS, i % RECORDS)], queries[i / RECORDS],
               sizeof *queries);
}

static struct search_parameters parameters_for(enum method method, int64_t top)
{
    return (struct search_parameters){.method = method,
                                      .metric = {.radius = method == METHOD_WINDOW ? 0 : NO_BAND,
                                                 .squared = true,
                                                 .precision = PRECISION_F64},
                                      .stay = 1,
                                      .skip = 1,
                                      .query_norm = QUERY_NORM_NONE,
                                      .subject_norm = SUBJECT_NORM_NONE,
                                      .seed_share = 0.25,
                                      .top = top,
                                      .max_distance = INFINITY,
                                      .fdr = NAN,
                                      .max_p = NAN};
}

struct outcome {
    struct search_result results[MOST_RESULTS];
    int64_t count, room;
    int64_t path_steps; /* of all results */
    struct search_figures figures;
};

static int keep_match(void *state, const struct search_result *result, struct error *error)
{
    struct outcome *outcome = state;
    if (outcome->count == outcome->room)
        return fail(error, ERR_RESOURCE, "the sink is full");
    outcome->results[outcome->count++] = *result;
    outcome->path_steps += result->paths ? (int64_t)strlen((const char *)result->paths->steps) : 0;
    return 0;
}

static int search_in(struct context *context, const struct search_parameters *parameters,
                     struct outcome *outcome)
{
    const struct series_set arrays[] = {
        {{RECORDS, 1, SAMPLES, SAMPLES, NULL}, 0, PRECISION_F64, .values = subject},
        {{QUERIES, 1, LENGTH, LENGTH, NULL}, 0, PRECISION_F64, .values = queries}};
    struct source sources[COUNT_OF(arrays)];
    make_data();
    for (int i = 0; i < COUNT_OF(arrays); i++)
        assert_int_equal(source_from_array(&sources[i], "an array", &arrays[i], &err), 0);
    const int rc =
        search_run(context, parameters, (struct search_sources){&sources[0], &sources[1], NULL},
                   &(struct search_sink){{.state = outcome}, keep_match}, &outcome->figures, &err);
    for (int i = 0; i < COUNT_OF(arrays); i++)
        source_close(&sources[i]);
    return rc;
}

static struct outcome search(struct search_parameters parameters)
{
    struct team team = team_serial();
    struct context context = context_create(&team);
    struct outcome outcome = {.room = MOST_RESULTS};
    context.unit_seconds = 0; /* a batch for each query */
    assert_int_equal(search_in(&context, &parameters, &outcome), 0);
    assert_int_equal(outcome.figures.matches, outcome.count);
    return outcome;
}

static bool is_planted(struct search_result match)
{
    return match.distance == 0 && match.span.begin == planted_at(match.query, match.record) &&
           range_size(match.span) == LENGTH;
}

TEST(planted_copies_are_the_best_matches)
{
    const enum method methods[] = {METHOD_FREE, METHOD_WINDOW, METHOD_SEEDED};
    for (int m = 0; m < COUNT_OF(methods); m++) {
        for (int64_t top = 1; top <= RECORDS; top++) {
            struct search_parameters parameters = parameters_for(methods[m], top);
            parameters.traces_paths = true;
            const struct outcome outcome = search(parameters);
            assert_int_equal(outcome.count, QUERIES * top);
            assert_int_equal(outcome.path_steps, outcome.count * (LENGTH - 1));
            for (int64_t i = 0; i < outcome.count; i++) {
                const struct search_result match = outcome.results[i];
                assert_true(match.query == i / top && match.rank == i % top + 1);
                assert_true(match.record == i % top && is_planted(match));
            }
        }
    }
}

/* The best Euclidean window of a query that overlaps none of the `count` matches `taken`. */
static struct search_result best_window(int64_t query, const struct search_result *taken,
                                        int64_t count)
{
    struct search_result best = {.distance = INFINITY};
    for (int64_t record = 0; record < RECORDS; record++) {
        for (int64_t at = 0; at + LENGTH <= SAMPLES; at++) {
            double cost = 0;
            for (int t = 0; t < LENGTH; t++)
                cost += pow(subject[record][at + t] - queries[query][t], 2);
            for (int64_t i = 0; i < count; i++)
                if (taken[i].record == record && llabs(taken[i].span.begin - at) < LENGTH)
                    cost = INFINITY;
            if (cost < best.distance)
                best = (struct search_result){
                    .record = record, .span = {at, at + LENGTH}, .distance = cost};
        }
    }
    return best;
}

TEST(windows_equal_a_brute_force)
{
    const struct outcome outcome = search(parameters_for(METHOD_WINDOW, TOP));
    assert_int_equal(outcome.count, QUERIES * TOP);
    assert_int_equal(outcome.figures.windows, QUERIES * RECORDS * (SAMPLES - LENGTH + 1));
    for (int64_t i = 0; i < outcome.count; i++) {
        const struct search_result *match = &outcome.results[i];
        const struct search_result best = best_window(i / TOP, match - i % TOP, i % TOP);
        assert_true(match->record == best.record && match->span.begin == best.span.begin);
        assert_true(match->span.end == best.span.end && match->distance == best.distance);
    }
}

TEST(the_planted_copies_are_the_discoveries)
{
    struct search_parameters parameters = parameters_for(METHOD_FREE, INT64_MAX);
    parameters.fdr = 0.005;
    const struct outcome outcome = search(parameters);
    const struct search_figures *figures = &outcome.figures;
    const uint64_t tests =
        (uint64_t)(QUERIES * RECORDS) * (uint64_t)ceil_div(SAMPLES, (int64_t)TILE_LENGTHS * LENGTH);
    assert_int_equal(figures->decoys, DECOYS_SURROGATE);
    assert_int_equal(figures->significance->targets.tests, tests);
    assert_int_equal(figures->significance->decoys.tests,
                     tests * (uint64_t)figures->decoys_per_query);
    assert_int_equal(outcome.count, QUERIES * RECORDS);
    for (int64_t i = 0; i < outcome.count; i++)
        assert_true(is_planted(outcome.results[i]) &&
                    outcome.results[i].p == figures->significance->least_p);
    free(figures->significance);
}

TEST(a_sink_s_failure_ends_the_search)
{
    struct team team = team_serial();
    struct context context = context_create(&team);
    const struct search_parameters parameters = parameters_for(METHOD_FREE, TOP);
    assert_int_equal(search_in(&context, &parameters, &(struct outcome){.room = 2}), ERR_RESOURCE);
    assert_string_equal(err.message, "the sink is full");
}

TEST(a_dry_run_expects_the_matches)
{
    struct team team = team_serial();
    struct context context = context_create(&team);
    struct forecast forecast;
    struct outcome outcome = {.room = MOST_RESULTS};
    const struct search_parameters parameters = parameters_for(METHOD_FREE, 1);
    forecast_begin(&context, &forecast, 4);
    assert_int_equal(search_in(&context, &parameters, &outcome), 0);
    forecast_end(&context);
    assert_float_equal(outcome.figures.estimated_matches, QUERIES, 1e-6);
    assert_true(forecast.compute > 0 && isfinite(forecast.compute) && !forecast.is_upper_bound);
}

RUN_TESTS(cmocka_unit_test(planted_copies_are_the_best_matches),
          cmocka_unit_test(windows_equal_a_brute_force),
          cmocka_unit_test(the_planted_copies_are_the_discoveries),
          cmocka_unit_test(a_sink_s_failure_ends_the_search),
          cmocka_unit_test(a_dry_run_expects_the_matches))
