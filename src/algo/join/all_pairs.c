#include "algo/join/all_pairs.h"

#include <math.h>
#include <stdlib.h>

#include "algo/join/pair_estimate.h"
#include "algo/join/partition.h"
#include "algo/join/point_sums.h"
#include "algo/pairs/batching.h"
#include "core/memory.h"
#include "core/radix.h"
#include "mpi/variable_size.h"

static const char DEGREES_PART[] = "degrees";

struct all_pairs {
    struct join *join;
    struct range_query query;
    struct batching batching;
    uint64_t *degrees; /* if they are wanted: this rank's terms, for the points of join->own[0] */
};

struct row_batch {
    struct unit unit;
    struct range rows, own; /* of all query groups, and of this one */
    void *gathered;         /* on rank 0: every rank's struct join_pair */
    int64_t gathered_count;
};

static int64_t row_count(const struct join *join)
{
    return join_shape(join, 0)->count;
}

/* The pairs that the first `rows` rows could form with `columns` evenly spread columns. */
static double possible_pairs(const struct join *join, int64_t rows, int64_t columns)
{
    const double earlier =
        join_sides(join) == 1 ? (double)(rows + 1) / 2 / (double)row_count(join) : 0;
    return (double)rows * (double)columns * (1 - earlier);
}

/* Within one set, the next batch meets only the columns after its first row. */
static double share_of_columns(const struct all_pairs *self)
{
    return join_sides(self->join) == 1
               ? 1 - (double)self->join->cursor.rows / (double)row_count(self->join)
               : 1;
}

/* How many pairs will be written is unknown, so `rows` counts those that could be. */
static struct workload workload_of(const struct all_pairs *self, struct range rows)
{
    const struct join *join = self->join;
    const int64_t columns = subset_size(self->query.columns);
    return (struct workload){.values = (double)shape_values(join_shape(join, 0), rows),
                             .work = batching_work(&self->batching, rows) * share_of_columns(self),
                             .rows = possible_pairs(join, rows.end, columns) -
                                     possible_pairs(join, rows.begin, columns)};
}

static struct workload whole_workload(const struct join *join)
{
    const struct shape *first = join_shape(join, 0);
    return (struct workload){
        .values = (double)shape_all_values(first) / join->context->partition.groups,
        .work = comparison_work(&join->comparison) * (join_sides(join) == 1 ? TRIANGLE_SHARE : 1),
        .rows = possible_pairs(join, first->count, join_shape(join, 1)->count)};
}

/* Gives each query group at most `size` of the next rows, and no more than its lists have room
 * for. */
static void take_rows(const struct all_pairs *self, int64_t size, struct row_batch *batch)
{
    const struct range left = {self->join->cursor.rows, row_count(self->join)};
    batch->rows =
        batching_take_round(&self->batching, left, min64(size, range_query_most_rows(&self->query)),
                            self->batching.most);
    batch->own = rank_grid_own_rows(self->join->context, join_shape(self->join, 0), batch->rows);
    batch->unit = (struct unit){true, workload_of(self, batch->own)};
}

static int next_batch(void *state, double work, void *unit, struct error *err)
{
    const struct all_pairs *self = state;
    (void)err;
    if (self->join->cursor.rows < row_count(self->join))
        take_rows(self, batching_size(&self->batching, work / share_of_columns(self)), unit);
    return 0;
}

/* Collective. It repeats the batch until the lists are long enough, so every unit advances. */
static int find_batch_pairs(void *state, void *unit, struct error *err)
{
    struct all_pairs *self = state;
    struct row_batch *batch = unit;
    for (;;) {
        bool is_incomplete = false;
        const int rc = range_query_run(&self->query, &batch->own, 1, &is_incomplete, err);
        if (rc || !is_incomplete)
            return rc;
        take_rows(self,
                  ceil_div(range_size(batch->rows), rank_grid_running_groups(self->join->context)),
                  batch);
    }
}

/* Collective. */
static int gather_pairs(struct all_pairs *self, struct row_batch *batch, struct error *err)
{
    struct range_query *query = &self->query;
    for (int64_t i = 0; i < query->count; i++)
        query->pairs[i].j = query->columns->ids[query->pairs[i].j];
    return team_gatherv(self->join->context->team, 0, query->pairs, query->count,
                        sizeof *query->pairs, &batch->gathered, &batch->gathered_count, err);
}

/* Collective. A row's count goes to the rank of its query group whose partition has it. */
static int add_to_degrees(struct all_pairs *self, struct range rows, struct error *err)
{
    struct context *context = self->join->context;
    const struct range_query *query = &self->query;
    const bool is_one_set = join_sides(self->join) == 1;
    uint64_t *counts = allocate(range_size(rows), sizeof *counts, "degrees", err);
    if (!counts)
        return ERR_RESOURCE;
    context_enter(context, PHASE_COMPUTE);
    for (int64_t i = 0; i < query->count; i++) {
        counts[query->pairs[i].i - rows.begin]++;
        if (is_one_set)
            self->degrees[query->pairs[i].j]++;
    }
    context_enter(context, PHASE_REDUCE);
    const int rc = team_sum(context_group(context), 0, counts, (int)range_size(rows), err);
    const struct subset *own = &self->join->own[0];
    const struct range indices = subset_find_range(own, rows);
    for (int64_t i = indices.begin; i < indices.end && !rc; i++)
        self->degrees[i] += counts[own->ids[i] - rows.begin];
    free(counts);
    return rc;
}

static int reduce_batch(void *state, void *unit, struct error *err)
{
    struct all_pairs *self = state;
    struct row_batch *batch = unit;
    struct join *join = self->join;
    join->pairs += (uint64_t)self->query.count;
    join->candidates += self->query.candidates;
    join->cursor.rows = batch->rows.end;
    if (join_wants(join, JOIN_PAIRS))
        return gather_pairs(self, batch, err);
    return self->degrees ? add_to_degrees(self, batch->own, err) : 0;
}

static int write_sorted(void *state, void *unit, struct error *err)
{
    enum { PAIRS_AT_A_TIME = 1 << 10 };
    const struct join *join = ((const struct all_pairs *)state)->join;
    const struct row_batch *batch = unit;
    const struct join_pair *pairs = batch->gathered;
    const int64_t count = batch->gathered_count;
    const uint64_t width = (uint64_t)join_shape(join, 1)->count;
    uint64_t *keys = allocate(count, sizeof *keys, "pairs", err);
    uint32_t *order = allocate(count, sizeof *order, "pairs", err);
    int rc = keys && order ? 0 : ERR_RESOURCE;
    for (int64_t i = 0; i < count && !rc; i++)
        keys[i] = (uint64_t)(pairs[i].i - batch->rows.begin) * width + (uint64_t)pairs[i].j;
    rc = rc ? rc : radix_sort(keys, order, count, err);
    for (int64_t done = 0; done < count && !rc; done += PAIRS_AT_A_TIME) {
        struct join_pair block[PAIRS_AT_A_TIME];
        const int64_t size = min64(count - done, PAIRS_AT_A_TIME);
        for (int64_t i = 0; i < size; i++)
            block[i] = pairs[order[done + i]];
        rc = join->sink->add_pairs(join->sink->base.state, block, size, err);
    }
    free(keys);
    free(order);
    return rc;
}

static void release_batch(void *unit)
{
    free(((struct row_batch *)unit)->gathered);
}

static int save(void *state, struct error *err)
{
    const struct all_pairs *self = state;
    struct join *join = self->join;
    uint64_t pairs = join->pairs;
    const int rc = team_sum(join->context->team, 0, &pairs, 1, err);
    join->cursor.pairs = (int64_t)pairs;
    return rc || !self->degrees
               ? rc
               : point_sums_save(join, DEGREES_PART, &join->own[0], self->degrees, err);
}

static int restore(void *state, struct error *err)
{
    const struct all_pairs *self = state;
    struct join *join = self->join;
    join->pairs = context_is_root(join->context) ? (uint64_t)join->cursor.pairs : 0;
    /* Every group has a rank for each point, and only one may start from the saved sum. */
    const struct subset none = {0},
                        *points = join->context->partition.group == 0 ? &join->own[0] : &none;
    return self->degrees ? point_sums_restore(join, DEGREES_PART, points, self->degrees, err) : 0;
}

static double share_done(void *state)
{
    const struct all_pairs *self = state;
    return 1 - (1 - (double)self->join->cursor.rows / (double)row_count(self->join)) *
                   share_of_columns(self);
}

/* Collective. Cuts the shard into tiles if it does not fit. */
static int plan_columns(struct join *join, const struct partition_blocks *blocks, struct error *err)
{
    struct shard *shard = &join->comparison.shard;
    struct budget budget = {0};
    shard->ids = (struct range){0}; /* so that lists of neighbours give indices of columns */
    for (int i = 0; i < blocks->count; i++)
        shard->ids.end += range_size(blocks->ids[i]);
    const int rc = shard_plan(shard, blocks->ids, blocks->count,
                              partition_listed(join, shard->ids.end), &budget, err);
    return rc ? rc : budget_record(join->context, budget, shard->tile_count, err);
}

/* Collective. The survey may have kept this rank's columns, though it did not know the device. */
static int load_columns(struct join *join, struct error *err)
{
    struct shard *shard = &join->comparison.shard;
    struct subset *columns = &join->own[join_last_side(join)];
    const struct partition_blocks blocks = partition_blocks(join, 1);
    int rc = plan_columns(join, &blocks, err);
    if (!rc && shard->tiles) {
        subset_free(columns);
        return subset_list(columns, join_shape(join, 1), blocks.ids, blocks.count, err);
    }
    if (!rc && !columns->set.values)
        rc = subset_read(columns, join->context, join_source(join, 1), blocks.ids, blocks.count,
                         join_preparation(join), err);
    return rc ? rc : shard_load(shard, &columns->set, err);
}

/* For a dry run. It plans for a full shard, though the first rank's may be smaller. The sample's
 * columns are then replaced by as many that are spread over the set, as a real partition's are: in
 * a file that is sorted by class, the first series alone would foretell far too many pairs. */
static int load_sampled_columns(struct join *join, struct error *err)
{
    enum { USUAL_K = 128, MOST_RUNS = 64 }; /* the k only shapes the sample */
    struct comparison *comparison = &join->comparison;
    struct subset *columns = &join->own[join_last_side(join)];
    const struct partition_blocks full = {{{0, comparison_shard_size(comparison)}}, 1};
    int rc = plan_columns(join, &full, err);
    rc = rc ? rc : comparison_load_sample(comparison, USUAL_K, 0, err);
    if (rc)
        return rc;
    const int64_t sampled = range_size(comparison->shard.ids), count = min64(sampled, MOST_RUNS);
    struct range runs[MOST_RUNS];
    for (int64_t i = 0; i < count; i++) {
        const int64_t skipped =
            fraction_of(join_shape(join, 1)->count - sampled, 2 * i + 1, 2 * count);
        runs[i] = (struct range){skipped + fraction_of(sampled, i, count),
                                 skipped + fraction_of(sampled, i + 1, count)};
    }
    rc = subset_read(columns, join->context, join_source(join, 1), runs, count,
                     join_preparation(join), err);
    return rc ? rc : shard_load(&comparison->shard, &columns->set, err);
}

/* With two sets, a rank needs only the ids of its partition of the first, and only for degrees. */
static int list_own_rows(struct join *join, struct error *err)
{
    const struct partition_blocks blocks = partition_blocks(join, 0);
    const bool needs_ids = join_wants(join, JOIN_DEGREES) && !context_is_dry(join->context);
    subset_free(&join->own[0]);
    return subset_list(&join->own[0], join_shape(join, 0), blocks.ids, needs_ids ? blocks.count : 0,
                       err);
}

/* Collective. */
static int prepare(struct all_pairs *self, struct error *err)
{
    struct join *join = self->join;
    const bool is_dry = context_is_dry(join->context), is_one_set = join_sides(join) == 1;
    const int64_t count = join_shape(join, 0)->count;
    int rc = comparison_open_device(&join->comparison, err);
    rc = rc || is_one_set ? rc : list_own_rows(join, err);
    rc = rc ? rc : is_dry ? load_sampled_columns(join, err) : load_columns(join, err);
    if (rc)
        return rc;
    if (join_wants(join, JOIN_DEGREES) &&
        !(self->degrees =
              allocate(subset_size(&join->own[0]), sizeof *self->degrees, "degrees", err)))
        return ERR_RESOURCE;
    /* Within one set a batch meets itself in both orders, so batches are kept thin. */
    const int64_t most = is_one_set ? max64(count / DIAGONAL_SLICES, MOST_SAMPLED_ROWS) : count;
    rc = batching_plan(&self->batching, &join->comparison, join_source(join, 0), most, 0, err);
    return rc || is_dry || !join_wants(join, JOIN_PAIRS)
               ? rc
               : pair_estimate_announce(&self->query, err);
}

/* Collective. */
static int run_batches(struct all_pairs *self, struct error *err)
{
    struct join *join = self->join;
    const bool writes = join_wants(join, JOIN_PAIRS);
    const struct pass pass = {.mode = PASS_LOCKSTEP,
                              .unit_size = sizeof(struct row_batch),
                              .work_per_second = &self->batching.work_per_second,
                              .next = next_batch,
                              .compute = find_batch_pairs,
                              .reduce = reduce_batch,
                              .write = writes ? write_sorted : NULL,
                              .release = release_batch,
                              .save = save,
                              .restore = restore,
                              .share_done = share_done,
                              .progress = {0, 1},
                              .whole = whole_workload(join),
                              .sink = writes ? &join->sink->base : NULL};
    const int rc = pass_run(join->context, &pass, self, err);
    if (context_is_dry(join->context)) {
        const double sampled =
            possible_pairs(join, join->cursor.rows, subset_size(self->query.columns));
        join->figures->expected_pairs = (double)join->pairs * pass.whole.rows / fmax(sampled, 1);
    }
    return rc;
}

int all_pairs_run(struct join *join, struct error *err)
{
    struct all_pairs self = {join, .query = range_query_start(join)};
    int rc = prepare(&self, err);
    rc = rc ? rc : run_batches(&self, err);
    if (!rc && self.degrees)
        rc = point_sums_write_degrees(join, &join->own[0], self.degrees, err);
    range_query_free(&self.query);
    free(self.degrees);
    return rc ? rc
              : device_total_pruning(join->context, 0, join_engine(join), &(struct totals){0},
                                     &join->figures->pruning, err);
}
