/* Any metric. A batch of the first set meets every rank's hand of the second, as a search for its k
 * nearest within the ceiling, so all of pruning serves. If a list comes back full, the batch is
 * done again with a greater k and fewer rows, and at last with every cost. */
#include <math.h>
#include <stdlib.h>

#include "cmd/checkpoint.h"
#include "cmd/device.h"
#include "cmd/join/join.h"
#include "cmd/tiles.h"
#include "core/memory.h"
#include "core/radix.h"

enum { FIRST_K = 8, K_GROWTH = 4, LAST_K = 2048 };

/* Of a batch, on all ranks together. */
enum { BATCH_PAIRS = 1 << 22, FEWEST_PAIRS_OF_A_RANK = 1 << 14 };

enum { FEWEST_SAMPLED = 16, MOST_SAMPLED = 256, ROWS_FOR_EACH_SAMPLED = 100 };

static const char DEGREES[] = "degrees";

struct tiled {
    struct join *join;
    const struct hand *columns;
    int64_t k; /* the same on every rank; above LAST_K for every cost */
    int64_t most_rows;
    struct pair *pairs; /* this rank's, of the latest batch; j is an index in the hand */
    int64_t count, capacity;
    uint64_t *degrees;
};

static int add_pair(struct tiled *self, int64_t id, int64_t column, double cost, struct error *err)
{
    const struct join *join = self->join;
    if (cost > join->ceiling || (join_sides(join) == 1 && self->columns->ids[column] <= id))
        return 0;
    struct pair *pairs =
        grow(self->pairs, &self->capacity, self->count + 1, sizeof *pairs, "pairs", err);
    if (!pairs)
        return ERR_RESOURCE;
    self->pairs = pairs;
    pairs[self->count++] =
        (struct pair){id, column, metric_distance(&join->experiment.metric, cost)};
    return 0;
}

/* Sets `*most` to the most costs within the ceiling that a row had. */
static int compare(struct tiled *self, const struct hand *rows, struct batch batch, double *most,
                   struct error *err)
{
    const double ceiling = self->join->ceiling;
    const int64_t count = rows->set.shape.count;
    const int64_t width = self->k > LAST_K ? range_size(batch.columns) : self->k;
    double *limits = allocate(count, sizeof *limits, "pairs", err);
    if (self->k > LAST_K)
        batch.costs = allocate(count * width, sizeof *batch.costs, "pairs", err);
    else
        batch.lists = allocate(count * width, sizeof *batch.lists, "pairs", err);
    int rc = limits && (batch.costs || batch.lists) ? 0 : ERR_RESOURCE;
    for (int64_t row = 0; row < count && !rc; row++)
        limits[row] = ceiling;
    batch.limits = limits;
    rc = rc ? rc : experiment_compare(&self->join->experiment, &batch, err);
    for (int64_t row = 0; row < count && !rc; row++) {
        int64_t within = 0;
        for (int64_t i = 0; i < width && !rc; i++) {
            const struct neighbor one =
                batch.lists
                    ? batch.lists[row * width + i]
                    : (struct neighbor){batch.costs[row * width + i], batch.columns.begin + i, 0};
            within += one.cost <= ceiling;
            rc = add_pair(self, rows->ids[row], one.id, one.cost, err);
        }
        *most = fmax(*most, (double)within);
    }
    free(limits);
    free(batch.costs);
    free(batch.lists);
    return rc;
}

static int64_t fitting_rows(const struct tiled *self)
{
    const struct team *team = &self->join->job->team;
    const int64_t share = ceil_div(self->join->experiment.train.dataset.shape.count, team->size);
    return clamp64(max64(BATCH_PAIRS / team->size, FEWEST_PAIRS_OF_A_RANK) /
                       (self->k > LAST_K ? share : self->k),
                   1, self->most_rows);
}

/* Returns whether a row with so many pairs overflowed. */
static bool fit_k(struct tiled *self, double most)
{
    const bool overflows = self->k <= LAST_K && most >= (double)self->k;
    if (overflows)
        self->k *= K_GROWTH;
    else if (self->k > FIRST_K && most * 2 * K_GROWTH < (double)self->k)
        self->k /= K_GROWTH;
    return overflows;
}

/* Collective. Finds the rows' pairs unless `*overflows`, and fits k to them. */
static int try_rows(struct tiled *self, int rc, const struct range *blocks, int64_t count,
                    bool *overflows, struct error *err)
{
    struct join *join = self->join;
    struct hand rows = {0};
    const struct range columns = {
        join_sides(join) == 1 ? hand_find(self->columns, blocks->begin + 1) : 0,
        self->columns->set.shape.count};
    double most = 0;
    self->count = 0;
    rc = rc ? rc
            : hand_read(&join->experiment, join_input(join, 0), blocks, count, false, &rows, err);
    rc = rc ? rc
            : compare(self, &rows, (struct batch){&rows.set, columns, .k = self->k}, &most, err);
    hand_free(&rows);
    job_enter(join->job, PHASE_REDUCE);
    rc = team_max(&join->job->team, rc, &most, 1, err);
    *overflows = fit_k(self, most);
    return rc;
}

static int expect(struct tiled *self, int rc, struct error *err)
{
    const struct shape *whole = &self->join->experiment.queries->dataset.shape;
    const int64_t count = min64(
        whole->count, clamp64(whole->count / ROWS_FOR_EACH_SAMPLED, FEWEST_SAMPLED, MOST_SAMPLED));
    struct range blocks[MOST_SAMPLED] = {{0}};
    uint64_t counts[MOST_SAMPLED] = {0};
    for (int64_t i = 0; i < count; i++)
        blocks[i] = range_from(hand_sampled_id(whole, i, count), 1, whole->count);
    for (int64_t first = 0; first < count && !rc;) {
        const int64_t size = min64(count - first, fitting_rows(self));
        bool overflows = false;
        rc = try_rows(self, rc, blocks + first, size, &overflows, err);
        for (int64_t i = 0, row = first; i < self->count && !overflows && !rc; i++) {
            while (blocks[row].begin < self->pairs[i].i)
                row++;
            counts[row]++;
        }
        first += overflows ? 0 : size;
    }
    rc = team_sum(&self->join->job->team, rc, counts, (int)count, err);
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += (double)counts[i];
        squares += (double)counts[i] * (double)counts[i];
    }
    const double scale = (double)whole->count / (double)count;
    const double error = sqrt(fmax(0, squares - sum * sum / (double)count) * (1 - 1 / scale));
    return listing_expect(self->join, rc, scale * sum, scale * (sum - 2 * error), err);
}

static int write_sorted(struct join *join, const struct pair *pairs, int64_t count, int64_t first,
                        struct error *err)
{
    const uint64_t width = (uint64_t)join->experiment.train.dataset.shape.count;
    uint64_t *keys = allocate(count, sizeof *keys, "pairs", err);
    uint32_t *order = allocate(count, sizeof *order, "pairs", err);
    int rc = keys && order ? 0 : ERR_RESOURCE;
    for (int64_t i = 0; i < count && !rc; i++)
        keys[i] = (uint64_t)(pairs[i].i - first) * width + (uint64_t)pairs[i].j;
    rc = rc ? rc : radix_sort(keys, order, count, err);
    for (int64_t i = 0; i < count && !rc; i++)
        rc = listing_add_pairs(join, &pairs[order[i]], 1, err);
    free(keys);
    free(order);
    return rc;
}

/* Collective. */
static int keep_pairs(struct tiled *self, struct range rows, struct error *err)
{
    struct job *job = self->join->job;
    for (int64_t i = 0; i < self->count; i++)
        self->pairs[i].j = self->columns->ids[self->pairs[i].j];
    void *all = NULL;
    int64_t count = 0;
    int rc = team_collect(&job->team, 0, self->pairs, self->count, sizeof *self->pairs, &all,
                          &count, err);
    job_enter(job, PHASE_WRITE);
    rc = rc ? rc : write_sorted(self->join, all, count, rows.begin, err);
    free(all);
    return team_agree(&job->team, rc, err);
}

/* Collective. */
static int add_degrees(struct tiled *self, struct range rows, struct error *err)
{
    const struct hand *own = &self->join->hands[0];
    uint64_t *counts = allocate(range_size(rows), sizeof *counts, "degrees", err);
    for (int64_t i = 0; i < self->count && counts; i++) {
        counts[self->pairs[i].i - rows.begin]++;
        if (own == self->columns)
            self->degrees[self->pairs[i].j]++;
    }
    const int rc = team_sum(&self->join->job->team, counts ? 0 : ERR_RESOURCE, counts,
                            (int)range_size(rows), err);
    for (int64_t i = hand_find(own, rows.begin), end = hand_find(own, rows.end);
         i < end && !rc && counts; i++)
        self->degrees[i] += counts[own->ids[i] - rows.begin];
    free(counts);
    return rc;
}

static bool keeps_degrees(const struct join *join)
{
    return join->job->options.output && join->job->options.join.only_counts;
}

static int save(void *context, struct error *err)
{
    const struct tiled *self = context;
    struct join *join = self->join;
    uint64_t pairs = join->pairs;
    const int rc = team_sum(&join->job->team, 0, &pairs, 1, err);
    join->reached.pairs = (int64_t)pairs;
    return keeps_degrees(join)
               ? hand_save(join->job, rc, &join->hands[0], join_input(join, 0)->dataset.shape.count,
                           DEGREES, self->degrees, err)
               : rc;
}

static double share_done(struct join *join)
{
    const double rows =
        (double)join->reached.rows / (double)join_input(join, 0)->dataset.shape.count;
    return 1 - pow(1 - rows, 3 - join_sides(join));
}

/* `rc` is the same on every rank. */
static int stream(struct tiled *self, int rc, struct error *err)
{
    struct join *join = self->join;
    struct experiment *experiment = &join->experiment;
    const int64_t count = experiment->queries->dataset.shape.count;
    experiment_skip(experiment, share_done(join));
    join->pairs = job_leads(join->job) ? (uint64_t)join->reached.pairs : 0;
    while (join->reached.rows < count && !rc) {
        const struct range rows =
            experiment_take(experiment, experiment->queries,
                            (struct range){join->reached.rows, count}, fitting_rows(self));
        const uint64_t before = experiment->pairs;
        bool overflows = false;
        rc = try_rows(self, rc, &rows, 1, &overflows, err);
        if (rc || overflows)
            continue;
        join->pairs += (uint64_t)self->count;
        join->load += experiment->pairs - before;
        if (join->job->options.output)
            rc = listing_keeps_pairs(join) ? keep_pairs(self, rows, err)
                                           : add_degrees(self, rows, err);
        join->reached.rows = rows.end;
        experiment_show(experiment, share_done(join));
        rc = checkpoint_offer(join->job, rc, save, self, err);
    }
    return rc;
}

/* Of the first of two sets only the ids are needed, and only for its degrees. */
static int list_rows(struct join *join, struct error *err)
{
    const struct team *team = &join->job->team;
    const struct shape *whole = &join->experiment.queries->dataset.shape;
    struct range blocks[HAND_ROUNDS];
    hand_blocks(whole, team, blocks);
    hand_free(&join->hands[0]);
    return hand_list(whole, blocks, keeps_degrees(join) ? hand_rounds(team) : 0, &join->hands[0],
                     err);
}

/* The second set's hand has values only if it fits. */
static int load_columns(struct join *join, struct error *err)
{
    struct experiment *experiment = &join->experiment;
    const struct team *team = &join->job->team;
    const struct shape *whole = &experiment->train.dataset.shape;
    struct hand *hand = &join->hands[join_sides(join) - 1];
    struct range blocks[HAND_ROUNDS];
    hand_blocks(whole, team, blocks);
    int rc = tiles_plan(experiment, blocks, hand_rounds(team), err);
    if (!rc && (experiment->tiles || !hand->set.values)) {
        hand_free(hand);
        rc = experiment->tiles ? hand_list(whole, blocks, hand_rounds(team), hand, err)
                               : hand_read(experiment, &experiment->train, blocks,
                                           hand_rounds(team), false, hand, err);
    }
    experiment->own = (struct range){0, hand->set.shape.count};
    if (experiment->tiles)
        return rc;
    job_enter(join->job, PHASE_LOAD);
    return rc ? rc
              : experiment->engine->backend->load(experiment->engine, &hand->set,
                                                  &experiment->metric, err);
}

/* Returns the pairs in `*found`. Every column's id is above every row's, so none is left out. */
static int rehearse_rows(struct tiled *self, const struct series_set *rows, int64_t columns,
                         int64_t *ids, double *found, struct error *err)
{
    const int64_t count = rows->shape.count;
    int rc = 0;
    for (int64_t first = 0; first < count && !rc;) {
        const struct range some = range_from(first, fitting_rows(self), count);
        struct hand hand = {.ids = ids};
        double most = 0;
        self->count = 0;
        rc = series_set_copy(&hand.set, rows, some, err);
        rc = rc ? rc
                : compare(self, &hand, (struct batch){&hand.set, {0, columns}, .k = self->k}, &most,
                          err);
        series_set_free(&hand.set);
        if (rc || fit_k(self, most))
            continue;
        if (listing_keeps_pairs(self->join))
            rc = write_sorted(self->join, self->pairs, self->count, 0, err);
        *found += (double)self->count;
        first = some.end;
    }
    return rc;
}

/* For a dry run. The latest sample is the largest, so its share of pairs stands. */
static int rehearse(void *context, const struct series_set *rows, int64_t columns,
                    struct error *err)
{
    struct tiled *self = context;
    struct experiment *experiment = &self->join->experiment;
    const bool is_one_set = experiment_is_one_set(experiment);
    const int64_t count = rows->shape.count;
    int64_t *ids = allocate(count + columns, sizeof *ids, "a sample", err);
    if (!ids)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < count + columns; i++)
        ids[i] = i;
    self->columns = &(struct hand){.ids = ids + count};
    self->most_rows = count;
    double found = is_one_set ? -(double)min64(count, columns) : 0; /* each meets itself */
    const int rc = rehearse_rows(self, rows, columns, ids, &found, err);
    const double all = (double)experiment->queries->dataset.shape.count *
                       (double)experiment->train.dataset.shape.count / (is_one_set ? 2 : 1);
    experiment->outlook.table =
        listing_size(self->join, all * fmax(found, 0) / (double)(count * columns));
    self->columns = NULL;
    free(ids);
    return rc;
}

static int dry_run(struct tiled *self, int rc, struct error *err)
{
    struct experiment *experiment = &self->join->experiment;
    experiment->outlook = (struct outlook){.k = 1, .meets_once = experiment_is_one_set(experiment)};
    rc = dry_run_experiment(experiment, rc, &(struct rehearsal){rehearse, self}, err);
    free(self->pairs);
    return rc;
}

int join_by_tiles(struct join *join, int rc, struct error *err)
{
    struct job *job = join->job;
    struct experiment *experiment = &join->experiment;
    const int64_t count = experiment->queries->dataset.shape.count;
    struct tiled self = {join, &join->hands[join_sides(join) - 1], .k = FIRST_K};
    job_report(job, "index", "none");
    rc = experiment_open_device(experiment, rc, err);
    if (job->options.is_dry)
        return dry_run(&self, rc, err);
    rc = rc || join_sides(join) == 1 ? rc : list_rows(join, err);
    rc = rc ? rc : load_columns(join, err);
    rc = budget_report(job, rc, experiment->tile_count, err);
    self.degrees = allocate(join->hands[0].set.shape.count, sizeof *self.degrees, "degrees", err);
    rc = team_agree(&job->team, rc || self.degrees ? rc : ERR_RESOURCE, err);
    /* Within one set, a batch meets itself in both orders. */
    const int64_t most =
        join_sides(join) == 1 ? max64(count / DIAGONAL_SLICES, MOST_SAMPLED) : count;
    rc = experiment_batch_size(experiment, rc, experiment->queries, most, &self.most_rows, err);
    experiment->progress = job_start_progress(job);
    rc = listing_keeps_pairs(join) ? expect(&self, rc, err) : rc;
    rc = hand_restore(job, rc, &join->hands[0], DEGREES, self.degrees, err);
    rc = team_agree(&job->team, rc, err);
    rc = self.degrees ? stream(&self, rc, err) : rc;
    if (keeps_degrees(join))
        rc = listing_add_degrees(join, rc, self.degrees, err);
    free(self.pairs);
    free(self.degrees);
    return device_report_pruning(job, rc, experiment->engine, err);
}
