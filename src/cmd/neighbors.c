#include "cmd/neighbors.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/triangle.h"

enum {
    BATCH_ENTRIES = 1 << 19,
    HELD_ENTRIES = 1 << 21, /* of all series' lists, when each pair is computed once */
    BOUNDED_PAIRS = 1 << 21 /* whose bounds the search over radii keeps */
};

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
        if (!rc)
            rc = search->radii ? engine_compare_radii(experiment->engine, &batch, search->radii,
                                                      &experiment->pairs, err)
                               : experiment_compare(experiment, &batch, err);
        rc = merge_and_consume(experiment, rc, search, &found, &agreed, err);
        series_set_free(&queries);
        experiment_show(experiment, (double)shape_start(shape, found.rows.end) /
                                        (double)shape_start(shape, shape->count));
    }
    free(found.lists);
    return rc;
}

/* Computes some rows of a block, and adds each pair to the lists of both its series. */
static int add_tile(struct experiment *experiment, const struct neighbor_search *search,
                    const struct block *block, struct range rows, struct neighbor *all,
                    struct error *err)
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
    rc = team_agree(team, all ? 0 : ERR_RESOURCE, err);
    if (!rc)
        topk_clear(all, shape->count * search->k);
    for (int index = 0; index < triangle_blocks(team->size) && !rc; index++) {
        const struct block block = triangle_block(shape, team->rank, team->size, index);
        const int64_t step = block.is_diagonal ? experiment_diagonal_rows(experiment, size) : size;
        for (struct range left = block.rows;
             range_size(left) > 0 && range_size(block.columns) > 0 && !rc;) {
            struct range rows = experiment_take(experiment, search->queries, left, step);
            rc = add_tile(experiment, search, &block, rows, all, err);
            left.begin = rows.end;
            experiment_show(experiment, (double)(experiment->pairs - before) / share);
        }
        job_enter(experiment->job, PHASE_REDUCE);
        rc = team_agree(team, rc, err);
    }
    struct found found = {0};
    for (bool agreed = rc != 0; found.rows.end < shape->count && !agreed;) {
        found.rows = range_from(found.rows.end, max64(most, 1), shape->count);
        found.lists = all + found.rows.begin * search->k;
        rc = merge_and_consume(experiment, rc, search, &found, &agreed, err);
    }
    free(all);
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
