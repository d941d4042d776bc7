#include "algo/search/state.h"

#include <stdlib.h>

#include "core/path.h"

struct metric search_metric(const struct search *self, int64_t length)
{
    struct metric metric = self->matching.metric;
    const int64_t radius = search_radius(self->parameters, length);
    metric.radius = radius == NO_BAND ? length - 1 : min64(radius, length - 1);
    return metric;
}

double search_threshold(const struct search *self)
{
    const double limit = self->parameters->max_distance;
    return isfinite(limit) ? metric_threshold(&self->matching.metric, limit) : limit;
}

double search_mean_share(const struct search *self)
{
    const struct shape *records = self->allotment.records;
    return (double)shape_start(records, records->count) / self->context->partition.shards;
}

/* `measured` is the share of windows that no lower bound rules out. */
static double position_work(const struct search *self, int64_t length, double measured)
{
    double cells = (double)length;
    if (self->matching.windows)
        cells *= 1 + measured * (double)min64(2 * search_metric(self, length).radius, length);
    return cells * (double)(2 * self->queries.shape.channels + 2);
}

double search_query_work(const struct search *self, int64_t length)
{
    const double usually_measured = search_tests_significance(self->parameters) ? 0.3 : 0.03;
    return search_mean_share(self) * position_work(self, length, usually_measured);
}

double search_position_work(const struct search *self, int64_t length)
{
    return position_work(self, length, 1);
}

struct match search_match(const struct search *search, int64_t query, struct hit hit)
{
    const int64_t known =
        search->matching.windows ? shape_length(&search->queries.shape, query) : 1;
    return (struct match){query, .span = {hit.position, hit.position + known}, .cost = hit.cost};
}

bool search_owns(const struct search *search, const struct match *match)
{
    const struct allotment *allotment = &search->allotment;
    const int64_t position = search->matching.windows ? match->span.begin : match->span.end - 1;
    const int64_t begin = shape_start(allotment->records, shape_find(allotment->records, position));
    const int64_t tile =
        position -
        (position - begin) % (TILE_LENGTHS * shape_length(&search->queries.shape, match->query));
    return allotment->share.begin <= tile && tile < allotment->share.end;
}

/* A partial batch stays in later checkpoints until another replaces it, so it counts only if the
 * search has not moved on since. */
enum batch_stage search_saved_stage(const struct search *search)
{
    const struct partial_batch *saved = &search->partial_batch;
    const bool is_next =
        saved->stage == STAGE_PATHS
            ? saved->delivered == search->delivered
            : saved->pass == search->cursor.pass && saved->queries.begin == search->cursor.queries;
    return is_next ? (enum batch_stage)saved->stage : STAGE_NONE;
}

struct path_sizes match_path_sizes(const struct search_parameters *parameters,
                                   const struct shape *records, const struct shape *queries)
{
    const struct matching matching = search_matching(parameters);
    const int64_t length = queries->max_length, reach = matching_reach(&matching, length);
    const struct shape query = {1, queries->channels, length, length, NULL},
                       match = {1, queries->channels, reach, reach, NULL};
    struct metric metric = matching.metric;
    metric.radius = matching.windows ? search_radius(parameters, length) : NO_BAND;
    const int64_t tracing = matching.windows || matching.steps == STEPS_CLASSIC
                                ? path_bytes(&metric, &query, &match)
                                : path_bounded_bytes(length, reach);
    /* A match's samples are copied, and with pages also read again. */
    const int64_t samples =
        2 * reach * queries->channels * (int64_t)precision_size(metric.precision);
    return (struct path_sizes){metric_paths(&metric, queries->channels), length + reach,
                               records->max_length, tracing + samples};
}

int loaded_open(const struct search *self, struct loaded_samples *loaded, struct error *err)
{
    return self->engine->backend->open_scanner(self->engine, &loaded->recording, &self->matching,
                                               &loaded->scanner, err);
}

void loaded_close(struct loaded_samples *loaded)
{
    scanner_close(loaded->scanner);
    if (loaded->recording.on_device)
        loaded->recording.on_device->close(loaded->recording.on_device);
    free(loaded->recording.values);
    *loaded = (struct loaded_samples){0};
}
