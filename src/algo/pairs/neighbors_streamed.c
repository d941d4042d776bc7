/* A unit is a round of queries, of which each query group compares one batch with its shards. */
#include "algo/pairs/neighbors_streamed.h"

#include <stdlib.h>

#include "algo/pairs/batching.h"
#include "algo/pairs/pair_space.h"
#include "core/memory.h"
#include "mpi/variable_size.h"

/* To share limits, a large shard is compared in SHARED_PARTS parts that end at 1/16, 1/4 and
 * all. */
enum { SHARED_PARTS = 3, GROWTH_BITS = 2, FEWEST_IN_A_PART = 128 };

struct streaming {
    struct comparison *comparison;
    const struct neighbor_request *request;
    struct batching batching;
    int64_t most_in_a_round; /* queries */
    int64_t next_query;      /* it may be ahead of the cursor, which counts finished queries */
};

struct round {
    struct unit unit;
    struct found found;         /* its lists are complete on rank 0, and elsewhere in `own` only */
    struct range own;           /* this group's batch; it may be empty */
    struct neighbor *own_lists; /* within found.lists */
    bool is_shared;             /* each rank of the group reads a part of the batch */
};

static int64_t entries_of(const struct neighbor_request *request, int64_t queries)
{
    return queries * parameter_grid_size(request->grid) * request->k;
}

static struct workload workload_of(const struct streaming *self, struct range rows)
{
    const double queries = (double)range_size(rows);
    return (struct workload){(double)shape_values(source_shape(self->request->queries), rows),
                             batching_work(&self->batching, rows), queries, queries};
}

static int next_round(void *state, double work, void *unit, struct error *err)
{
    struct streaming *self = state;
    struct round *round = unit;
    const struct neighbor_request *request = self->request;
    const struct shape *queries = source_shape(request->queries);
    const struct range left = {self->next_query, queries->count};
    if (range_size(left) == 0)
        return 0;
    const struct range rows = round->found.rows = batching_take_round(
        &self->batching, left, batching_size(&self->batching, work), self->most_in_a_round);
    self->next_query = rows.end;
    round->own = rank_grid_own_rows(self->comparison->context, queries, rows);
    round->unit = (struct unit){true, workload_of(self, round->own)};
    round->found.lists = allocate(entries_of(request, range_size(rows)), sizeof *round->found.lists,
                                  "lists of neighbours", err);
    if (!round->found.lists)
        return ERR_RESOURCE;
    round->own_lists = round->found.lists + entries_of(request, round->own.begin - rows.begin);
    return 0;
}

static int read_batch(void *state, void *unit, struct error *err)
{
    const struct streaming *self = state;
    struct round *round = unit;
    struct comparison *comparison = self->comparison;
    struct source *queries = self->request->queries;
    /* All groups must call the same collectives, so they all judge by the first one's batch. */
    const struct range first = shape_share_of(source_shape(queries), round->found.rows, 0,
                                              comparison->context->partition.groups);
    round->is_shared =
        source_is_worth_sharing(comparison->context, queries, first, comparison->metric.precision);
    if (round->is_shared)
        return source_read_part(comparison->context, queries, round->own,
                                &comparison->shard.preparation, &round->found.queries, err);
    return shard_read(&comparison->shard, queries, round->own, &round->found.queries, err);
}

static int exchange_batch(void *state, void *unit, struct error *err)
{
    const struct streaming *self = state;
    struct round *round = unit;
    return round->is_shared
               ? source_exchange_parts(self->comparison->context, self->request->queries,
                                       &round->found.queries, err)
               : 0;
}

/* Collective. Each part is pruned by what all ranks of the group found in the earlier ones. */
static int compare_in_parts(struct comparison *comparison, struct batch batch, struct error *err)
{
    const int64_t k = batch.k, columns = batch.columns.end, count = batch.queries->shape.count;
    struct neighbor *best = batch.lists;
    batch.lists = allocate(count * k, sizeof *best, "lists of neighbours", err);
    double *limits = allocate(count, sizeof *limits, "lists of neighbours", err);
    int rc = batch.lists && limits ? 0 : ERR_RESOURCE;
    topk_clear(best, count * k);
    batch.columns.end = 0;
    for (int part = 0; part < SHARED_PARTS && !rc; part++) {
        if (part > 0)
            rc = lists_share_limits(comparison->context, context_group(comparison->context), best,
                                    count, k, batch.lists, limits, err);
        batch.limits = part > 0 ? limits : NULL;
        batch.columns =
            (struct range){batch.columns.end, columns >> GROWTH_BITS * (SHARED_PARTS - 1 - part)};
        rc = rc ? rc : shard_compare(&comparison->shard, &batch, NULL, err);
        for (int64_t q = 0; q < count && !rc; q++)
            topk_merge(best + q * k, k, batch.lists + q * k, k);
    }
    free(batch.lists);
    free(limits);
    return rc;
}

static int compare_batch(void *state, void *unit, struct error *err)
{
    const struct streaming *self = state;
    const struct round *round = unit;
    struct comparison *comparison = self->comparison;
    const struct batch batch =
        lists_batch(comparison, self->request, &round->found.queries, round->own_lists);
    const int64_t first_part =
        source_shape(comparison->train)->count / comparison->context->partition.shards >>
        GROWTH_BITS * (SHARED_PARTS - 1);
    if (lists_share_their_limits(comparison, comparison->context->partition.shards) &&
        !self->request->grid && !comparison->metric.rotate && first_part >= FEWEST_IN_A_PART)
        return compare_in_parts(comparison, batch, err);
    return shard_compare(&comparison->shard, &batch, self->request->grid, err);
}

struct gathering {
    const struct streaming *streaming;
    struct range rows;
};

/* All ranks of a group have its lists, and the first sends them. */
static int64_t entries_from(const void *state, int rank)
{
    const struct gathering *self = state;
    const struct neighbor_request *request = self->streaming->request;
    const struct partition grid = self->streaming->comparison->context->partition;
    const struct range batch =
        shape_share_of(source_shape(request->queries), self->rows, rank / grid.shards, grid.groups);
    return rank % grid.shards == 0 ? entries_of(request, range_size(batch)) : 0;
}

/* Collective. Rank 0 gets the lists of the other groups. */
static int gather_lists(const struct streaming *self, const struct round *round, struct error *err)
{
    const struct gathering gathering = {self, round->found.rows};
    return team_gather_parts(self->comparison->context->team, 0, round->own_lists,
                             (struct parts){entries_from, &gathering}, sizeof *round->own_lists,
                             err);
}

static int merge_round(void *state, void *unit, struct error *err)
{
    const struct streaming *self = state;
    const struct neighbor_request *request = self->request;
    struct context *context = self->comparison->context;
    struct round *round = unit;
    self->comparison->cursor.queries = round->found.rows.end;
    int rc = lists_merge(self->comparison, context_group(context), request, round->own_lists,
                         range_size(round->own), err);
    if (!rc && rank_grid_running_groups(context) > 1)
        rc = gather_lists(self, round, err);
    return rc || !request->trace ? rc : request->trace(request->state, &round->found, err);
}

static int write_round(void *state, void *unit, struct error *err)
{
    const struct neighbor_request *request = ((const struct streaming *)state)->request;
    return request->consume(request->state, &((struct round *)unit)->found, err);
}

static void release_round(void *unit)
{
    struct found *found = &((struct round *)unit)->found;
    series_set_free(&found->queries);
    free(found->lists);
}

static double share_done(void *state)
{
    const struct streaming *self = state;
    const struct shape *shape = source_shape(self->request->queries);
    return (double)shape_start(shape, self->comparison->cursor.queries) /
           (double)shape_start(shape, shape->count);
}

/* The ranks share the reading of the queries and the tracing of paths. */
static struct workload whole_workload(const struct streaming *self)
{
    const struct comparison *comparison = self->comparison;
    const int64_t count = source_shape(self->request->queries)->count;
    struct workload whole = workload_of(self, (struct range){0, count});
    whole.values /= context_ranks(comparison->context);
    whole.refined /= context_ranks(comparison->context);
    whole.work = comparison_work(comparison) * (double)count /
                 (double)source_shape(comparison->queries)->count;
    return whole;
}

int neighbors_find_streamed(struct comparison *comparison, const struct neighbor_request *request,
                            struct error *err)
{
    int64_t most = context_scaled(comparison->context, BATCH_ENTRIES) / entries_of(request, 1);
    struct streaming self = {comparison, request, .most_in_a_round = most,
                             .next_query = comparison->cursor.queries};
    if (request->trace && comparison->context->partition.groups > 1)
        self.most_in_a_round = min64(most, request->traced_at_a_time / request->k);
    /* A GPU needs many queries to share each call for a setting. Their candidates are few, and
     * engine_compare_grid divides a batch if they are not. */
    if (request->grid && !comparison->shard.engine->backend->lists_candidates)
        most = min64(most, context_scaled(comparison->context, BOUNDED_PAIRS) /
                               comparison_shard_size(comparison));
    const int rc = batching_plan(&self.batching, comparison, request->queries, most,
                                 request->trace ? request->k : 0, err);
    if (rc)
        return rc;
    /* The CPU back end leaves no core idle, and a shard's tiles are read while it is compared.
     * For one query, starting the second thread would take much of the time. */
    const struct shard *shard = &comparison->shard;
    const struct pass pass = {.mode = PASS_LOCKSTEP,
                              .overlaps_io = shard->engine->device_bytes > 0 && !shard->tiles &&
                                             source_shape(request->queries)->count > 1,
                              .unit_size = sizeof(struct round),
                              .work_per_second = &self.batching.work_per_second,
                              .next = next_round,
                              .read = read_batch,
                              .exchange = exchange_batch,
                              .compute = compare_batch,
                              .reduce = merge_round,
                              .write = request->consume ? write_round : NULL,
                              .release = release_round,
                              .share_done = share_done,
                              .progress = comparison_progress(comparison),
                              .whole = whole_workload(&self),
                              .sink = comparison->sink};
    return pass_run(comparison->context, &pass, &self, err);
}
