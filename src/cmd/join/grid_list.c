/* Rank 0 writes its own pairs, and then each other rank's, which meanwhile works ahead for as long
 * as its buffer lasts. The order is the same for any ranks, so a count says where to resume. */
#include <stdlib.h>

#include "cmd/checkpoint.h"
#include "cmd/join/gridded.h"
#include "core/memory.h"
#include "core/stop.h"
#include "mpi/alarm.h"
#include "mpi/traffic.h"

enum { MOST_HELD = 1 << 21 };

struct pouring {
    struct join *join;
    const struct grid *grid;
    struct pair *held;
    int64_t count;
};

static int check_going_on(struct job *job, struct error *err)
{
    return stop_is_requested() ? checkpoint_stop(job, err) : team_check_pouring(&job->team, err);
}

static int write_poured(void *context, int size, struct error *err)
{
    const struct pouring *self = context;
    struct join *join = self->join;
    const int64_t count = size / (int)sizeof *self->held;
    int rc = listing_add_pairs(join, self->held, count, err);
    join->reached.pairs += count;
    experiment_show(&join->experiment, (double)join->reached.pairs / (double)join->pairs);
    rc = rc ? rc : checkpoint_save_alone(join->job, true, err);
    return rc ? rc : check_going_on(join->job, err);
}

static int release_held(struct pouring *self, struct error *err)
{
    struct job *job = self->join->job;
    const int size = (int)(self->count * (int64_t)sizeof *self->held);
    self->count = 0;
    job_enter(job, job_leads(job) ? PHASE_WRITE : PHASE_REDUCE);
    const int rc = job_leads(job) ? write_poured(self, size, err)
                                  : team_pour(&job->team, self->held, size, err);
    job_enter(job, PHASE_COMPUTE);
    return rc;
}

static int hold(void *context, const void *found, struct range places, struct error *err)
{
    struct pouring *self = context;
    const struct join *join = self->join;
    const int64_t *a = join->hands[0].ids, *b = join->hands[join_sides(join) - 1].ids;
    int rc = 0;
    for (int64_t place = places.begin; place < places.end && !rc; place++) {
        const struct found_f64 one = found_at(self->grid->precision, found, place);
        const bool swaps = self->grid->is_self && one.b < one.a;
        self->held[self->count++] =
            (struct pair){a[swaps ? one.b : one.a], b[swaps ? one.a : one.b],
                          metric_distance(&join->experiment.metric, one.cost)};
        rc = self->count == MOST_HELD ? release_held(self, err) : 0;
    }
    return rc;
}

/* A rank above 0 keeps what it holds, since handing it over means waiting. Before it stops it
 * offers that, in case rank 0 has come to it. */
static int end_round(struct pouring *self, struct error *err)
{
    struct job *job = self->join->job;
    if (job_leads(job) && listing_keeps_pairs(self->join))
        return release_held(self, err);
    const int rc = check_going_on(job, err);
    struct error refusal;
    if (rc && self->count > 0) {
        alarm_raise(&job->team);
        (void)release_held(self, &refusal);
    }
    return rc;
}

static int skip_written(struct gridded *self, int rc, struct error *err)
{
    struct join *join = self->join;
    struct team *team = &join->job->team;
    uint64_t *pairs = allocate(team->size, sizeof *pairs, "a list of ranks", err);
    if (pairs)
        pairs[team->rank] = self->crew.pairs;
    rc = team_sum(team, rc || pairs ? rc : ERR_RESOURCE, pairs, team->size, err);
    int64_t written = join->reached.pairs;
    for (int rank = 0; rank < team->rank && !rc && pairs; rank++)
        written -= (int64_t)pairs[rank];
    self->crew.listed = (uint64_t)clamp64(written, 0, (int64_t)self->crew.pairs);
    experiment_skip(&join->experiment, (double)join->reached.pairs / (double)join->pairs);
    free(pairs);
    return rc;
}

int gridded_list(struct gridded *gridded, int rc, struct error *err)
{
    struct join *join = gridded->join;
    struct job *job = join->job;
    struct crew *crew = &gridded->crew;
    const bool keeps = listing_keeps_pairs(join);
    if (rc)
        return rc;
    struct pouring self = {join, .grid = &gridded->grid};
    join->experiment.pass++;
    rc = join->reached.pairs > 0 ? skip_written(gridded, rc, err) : rc;
    job_enter(job, PHASE_COMPUTE);
    self.held = allocate(keeps ? MOST_HELD : 0, sizeof *self.held, "pairs", err);
    rc = rc || self.held ? rc : ERR_RESOURCE;
    while (!rc && crew->listed < crew->pairs) {
        rc = crew_list(crew, keeps ? hold : NULL, &self, err);
        rc = rc ? rc : end_round(&self, err);
        if (!keeps)
            experiment_show(&join->experiment, (double)crew->listed / (double)crew->pairs);
    }
    rc = rc || self.count == 0 ? rc : release_held(&self, err);
    job_enter(job, job_leads(job) && keeps ? PHASE_WRITE : PHASE_REDUCE);
    rc = team_drain(&job->team, rc, self.held, write_poured, &self, err);
    free(self.held);
    if (rc != ERR_STOPPED)
        return rc;
    rc = team_agree(&job->team, checkpoint_save_alone(job, false, err), err);
    return rc ? rc : checkpoint_stop(job, err);
}
