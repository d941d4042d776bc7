/* A problem's queries are the centres, and its training series their members. The first centre gets
 * a single member, so that its sums are that member's path. */
#include "tests/conformance/paths.h"

#include <inttypes.h>
#include <math.h>

#include "core/memory.h"
#include "core/metric_text.h"
#include "tests/conformance/check.h"

enum { MOST_CENTERS = 4, MOST_MEMBERS = 150 };

struct groups {
    int64_t starts[MOST_CENTERS + 1], members[MOST_MEMBERS];
    bool is_skipped[MOST_CENTERS];
};

static int draw_groups(const struct shape *shard, int64_t centers, struct groups *groups)
{
    int64_t owners[MOST_MEMBERS];
    for (int64_t i = 0; i < shard->count; i++)
        owners[i] = i == 0 ? 0 : between(1, centers); /* the last number is no centre's */
    struct order order = {0};
    const int rc = order_by_length(shard, (struct range){0, shard->count}, &order, &err);
    for (int64_t center = 0, listed = 0; center < centers && !rc; center++) {
        for (int64_t i = 0; i < shard->count; i++)
            if (owners[order_at(&order, i)] == center)
                groups->members[listed++] = order_at(&order, i);
        groups->starts[center + 1] = listed;
    }
    free(order.indices);
    return rc;
}

/* The second call adds to the first, with the same members but without the first centre. */
static int align_twice(struct engine *engine, const struct series_set *shard,
                       const struct metric *metric, struct align_batch batch, struct groups *groups)
{
    int rc = engine->backend->load(engine, shard, metric, &err);
    for (int call = 0; call < 2 && !rc; call++) {
        batch.has_same_members = groups->is_skipped[0] = call > 0;
        rc = engine->backend->align(engine, &batch, &err);
    }
    return rc;
}

static int compare_sums(const struct align_batch *got, const struct align_batch *want)
{
    const struct shape *centers = &want->centers->shape;
    for (int64_t center = 0; center < centers->count; center++)
        if (memcmp(&got->costs[center], &want->costs[center], sizeof *got->costs) != 0)
            return fail(&err, ERR_OTHER, "centre %" PRId64 " costs %a, not %a", center,
                        exact_sum_value(&got->costs[center]),
                        exact_sum_value(&want->costs[center]));
    for (int64_t i = 0; i < shape_all_values(centers); i++)
        if (memcmp(&got->sums[i], &want->sums[i], sizeof *got->sums) != 0)
            return fail(&err, ERR_OTHER,
                        "sum %" PRId64 " differs, with %" PRIu64 " samples for %" PRIu64, i,
                        got->sums[i].count, want->sums[i].count);
    return want->sums->count > 0 ? 0 : fail(&err, ERR_OTHER, "the reference found no path");
}

static int align_on_both(const struct series_set *shard, const struct series_set *centers,
                         const struct metric *metric)
{
    struct groups groups = {0};
    struct exact_sum costs[2][MOST_CENTERS] = {0};
    double magnitude = 0;
    for (int64_t i = 0; i < shape_all_values(&shard->shape); i++)
        magnitude = fmax(magnitude, fabs(series_sample(shard, shard->values, i)));
    const int64_t count = shape_all_values(&centers->shape);
    struct sample_sum *sums = allocate(2 * count, sizeof *sums, "sums", &err);
    if (!sums)
        return ERR_RESOURCE;
    const struct align_batch want = {
        centers,           groups.starts,
        groups.members,    groups.is_skipped,
        .costs = costs[0], .scale = sum_scale_for(&shard->shape, DERIVATIVE_GAIN * magnitude),
        .sums = sums};
    struct align_batch got = want;
    got.costs = costs[1];
    got.sums = sums + count;
    int rc = draw_groups(&shard->shape, centers->shape.count, &groups);
    rc = rc ? rc : align_twice(reference, shard, metric, want, &groups);
    rc = rc ? rc : align_twice(tested, shard, metric, got, &groups);
    rc = rc ? rc : compare_sums(&got, &want);
    free(sums);
    return rc;
}

static int check_paths(struct problem problem)
{
    if (problems_seen++ % stride)
        return 0;
    struct series_set shard = {0}, centers = {0};
    struct metric metric = {.radius = problem.radius,
                            .sum_roots = problem.sum_roots,
                            .precision = problem.precision,
                            .slope = problem.slope};
    int rc = metric_parse(problem.metric, &metric, &err);
    rc = rc ? rc : make_set(&problem, problem.training, &shard);
    rc = rc ? rc : make_set(&problem, problem.queries, &centers);
    rc = rc ? rc : engine_add_derivatives(&tested, &metric, 2, &err);
    rc = rc ? rc : align_on_both(&shard, &centers, &metric);
    tested = engine_drop_derivatives(tested);
    char texts[2][SHAPE_TEXT_SIZE];
    if (rc)
        error_prefix(&err, "paths of %s, slope %d, radius %" PRId64 ", from %s to %s in %s",
                     problem.metric, problem.slope, problem.radius,
                     shape_text(&shard.shape, texts[0]), shape_text(&centers.shape, texts[1]),
                     precision_names[problem.precision]);
    series_set_free(&shard);
    series_set_free(&centers);
    return rc;
}

/* Half of them have samples of few values, so that most cells tie. */
static struct problem path_problem(const char *metric, int64_t members, int64_t longest)
{
    const int64_t fewest = strstr(metric, "ddtw") ? 3 : 1, length = between(fewest, longest);
    const int64_t channels[] = {1, 1, 2, 4, 5}, slopes[] = {100, 150, 333};
    struct problem problem = {{between(1, members), length, length},
                              {between(1, MOST_CENTERS), length, length},
                              .metric = metric,
                              .radius = NO_BAND};
    problem.channels = channels[between(0, COUNT_OF(channels) - 1)];
    problem.levels = 3 * between(0, 1);
    problem.precision = (enum precision)between(0, 1);
    if (between(0, 1)) {
        problem.training.shortest = problem.queries.shortest = between(fewest, length);
        problem.queries.longest = between(problem.queries.shortest, longest);
    }
    const int64_t constraint = between(0, 4);
    if (constraint == 0)
        problem.slope = (int)slopes[between(0, COUNT_OF(slopes) - 1)];
    else if (constraint < 3)
        problem.radius = between(0, 1 + length / 4);
    return problem;
}

int paths_of_dtw(void)
{
    int rc = 0;
    for (int i = 0; i < 90 && !rc; i++) {
        struct problem problem =
            path_problem(i % 5 ? "dtw" : "dtw-i", i % 7 ? 20 : MOST_MEMBERS, i % 7 ? 70 : 20);
        problem.sum_roots = i % 10 == 0;
        rc = check_paths(problem);
    }
    return rc;
}

int paths_under_every_metric(void)
{
    /* Their number is prime, so that every stride meets every one. */
    static const char *const metrics[] = {"ddtw",
                                          "ddtw-i",
                                          "wdtw:g=0.3",
                                          "wddtw",
                                          "adtw:penalty=1",
                                          "adtw-i:penalty=0.3",
                                          "msm:c=0.4",
                                          "msm:c=1",
                                          "twe:nu=0.5,lambda=1",
                                          "twe-i:nu=0.01,lambda=0.3",
                                          "twe:nu=0.2,lambda=0,cost=squared"};
    int rc = 0;
    for (int i = 0; i < 9 * COUNT_OF(metrics) && !rc; i++)
        rc = check_paths(path_problem(metrics[i % COUNT_OF(metrics)], 20, 36));
    return rc;
}

int paths_with_hostile_samples(void)
{
    int rc = 0;
    for (int i = 0; i < 3 * ALL_TEXTURES && !rc; i++) {
        struct problem problem = path_problem(i % 5 ? "dtw" : "msm", 12, 24);
        problem.levels = 0;
        problem.texture = (enum texture)(i % ALL_TEXTURES);
        problem.precision = problem.texture < SERIES_TEXTURES ? problem.precision : PRECISION_F64;
        rc = check_paths(problem);
    }
    return rc;
}
