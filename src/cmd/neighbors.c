#include "cmd/neighbors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/device.h"
#include "core/memory.h"
#include "core/triangle.h"

enum {
    BATCH_ENTRIES = 1 << 19,
    HELD_ENTRIES = 1 << 21, /* of all series' lists, when each pair is computed once */
    BOUNDED_PAIRS = 1 << 21 /* whose bounds the search over radii keeps */
};

/* With several ranks a large shard is met in parts that grow fourfold. */
enum { SHARED_PARTS = 3, GROWTH_BITS = 2, FEWEST_IN_A_PART = 128 };

int neighbors_own_folds(const struct experiment *experiment, int32_t **folds, struct error *err)
{
    int64_t count = experiment->train.dataset.shape.count;
    if (count > INT32_MAX)
        return fail(err, ERR_INPUT,
                    "%s: has more than 2^31 series to compare with each other; give --test",
                    experiment->train.dataset.name);
    *folds = allocate(count, sizeof **folds, "folds", err);
    for (int64_t i = 0; i < count && *folds; i++)
        (*folds)[i] = (int32_t)i;
    return *folds ? 0 : ERR_RESOURCE;
}

int neighbors_check_k(const struct experiment *experiment, int64_t k, int64_t largest_fold,
                      struct error *err)
{
    const struct dataset *train = &experiment->train.dataset;
    int64_t available = train->shape.count - largest_fold;
    if (k <= available)
        return 0;
    return fail(err, ERR_INPUT,
                "-k %" PRId64 " is more than the %" PRId64
                " %sseries %sin %s; lower -k, or add series",
                k, available, largest_fold == 1 ? "other " : "",
                largest_fold > 1 ? "outside the largest fold " : "", train->name);
}

static struct batch batch_for(const struct experiment *experiment,
                              const struct neighbor_search *search,
                              const struct series_set *queries, struct neighbor *lists)
{
    struct batch batch = {.queries = queries,
                          .columns = {0, experiment->shard.shape.count},
                          .k = search->k,
                          .lists = lists};
    if (search->folds) {
        batch.query_folds = search->folds + queries->first_id;
        batch.shard_folds = search->folds + experiment->shard.first_id;
    }
    return batch;
}

static int merge_and_consume(struct experiment *experiment, int rc,
                             const struct neighbor_search *search, const struct found *found,
                             bool *agreed, struct error *err)
{
    job_enter(experiment->job, PHASE_REDUCE);
    rc = team_merge_topk(&experiment->job->team, rc, found->lists,
                         range_size(found->rows) * max64(search->radii, 1), search->k, err);
    /* A failure from here on reaches the others at the next collective. */
    *agreed = rc != 0;
    job_enter(experiment->job, PHASE_WRITE);
    return rc ? rc : search->consume(search->context, found, err);
}

static bool shares_limits(const struct experiment *experiment)
{
    return experiment->job->team.size > 1 && device_pruning(experiment->job) != PRUNING_NONE;
}

/* Collective. Every rank learns the k-th best cost that all together have found for each list.
 * `spare` is as large as the lists. */
static int share_limits(struct job *job, int rc, const struct neighbor *lists, int64_t count,
                        int64_t k, struct neighbor *spare, double *limits, struct error *err)
{
    job_enter(job, PHASE_REDUCE);
    const bool is_ready = !rc && lists && spare && limits;
    if (is_ready)
        memcpy(spare, lists, (size_t)(count * k) * sizeof *lists);
    rc = team_merge_topk(&job->team, rc, spare, count, k, err);
    for (int64_t i = 0; i < count && !rc && is_ready; i++)
        limits[i] = spare[(i + 1) * k - 1].cost;
    return team_share(&job->team, rc, limits, count * (int64_t)sizeof *limits, err);
}

/* Collective. Each part is pruned by what all ranks found in the earlier ones; alone, a rank would
 * know only its own k-th best, and prune less the more ranks there are. */
static int compare_in_parts(struct experiment *experiment, int rc, struct batch batch,
                            int64_t count, struct error *err)
{
    const int64_t k = batch.k, columns = batch.columns.end;
    const int64_t smallest = experiment->train.dataset.shape.count / experiment->job->team.size >>
                             GROWTH_BITS * (SHARED_PARTS - 1);
    if (!shares_limits(experiment) || experiment->metric.rotate || smallest < FEWEST_IN_A_PART)
        return rc ? rc : experiment_compare(experiment, &batch, err);
    struct neighbor *best = batch.lists;
    batch.lists = allocate(count * k, sizeof *best, "lists of neighbours", err);
    double *limits = allocate(count, sizeof *limits, "lists of neighbours", err);
    rc = rc ? rc : batch.lists && limits ? 0 : ERR_RESOURCE;
    if (!rc)
        topk_clear(best, count * k);
    batch.columns.end = 0;
    for (int part = 0; part < SHARED_PARTS; part++) {
        if (part > 0)
            rc = share_limits(experiment->job, rc, best, count, k, batch.lists, limits, err);
        batch.limits = part > 0 ? limits : NULL;
        batch.columns =
            (struct range){batch.columns.end, columns >> GROWTH_BITS * (SHARED_PARTS - 1 - part)};
        rc = rc ? rc : experiment_compare(experiment, &batch, err);
        for (int64_t q = 0; q < count && !rc; q++)
            topk_merge(best + q * k, k, batch.lists + q * k, k);
    }
    free(batch.lists);
    free(limits);
    return rc;
}

/* Every batch of queries meets every shard, and is merged before the next. */
static int stream(struct experiment *experiment, int rc, const struct neighbor_search *search,
                  struct error *err)
{
    const struct shape *shape = &search->queries->dataset.shape;
    int64_t entries = search->k * max64(search->radii, 1), most = BATCH_ENTRIES / entries, size = 0;
    if (search->radii)
        most = min64(most, BOUNDED_PAIRS / ceil_div(experiment->train.dataset.shape.count,
                                                    experiment->job->team.size));
    rc = experiment_batch_size(experiment, rc, search->queries, most, &size, err);
    if (rc)
        return rc;
    struct found found = {
        .lists = allocate(size * entries, sizeof *found.lists, "lists of neighbours", err)};
    rc = found.lists ? 0 : ERR_RESOURCE;
    for (bool agreed = false; found.rows.end < shape->count && !agreed;) {
        struct series_set queries = {0};
        found.rows = experiment_take(experiment, search->queries,
                                     (struct range){found.rows.end, shape->count}, size);
        found.queries = &queries;
        rc = rc ? rc : experiment_read(experiment, search->queries, found.rows, &queries, err);
        const struct batch batch = batch_for(experiment, search, &queries, found.lists);
        job_enter(experiment->job, PHASE_COMPUTE);
        if (!search->radii)
            rc = compare_in_parts(experiment, rc, batch, range_size(found.rows), err);
        else if (!rc)
            rc = engine_compare_radii(experiment->engine, &batch, search->radii, &experiment->pairs,
                                      err);
        rc = merge_and_consume(experiment, rc, search, &found, &agreed, err);
        series_set_free(&queries);
        experiment_show(experiment, (double)shape_start(shape, found.rows.end) /
                                        (double)shape_start(shape, shape->count));
    }
    free(found.lists);
    return rc;
}

/* Returns the limits of `ids`, lowered to what their own lists now hold. */
static const double *lower_limits(double *limits, const struct neighbor *all, int64_t k,
                                  struct range ids)
{
    for (int64_t id = ids.begin; id < ids.end; id++)
        limits[id] = fmin(limits[id], all[(id + 1) * k - 1].cost);
    return limits + ids.begin;
}

/* Collective. */
static int share_all_limits(struct job *job, const struct neighbor *all, int64_t count, int64_t k,
                            double *limits, struct error *err)
{
    const int64_t most = clamp64(BATCH_ENTRIES / k, 1, count);
    struct neighbor *spare = allocate(most * k, sizeof *spare, "lists of neighbours", err);
    int rc = team_agree(&job->team, spare ? 0 : ERR_RESOURCE, err);
    for (int64_t first = 0; first < count && !rc; first += most)
        rc = share_limits(job, rc, all + first * k, min64(most, count - first), k, spare,
                          limits + first, err);
    free(spare);
    return rc;
}

/* Computes some rows of a block, and adds each pair to the lists of both its series. */
static int add_tile(struct experiment *experiment, const struct neighbor_search *search,
                    const struct block *block, struct range rows, struct neighbor *all,
                    double *limits, struct error *err)
{
    const int64_t k = search->k, first = experiment->shard.first_id;
    const struct range columns = block_columns(block, rows);
    struct series_set queries = {0};
    struct neighbor *lists = allocate((range_size(rows) + range_size(columns)) * k, sizeof *lists,
                                      "lists of neighbours", err);
    int rc =
        lists ? experiment_read(experiment, search->queries, rows, &queries, err) : ERR_RESOURCE;
    if (!rc) {
        struct batch batch = batch_for(experiment, search, &queries, lists);
        batch.columns = (struct range){columns.begin - first, columns.end - first};
        batch.reverse_lists = lists + range_size(rows) * k;
        batch.limits = lower_limits(limits, all, k, rows);
        batch.reverse_limits = lower_limits(limits, all, k, columns);
        rc = experiment_compare(experiment, &batch, err);
        for (int64_t id = rows.begin; id < rows.end && !rc; id++)
            topk_merge(all + id * k, k, lists + (id - rows.begin) * k, k);
        for (int64_t id = block->is_diagonal ? rows.end : columns.begin; id < columns.end && !rc;
             id++)
            topk_merge(all + id * k, k, batch.reverse_lists + (id - columns.begin) * k, k);
    }
    series_set_free(&queries);
    free(lists);
    return rc;
}

/* Each pair is computed once. For that, a rank keeps a list for every series until the end. */
static int fold_over(struct experiment *experiment, int rc, const struct neighbor_search *search,
                     struct error *err)
{
    struct team *team = &experiment->job->team;
    const struct shape *shape = &search->queries->dataset.shape;
    const double share = (double)shape->count * (double)shape->count / 2 / team->size;
    const uint64_t before = experiment->pairs;
    int64_t most = BATCH_ENTRIES / search->k, size = 0;
    rc = experiment_batch_size(experiment, rc, search->queries, most, &size, err);
    if (rc)
        return rc;
    struct neighbor *all =
        allocate(shape->count * search->k, sizeof *all, "lists of neighbours", err);
    double *limits = allocate(shape->count, sizeof *limits, "lists of neighbours", err);
    rc = team_agree(team, all && limits ? 0 : ERR_RESOURCE, err);
    for (int64_t id = 0; id < shape->count && !rc; id++) {
        topk_clear(all + id * search->k, search->k);
        limits[id] = INFINITY;
    }
    for (int index = 0; index < triangle_blocks(team->size) && !rc; index++) {
        const struct block block = triangle_block(shape, team->rank, team->size, index);
        const int64_t step = block.is_diagonal ? experiment_diagonal_rows(experiment, size) : size;
        for (struct range left = block.rows;
             range_size(left) > 0 && range_size(block.columns) > 0 && !rc;) {
            struct range rows = experiment_take(experiment, search->queries, left, step);
            rc = add_tile(experiment, search, &block, rows, all, limits, err);
            left.begin = rows.end;
            experiment_show(experiment, (double)(experiment->pairs - before) / share);
        }
        job_enter(experiment->job, PHASE_REDUCE);
        rc = team_agree(team, rc, err);
        /* Each time that the blocks done have doubled. */
        if (!rc && shares_limits(experiment) && !(index & (index + 1)) &&
            index + 1 < triangle_blocks(team->size))
            rc = share_all_limits(experiment->job, all, shape->count, search->k, limits, err);
    }
    struct found found = {0};
    for (bool agreed = rc != 0; found.rows.end < shape->count && !agreed;) {
        found.rows = range_from(found.rows.end, max64(most, 1), shape->count);
        found.lists = all + found.rows.begin * search->k;
        rc = merge_and_consume(experiment, rc, search, &found, &agreed, err);
    }
    free(all);
    free(limits);
    return rc;
}

int neighbors_find(struct experiment *experiment, int rc, const struct neighbor_search *search,
                   struct error *err)
{
    const struct shape *shape = &search->queries->dataset.shape;
    /* Half of what a shard takes is also within a rank's promised memory. */
    double spare = (double)shape_values(shape, (struct range){0, shape->count}) /
                   experiment->job->team.size * sizeof(float) / 2;
    bool fits = (double)shape->count * (double)search->k <=
                HELD_ENTRIES + spare / sizeof(struct neighbor) / 2;
    bool once =
        experiment_is_symmetric(experiment) && fits && !search->radii && !search->needs_queries;
    rc = once ? fold_over(experiment, rc, search, err) : stream(experiment, rc, search, err);
    experiment->pass++;
    return rc;
}
