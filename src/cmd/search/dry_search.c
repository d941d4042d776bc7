/* A dry run of a search. It times some queries on the start of the subject. */
#include <math.h>
#include <stdlib.h>

#include "cmd/dry_run.h"
#include "cmd/search/sweep.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/significance.h"

enum { SAMPLED_VALUES = 1 << 24, MOST_SAMPLED_QUERIES = 1 << 12, FEWEST_WINDOWS = 16 };

/* Work is counted in positions times query samples. */
static const double FIRST_WORK = 1e7;

/* In a shorter sample many threads are unevenly loaded, which can double the time for a match. */
static const double RANKING_SECONDS = 1;

struct sampling {
    struct search *search; /* as a lone rank's */
    double ranks;
    int64_t samples; /* of the subject, in which a tile may begin */
    int64_t typical; /* query */
    struct shape one_record;

    /* What the latest ranking foretells for each query. */
    double seconds, matches;
};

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

/* Shortens the share to suit the work, and returns the queries that go with it. Windows need a
 * record that is long enough, and seeds a whole subject, so for these the sample poses as both. */
static struct range choose_sample(struct sampling *self, double wanted, int64_t fewest)
{
    struct search *search = self->search;
    const struct shape *shape = &search->queries.shape;
    const bool windows = search->matching.windows;
    const int64_t length = shape_length(shape, self->typical);
    const double positions = wanted / (double)length;
    fewest = min64(fewest, shape->count);
    const int64_t samples =
        clamp64((int64_t)positions / fewest, 1,
                windows ? min64(self->samples, DETAIL_HITS / fewest) : self->samples);
    const int64_t most =
        min64(shape->count, windows ? DETAIL_HITS / samples : MOST_SAMPLED_QUERIES);
    const int64_t count =
        clamp64((int64_t)(positions / (double)samples), fewest, max64(most, fewest));
    search->allotment.share = (struct range){0, samples};
    if (search->request->method != METHOD_FREE) {
        const int64_t size = min64(search->whole.recording.held.end, samples + shape->max_length);
        self->one_record = (struct shape){1, shape->channels, size, size, NULL};
        search->allotment.records = &self->one_record;
        search->allotment.share.end = size;
    }
    return range_from(min64(self->typical, shape->count - count), count, shape->count);
}

/* That a rank scans, for all queries. */
static double all_positions(const struct sampling *self)
{
    const struct search *search = self->search;
    return search_share(search) / self->ranks * search->due /
           shape_mean_length(&search->queries.shape);
}

/* With free ends every stretch repeats a halo, which counts for less in the job's longer ones. */
static double halo_factor(const struct sampling *self)
{
    const struct search *search = self->search;
    const struct scanner *scanner = search->whole.scanner;
    const double length = shape_mean_length(&search->queries.shape);
    const double stretch =
        fmin(fmin((double)scanner->longest_stretch, search_share(search) / self->ranks),
             all_positions(self) / (double)scanner->lanes_of_work);
    return search->matching.windows ? 1 : 1 + 2 * length / fmax(stretch, TILE_LENGTHS * length);
}

/* A long query's sample has too few tiles to fill the device, so they are repeated; and a whole
 * tile of its windows could take minutes, so they are cut short. Free the new stretches. */
static int fit_to_device(const struct sampling *self, double wanted, struct scan *scan,
                         struct stretch **stretches, struct error *err)
{
    const struct search *search = self->search;
    const double length = (double)shape_length(&search->queries.shape, self->typical);
    const double tiles = all_positions(self) / (TILE_LENGTHS * length);
    const int64_t lanes = wanted > 0 ? search->whole.scanner->lanes_of_work : 1;
    const int64_t count = max64(scan->count, (int64_t)fmin((double)lanes, tiles));
    if (!(*stretches = allocate(count, sizeof **stretches, "a sample", err)))
        return ERR_RESOURCE;
    const int64_t windows = max64((int64_t)(wanted / length / (double)count), FEWEST_WINDOWS);
    for (int64_t i = 0, hits = 0; i < count; i++) {
        struct stretch *stretch = *stretches + i;
        *stretch = scan->stretches[i * scan->count / count];
        if (search->matching.windows)
            stretch->positions =
                range_from(stretch->positions.begin, windows, stretch->positions.end);
        stretch->first_hit = hits;
        hits += stretch_hits(stretch, scan->in_detail);
    }
    scan->stretches = *stretches;
    scan->count = count;
    return 0;
}

/* Windows go in detail and without a ceiling, so that no bound spares one. */
static int scan_sample(void *context, double wanted, double *done, struct error *err)
{
    struct sampling *self = context;
    struct search *search = self->search;
    struct scanner *scanner = search->whole.scanner;
    struct sweep sweep = {.search = search};
    const struct view view = {scanner, &sweep.queries, .in_detail = search->matching.windows};
    struct series_set queries = {0};
    struct scan scan = {0};
    struct stretch *stretches = NULL;
    const struct hit *hits = NULL;
    int rc = series_set_copy(&queries, &search->queries, choose_sample(self, wanted, 1), err);
    rc = rc ? rc : sweep_start(&sweep, &queries, err);
    rc = rc ? rc : stretches_plan(&sweep, view, &scan, err);
    if (!rc && scan.count > 0 && !(rc = fit_to_device(self, wanted, &scan, &stretches, err)))
        rc = scanner->scan(scanner, &scan, &hits, err);
    *done = 0;
    for (int64_t i = 0; i < scan.count && !rc; i++)
        *done += (double)(scan.stretches[i].positions.end - scan.stretches[i].from) *
                 (double)shape_length(&sweep.queries.shape, scan.stretches[i].query);
    free(stretches);
    series_set_free(&queries);
    sweep_close(&sweep);
    return rc;
}

/* A real search of the sample, for what follows the scan. If --top would crowd the sample, it is
 * lowered in proportion. Matches are chosen by one thread for each query, so each gets one. */
static int rank_sample(void *context, double wanted, double *done, struct error *err)
{
    enum { TILES_FOR_A_MATCH = 8 };
    struct sampling *self = context;
    *done = 0;
    if (wanted == 0) /* even one match of a long query takes seconds */
        return 0;
    const struct range chosen = choose_sample(self, wanted, self->search->job->threads);
    struct search trial = *self->search;
    struct search_request request = *trial.request;
    const struct shape *shape = &self->search->queries.shape;
    const double top = (double)request.top, queries = (double)range_size(chosen);
    const double length =
        (double)(shape_start(shape, chosen.end) - shape_start(shape, chosen.begin)) / queries;
    const double tile = TILE_LENGTHS * length;
    const double samples = fmax((double)range_size(trial.allotment.share), tile);
    const double whole = fmax(search_share(&trial) / samples, 1);
    const double fitting = fmax(2, fmax(top / whole, samples / tile / TILES_FOR_A_MATCH));
    request.top = fitting < top ? (int64_t)fitting : request.top;
    trial.request = &request;
    trial.result = NULL;
    trial.reached.queries = chosen.begin;
    trial.queries.shape.count = chosen.end;

    double *seconds = trial.job->phase_seconds;
    job_enter(trial.job, PHASE_COMPUTE);
    seconds[PHASE_COMPUTE] = seconds[PHASE_REDUCE] = 0;
    const int rc = search_rank_queries(&trial, 0, err);
    job_enter(trial.job, PHASE_COMPUTE);
    const double scale = fmin(whole / queries, top / fmax((double)trial.reported, queries));
    const double finding = fmax(seconds[PHASE_COMPUTE] - trial.scanning_seconds, 0);
    self->seconds =
        scale * (finding / self->ranks + seconds[PHASE_REDUCE]) * shape_mean_length(shape) / length;
    self->matches = scale * (double)trial.reported;
    *done = samples * length * queries;
    return rc;
}

static int add_ranking(struct sampling *self, double scan_rate, struct forecast *forecast,
                       struct error *err)
{
    const struct search *search = self->search;
    const double queries = (double)search->queries.shape.count,
                 length = (double)search->queries.shape.max_length;
    const double tile_seconds =
        TILE_LENGTHS * length * length * (double)search->whole.scanner->lanes_of_work / scan_rate;
    if (search->matching.windows && tile_seconds > 1) /* then the scan is all that counts */
        return 0;
    double rate = 0;
    const int rc = dry_run_rate_over(RANKING_SECONDS, rank_sample, self, FIRST_WORK,
                                     search->due * search_share(search), &rate, err);
    /* No pruning spares this part, so a bound needs a margin on it. */
    forecast->computing += queries * self->seconds * (forecast->is_upper_bound ? 2 : 1);
    forecast->table = (struct table_outlook){search->result, .rows = queries * self->matches};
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
static int add_grading(const struct sampling *self, struct forecast *forecast, struct error *err)
{
    const struct search *search = self->search;
    const double length = shape_mean_length(&search->queries.shape), queries = search->due / length;
    const int64_t tiles = ceil_div((int64_t)search_share(search), TILE_LENGTHS * (int64_t)length);
    struct grading_load load = {min64(tiles, FULL_SAMPLE),
                                .graded = ceil_div(tiles, (int64_t)self->ranks)};
    double rate = 0;
    const int rc = dry_run_rate(grade_sample, &load, 1, queries, &rate, err);
    forecast->computing += queries / rate / fmin(search->job->threads, queries);
    return rc;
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
    const struct sampling *self = context;
    const struct range samples = {0, wanted > 0 ? min64((int64_t)wanted, self->samples) : 1};
    struct loaded page = {0};
    int rc = subject_read(self->search, samples, &page.recording, err);
    rc = rc ? rc : loaded_open(self->search, &page, err);
    loaded_close(&page);
    *done = (double)range_size(samples);
    return rc;
}

/* Of one pass over the queries. */
static int64_t count_batches(const struct sampling *self)
{
    struct job planned = *self->search->job;
    struct search search = *self->search;
    struct sweep sweep = {.search = &search};
    planned.team.size = (int)self->ranks;
    search.job = &planned;
    int64_t batches = 0;
    for (; search.reached.queries < search.queries.shape.count; batches++) {
        sweep_choose_batch(&sweep, 1, 0);
        search.reached.queries = sweep.batch.end;
    }
    return batches;
}

/* A subject in pages is read for each batch's tiles, and again as far as those have matches. */
static int add_paging(struct sampling *self, const struct budget *budget, struct forecast *forecast,
                      struct error *err)
{
    const struct search *search = self->search;
    const struct shape *queries = &search->queries.shape;
    const double page = floor((double)budget->values / (double)queries->channels),
                 share = search_share(search) / self->ranks, batches = (double)count_batches(self),
                 passes = search->due / (double)shape_start(queries, queries->count);
    const double again = fmin(batches, forecast->table.rows / self->ranks * page / share / 2);
    double rate = INFINITY;
    const int rc = dry_run_rate(turn_page, self, page, page, &rate, err);
    forecast->reading += (batches * passes + again) * share / rate;
    return rc;
}

static int measure(struct search *search, int64_t ranks, struct forecast *forecast,
                   struct error *err)
{
    const struct search_request *request = search->request;
    const int64_t share = ceil_div((int64_t)search_share(search), ranks);
    struct sampling sampling = {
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
    const double work = search->due * (double)share;
    rc = rc ? rc : dry_run_rate(scan_sample, &sampling, FIRST_WORK, work, &rate, err);
    forecast->computing = rc ? 0
                             : (request->method == METHOD_SEEDED ? 1 + SEEDS_WORK : 1) * work *
                                   halo_factor(&sampling) / rate;
    if (!rc)
        rc = request_tests(request) ? add_grading(&sampling, forecast, err)
                                    : add_ranking(&sampling, rate, forecast, err);
    search->allotment.records = &search->subject.dataset.shape;
    struct budget budget = {0};
    rc = rc ? rc : budget_plan(search->job, search->engine, &forecast->demand, &budget, err);
    return rc || budget.values >= forecast->demand.values
               ? rc
               : add_paging(&sampling, &budget, forecast, err);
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
