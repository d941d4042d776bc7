#include <string.h>

#include "cmd/checkpoint.h"
#include "cmd/search/grading.h"
#include "mpi/traffic.h"

enum { KEPT_AT_A_TIME = 1 << 11 };

static const char KEPT[] = "kept";
static const char *const PASSES[] = {"decoys", "targets", "again"};

/* The tally follows it. */
struct heading {
    double typical_cost;
    int64_t fewest_tiles, worst;
};

struct passage {
    struct job *job;
    struct match items[KEPT_AT_A_TIME];
};

static int put_poured(void *context, int size, struct error *err)
{
    struct passage *self = context;
    return checkpoint_put(self->job, KEPT, self->items, size, err);
}

static int save_kept(struct job *job, int rc, const struct matches *kept, struct error *err)
{
    struct passage passage = {.job = job};
    const int64_t size = sizeof *kept->items;
    rc = rc ? rc : checkpoint_put(job, KEPT, kept->items, kept->count * size, err);
    for (int64_t first = 0; first < kept->count && !job_leads(job) && !rc; first += KEPT_AT_A_TIME)
        rc = team_pour(&job->team, kept->items + first,
                       (int)(min64(KEPT_AT_A_TIME, kept->count - first) * size), err);
    return team_drain(&job->team, rc, passage.items, put_poured, &passage, err);
}

int grading_save(struct search *search, int rc, struct grading *grading, bool with_kept,
                 struct error *err)
{
    struct job *job = search->job;
    double strictest = grading->worst;
    rc = team_min(&job->team, rc, &strictest, err);
    rc = team_sum(&job->team, rc, &grading->tally.tests, 1, err);
    rc = team_sum(&job->team, rc, grading->tally.graded, GRADES, err);
    if (!job_leads(job))
        memset(&grading->tally, 0, sizeof grading->tally);
    grading_narrow(grading, (int32_t)strictest);
    const struct heading heading = {grading->typical_cost, grading->fewest_tiles, grading->worst};
    rc = rc ? rc : checkpoint_put(job, PASSES[grading->pass], &heading, sizeof heading, err);
    rc = rc ? rc
            : checkpoint_put(job, PASSES[grading->pass], &grading->tally, sizeof grading->tally,
                             err);
    return with_kept ? save_kept(job, rc, &grading->kept, err) : rc;
}

static bool is_own(const struct search *search, const struct match *match)
{
    const struct allotment *allotment = &search->allotment;
    const int64_t position = match->span.begin;
    const int64_t begin = shape_start(allotment->records, shape_find(allotment->records, position));
    const int64_t tile =
        position -
        (position - begin) % (TILE_LENGTHS * shape_length(&search->queries.shape, match->query));
    return allotment->share.begin <= tile && tile < allotment->share.end;
}

int grading_restore(struct search *search, int rc, struct grading *grading, struct error *err)
{
    struct job *job = search->job;
    const bool is_latest = grading->pass == search->reached.pass;
    if (is_latest && search->reached.queries == 0)
        return rc;
    struct heading heading = {0};
    int64_t size = sizeof heading;
    rc = checkpoint_read(job, rc, PASSES[grading->pass], &heading, &size, err);
    rc = rc ? rc
            : checkpoint_read_alone(job, PASSES[grading->pass], &grading->tally,
                                    sizeof grading->tally, err);
    grading->typical_cost = heading.typical_cost;
    grading->fewest_tiles = heading.fewest_tiles;
    grading->worst = (int32_t)heading.worst;
    struct match items[KEPT_AT_A_TIME];
    for (size = is_latest ? sizeof items : 0; size == sizeof items;) {
        rc = checkpoint_read(job, rc, KEPT, items, &size, err);
        for (int64_t i = 0; i < size / (int64_t)sizeof *items && !rc; i++)
            rc = is_own(search, &items[i]) ? matches_append(&grading->kept, &items[i], 1, err) : 0;
    }
    return team_agree(&job->team, rc, err);
}
