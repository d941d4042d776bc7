#include "cmd/neighbors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cmd/checkpoint.h"
#include "cmd/device.h"
#include "cmd/dry_run.h"
#include "cmd/neighbor_lists.h"
#include "core/memory.h"

enum {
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

/* Collective. Each part is pruned by what all ranks found in the earlier ones; alone, a rank would
 * know only its own k-th best, and prune less the more ranks there are. */
static int compare_in_parts(struct experiment *experiment, int rc, struct batch batch,
                            int64_t count, struct error *err)
{
    const int64_t k = batch.k, columns = batch.columns.end;
    const int64_t smallest = experiment->train.dataset.shape.count / experiment->job->team.size >>
                             GROWTH_BITS * (SHARED_PARTS - 1);
    if (!lists_are_limited_together(experiment) || experiment->metric.rotate ||
        smallest < FEWEST_IN_A_PART)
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
            rc = lists_share_limits(experiment->job, rc, best, count, k, batch.lists, limits, err);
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
    const int64_t first = experiment->reached.queries, samples = shape_start(shape, shape->count);
    if (first > 0)
        experiment_skip(experiment, (double)shape_start(shape, first) / (double)samples);
    struct found found = {
        {first, first},
        .lists = allocate(size * entries, sizeof *found.lists, "lists of neighbours", err)};
    rc = found.lists ? 0 : ERR_RESOURCE;
    for (bool agreed = false; found.rows.end < shape->count && !agreed;) {
        struct series_set queries = {0};
        found.rows = experiment_take(experiment, search->queries,
                                     (struct range){found.rows.end, shape->count}, size);
        found.queries = &queries;
        rc = experiment_read_together(experiment, rc, search->queries, found.rows, &queries, err);
        const struct batch batch = lists_batch(experiment, search, &queries, found.lists);
        job_enter(experiment->job, PHASE_COMPUTE);
        if (!search->radii)
            rc = compare_in_parts(experiment, rc, batch, range_size(found.rows), err);
        else if (!rc)
            rc = experiment_compare_radii(experiment, &batch, search->radii, err);
        rc = lists_merge_and_consume(experiment, rc, search, &found, &agreed, err);
        series_set_free(&queries);
        experiment_show(experiment, (double)shape_start(shape, found.rows.end) / (double)samples);
        experiment->reached.queries = found.rows.end;
        rc = checkpoint_offer(experiment->job, rc, NULL, NULL, err);
    }
    free(found.lists);
    return rc;
}

bool neighbors_meet_once(const struct experiment *experiment, int64_t k)
{
    /* Every slice of rows fills each series' list anew, at so much work for an entry. With long
     * lists of cheap pairs that is more than the other order would cost. */
    enum { SHORT_LIST = 16, ENTRY_WORK = 5000 };
    const struct shape *shape = &experiment->train.dataset.shape;
    const struct job *job = experiment->job;
    const double ranks = (double)dry_run_ranks(job);
    const double slice_work = metric_pair_work(&experiment->metric, shape, shape) *
                              (double)shape->count / ranks / DIAGONAL_SLICES;
    /* Half of what a shard takes is also within a rank's promised memory. */
    double spare =
        (double)shape_values(shape, (struct range){0, shape->count}) / ranks * sizeof(float) / 2;
    if (job->options.memory > 0)
        spare = fmin(spare, job->options.memory / 8);
    return experiment_is_symmetric(experiment) &&
           (k <= SHORT_LIST || (double)k * ENTRY_WORK < slice_work) &&
           (double)shape->count * (double)k <= HELD_ENTRIES + spare / sizeof(struct neighbor) / 2;
}

int neighbors_find(struct experiment *experiment, int rc, const struct neighbor_search *search,
                   struct error *err)
{
    const bool once = neighbors_meet_once(experiment, search->k) && !search->radii &&
                      !search->needs_queries && experiment->reached.queries == 0;
    if (experiment->pass == experiment->reached.pass) {
        rc = once || experiment->reached.is_touring
                 ? neighbors_find_once(experiment, rc, search, err)
                 : stream(experiment, rc, search, err);
        experiment->reached = (struct reached){.pass = experiment->pass + 1};
    }
    experiment->pass++;
    return rc;
}
