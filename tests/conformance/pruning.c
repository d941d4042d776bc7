#include "tests/conformance/pruning.h"

#include <stdlib.h>

#include "core/memory.h"
#include "tests/conformance/check.h"

/* Any 56 in turn have every texture with every number of channels. */
static struct problem hostile_problem(int number, enum pruning pruning)
{
    static const int64_t channels[] = {1, 3, 1, 12, 13, 1, 40};
    const int64_t length = between(8, number % 6 ? 40 : 140);
    const bool is_even = between(0, 2);
    struct problem problem = {{between(9, 26), is_even ? length : between(8, length), length},
                              {between(1, 18), is_even ? length : between(8, length), length},
                              channels[number % COUNT_OF(channels)],
                              .radius = between(0, 1) ? NO_BAND : between(-2, 14),
                              .k = between(1, 4),
                              .pruning = pruning,
                              .texture = (enum texture)(number % SERIES_TEXTURES),
                              .mode = between(0, 1) ? ONLY_LISTS : LIMITED_LISTS};
    problem.radius = problem.radius < NO_BAND ? 0 : problem.radius;
    problem.independent = problem.channels == 3 && between(0, 1);
    problem.sum_roots = problem.independent && between(0, 1);
    problem.precision =
        pruning == PRUNING_BOUNDS && between(0, 3) == 0 ? PRECISION_F64 : PRECISION_F32;
    return problem;
}

/* Passes only if some pair was settled at the stage. */
static int check_stage(enum stage stage, int count, struct problem (*make)(int))
{
    const uint64_t before = tested->settled[stage];
    int rc = 0;
    for (int i = 0; i < count && !rc; i++)
        rc = check(make(i));
    return rc || tested->settled[stage] > before ? rc : fail(&err, ERR_OTHER, "nothing was pruned");
}

static struct problem boxed_problem(int number)
{
    return hostile_problem(number, PRUNING_BOUNDS);
}

/* Every fourth is Euclidean. */
static struct problem screened_problem(int number)
{
    struct problem problem = hostile_problem(number, PRUNING_SCREEN);
    if (number % 4 == 3) {
        problem.radius = 0;
        problem.training.shortest = problem.queries.shortest = problem.training.longest;
    }
    return problem;
}

/* Any 98 in turn have every texture with every number of channels. */
static struct problem screened_f64_problem(int number)
{
    struct problem problem = screened_problem(number + number / ALL_TEXTURES);
    problem.precision = PRECISION_F64;
    problem.texture = (enum texture)(number % ALL_TEXTURES);
    problem.queries.count = min64(problem.queries.count, 6);
    return problem;
}

/* Noise makes bounds weak, and a near copy gives a limit that any other pair soon passes. Without
 * a band the others come nearer, and a GPU looks only between strips, so there must be several. */
static struct problem long_problem(int number)
{
    const int64_t length = between(1100, 1400) + (number % 3 ? 0 : 1000);
    return (struct problem){{24, number % 2 ? length : length - 300, length},
                            {2, length, length},
                            1,
                            .radius = number % 3 ? 20 : NO_BAND,
                            .k = 1,
                            .pruning = PRUNING_BOUNDS,
                            .noise = number % 3 ? 1 : 0.6,
                            .texture = NEAR_COPIES};
}

/* Enough pairs that a lane takes several in turn. */
static struct problem narrow_problem(int number)
{
    const int64_t length = between(30, 70) + (number % 4 ? 0 : 30);
    return (struct problem){{between(300, 500), length, length},
                            {between(3, 6), length, length},
                            1,
                            .radius = between(1, number % 4 ? 12 : 52),
                            .k = between(1, 3),
                            .pruning = PRUNING_BOUNDS,
                            .noise = 1,
                            .texture = (enum texture)((number + NEAR_COPIES) % SERIES_TEXTURES),
                            .mode = number % 3 ? ONLY_LISTS : LIMITED_LISTS};
}

static struct problem long_wide_problem(int number)
{
    const int64_t length = between(200, 300);
    return (struct problem){{3, number % 2 ? length : 200, length},
                            {2, 200, length},
                            between(5, 11),
                            .radius = number % 3 ? between(16, 70) : NO_BAND,
                            .k = 1,
                            .pruning = PRUNING_SCREEN};
}

/* DTW whose only lower bound is the projection's, which a GPU computes in its screens. */
static const struct metric_traits *projecting_traits(void)
{
    static struct metric_traits traits;
    traits = plain_traits();
    traits.can_abandon = traits.has_projection_bound = true;
    traits.has_screen_bound = tests_cuda();
    return &traits;
}

/* Channels that are copies of a few, exactly or nearly, leave the bound no margin but its slack.
 * Every tenth problem has series of several strips. */
static struct problem projected_problem(int number)
{
    static const double noises[] = {0, 1e-6, 0.3};
    struct problem problem = hostile_problem(number, PRUNING_BOUNDS);
    problem.channels = between(12, 19);
    problem.independent = problem.sum_roots = false;
    problem.sources = between(1, 3);
    problem.noise = problem.texture == FAINT ? 0 : noises[number % COUNT_OF(noises)];
    problem.traits = number % 5 < 3 ? projecting_traits() : NULL;
    problem.queries.count = between(1, 4);
    if (number % 10 == 2) {
        const int64_t length = between(130, 170);
        problem.training = (struct sizes){9, length - between(0, 1) * 20, length};
        problem.queries = (struct sizes){1, problem.training.shortest, length};
    }
    return problem;
}

int projections_change_no_list(void)
{
    return check_stage(STAGE_BOUNDS, 48, projected_problem);
}

int projected_bounds_are_below_float64(void)
{
    int rc = 0;
    for (int i = 0; i < 48 && !rc; i++) {
        struct problem problem = projected_problem(i);
        problem.mode = LOWER_BOUNDS;
        rc = check(problem);
    }
    return rc;
}

/* The screen of single pairs has a kernel for each of these ranges of channels, with and without
 * pooling. Without its trait there is no projection, so that the first stage has them all. Series
 * that are constant over each two samples leave pooling no margin either. */
static struct problem cascade_problem(int number)
{
    static const int64_t channels[] = {5, 12, 13, 28, 44, 64, 76, 130, 268, 269, 29};
    static struct metric_traits unprojected;
    unprojected = plain_traits();
    unprojected.has_screen_bound = true;
    struct problem problem = hostile_problem(number, PRUNING_BOUNDS);
    problem.channels = channels[number % COUNT_OF(channels)];
    const bool has_strips = number % 7 < 3 && problem.channels < 269;
    const int64_t length = !has_strips             ? between(32, 45)
                           : problem.channels > 76 ? between(66, 80)
                                                   : between(258, 290);
    problem.training = (struct sizes){has_strips ? 3 : 9, number % 2 ? length : length - 9, length};
    problem.queries =
        (struct sizes){has_strips ? 1 : 2, number % 2 ? length : max64(length - 40, 32), length};
    if (has_strips && number % 3 == 0) { /* paths cross between strips along the band's edge */
        problem.radius = 0;
        problem.training.shortest = length;
        problem.queries.shortest = problem.queries.longest = length + 1;
    }
    problem.k = 1;
    problem.independent = problem.sum_roots = false;
    problem.precision = number % 7 % 3 == 1 ? PRECISION_F64 : PRECISION_F32;
    if (problem.precision == PRECISION_F64)
        problem.texture = (enum texture)between(0, ALL_TEXTURES - 1);
    problem.sources = between(0, 1) * 2;
    problem.repeats_samples = between(0, 1);
    problem.traits = number % 4 < 2 ? &unprojected : NULL;
    return problem;
}

int the_cascade_changes_no_list(void)
{
    return tests_cuda() ? check_stage(STAGE_BOUNDS, 44, cascade_problem) : 0;
}

int the_cascade_bounds_are_below_float64(void)
{
    int rc = 0;
    for (int i = 0; i < 88 && !rc && tests_cuda(); i++) {
        struct problem problem = cascade_problem(i);
        problem.mode = LOWER_BOUNDS;
        rc = check(problem);
    }
    return rc;
}

int bounds_from_boxes_change_no_list(void)
{
    return check_stage(STAGE_BOUNDS, 200, boxed_problem);
}

int the_screen_changes_no_list(void)
{
    const enum stage stage = tests_cuda() ? STAGE_SCREEN : STAGE_EXACT;
    int rc = check_stage(stage, 72, screened_problem);
    return rc ? rc : check_stage(stage, 6, long_wide_problem);
}

int the_screen_changes_no_list_in_f64(void)
{
    return tests_cuda() ? check_stage(STAGE_SCREEN, 3 * ALL_TEXTURES, screened_f64_problem) : 0;
}

int screened_bounds_hold_in_f64(void)
{
    int rc = 0;
    for (int i = 0; i < 7 * ALL_TEXTURES && !rc && tests_cuda(); i++) {
        struct problem problem = screened_f64_problem(i);
        problem.mode = LOWER_BOUNDS;
        rc = check(problem);
    }
    return rc;
}

/* A GPU shapes its blocks differently for long lists of both rows and columns. */
static struct problem many_neighbours_problem(int number)
{
    struct problem problem = hostile_problem(number, number % 2 ? PRUNING_SCREEN : PRUNING_BOUNDS);
    problem.training = (struct sizes){between(80, 120), 16 - number % 3, 16};
    problem.queries = (struct sizes){between(40, 60), 16, 16};
    problem.k = between(8, 36);
    problem.mode = LIMITED_LISTS;
    return problem;
}

/* With six problems, every third of them includes one that is screened. */
int pruning_changes_no_long_list(void)
{
    return check_stage(tests_cuda() ? STAGE_SCREEN : STAGE_EXACT, 6, many_neighbours_problem);
}

/* A GPU with one multiprocessor screens half of such a square, and mirrors it. In the last problem
 * the queries are other series, so it must not. */
static int check_squares(void)
{
    int rc = 0;
    for (int i = 0; i < 4 && !rc && tests_cuda(); i++) {
        const int64_t count = between(97, 110), length = between(6, 9);
        rc = check((struct problem){{count + between(0, 1) * between(1, 20), length, length},
                                    {count, length, length},
                                    2,
                                    .radius = i == 1 ? 2 : NO_BAND,
                                    .k = 8,
                                    .precision = i == 1 ? PRECISION_F64 : PRECISION_F32,
                                    .pruning = PRUNING_SCREEN,
                                    .queries_are_training = i < 3,
                                    .mode = i >= 2 ? LOWER_BOUNDS : LIMITED_LISTS});
    }
    return rc;
}

/* Only the emulator heeds the variable, and then screens with mma.sync, in three strips. */
int a_set_meets_itself_in_the_screen(void)
{
    static const char variable[] = "WARPKIN_EMULATED_WGMMA";
    int rc = check_squares();
    if (!rc && setenv(variable, "0", true))
        return fail(&err, ERR_RESOURCE, "cannot set %s", variable);
    rc = rc ? rc : check_squares();
    return unsetenv(variable) ? fail(&err, ERR_RESOURCE, "cannot unset %s", variable) : rc;
}

/* Most hold too few pairs for all their queries at once. Every ninth has several blocks of columns,
 * since their lengths differ widely. */
static struct problem radii_problem(int number)
{
    static const enum pruning prunings[] = {PRUNING_SCREEN, PRUNING_BOUNDS, PRUNING_SCREEN,
                                            PRUNING_NONE, PRUNING_SCREEN};
    struct problem problem = hostile_problem(number, prunings[number % COUNT_OF(prunings)]);
    const int64_t length = between(8, 14);
    problem.training.longest = problem.queries.longest = length;
    problem.training.shortest = problem.queries.shortest = number % 3 ? length : 8;
    problem.queries.count = between(2, 7);
    if (number % 9 == 8) {
        problem.training = (struct sizes){150, 1, 26};
        problem.queries = (struct sizes){2, 22, 26};
        problem.channels = 1;
        problem.k = 40;
    }
    problem.precision = number % 4 == 2 ? PRECISION_F64 : PRECISION_F32;
    problem.mode = EVERY_RADIUS;
    problem.wants_only_order = between(0, 1);
    problem.most_held_pairs = between(0, 4 * problem.training.count);
    return problem;
}

int radii_share_the_bounds_at_the_widest(void)
{
    return check_stage(tests_cuda() ? STAGE_SCREEN : STAGE_EXACT, 27, radii_problem);
}

/* With each kind of pruning, and with none. */
int an_exclusion_zone_holds_in_every_list(void)
{
    static const enum pruning prunings[] = {PRUNING_NONE, PRUNING_BOUNDS, PRUNING_SCREEN};
    int rc = 0;
    for (int i = 0; i < 30 && !rc; i++) {
        struct problem problem = hostile_problem(i, prunings[i % COUNT_OF(prunings)]);
        problem.channels = min64(problem.channels, 3);
        problem.has_exclusion_zone = true;
        problem.mode = i % 10 ? LIMITED_LISTS : EVERY_RADIUS;
        if (problem.mode == EVERY_RADIUS)
            problem.training.shortest = problem.training.longest = problem.queries.shortest =
                problem.queries.longest = 8;
        rc = check(problem);
    }
    return rc;
}

int pruning_abandons_long_pairs(void)
{
    return check_stage(STAGE_ABANDONED, 6, long_problem);
}

int pruning_abandons_within_narrow_bands(void)
{
    return check_stage(STAGE_ABANDONED, 16, narrow_problem);
}

int lower_bounds_are_below_float64(void)
{
    int rc = 0;
    for (int i = 0; i < 144 && !rc; i++) {
        struct problem problem =
            i % 2 && tests_cuda() ? screened_problem(i / 2) : boxed_problem(i / 2);
        problem.mode = LOWER_BOUNDS;
        rc = check(problem);
    }
    return rc;
}
