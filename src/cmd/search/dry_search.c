/* A dry run of a search: reads a sample of the subject, and adds up the times. */
#include "cmd/search/dry_search.h"

#include <math.h>

#include "core/clock.h"

enum { SAMPLED_VALUES = 1 << 24 };

/* In a rank's list, in the gathered one, and while that is sorted. */
static const double MATCH_BYTES = 3 * sizeof(struct match);

/* With windows, the longest that has any, since the estimate is a bound. Otherwise the one in the
 * middle of the work. */
static int64_t typical_query(const struct search *search)
{
    const struct shape *shape = &search->queries.shape;
    if (!search->matching.windows)
        return shape_find(shape, shape_start(shape, shape->count) / 2);
    int64_t typical = 0;
    for (int64_t query = 0, longest = 0; query < shape->count; query++) {
        const int64_t length = shape_length(shape, query);
        if (length > longest && length <= search->allotment.records->max_length) {
            typical = query;
            longest = length;
        }
    }
    return typical;
}

/* For so many in its share. */
static int64_t samples_held(const struct search *search, int64_t share)
{
    const struct shape *records = search->allotment.records;
    return min64(shape_start(records, records->count),
                 share + 30 * search->queries.shape.max_length);
}

/* Work is counted in samples, of which it takes one page. */
static int turn_page(void *context, double wanted, double *done, struct error *err)
{
    const struct search_sampling *self = context;
    const struct range samples = {0, wanted > 0 ? min64((int64_t)wanted, self->samples) : 1};
    struct loaded page = {0};
    int rc = subject_read(self->search, samples, &page.recording, err);
    rc = rc ? rc : loaded_open(self->search, &page, err);
    loaded_close(&page);
    *done = (double)range_size(samples);
    return rc;
}

/* For each query, those that limit a batch by distance. */
static double matched_tiles(const struct search_sampling *self)
{
    const struct search *search = self->search;
    const double tile = TILE_LENGTHS * shape_mean_length(&search->queries.shape);
    return request_tests(search->request) ? 0 : fmin(self->found, search_share(search) / tile);
}

/* Rank 0 holds a batch's matches, or all the discoveries. */
static double matches_held(const struct search_sampling *self)
{
    const double fitting = floor(BATCH_HITS / (HITS_FOR_A_MATCHED_TILE * matched_tiles(self)));
    return self->found * fmin((double)self->search->queries.shape.count, fmax(fitting, 1));
}

/* Of one pass over the queries. */
static int64_t count_batches(const struct search_sampling *self)
{
    struct job planned = *self->search->job;
    struct search search = *self->search;
    struct sweep sweep = {.search = &search};
    planned.team.size = (int)self->ranks;
    search.job = &planned;
    int64_t batches = 0;
    for (; search.reached.queries < search.queries.shape.count; batches++) {
        sweep_choose_batch(&sweep, 1, HITS_FOR_A_MATCHED_TILE * (int64_t)matched_tiles(self));
        search.reached.queries = sweep.batch.end;
    }
    return batches;
}

/* A subject in pages is read for each batch's tiles, and again as far as those have matches. */
static int add_paging(struct search_sampling *self, int64_t page_values, struct forecast *forecast,
                      struct error *err)
{
    const struct search *search = self->search;
    const struct shape *queries = &search->queries.shape;
    const double page = floor((double)page_values / (double)queries->channels),
                 share = search_share(search) / self->ranks, batches = (double)count_batches(self);
    const double again = fmin(batches, forecast->table.rows / self->ranks * page / share / 2);
    double rate = INFINITY;
    const int rc = dry_run_rate(turn_page, self, page, page, &rate, err);
    forecast->reading += (batches * search_passes(search) + again) * share / rate;
    return rc;
}

static int measure(struct search *search, int64_t ranks, struct forecast *forecast,
                   struct error *err)
{
    const struct search_request *request = search->request;
    const int64_t share = ceil_div((int64_t)search_share(search), ranks);
    struct search_sampling sampling = {
        search, (double)ranks,
        .samples = min64(share, SAMPLED_VALUES / search->allotment.records->channels),
        .typical = typical_query(search)};
    const struct range read = {0, samples_held(search, sampling.samples)};
    const double started = clock_seconds();
    search->allotment.share = read;
    search->allotment.with_neighbors = false;
    int rc = subject_choose(search, &search->subject, err);
    rc = rc ? rc : subject_survey(search, read, read.end, err);
    rc = rc ? rc : subject_open_scanners(search, err);
    forecast->reading = (clock_seconds() - started) * (request->decoys == DECOYS_SUBJECT ? 2 : 1) *
                        (double)samples_held(search, share) / (double)read.end;
    double rate = 0;
    rc = rc ? rc : sampling_add_scan(&sampling, forecast, &rate, err);
    rc = rc || !request_tests(request) ? rc : sampling_add_grading(&sampling, forecast, err);
    const double pass = forecast->computing / search_passes(search);
    rc = rc ? rc : sampling_add_matches(&sampling, rate, forecast, err);
    const double held = matches_held(&sampling);
    if (request_tests(request) && search_tests_twice(held / (double)ranks, share))
        forecast->computing += pass;
    forecast->match_bytes = MATCH_BYTES * held;
    search->allotment.records = &search->subject.dataset.shape;
    const int64_t values = budget_values(search->job, search->engine, &forecast->demand);
    const bool has_pages = values > 0 && values < forecast->demand.values;
    return rc || !has_pages ? rc : add_paging(&sampling, values, forecast, err);
}

int search_dry_run(struct search *self, struct error *err)
{
    const struct shape *records = self->allotment.records;
    const int64_t ranks = dry_run_ranks(self->job), total = shape_start(records, records->count);
    const double started = clock_seconds();
    self->allotment.share = allotment_share(records, 0, ranks);
    struct forecast forecast = {subject_demand(self, samples_held(self, ceil_div(total, ranks))),
                                .is_upper_bound = self->request->method != METHOD_FREE};
    /* Each rank sizes its samples by its own clock, so none may wait for another. */
    struct job *job = self->job, alone = *job;
    alone.team = (struct team){.size = 1, .local_size = 1};
    self->job = &alone;
    const int rc = measure(self, ranks, &forecast, err);
    subject_unload(self);
    self->job = job;
    if (forecast.table.rows > 0)
        job_report(job, "estimated_matches", "%.0f", forecast.table.rows);
    return dry_run_report(job, rc, self->engine, &forecast, started, err);
}
