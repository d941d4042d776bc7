#include "algo/pairs/neighbor_lists.h"

#include <string.h>

#include "algo/pairs/pair_space.h"

struct batch lists_batch(const struct comparison *comparison,
                         const struct neighbor_request *request, const struct series_set *queries,
                         struct neighbor *lists)
{
    const struct range ids = comparison->shard.ids;
    struct batch batch = {
        .queries = queries, .columns = {0, range_size(ids)}, .k = request->k, .lists = lists};
    /* The lists of several shards or tiles are merged by their costs. */
    batch.wants_only_order = request->wants_only_order &&
                             comparison->context->partition.shards == 1 && !comparison->shard.tiles;
    batch.most_held_pairs = context_scaled(comparison->context, BOUNDED_PAIRS);
    if (request->folds) {
        batch.query_folds = request->folds + queries->first_id;
        batch.shard_folds = request->folds + ids.begin;
        batch.fold_margin = request->fold_margin;
    }
    return batch;
}

/* A dry run's sample may have fewer than k candidates for a query. Its lists are completed with the
 * last neighbour that was found, or with the sample's first series, so that a consumer needs no
 * checks. */
static void fill_unused_slots(struct neighbor *slots, int64_t count)
{
    struct neighbor filler = {.cost = 1};
    for (struct neighbor *slot = slots; slot < slots + count; slot++)
        filler = *slot = slot->id == NO_NEIGHBOR ? filler : *slot;
}

int lists_merge(const struct comparison *comparison, struct team *team,
                const struct neighbor_request *request, struct neighbor *lists, int64_t queries,
                struct error *err)
{
    const int64_t count = queries * parameter_grid_size(request->grid);
    if (context_is_dry(comparison->context))
        fill_unused_slots(lists, count * request->k);
    return team_merge_topk(team, 0, lists, count, request->k, err);
}

bool lists_share_their_limits(const struct comparison *comparison, int ranks)
{
    const struct context *context = comparison->context;
    return ranks > 1 && context->resources.pruning != PRUNING_NONE && !context_is_dry(context);
}

int lists_share_limits(struct context *context, struct team *team, const struct neighbor *lists,
                       int64_t count, int64_t k, struct neighbor *merged, double *limits,
                       struct error *err)
{
    context_enter(context, PHASE_REDUCE);
    memcpy(merged, lists, (size_t)(count * k) * sizeof *lists);
    const int rc = team_merge_topk(team, 0, merged, count, k, err);
    for (int64_t i = 0; i < count && !rc; i++)
        limits[i] = merged[(i + 1) * k - 1].cost;
    return rc;
}
