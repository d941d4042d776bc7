#include "cmd/search/pace.h"

#include <math.h>

#include "core/clock.h"

/* However often checkpoints are wanted, less than about a millisecond's work is not cut up. */
static const double LEAST_WORK = 4e6;

/* A slice that pruning made quick says little about a far larger one. */
static const double MOST_GROWTH = 8;

struct pacing {
    struct search *search;
    const struct paced *work;
};

double pace_seconds(const struct search *search)
{
    const struct job *job = search->job;
    return job->checkpoint || job->team.size > 1 ? checkpoint_batch_seconds(job) : INFINITY;
}

static int take_slice(void *context, bool *found_work, struct error *err)
{
    const struct pacing *self = context;
    struct search *search = self->search;
    double *learnt = &search->slice_work[self->work->leg], done = 0;
    const double allowed = *learnt > 0 ? *learnt : fmax(search->batch_work, LEAST_WORK);
    const double started = clock_seconds();
    job_enter(search->job, PHASE_COMPUTE);
    const int rc = self->work->slice(self->work->context, allowed, &done, err);
    const double spare = pace_seconds(search) / fmax(clock_seconds() - started, 1e-9);
    *found_work = done > 0;
    /* A small remainder leaves the device idle, so its speed is not the back end's. */
    if (done > 0 && (spare < 1 || done > allowed / 2))
        *learnt = fmax(done * fmin(spare, MOST_GROWTH), LEAST_WORK);
    return rc;
}

static int save(void *context, struct error *err)
{
    const struct paced *work = ((const struct pacing *)context)->work;
    return work->save(work->context, err);
}

int pace_run(struct search *search, int rc, const struct paced *work, struct error *err)
{
    if (isfinite(pace_seconds(search)) &&
        work->most_work > PACE_LEEWAY * fmax(search->batch_work, LEAST_WORK)) {
        rc = checkpoint_run(search->job, rc, take_slice, save, &(struct pacing){search, work}, err);
        job_enter(search->job, PHASE_COMPUTE);
        return rc;
    }
    for (double done = 1; done > 0 && !rc;)
        rc = work->slice(work->context, INFINITY, &done, err);
    return rc;
}
