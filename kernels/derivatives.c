/* DDTW and WDDTW on a tuned back end: it gets the derivatives of the shard and of the queries, and
 * computes DTW or WDTW of those, with all their kernels and bounds. */
#include <string.h>

#include "core/derivative.h"
#include "core/memory.h"
#include "kernels/backend.h"

struct deriving {
    struct engine base, *inner;
    struct backend backend;
    struct series_set shard;
    int threads;
};

static struct engine *enter(struct deriving *self)
{
    memcpy(self->inner->settled, self->base.settled, sizeof self->base.settled);
    self->inner->pruning = self->base.pruning;
    self->inner->scratch_bytes = self->base.scratch_bytes;
    self->inner->expected_pairs = self->base.expected_pairs;
    metric_retune(&self->inner->metric, &self->base.metric);
    return self->inner;
}

static int leave(struct deriving *self, struct series_set *queries, int rc)
{
    memcpy(self->base.settled, self->inner->settled, sizeof self->base.settled);
    memcpy(self->base.strategy, self->inner->strategy, sizeof self->base.strategy);
    series_set_free(queries);
    return rc;
}

static int deriving_load(struct engine *engine, const struct series_set *shard,
                         const struct metric *metric, struct error *err)
{
    struct deriving *self = (struct deriving *)engine;
    const struct metric rest = metric_after_derivative(metric);
    engine->shard = shard;
    engine->metric = *metric;
    const int rc = derivatives_make(shard, self->threads, &self->shard, err);
    return rc ? rc : self->inner->backend->load(enter(self), &self->shard, &rest, err);
}

static int deriving_compare(struct engine *engine, const struct batch *batch, struct error *err)
{
    struct deriving *self = (struct deriving *)engine;
    struct series_set queries = {0};
    struct batch own = *batch;
    own.queries = &queries;
    const int rc = derivatives_make(batch->queries, self->threads, &queries, err);
    return leave(self, &queries, rc ? rc : self->inner->backend->compare(enter(self), &own, err));
}

static int deriving_compare_listed(struct engine *engine, const struct pair_list *pairs,
                                   struct error *err)
{
    struct deriving *self = (struct deriving *)engine;
    struct series_set queries = {0};
    const struct pair_list own = {&queries, pairs->starts, pairs->members, pairs->costs};
    const int rc = derivatives_make(pairs->queries, self->threads, &queries, err);
    return leave(self, &queries,
                 rc ? rc : self->inner->backend->compare_listed(enter(self), &own, err));
}

static int deriving_align(struct engine *engine, const struct align_batch *batch, struct error *err)
{
    struct deriving *self = (struct deriving *)engine;
    struct series_set centers = {0};
    struct align_batch own = *batch;
    own.centers = &centers;
    const int rc = derivatives_make(batch->centers, self->threads, &centers, err);
    return leave(self, &centers, rc ? rc : self->inner->backend->align(enter(self), &own, err));
}

struct engine *engine_drop_derivatives(struct engine *engine)
{
    struct deriving *self = (struct deriving *)engine;
    if (engine->backend->load != deriving_load)
        return engine;
    struct engine *inner = self->inner;
    series_set_free(&self->shard);
    free(self);
    return inner;
}

static void deriving_close(struct engine *engine)
{
    engine = engine_drop_derivatives(engine);
    engine->backend->close(engine);
}

int engine_add_derivatives(struct engine **engine, const struct metric *metric, int threads,
                           struct error *err)
{
    const struct backend *inner = (*engine)->backend;
    if (!metric_traits(metric)->takes_derivative || !inner->is_tuned)
        return 0;
    struct deriving *self = allocate(1, sizeof *self, "derivatives", err);
    if (!self)
        return ERR_RESOURCE;
    *self = (struct deriving){**engine,
                              *engine,
                              {.name = inner->name,
                               .load = deriving_load,
                               .compare = deriving_compare,
                               .compare_listed = deriving_compare_listed,
                               .close = deriving_close,
                               .lists_candidates = inner->lists_candidates,
                               .align = deriving_align},
                              .threads = threads};
    self->base.backend = &self->backend;
    *engine = &self->base;
    return 0;
}
