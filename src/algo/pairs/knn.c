#include "algo/pairs/knn.h"

#include <stdlib.h>

#include "algo/pairs/neighbors.h"
#include "core/path.h"

struct knn {
    struct comparison comparison;
    int64_t k;
    const struct knn_sink *sink;
    const struct found *found; /* the batch that is being delivered; its entries are the results */
};

struct path_sizes knn_path_sizes(const struct metric *metric, const struct shape *train,
                                 const struct shape *queries)
{
    return (struct path_sizes){metric_paths(metric, train->channels),
                               queries->max_length + train->max_length, train->max_length,
                               path_bytes(metric, queries, train)};
}

static int trace_entry(void *state, int64_t entry, int64_t path, unsigned char *steps,
                       struct error *err)
{
    struct knn *self = state;
    struct shard *shard = &self->comparison.shard;
    const struct metric *metric = &self->comparison.metric;
    const struct neighbor *neighbor = &self->found->lists[entry];
    const struct series_set *queries = &self->found->queries;
    const int64_t query = self->found->rows.begin + entry / self->k - queries->first_id;
    if (query < 0 || query >= queries->shape.count || !range_holds(shard->ids, neighbor->id))
        return 0;
    /* If the host does not hold the whole shard, the neighbour is read again. */
    struct series_set reread = {0};
    const struct series_set *set = shard_is_on_host(shard) ? &shard->loaded : &reread;
    const int64_t channels = source_shape(shard->source)->channels;
    int rc = 0;
    if (set == &reread)
#pragma omp critical(reading)
        rc = shard_read(shard, shard->source, (struct range){neighbor->id, neighbor->id + 1},
                        &reread, err);
    if (!rc)
        rc = path_find(metric, (struct path_side){queries, query, path, 0},
                       (struct path_side){set, neighbor->id - set->first_id, path, neighbor->shift},
                       channels / metric_paths(metric, channels), steps, err);
    series_set_free(&reread);
    return rc;
}

static int deliver_entry(void *state, int64_t entry, const struct warping_paths *paths,
                         struct error *err)
{
    const struct knn *self = state;
    const struct neighbor *neighbor = &self->found->lists[entry];
    const struct knn_result result = {self->found->rows.begin + entry / self->k,
                                      entry % self->k + 1,
                                      neighbor->id,
                                      metric_distance(&self->comparison.metric, neighbor->cost),
                                      neighbor->shift,
                                      paths};
    return self->sink->add(self->sink->base.state, &result, err);
}

static int deliver(void *state, const struct found *found, struct error *err)
{
    struct knn *self = state;
    self->found = found;
    int rc = 0;
    for (int64_t entry = 0; entry < range_size(found->rows) * self->k && !rc; entry++)
        rc = deliver_entry(self, entry, NULL, err);
    return rc;
}

static struct path_sizes path_sizes(const struct comparison *comparison)
{
    return knn_path_sizes(&comparison->metric, source_shape(comparison->train),
                          source_shape(comparison->queries));
}

static int deliver_with_paths(void *state, const struct found *found, struct error *err)
{
    struct knn *self = state;
    const struct comparison *comparison = &self->comparison;
    const struct tracing tracing = {path_sizes(comparison), range_size(found->rows) * self->k,
                                    trace_entry, deliver_entry, self};
    self->found = found;
    return paths_trace(comparison->context, &tracing, err);
}

int knn_run(struct context *context, const struct knn_parameters *parameters, struct source *train,
            struct source *queries, const struct knn_sink *sink, struct pair_figures *figures,
            struct error *err)
{
    struct knn self = {.k = parameters->k, .sink = sink};
    struct comparison *comparison = &self.comparison;
    int32_t *folds = NULL;
    int rc =
        comparison_open(comparison, context, &parameters->metric, train, queries, &sink->base, err);
    rc = rc ? rc : neighbors_check_k(comparison, self.k, comparison_is_one_set(comparison), err);
    if (!rc && comparison_is_one_set(comparison))
        rc = neighbors_own_folds(train, &folds, err);
    if (parameters->traces_paths)
        paths_declare(context, path_sizes(comparison),
                      (double)source_shape(comparison->queries)->count * (double)self.k);
    neighbors_declare(comparison, self.k, 0);
    rc = rc ? rc : comparison_start(comparison, self.k, 0, err);
    const struct neighbor_request request = {
        comparison->queries,
        self.k,
        folds,
        .consume = parameters->traces_paths ? NULL : deliver,
        .trace = parameters->traces_paths ? deliver_with_paths : NULL,
        .traced_at_a_time = paths_at_a_time(path_sizes(comparison)),
        .state = &self};
    rc = rc ? rc : neighbors_find(comparison, &request, err);
    rc = comparison_finish(comparison, rc, figures, err);
    comparison_close(comparison);
    free(folds);
    return rc;
}
