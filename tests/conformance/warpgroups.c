#include "tests/conformance/warpgroups.h"

#include "core/memory.h"
#include "tests/conformance/check.h"

/* Any ALL_TEXTURES in turn have every texture. Every third or so has series of several strips, and
 * its queries are then shorter, to save time. */
static struct problem screened_problem(int number, int64_t training, int64_t channels)
{
    const enum texture texture = (enum texture)(number % ALL_TEXTURES);
    const bool is_wide = between(0, 2) == 0, is_even = between(0, 1);
    const int64_t columns = is_wide ? between(41, 100) : between(3, 26);
    const int64_t rows = is_wide || !is_even ? between(2, 12) : columns;
    return (struct problem){
        {training, is_even ? columns : between(columns - columns / 5, columns), columns},
        {between(17, 36), is_even ? rows : between(1, rows), rows},
        channels,
        .radius = between(0, 1) ? NO_BAND : between(1, 9),
        .k = between(1, 4),
        .precision =
            texture >= SERIES_TEXTURES || between(0, 3) == 0 ? PRECISION_F64 : PRECISION_F32,
        .pruning = PRUNING_SCREEN,
        .texture = texture,
        .mode = LOWER_BOUNDS};
}

/* Sums in halves take 64 training series or more, of up to 44 channels. */
static struct problem problem_in_halves(int number)
{
    static const int64_t channels[] = {2, 12, 13, 5, 28, 3, 29, 9, 44, 7, 17};
    return screened_problem(number, between(64, 67), channels[number % COUNT_OF(channels)]);
}

/* These channels fill each kernel's steps, or leave its last step nearly empty. */
static struct problem problem_in_floats(int number)
{
    static const int64_t channels[] = {2, 12, 13, 28, 44, 45, 76, 77, 108, 109, 140};
    const int64_t chosen = channels[number % COUNT_OF(channels)];
    if (chosen != 45)
        return screened_problem(number, between(2, chosen > 28 ? 8 : 18), chosen);
    /* So few queries change places with the training series. */
    struct problem problem = screened_problem(number, between(64, 70), chosen);
    problem.queries.count = between(1, 8);
    return problem;
}

static int check_each(int count, struct problem (*make)(int))
{
    int rc = 0;
    for (int i = 0; i < count && !rc && tests_cuda(); i++)
        rc = check(make(i));
    return rc;
}

/* Halves hold small integers exactly, so these bounds have no slack for the rounding of samples.
 * The paths are long, and so most of their sums are rounded. */
static struct problem integer_problem(int number)
{
    const int64_t length = between(150, 200);
    return (struct problem){{64, length, length},
                            {8, 2, 2},
                            between(2, 4),
                            .radius = NO_BAND,
                            .k = 1,
                            .levels = 4 + 3 * number,
                            .pruning = PRUNING_SCREEN,
                            .mode = LOWER_BOUNDS};
}

/* Along the diagonal of two copies, the cells' terms cancel, and some sums come out negative. */
static struct problem copies_problem(int number)
{
    struct problem problem = integer_problem(number);
    problem.training.shortest = problem.training.longest = between(10, 16);
    problem.queries = (struct sizes){8, problem.training.longest, problem.training.longest};
    problem.levels = 0;
    problem.texture = NEAR_COPIES;
    return problem;
}

/* A series' cost with itself is 0, though its cells' first steps have large sums, which are
 * rounded. The paths are too short for those errors to average out. */
static struct problem stepped_problem(int number)
{
    return (struct problem){{64, 2, 2},
                            {64, 2, 2},
                            28 + 8 * number,
                            .radius = NO_BAND,
                            .k = 1,
                            .pruning = PRUNING_SCREEN,
                            .queries_are_training = true,
                            .mode = LOWER_BOUNDS};
}

int bounds_from_sums_in_halves_hold(void)
{
    int rc = check_each(3, integer_problem);
    rc = rc ? rc : check_each(3, copies_problem);
    rc = rc ? rc : check_each(3, stepped_problem);
    return rc ? rc : check_each(2 * ALL_TEXTURES, problem_in_halves);
}

int bounds_from_warpgroups_hold(void)
{
    return check_each(3 * ALL_TEXTURES, problem_in_floats);
}

/* The best paths press against so narrow a band, where it crosses from one strip to the next. The
 * series have one length, so a bound must also be close to its cost. */
static struct problem banded_problem(int number)
{
    const bool in_halves = number % 4 == 0;
    const int64_t length = (in_halves ? 70 : 44) + number;
    return (struct problem){{in_halves ? 64 : 8, length, length},
                            {in_halves ? 8 : 32, length, length},
                            number % 8 == 4 ? 13 : 2,
                            .radius = 1 + number / 2 % 4,
                            .k = 1,
                            .pruning = PRUNING_SCREEN,
                            .mode = LOWER_BOUNDS};
}

int warpgroups_keep_to_the_band(void)
{
    return check_each(18, banded_problem);
}

/* With a band, the first pieces of a strip leave it before the last have entered it. Without one,
 * there are enough tiles that a slot takes several in turn. */
static struct problem long_problem(int number)
{
    const bool is_banded = number % 2;
    const int64_t rows = between(256, 270), columns = is_banded ? rows : between(66, 90);
    const int64_t spread = number % 4 == 3 || number % 4 == 0 ? 12 : 0;
    const int64_t training = number == 4 ? 64 : is_banded ? between(2, 12) : between(17, 24);
    return (struct problem){{training, columns - spread, columns},
                            {2, rows - spread, rows},
                            number == 5 ? 30 : 2,
                            .radius = is_banded ? between(1, 60) : NO_BAND,
                            .k = 1,
                            .pruning = PRUNING_SCREEN,
                            .mode = LOWER_BOUNDS};
}

int blocks_share_the_tiles_of_long_series(void)
{
    return check_each(6, long_problem);
}

static struct problem listed_problem(int number)
{
    struct problem problem = number % 2 ? problem_in_floats(number) : problem_in_halves(number);
    problem.independent = number % 7 == 4;
    problem.channels = problem.independent ? 2 : problem.channels;
    problem.sum_roots = problem.independent && between(0, 1);
    problem.mode = number % 4 == 2 ? LIMITED_LISTS : ONLY_LISTS;
    return problem;
}

int warpgroups_change_no_list(void)
{
    const uint64_t before = tested->settled[STAGE_SCREEN];
    const int rc = check_each(SERIES_TEXTURES + 4, listed_problem);
    return rc || !tests_cuda() || tested->settled[STAGE_SCREEN] > before
               ? rc
               : fail(&err, ERR_OTHER, "nothing was pruned");
}
