#include "algo/join/range_query.h"

#include <math.h>
#include <stdlib.h>

#include "algo/join/point_sums.h"
#include "core/memory.h"

enum { FIRST_K = 8, K_GROWTH = 4, LARGEST_K = 2048 };

/* A batch usually has room for BATCH_PAIRS on all ranks together, unless that leaves a rank too
 * few. */
enum { BATCH_PAIRS = 1 << 22, FEWEST_PAIRS_OF_A_RANK = 1 << 14 };

void range_query_declare(const struct join *join)
{
    /* A pair is held in the lists of the shard and of a tile, and as a struct join_pair. Once the
     * lists are freed, rank 0 gathers and sorts the pairs in as much again. */
    enum { BYTES_FOR_A_PAIR = 2 * sizeof(struct neighbor) + sizeof(struct join_pair) + 8 };
    const double pairs = (double)join_shape(join, 0)->count *
                         (double)max64(join_shape(join, 1)->count, FIRST_K) * K_GROWTH;
    context_declare(join->context, WORK_RESULTS,
                    (struct work_size){point_sums_bytes(join), BYTES_FOR_A_PAIR * pairs,
                                       (double)BYTES_FOR_A_PAIR * BATCH_PAIRS});
}

struct range_query range_query_start(struct join *join)
{
    return (struct range_query){join, &join->own[join_last_side(join)], .k = FIRST_K};
}

static bool returns_every_cost(const struct range_query *self)
{
    return self->k > LARGEST_K;
}

int64_t range_query_most_rows(const struct range_query *self)
{
    const struct join *join = self->join;
    const int64_t pairs = context_scaled(
        join->context, max64(BATCH_PAIRS / context_ranks(join->context), FEWEST_PAIRS_OF_A_RANK));
    return max64(
        pairs / (returns_every_cost(self) ? comparison_shard_size(&join->comparison) : self->k), 1);
}

static int add_if_pair(struct range_query *self, int64_t row_id, struct neighbor column,
                       struct error *err)
{
    const struct join *join = self->join;
    if (column.cost > join->threshold ||
        (join_sides(join) == 1 && self->columns->ids[column.id] <= row_id))
        return 0;
    struct join_pair *pairs =
        grow(self->pairs, &self->capacity, self->count + 1, sizeof *pairs, "pairs", err);
    if (!pairs)
        return ERR_RESOURCE;
    self->pairs = pairs;
    pairs[self->count++] =
        (struct join_pair){row_id, column.id, metric_distance(join_metric(join), column.cost)};
    return 0;
}

/* Sets `*fullest` to the most costs within the threshold that any row had. */
static int compare_rows(struct range_query *self, const struct subset *rows, double *fullest,
                        struct error *err)
{
    struct join *join = self->join;
    const double threshold = join->threshold;
    const int64_t count = subset_size(rows);
    const struct range columns = {
        join_sides(join) == 1 ? subset_find(self->columns, rows->ids[0] + 1) : 0,
        subset_size(self->columns)};
    const int64_t width = returns_every_cost(self) ? range_size(columns) : self->k;
    double *limits = allocate(count, sizeof *limits, "pairs", err);
    struct batch batch = {&rows->set, columns, .k = self->k, .limits = limits};
    if (returns_every_cost(self))
        batch.costs = allocate(count * width, sizeof *batch.costs, "pairs", err);
    else
        batch.lists = allocate(count * width, sizeof *batch.lists, "pairs", err);
    int rc = limits && (batch.costs || batch.lists) ? 0 : ERR_RESOURCE;
    for (int64_t row = 0; row < count && !rc; row++)
        limits[row] = threshold;
    rc = rc ? rc : shard_compare(&join->comparison.shard, &batch, NULL, err);
    context_enter(join->context, PHASE_COMPUTE);
    self->candidates = (uint64_t)(count * range_size(columns));
    for (int64_t row = 0; row < count && !rc; row++) {
        int64_t within = 0;
        for (int64_t i = 0; i < width && !rc; i++) {
            const struct neighbor column =
                batch.lists ? batch.lists[row * width + i]
                            : (struct neighbor){batch.costs[row * width + i], columns.begin + i, 0};
            within += column.cost <= threshold;
            rc = add_if_pair(self, rows->ids[row], column, err);
        }
        *fullest = fmax(*fullest, (double)within);
    }
    free(limits);
    free(batch.costs);
    free(batch.lists);
    return rc;
}

int range_query_run(struct range_query *self, const struct range *blocks, int64_t count,
                    bool *is_incomplete, struct error *err)
{
    struct join *join = self->join;
    struct subset rows = {0};
    double fullest = 0;
    self->count = 0;
    self->candidates = 0;
    int rc = subset_read(&rows, join->context, join_source(join, 0), blocks, count,
                         join_preparation(join), err);
    rc = rc || subset_size(&rows) == 0 ? rc : compare_rows(self, &rows, &fullest, err);
    subset_free(&rows);
    context_enter(join->context, PHASE_REDUCE);
    rc = team_max(join->context->team, rc, &fullest, 1, err);
    *is_incomplete = !returns_every_cost(self) && fullest >= (double)self->k;
    if (*is_incomplete)
        self->k *= K_GROWTH;
    else if (self->k > FIRST_K && fullest * 2 * K_GROWTH < (double)self->k)
        self->k /= K_GROWTH;
    return rc;
}

void range_query_free(struct range_query *self)
{
    free(self->pairs);
}
