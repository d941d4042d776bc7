/* Within one set each pair is computed once. For that, a rank keeps a list for every series until
 * the end. */
#include <math.h>
#include <stdlib.h>

#include "cmd/checkpoint.h"
#include "cmd/neighbor_lists.h"
#include "cmd/tour.h"
#include "core/memory.h"

static const char PART[] = "lists";

/* With pruning, ranks share their limits after 1/32, 1/8 and 1/2 of their blocks, however many. */
enum { FIRST_STAGE_DIVISOR = 32, STAGE_GROWTH = 4 };

struct folding {
    struct experiment *experiment;
    const struct neighbor_search *search;
    int64_t count, most; /* of lists: in all, and to merge at a time */
    struct neighbor *all, *spare;
    double *limits;
    struct tour tour;
    struct range blocks; /* of this stage, and not yet entered */
};

/* Returns the limits of `ids`, lowered to what their own lists now hold. */
static const double *lower_limits(const struct folding *self, struct range ids)
{
    for (int64_t id = ids.begin; id < ids.end; id++)
        self->limits[id] = fmin(self->limits[id], self->all[(id + 1) * self->search->k - 1].cost);
    return self->limits + ids.begin;
}

/* Collective. */
static int share_all_limits(const struct folding *self, bool saves, struct error *err)
{
    struct job *job = self->experiment->job;
    const int64_t k = self->search->k;
    int rc = 0;
    for (int64_t first = 0; first < self->count; first += self->most) {
        const int64_t count = min64(self->most, self->count - first);
        rc = lists_share_limits(job, rc, self->all + first * k, count, k, self->spare,
                                self->limits + first, err);
        rc = rc || !saves ? rc
                          : checkpoint_put(job, PART, self->spare,
                                           count * k * (int64_t)sizeof *self->spare, err);
    }
    return rc;
}

static int save(void *context, struct error *err)
{
    struct folding *self = context;
    self->experiment->reached.is_touring = true;
    return tour_save(&self->tour, share_all_limits(self, true, err), err);
}

/* Collective. Rank 0 takes over the lists, and all ranks their limits. */
static int restore(const struct folding *self, struct error *err)
{
    struct job *job = self->experiment->job;
    const int64_t k = self->search->k;
    int rc = 0;
    for (int64_t first = 0; first < self->count && !rc; first += self->most) {
        const struct range ids = range_from(first, self->most, self->count);
        int64_t size = range_size(ids) * k * (int64_t)sizeof *self->all;
        rc = checkpoint_read(job, rc, PART, self->all + first * k, &size, err);
        (void)lower_limits(self, ids);
    }
    if (!job_leads(job))
        topk_clear(self->all, self->count * k);
    return rc;
}

/* Adds each pair to the lists of both its series. */
static int add_piece(struct folding *self, struct area piece, struct error *err)
{
    struct experiment *experiment = self->experiment;
    const struct range rows = piece.rows, columns = piece.columns;
    const int64_t k = self->search->k, first = experiment->own.begin;
    struct series_set queries = {0};
    struct neighbor *lists = allocate((range_size(rows) + range_size(columns)) * k, sizeof *lists,
                                      "lists of neighbours", err);
    int rc = lists ? experiment_read(experiment, self->search->queries, rows, &queries, err)
                   : ERR_RESOURCE;
    if (!rc) {
        struct batch batch = lists_batch(experiment, self->search, &queries, lists);
        batch.columns = (struct range){columns.begin - first, columns.end - first};
        batch.reverse_lists = lists + range_size(rows) * k;
        batch.limits = lower_limits(self, rows);
        batch.reverse_limits = lower_limits(self, columns);
        rc = experiment_compare(experiment, &batch, err);
        for (int64_t id = rows.begin; id < rows.end && !rc; id++)
            topk_merge(self->all + id * k, k, lists + (id - rows.begin) * k, k);
        /* The slice's own series have met each other in both orders. */
        const int64_t from =
            max64(columns.begin, self->tour.block.is_diagonal ? self->tour.rows.end : 0);
        for (int64_t id = from; id < columns.end && !rc; id++)
            topk_merge(self->all + id * k, k, batch.reverse_lists + (id - columns.begin) * k, k);
    }
    series_set_free(&queries);
    free(lists);
    return rc ? rc : tour_cover(&self->tour, piece, err);
}

static int add_slice(void *context, bool *found_work, struct error *err)
{
    struct folding *self = context;
    int rc = tour_advance(&self->tour, err);
    while (!rc && self->tour.pieces.count == 0 && range_size(self->blocks) > 0) {
        tour_enter(&self->tour, (int)self->blocks.begin++);
        rc = tour_advance(&self->tour, err);
    }
    *found_work = self->tour.pieces.count > 0;
    for (int64_t i = 0; i < self->tour.pieces.count && !rc; i++)
        rc = add_piece(self, self->tour.pieces.items[i], err);
    return rc;
}

/* Collective, and returns the same on every rank. */
static int fill_lists(struct folding *self, struct error *err)
{
    struct experiment *experiment = self->experiment;
    const bool resumes = experiment->reached.is_touring;
    topk_clear(self->all, self->count * self->search->k);
    for (int64_t id = 0; id < self->count; id++)
        self->limits[id] = INFINITY;
    int rc = resumes ? restore(self, err) : 0;
    rc = tour_start(&self->tour, experiment, rc, BATCH_ENTRIES / self->search->k, resumes, err);
    const int64_t blocks = tour_blocks(&self->tour);
    int64_t divisor = lists_are_limited_together(experiment) ? FIRST_STAGE_DIVISOR : 1;
    for (int64_t done = 0; done < blocks && !rc; divisor /= STAGE_GROWTH) {
        const int64_t end = ceil_div(blocks, max64(divisor, 1));
        if (end == done)
            continue;
        rc = done > 0 ? share_all_limits(self, false, err) : 0;
        tour_enter(&self->tour, (int)done);
        self->blocks = (struct range){done + 1, end};
        rc = checkpoint_run(experiment->job, rc, add_slice, save, self, err);
        done = end;
    }
    tour_close(&self->tour);
    return rc;
}

int neighbors_find_once(struct experiment *experiment, int rc, const struct neighbor_search *search,
                        struct error *err)
{
    const char *what = "lists of neighbours";
    const int64_t count = search->queries->dataset.shape.count;
    const int64_t most = clamp64(BATCH_ENTRIES / search->k, 1, count);
    struct folding self = {experiment,
                           search,
                           count,
                           most,
                           allocate(count * search->k, sizeof *self.all, what, err),
                           allocate(most * search->k, sizeof *self.spare, what, err),
                           .limits = allocate(count, sizeof *self.limits, what, err)};
    rc = team_agree(&experiment->job->team,
                    rc || (self.all && self.spare && self.limits) ? rc : ERR_RESOURCE, err);
    rc = rc ? rc : fill_lists(&self, err);
    struct found found = {0};
    for (bool agreed = rc != 0; found.rows.end < count && !agreed;) {
        found.rows = range_from(found.rows.end, most, count);
        found.lists = self.all + found.rows.begin * search->k;
        rc = lists_merge_and_consume(experiment, rc, search, &found, &agreed, err);
    }
    free(self.all);
    free(self.spare);
    free(self.limits);
    return rc;
}
