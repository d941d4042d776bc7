#include "cmd/neighbor_lists.h"

#include <string.h>

#include "cmd/device.h"

struct batch lists_batch(const struct experiment *experiment, const struct neighbor_search *search,
                         const struct series_set *queries, struct neighbor *lists)
{
    struct batch batch = {.queries = queries,
                          .columns = {0, range_size(experiment->own)},
                          .k = search->k,
                          .lists = lists};
    if (search->folds) {
        batch.query_folds = search->folds + queries->first_id;
        batch.shard_folds = search->folds + experiment->own.begin;
    }
    return batch;
}

int lists_merge_and_consume(struct experiment *experiment, int rc,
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

bool lists_are_limited_together(const struct experiment *experiment)
{
    return experiment->job->team.size > 1 && device_pruning(experiment->job) != PRUNING_NONE;
}

int lists_share_limits(struct job *job, int rc, const struct neighbor *lists, int64_t count,
                       int64_t k, struct neighbor *spare, double *limits, struct error *err)
{
    job_enter(job, PHASE_REDUCE);
    const bool is_ready = !rc && lists && spare && limits;
    if (is_ready)
        memcpy(spare, lists, (size_t)(count * k) * sizeof *lists);
    rc = team_merge_topk(&job->team, rc, spare, count, k, err);
    for (int64_t i = 0; i < count && !rc && is_ready; i++)
        limits[i] = spare[(i + 1) * k - 1].cost;
    return rc;
}
