/* Holds a back end to the reference, bit for bit, on seeded problems.
 *
 *   conformance BACKEND [STRIDE [MULTIPROCESSORS [PART PARTS [FIRST]]]]
 *
 * Prints one line for each test, in the Test Anything Protocol. A STRIDE of n runs only every nth
 * problem of a test, for slow tools, beginning with problem FIRST (0). With one multiprocessor, a
 * GPU runs these small problems on the kernels that large jobs get. Part p, from 0, has the tests
 * whose index is p modulo PARTS, so that several processes can share them. It needs no test
 * library, because GPU hosts may have none. */
#include <stdio.h>

#include "core/memory.h"
#include "core/number.h"
#include "tests/conformance/check.h"
#include "tests/conformance/elastic.h"
#include "tests/conformance/features.h"
#include "tests/conformance/joins.h"
#include "tests/conformance/long_pairs.h"
#include "tests/conformance/paths.h"
#include "tests/conformance/pruning.h"
#include "tests/conformance/scans.h"
#include "tests/conformance/traits.h"
#include "tests/conformance/warpgroups.h"

static struct problem equal_lengths(int64_t training, int64_t queries, int64_t channels,
                                    int64_t length)
{
    return (struct problem){.training = {training, length, length},
                            .queries = {queries, length, length},
                            .channels = channels,
                            .radius = NO_BAND};
}

static int every_short_length(void)
{
    int rc = 0;
    for (int64_t channels = 1; channels <= FUSED_CHANNELS + 1; channels++)
        for (int64_t length = 1; length <= 82 && !rc; length++)
            rc = check(equal_lengths(between(1, 19), between(1, 3), channels, length));
    return rc;
}

/* Every even width up to 40, times a number of lanes, and one sample either side. */
static int tile_edges_with(int64_t training, int64_t queries, int64_t most_lanes)
{
    int rc = 0;
    for (int64_t channels = 1; channels <= FUSED_CHANNELS + 1; channels++)
        for (int64_t width = 4; width <= (channels == 1 ? 40 : 20); width += 2)
            for (int64_t lanes = 2; lanes <= most_lanes; lanes *= 2)
                for (int64_t step = -1; step <= 1 && !rc; step++) {
                    struct problem problem =
                        equal_lengths(training, queries, channels, width * lanes + step);
                    problem.queries.shortest = problem.queries.longest = between(17, 40);
                    rc = check(problem);
                }
    return rc;
}

static int tile_edges_with_few_pairs(void)
{
    return tile_edges_with(2, 1, 64);
}

/* Kernels are chosen differently when there are enough pairs to fill the device. */
static int tile_edges_with_many_pairs(void)
{
    return tile_edges_with(33, 7, 4);
}

static int long_series(void)
{
    static const int64_t lengths[] = {255, 256, 257, 511, 513, 561, 1024, 1025, 3000};
    int rc = 0;
    for (int i = 0; i < COUNT_OF(lengths) && !rc; i++)
        rc = check(equal_lengths(2, 1, 1, lengths[i]));
    return rc;
}

static int many_channels(void)
{
    int rc = 0;
    for (int64_t channels = 5; channels <= 70 && !rc; channels += 1 + channels / 12)
        rc = check(equal_lengths(between(1, 20), between(1, 4), channels, between(1, 70)));
    return rc ? rc : check(equal_lengths(3, 2, 963, 19));
}

static struct problem any_problem(int64_t longest)
{
    struct problem problem =
        equal_lengths(between(1, 40), between(1, 10), between(1, 6), between(1, longest));
    problem.precision = between(0, 2) ? PRECISION_F32 : PRECISION_F64;
    return problem;
}

static int with_radius(int64_t low, int64_t high)
{
    int rc = 0;
    for (int i = 0; i < 100 && !rc; i++) {
        struct problem problem = any_problem(i % 10 ? 70 : 600);
        problem.radius = between(low, high);
        rc = check(problem);
    }
    return rc;
}

static int radius_zero(void)
{
    return with_radius(0, 0);
}

static int radius_one(void)
{
    return with_radius(1, 1);
}

static int wider_radii(void)
{
    return with_radius(2, 40);
}

/* Every radius that a GPU keeps in registers, and the first that it does not. */
static int every_narrow_band(void)
{
    int rc = 0;
    for (int64_t radius = 1; radius <= 53 && !rc; radius++) {
        struct problem problem = equal_lengths(between(60, 100), 3, 1, between(2, 40) + 2 * radius);
        problem.radius = radius;
        problem.mode = radius % 5 ? ONLY_LISTS : LISTED_PAIRS;
        rc = check(problem);
    }
    return rc;
}

static int radius_near_the_length(void)
{
    int rc = 0;
    for (int i = 0; i < 60 && !rc; i++) {
        struct problem problem = any_problem(9);
        problem.radius = i % 6 ? max64(0, problem.training.longest - between(0, 3)) : INT64_MAX;
        rc = check(problem);
    }
    return rc;
}

static int double_precision(void)
{
    int rc = 0;
    for (int i = 0; i < 80 && !rc; i++) {
        struct problem problem = any_problem(i % 16 ? 50 : 200);
        problem.precision = PRECISION_F64;
        rc = check(problem);
    }
    return rc;
}

static int unequal_lengths(void)
{
    int rc = 0;
    for (int i = 0; i < 300 && !rc; i++) {
        struct problem problem = any_problem(i % 10 ? 40 : 400);
        problem.training.count = i % 30 == 1 ? 200 : problem.training.count;
        problem.training.shortest = between(1, problem.training.longest);
        problem.queries.longest = between(1, i % 7 ? 40 : 200);
        problem.queries.shortest = between(1, problem.queries.longest);
        problem.radius = between(0, 2) ? between(0, 6) : NO_BAND;
        rc = check(problem);
    }
    return rc;
}

static int ties_go_to_the_lowest_index(void)
{
    int rc = 0;
    for (int i = 0; i < 40 && !rc; i++) {
        struct problem problem = any_problem(5);
        problem.training = (struct sizes){between(1, 300), i % 2 ? 1 : 5, 5};
        problem.levels = between(1, 3);
        problem.k = between(1, problem.training.count);
        rc = check(problem);
    }
    return rc;
}

static int any_k(void)
{
    static const int64_t ks[] = {1, 2, 31, 32, 33, 64, 65, 1000, 1100};
    int rc = 0;
    for (int i = 0; i < COUNT_OF(ks) && !rc; i++) {
        struct problem problem = equal_lengths(1100, 2, 1, 6);
        problem.k = ks[i];
        rc = check(problem);
    }
    return rc;
}

static int empty_and_short_shards(void)
{
    int rc = 0;
    for (int i = 0; i < 12 && !rc; i++) {
        struct problem problem = any_problem(20);
        problem.training.count = i % 3;
        problem.k = 4;
        rc = check(problem);
    }
    return rc;
}

static int more_pairs_than_one_block(void)
{
    struct problem wide = equal_lengths(33000, 3, 1, 3), tall = equal_lengths(70, 600, 2, 3);
    struct problem both = equal_lengths(1100, 500, 1, 2);
    wide.k = tall.k = 5;
    wide.levels = 40;
    both.k = 1;
    int rc = check(wide);
    rc = rc ? rc : check(tall);
    return rc ? rc : check(both);
}

/* Unequal lengths, bands, ties and a path for each channel, each some of the time. */
static struct problem mixed_problem(int64_t longest)
{
    struct problem problem = any_problem(longest);
    if (between(0, 1)) {
        problem.training.shortest = between(1, problem.training.longest);
        problem.queries.shortest = between(1, problem.queries.longest);
    }
    problem.radius = between(0, 1) ? between(0, 4) : NO_BAND;
    problem.levels = between(0, 2) ? 0 : 3;
    problem.independent = between(0, 2) == 0;
    problem.sum_roots = problem.independent && between(0, 1);
    problem.k = between(1, 6);
    return problem;
}

static int a_path_for_each_channel(void)
{
    int rc = 0;
    for (int i = 0; i < 60 && !rc; i++) {
        struct problem problem = mixed_problem(i % 10 ? 40 : 200);
        problem.independent = true;
        problem.sum_roots = i % 2;
        problem.k = 0;
        rc = check(problem);
    }
    return rc;
}

static int folds_reverse_lists_and_costs(void)
{
    int rc = 0;
    for (int i = 0; i < 80 && !rc; i++) {
        struct problem problem = mixed_problem(i % 40 ? 30 : 3);
        if (i % 40 == 0) { /* several blocks each way */
            problem.training.count = 5000;
            problem.queries.count = 300;
            problem.channels = 1;
        }
        problem.mode = EVERY_OUTPUT;
        rc = check(problem);
    }
    return rc;
}

static int listed_pairs(void)
{
    int rc = 0;
    for (int i = 0; i < 80 && !rc; i++) {
        struct problem problem = mixed_problem(i % 10 ? 40 : 200);
        problem.mode = LISTED_PAIRS;
        rc = check(problem);
    }
    return rc;
}

/* Too few pairs to fill the CPU's lanes. The tall ones are also shared between its threads. */
static int few_long_pairs(void)
{
    int rc = 0;
    for (int i = 0; i < 60 && !rc; i++) {
        const bool is_tall = i % 6 == 0;
        struct problem problem = mixed_problem(2);
        const int64_t length = between(100, 400), height = is_tall ? between(1030, 1200) : length;
        const int64_t spread = i % 4 ? 0 : between(0, 90);
        problem.training = (struct sizes){between(1, 3), length - spread, length};
        problem.queries = (struct sizes){between(1, 2), height - spread, height};
        problem.radius = i % 5 < 2 ? NO_BAND : is_tall ? between(180, 250) : between(1, 90);
        problem.mode = i % 7 ? EVERY_OUTPUT : LISTED_PAIRS;
        problem.texture = i % 9 ? SMOOTH : NEAR_COPIES;
        rc = check(problem);
    }
    /* The band is wide enough for threads, and narrow enough that their edge is a ring. */
    struct problem ring = equal_lengths(1, 1, 1, 4500);
    ring.radius = 600;
    return rc ? rc : check(ring);
}

static int every_radius(bool wants_only_order)
{
    int rc = 0;
    for (int i = 0; i < 40 && !rc; i++) {
        struct problem problem = mixed_problem(30);
        problem.mode = EVERY_RADIUS;
        problem.wants_only_order = wants_only_order;
        if (wants_only_order) /* among few series, the order lasts over several radii */
            problem.training.count = between(1, 12);
        rc = check(problem);
    }
    return rc;
}

static int every_radius_from_bounds(void)
{
    return every_radius(false);
}

static int the_order_at_every_radius(void)
{
    return every_radius(true);
}

#define TEST(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }

static const struct {
    const char *name;
    int (*run)(void);
} tests[] = {
    TEST(every_short_length),
    TEST(tile_edges_with_few_pairs),
    TEST(tile_edges_with_many_pairs),
    TEST(long_series),
    TEST(many_channels),
    TEST(radius_zero),
    TEST(radius_one),
    TEST(wider_radii),
    TEST(every_narrow_band),
    TEST(radius_near_the_length),
    TEST(double_precision),
    TEST(unequal_lengths),
    TEST(ties_go_to_the_lowest_index),
    TEST(any_k),
    TEST(empty_and_short_shards),
    TEST(more_pairs_than_one_block),
    TEST(a_path_for_each_channel),
    TEST(folds_reverse_lists_and_costs),
    TEST(listed_pairs),
    TEST(every_radius_from_bounds),
    TEST(bounds_from_boxes_change_no_list),
    TEST(the_screen_changes_no_list),
    TEST(pruning_abandons_long_pairs),
    TEST(pruning_abandons_within_narrow_bands),
    TEST(lower_bounds_are_below_float64),
    TEST(free_ends_with_bounded_steps),
    TEST(free_ends_with_classic_steps),
    TEST(free_ends_over_many_strips),
    TEST(windows_under_every_metric),
    TEST(windows_with_hostile_samples),
    TEST(windows_in_many_chunks),
    TEST(joins_in_every_dimension),
    TEST(joins_of_hostile_points),
    TEST(joins_in_small_rounds_with_threads_helping),
    TEST(joins_of_a_dense_cell),
    TEST(a_metric_without_traits_is_not_pruned),
    TEST(each_pruning_stage_needs_its_trait),
    TEST(radii_are_computed_in_full_without_their_trait),
    TEST(unsuitable_metrics_are_refused_by_name),
    TEST(windows_are_all_measured_without_the_envelope_bound),
    TEST(an_exclusion_zone_holds_in_every_list),
    TEST(few_long_pairs),
    TEST(the_order_at_every_radius),
    TEST(projections_change_no_list),
    TEST(projected_bounds_are_below_float64),
    TEST(the_screen_changes_no_list_in_f64),
    TEST(screened_bounds_hold_in_f64),
    TEST(pruning_changes_no_long_list),
    TEST(radii_share_the_bounds_at_the_widest),
    TEST(warps_share_a_long_pair),
    TEST(long_pairs_take_turns_in_little_memory),
    TEST(a_set_meets_itself_in_the_screen),
    TEST(bounds_from_sums_in_halves_hold),
    TEST(bounds_from_warpgroups_hold),
    TEST(blocks_share_the_tiles_of_long_series),
    TEST(warpgroups_change_no_list),
    TEST(warpgroups_keep_to_the_band),
    TEST(elastic_metrics_in_every_kernel),
    TEST(elastic_metrics_in_every_mode),
    TEST(elastic_metrics_over_many_strips),
    TEST(elastic_metrics_with_hostile_samples),
    TEST(abandoning_changes_no_elastic_list),
    TEST(windows_under_elastic_metrics),
    TEST(the_cascade_changes_no_list),
    TEST(the_cascade_bounds_are_below_float64),
    TEST(minirocket_at_every_tile_edge),
    TEST(minirocket_with_any_channels),
    TEST(minirocket_of_long_and_many_series),
    TEST(products_of_features_are_exact),
    TEST(abandoning_holds_over_many_strips),
    TEST(bounds_of_dtw_hold_for_its_relatives),
    TEST(parameters_change_while_a_shard_stays_loaded),
    TEST(paths_of_dtw),
    TEST(paths_under_every_metric),
    TEST(paths_with_hostile_samples),
};

int main(int argc, char **argv)
{
    const struct backend *backend = argc > 1 ? backend_find(argv[1]) : NULL;
    int64_t multiprocessors = 0, part = 0, parts = 1, first = 0;
    int64_t *const numbers[] = {&stride, &multiprocessors, &part, &parts, &first};
    bool is_valid = backend && argc - 2 <= COUNT_OF(numbers);
    for (int i = 2; i < argc && is_valid; i++)
        is_valid = number_parse_count(text_of(argv[i]), numbers[i - 2]);
    if (!is_valid || first >= stride || part >= parts || parts > COUNT_OF(tests)) {
        fputs("usage: conformance cuda|cpu [STRIDE [MULTIPROCESSORS [PART PARTS [FIRST]]]]\n",
              stderr);
        return ERR_USAGE;
    }
    const struct placement placement = {.threads = 2, .multiprocessors = (int)multiprocessors};
    if (backend->open(&placement, &tested, &err) ||
        backend_reference.open(&placement, &reference, &err)) {
        printf("Bail out! %s\n", err.message);
        return ERR_RESOURCE;
    }
    printf("# %s\n1..%d\n", tested->device, (int)ceil_div(COUNT_OF(tests) - part, parts));
    int failures = 0;
    for (int i = (int)part, number = 1; i < COUNT_OF(tests); i += (int)parts, number++) {
        generator = random_start(1, (uint64_t)i);
        problems_seen = (stride - first) % stride;
        int rc = tests[i].run();
        printf("%s %d - %s\n", rc ? "not ok" : "ok", number, tests[i].name);
        if (rc)
            printf("# %s\n", err.message);
        failures += rc != 0;
        fflush(stdout);
    }
    backend->close(tested);
    backend_reference.close(reference);
    return failures > 0;
}
