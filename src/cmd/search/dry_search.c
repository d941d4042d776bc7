/* A dry run of a search. It times the first queries on the start of the subject, without bounds. */
#include <math.h>

#include "cmd/dry_run.h"
#include "cmd/search/sweep.h"
#include "core/clock.h"
#include "core/random.h"
#include "core/significance.h"

enum { SAMPLED_VALUES = 1 << 24, MOST_SAMPLED_QUERIES = 1 << 12 };

/* Work is counted in positions times query samples. */
static int scan_sample(void *context, double wanted, double *done, struct error *err)
{
    struct search *search = context;
    const struct shape *shape = &search->queries.shape;
    const bool windows = search->matching.windows;
    const double positions = wanted / shape_mean_length(shape);
    const int64_t held =
        range_size(search->whole.recording.held) - shape->max_length * 2 * (TILE_LENGTHS + 2);
    const int64_t samples =
        clamp64((int64_t)positions, 1, windows ? min64(held, DETAIL_HITS) : held);
    const int64_t most =
        min64(shape->count, windows ? DETAIL_HITS / samples : MOST_SAMPLED_QUERIES);
    struct sweep sweep = {.search = search};
    struct series_set queries = {0};
    struct scan scan = {0};
    const struct hit *hits = NULL;
    search->allotment.share = (struct range){0, samples};
    int rc = series_set_copy(
        &queries, &search->queries,
        (struct range){0, clamp64((int64_t)(positions / (double)samples), 1, most)}, err);
    rc = rc ? rc : sweep_start(&sweep, &queries, err);
    rc =
        rc ? rc
           : stretches_plan(
                 &sweep, (struct view){search->whole.scanner, &sweep.queries, .in_detail = windows},
                 &scan, err);
    rc = rc || scan.count == 0
             ? rc
             : search->whole.scanner->scan(search->whole.scanner, &scan, &hits, err);
    *done = 0;
    for (const struct stretch *stretch = scan.stretches;
         !rc && stretch < scan.stretches + scan.count; stretch++)
        *done +=
            (double)range_size(stretch->positions) * (double)shape_length(shape, stretch->query);
    series_set_free(&queries);
    sweep_close(&sweep);
    return rc;
}

/* Of one query on one rank. */
struct grading_load {
    int64_t sampled, graded;
};

/* Work is counted in queries. The costs are made up, since their values do not change the time. */
static int grade_sample(void *context, double wanted, double *done, struct error *err)
{
    (void)err;
    const struct grading_load *load = context;
    struct random random = random_start(0, 0);
    double costs[FULL_SAMPLE];
    for (int64_t query = 0; (*done = (double)query) < wanted; query++) {
        for (int64_t i = 0; i < load->sampled; i++)
            costs[i] = random_uniform(&random);
        const struct yardstick yardstick = yardstick_of(costs, load->sampled);
        for (int64_t i = 0; i < load->graded; i++)
            (void)grade_of(yardstick, random_uniform(&random));
    }
    return 0;
}

/* Beside a GPU, grading the tiles of short queries takes as long as scanning them. */
static int add_grading(const struct search *self, struct forecast *forecast, struct error *err)
{
    const struct shape *records = self->allotment.records;
    const double length = shape_mean_length(&self->queries.shape), queries = self->due / length;
    const int64_t tiles =
        ceil_div(shape_start(records, records->count), TILE_LENGTHS * (int64_t)length);
    struct grading_load load = {min64(tiles, FULL_SAMPLE),
                                .graded = ceil_div(tiles, dry_run_ranks(self->job))};
    double rate = 0;
    const int rc = dry_run_rate(grade_sample, &load, 1, queries, &rate, err);
    forecast->computing += queries / rate / fmin(self->job->threads, queries);
    return rc;
}

int search_dry_run(struct search *self, struct error *err)
{
    const struct search_request *request = self->request;
    const struct shape *records = self->allotment.records;
    const int64_t total = shape_start(records, records->count),
                  longest = self->queries.shape.max_length;
    const double started = clock_seconds();
    self->allotment.share = allotment_share(records, 0, dry_run_ranks(self->job));
    const int64_t share = ceil_div(total, dry_run_ranks(self->job));
    const int64_t held = min64(total, share + 30 * longest);
    const int64_t sampled =
        min64(total, min64(share, SAMPLED_VALUES / records->channels) + 30 * longest);
    struct forecast forecast = {subject_demand(self, held),
                                .is_upper_bound = request->method != METHOD_FREE};
    self->allotment.with_neighbors = false;
    int rc = subject_choose(self, &self->subject, err);
    rc = rc ? rc : subject_read(self, (struct range){0, sampled}, &self->whole.recording, err);
    rc = rc ? rc : loaded_open(self, &self->whole, err);
    const double readings = (request->subject_norm == SUBJECT_NORM_NONE ? 1 : 1.5) *
                            (request->decoys == DECOYS_SUBJECT ? 2 : 1);
    forecast.reading = (clock_seconds() - started) * readings * (double)held / (double)sampled;
    double rate = 0;
    const double work = self->due * (double)share;
    rc = rc ? rc : dry_run_rate(scan_sample, self, 1e7, work, &rate, err);
    forecast.computing = work / rate;
    rc = rc || !request_tests(request) ? rc : add_grading(self, &forecast, err);
    subject_unload(self);
    return dry_run_report(self->job, rc, self->engine, &forecast, started, err);
}
