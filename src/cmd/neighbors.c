#include "cmd/neighbors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cmd/device.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/samples.h"

/* A batch is long enough to hide its start and its merge, and short enough to show progress. */
static const double BATCH_SECONDS = 1;
enum { BATCH_BYTES = 48 * MIB, LIST_BYTES = 16 * MIB };

static bool searches_itself(const struct neighbor_search *search)
{
    return search->queries == &search->train;
}

static int check_shapes(const struct neighbor_search *search, struct error *err)
{
    const struct dataset *train = &search->train.dataset, *test = &search->queries->dataset;
    char texts[2][SHAPE_TEXT_SIZE];
    shape_text(&train->shape, texts[0]);
    shape_text(&test->shape, texts[1]);
    if (train->shape.channels != test->shape.channels)
        return fail(err, ERR_INPUT,
                    "%s has %" PRId64 " channels, but %s has %" PRId64
                    "; give both the same channels, stored as series x channels x length",
                    train->name, train->shape.channels, test->name, test->shape.channels);
    if (search->metric.kind == METRIC_ED &&
        !metric_is_diagonal(&search->metric, &train->shape, &test->shape))
        return fail(err, ERR_INPUT,
                    "--metric ed needs series of one length, but %s is %s and %s is %s; use "
                    "--metric dtw, or resample them",
                    train->name, texts[0], test->name, texts[1]);
    int64_t available = train->shape.count - searches_itself(search);
    if (search->k > available)
        return fail(err, ERR_INPUT,
                    "-k %" PRId64 " is more than the %" PRId64
                    " %sseries in %s; lower -k, or add series",
                    search->k, available, searches_itself(search) ? "other " : "", train->name);
    return 0;
}

int neighbors_open(struct neighbor_search *search, struct job *job, struct error *err)
{
    const struct options *options = &job->options;
    *search = (struct neighbor_search){.job = job};
    search->queries = options->test.count ? &search->test : &search->train;
    for (int i = 0; i < options->k.count; i++)
        search->k = max64(search->k, options->k.values[i]);
    int rc = options->train.count
                 ? 0
                 : fail(err, ERR_USAGE, "the training set is missing; add --train FILE");
    struct read_options reading = options->reading;
    reading.label_file = options->train_labels;
    rc = input_open(job, rc, "train", options->train, &reading, &search->train, err);
    reading.label_file = options->test_labels;
    reading.group_file = NULL;
    if (options->test.count)
        rc = input_open(job, rc, "test", options->test, &reading, &search->test, err);
    if (rc)
        return rc;
    search->metric = options_metric(options, search->train.dataset.shape.max_length);
    job_report_metric(job, &search->metric);
    return check_shapes(search, err);
}

static struct preparation preparation_for(const struct neighbor_search *search, bool surveys)
{
    const struct shape *train = &search->train.dataset.shape,
                       *test = &search->queries->dataset.shape;
    double terms = (double)train->channels * (double)(train->max_length + test->max_length);
    return (struct preparation){&search->metric, terms, surveys};
}

static int check_not_vanishing(const struct neighbor_search *search, struct error *err)
{
    enum precision precision = search->metric.precision;
    double magnitude = fmax(search->train.magnitude, search->queries->magnitude);
    double smallest = samples_smallest_safe(precision);
    const char *remedy = precision == PRECISION_F32 ? "--precision f64 or --znorm" : "--znorm";
    if (magnitude > 0 && magnitude < smallest)
        return fail(
            err, ERR_INPUT,
            "%s: no value is beyond %.2g, so squared differences would vanish in %s; use %s",
            search->train.dataset.name, magnitude, precision_names[precision], remedy);
    if (job_leads(search->job) && search->train.faint > 0 &&
        search->queries->faint > searches_itself(search))
        job_warn("%s: %" PRIu64 " series have no value beyond %.2g, so distances among them may "
                 "vanish in %s; if they matter, use %s",
                 search->train.dataset.name, search->train.faint, smallest,
                 precision_names[precision], remedy);
    return 0;
}

/* The work that one query makes on a rank, with the shard taken as an even share. */
static double query_work(const struct neighbor_search *search)
{
    const struct shape *train = &search->train.dataset.shape;
    return metric_pair_work(&search->metric, train, &search->queries->dataset.shape) *
           (double)ceil_div(train->count, search->job->team.size);
}

/* Reads this rank's shard, and its share of the queries so that a fault in the last of them is
 * found now. */
static int load(struct neighbor_search *search, int rc, struct error *err)
{
    struct job *job = search->job;
    const struct team *team = &job->team;
    const struct preparation preparation = preparation_for(search, true);
    struct input *train = &search->train, *test = search->queries;
    struct range own = shape_share(&train->dataset.shape, team->rank, team->size);
    rc = rc ? rc : input_read(job, train, own, &preparation, &search->shard, err);
    rc = input_combine(job, rc, train, err);
    if (!searches_itself(search)) {
        own = shape_share(&test->dataset.shape, team->rank, team->size);
        rc = rc ? rc : input_read(job, test, own, &preparation, NULL, err);
        rc = input_combine(job, rc, test, err);
    }
    rc = rc ? rc : check_not_vanishing(search, err);
    job_enter(job, PHASE_LOAD);
    return rc ? rc
              : search->engine->backend->load(search->engine, &search->shard, &search->metric, err);
}

static int describe(const struct neighbor_search *search, struct result *result, struct error *err)
{
    char definition[DEFINITION_SIZE];
    int rc = result_describe(result, "metric", metric_names[search->metric.kind], err);
    rc = rc ? rc
            : result_describe(result, "metric_definition",
                              metric_definition(&search->metric, definition), err);
    rc = rc ? rc : input_describe(&search->train, result, err);
    return rc || searches_itself(search) ? rc : input_describe(&search->test, result, err);
}

static int agree_on_batch(const struct neighbor_search *search, int rc, int64_t list_size,
                          int64_t *batch_size, struct error *err)
{
    const struct shape *test = &search->queries->dataset.shape;
    double wish = 1;
    if (!rc) {
        int64_t shard = ceil_div(search->train.dataset.shape.count, search->job->team.size);
        wish = fmax(BATCH_SECONDS * search->engine->work_per_second / query_work(search),
                    (double)ceil_div(search->engine->filling_pairs, shard));
    }
    rc = team_max(&search->job->team, rc, &wish, 1, err);
    int64_t fitting = LIST_BYTES / (int64_t)sizeof(struct neighbor) / list_size;
    *batch_size = even_piece(test->count, (int64_t)fmin(ceil(wish), (double)fitting));
    return rc;
}

static int find_batch(struct neighbor_search *search, struct range rows, struct knn_batch batch,
                      struct error *err)
{
    const struct preparation preparation = preparation_for(search, false);
    struct series_set queries = {0};
    batch.queries = &queries;
    int rc = input_read(search->job, search->queries, rows, &preparation, &queries, err);
    job_enter(search->job, PHASE_COMPUTE);
    rc = rc ? rc : search->engine->backend->nearest(search->engine, &batch, err);
    series_set_free(&queries);
    return rc;
}

static int search_batches(struct neighbor_search *search, int rc, neighbor_consumer *consume,
                          void *context, struct error *err)
{
    struct job *job = search->job;
    const struct shape *test = &search->queries->dataset.shape;
    const int64_t most_values = BATCH_BYTES / (int64_t)precision_size(search->metric.precision);
    struct knn_batch batch = {.k = search->k + searches_itself(search)};
    int64_t batch_size = 0;
    rc = agree_on_batch(search, rc, batch.k, &batch_size, err);
    if (rc)
        return rc;
    batch.lists = allocate(batch_size * batch.k, sizeof *batch.lists, "lists of neighbours", err);
    rc = batch.lists ? 0 : ERR_RESOURCE;
    struct progress progress = job_start_progress(job);
    for (struct range rows = {0, 0}; rows.end < test->count;) {
        rows = shape_take(test, range_from(rows.end, batch_size, test->count), most_values);
        rc = rc ? rc : find_batch(search, rows, batch, err);
        job_enter(job, PHASE_REDUCE);
        rc = team_merge_topk(&job->team, rc, batch.lists, range_size(rows), batch.k, err);
        if (rc)
            break;
        /* If rank 0 fails from here on, the others learn of it at the next collective. */
        job_enter(job, PHASE_WRITE);
        for (int64_t query = rows.begin; query < rows.end && job_leads(job) && !rc; query++) {
            struct neighbor *list = batch.lists + (query - rows.begin) * batch.k;
            if (searches_itself(search))
                topk_remove(list, batch.k, query);
            rc = consume(context, query, list, err);
        }
        progress_update(
            &progress, (double)shape_start(test, rows.end) / (double)shape_start(test, test->count),
            clock_seconds());
    }
    progress_clear(&progress);
    free(batch.lists);
    return rc;
}

int neighbors_run(struct neighbor_search *search, int rc, struct result *result,
                  neighbor_consumer *consume, void *context, struct error *err)
{
    struct job *job = search->job;
    int64_t queries = search->queries->dataset.shape.count;
    rc = device_open(job, rc, query_work(search) * (double)queries, &search->engine, err);
    if (rc)
        return rc;
    rc = load(search, rc, err);
    rc = rc ? rc : describe(search, result, err);
    job_report(job, "pairs", "%.0f",
               (double)queries *
                   (double)(search->train.dataset.shape.count - searches_itself(search)));
    return search_batches(search, rc, consume, context, err);
}

void neighbors_close(struct neighbor_search *search)
{
    device_close(search->engine);
    series_set_free(&search->shard);
    dataset_close(&search->train.dataset);
    dataset_close(&search->test.dataset);
}
