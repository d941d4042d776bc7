/* k-NN and the matrix on arrays in memory, with nothing of the command line linked in.
 *
 * With the argument "mpi", under mpirun, the ranks are split into two teams that work at once. */
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

#include "algo/pairs/knn.h"
#include "algo/pairs/matrix.h"
#include "mpi/communicator.h"

enum { TRAIN = 23, QUERIES = 7, LENGTH = 9, K = 3 };

static struct error err;
static struct team team;
static uint64_t seed; /* each team has its own data */
static double train[TRAIN][LENGTH], queries[QUERIES][LENGTH];
static const struct metric metric = {.radius = NO_BAND, .precision = PRECISION_F64};

/* The textbook recurrence. The samples are small integers, so every sum is exact. */
static double dtw(const double *a, const double *b)
{
    double cost[LENGTH + 1][LENGTH + 1];
    for (int i = 0; i <= LENGTH; i++)
        for (int j = 0; j <= LENGTH; j++)
            cost[i][j] = i == 0 || j == 0
                             ? (i + j ? INFINITY : 0)
                             : pow(a[i - 1] - b[j - 1], 2) +
                                   fmin(cost[i - 1][j - 1], fmin(cost[i - 1][j], cost[i][j - 1]));
    return sqrt(cost[LENGTH][LENGTH]);
}

static struct source source_of(double (*series)[LENGTH], int64_t count)
{
    struct random random = random_start(seed, (uint64_t)count);
    for (int64_t i = 0; i < count * LENGTH; i++)
        series[i / LENGTH][i % LENGTH] = (double)random_between(&random, -2, 2);
    const struct series_set array = {
        {count, 1, LENGTH, LENGTH, NULL}, 0, PRECISION_F64, .values = series};
    struct source source;
    assert_int_equal(source_from_array(&source, "an array", &array, &err), 0);
    return source;
}

struct lists {
    struct knn_result results[TRAIN * K];
    int64_t count, room;
};

static int keep_neighbor(void *state, const struct knn_result *result, struct error *error)
{
    struct lists *lists = state;
    if (lists->count == lists->room)
        return fail(error, ERR_RESOURCE, "the sink is full");
    lists->results[lists->count++] = *result;
    return 0;
}

static int run_knn(struct context *context, bool is_one_set, struct lists *lists)
{
    struct source sources[] = {source_of(train, TRAIN), source_of(queries, QUERIES)};
    struct pair_figures figures;
    const int rc = knn_run(context, &(struct knn_parameters){metric, .k = K}, &sources[0],
                           is_one_set ? NULL : &sources[1],
                           &(struct knn_sink){{.state = lists}, keep_neighbor}, &figures, &err);
    source_close(&sources[0]);
    source_close(&sources[1]);
    return rc;
}

static void check_knn(bool is_one_set)
{
    struct context context = context_create(&team);
    struct lists lists = {.room = (int64_t)TRAIN * K};
    context.unit_seconds = 0; /* the smallest batches, so that there are several */
    assert_int_equal(run_knn(&context, is_one_set, &lists), 0);
    assert_int_equal(lists.count, team.rank ? 0 : K * (is_one_set ? TRAIN : QUERIES));
    for (int64_t i = 0; i < lists.count; i++) {
        const struct knn_result found = lists.results[i];
        const double *query = is_one_set ? train[i / K] : queries[i / K];
        int64_t nearer = 0;
        for (int64_t id = 0; id < TRAIN; id++) {
            const double distance = dtw(query, train[id]);
            nearer +=
                !(is_one_set && id == i / K) &&
                (distance < found.distance || (distance == found.distance && id < found.neighbor));
        }
        assert_true(found.query == i / K && found.rank == i % K + 1 && nearer == i % K);
        assert_true(found.distance == dtw(query, train[found.neighbor]));
    }
}

TEST(queries_get_their_nearest)
{
    check_knn(false);
}

TEST(one_set_gets_its_nearest_others)
{
    check_knn(true);
}

TEST(a_failure_of_the_sink_reaches_every_rank_and_the_team_recovers)
{
    struct context context = context_create(&team);
    context.unit_seconds = 0;
    assert_int_equal(run_knn(&context, false, &(struct lists){.room = 1}), ERR_RESOURCE);
    assert_string_equal(err.message, "the sink is full");
    team_recover(&team);
    check_knn(false);
}

TEST(a_dry_run_succeeds_and_plans_a_shard)
{
    struct context context = context_create(&team);
    struct forecast forecast;
    forecast_begin(&context, &forecast, 4);
    const int rc = team.rank
                       ? device_try_for_dry_run(&context, &err)
                       : run_knn(&context, false, &(struct lists){.room = (int64_t)TRAIN * K});
    forecast_end(&context);
    assert_int_equal(rc, 0);
    assert_int_equal(context.budget.values, team.rank ? 0 : ceil_div(TRAIN, 4) * LENGTH);
    assert_true(team.rank || (forecast.compute > 0 && forecast.is_upper_bound));
}

static int keep_rectangle(void *state, struct area area, const double *distances, bool is_mirrored,
                          struct error *error)
{
    (void)error;
    double(*matrix)[TRAIN] = state;
    for (int64_t i = area.rows.begin; i < area.rows.end; i++)
        for (int64_t j = area.columns.begin; j < area.columns.end; j++)
            matrix[i][j] = *distances++;
    for (int64_t i = area.rows.begin; i < area.rows.end && is_mirrored; i++)
        for (int64_t j = area.columns.begin; j < area.columns.end; j++)
            matrix[j][i] = matrix[i][j];
    return 0;
}

TEST(the_matrix_has_every_distance)
{
    struct context context = context_create(&team);
    struct source source = source_of(train, TRAIN);
    struct pair_figures figures;
    double matrix[TRAIN][TRAIN] = {{0}};
    assert_int_equal(matrix_run(&context, &metric, &source, NULL,
                                &(struct matrix_sink){{.state = matrix}, .add = keep_rectangle},
                                &figures, &err),
                     0);
    for (int i = 0; i < TRAIN * TRAIN && team.rank == 0; i++)
        assert_true(matrix[i / TRAIN][i % TRAIN] == dtw(train[i / TRAIN], train[i % TRAIN]));
    source_close(&source);
}

enum { POINTS = 1024 };

struct chunk_check {
    struct alignment chunk;
    int64_t cells;
};

static int note_plan(void *state, struct matrix_plan *plan, struct error *error)
{
    (void)error;
    ((struct chunk_check *)state)->chunk = plan->alignment;
    return 0;
}

/* Series i is the single sample i. */
static int check_whole_chunks(void *state, struct area area, const double *distances,
                              bool is_mirrored, struct error *error)
{
    struct chunk_check *check = state;
    bool is_right = is_mirrored && (area.rows.begin | area.rows.end) % check->chunk.rows == 0 &&
                    (area.columns.begin | area.columns.end) % check->chunk.columns == 0;
    for (int64_t i = area.rows.begin; i < area.rows.end; i++)
        for (int64_t j = area.columns.begin; j < area.columns.end; j++) {
            is_right &= *distances++ == fabs((double)(i - j));
            check->cells += range_holds(area.rows, j) ? 1 : 2;
        }
    return is_right ? 0 : fail(error, ERR_OTHER, "a rectangle is wrong, or splits a chunk");
}

TEST(the_least_units_still_give_the_sink_whole_chunks)
{
    static double points[POINTS];
    for (int i = 0; i < POINTS; i++)
        points[i] = i;
    const struct series_set array = {{POINTS, 1, 1, 1, NULL}, 0, PRECISION_F64, .values = points};
    struct context context = context_create(&team);
    struct source source;
    struct pair_figures figures;
    struct chunk_check check = {0};
    const struct matrix_sink sink = {{.state = &check}, check_whole_chunks, .start = note_plan};
    context.unit_seconds = 0;
    assert_int_equal(source_from_array(&source, "an array", &array, &err), 0);
    assert_int_equal(matrix_run(&context, &metric, &source, NULL, &sink, &figures, &err), 0);
    assert_true(check.chunk.rows >= 16 && check.chunk.columns >= 16);
    assert_int_equal(check.cells, team.rank ? 0 : POINTS * POINTS);
    source_close(&source);
}

static bool open_half_of_the_ranks(MPI_Comm *half)
{
    int provided = 0, rank = 0;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) ||
        MPI_Comm_rank(MPI_COMM_WORLD, &rank))
        return false;
    seed = (uint64_t)rank % 2;
    return !MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, half) && !team_open(&team, *half, &err);
}

int main(int argc, char **argv)
{
    const bool uses_mpi = argc > 1 && strcmp(argv[1], "mpi") == 0;
    MPI_Comm half = MPI_COMM_NULL;
    team = team_serial();
    if (uses_mpi && !open_half_of_the_ranks(&half))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_get_their_nearest),
        cmocka_unit_test(one_set_gets_its_nearest_others),
        cmocka_unit_test(a_failure_of_the_sink_reaches_every_rank_and_the_team_recovers),
        cmocka_unit_test(a_dry_run_succeeds_and_plans_a_shard),
        cmocka_unit_test(the_matrix_has_every_distance),
        cmocka_unit_test(the_least_units_still_give_the_sink_whole_chunks)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    team_close(&team);
    return failed || team.broken || (uses_mpi && (MPI_Comm_free(&half) || MPI_Finalize()));
}
