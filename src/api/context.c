#include "api/context.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

#include "api/status.h"
#include "core/memory.h"
#include "mpi/host.h"
#include "run/memory_limit.h"

static int survey_share(struct team *team, int rc, struct job_share *share, struct error *err)
{
    share->memory = memory_limit_by_default(team->local_size);
    return cores_survey(team, rc, &share->cores, err);
}

/* Surveying reads several files, which would take longer than a small call. */
static struct {
    pthread_once_t once;
    struct job_share share;
    int rc;
    struct error err;
} alone = {.once = PTHREAD_ONCE_INIT};

static void survey_alone(void)
{
    struct team team = team_serial();
    alone.rc = survey_share(&team, 0, &alone.share, &alone.err);
}

int context_share(const warpkin_context *context, const struct team *team, struct job_share *share,
                  struct error *err)
{
    if (!team->mpi)
        (void)pthread_once(&alone.once, survey_alone); /* fails only for wrong arguments */
    *share = team->mpi ? context->share : alone.share;
    /* The host may have limited OpenMP since, as threadpoolctl does. */
    share->cores.share = (int)min64(share->cores.share, omp_get_max_threads());
    return team->mpi || !alone.rc ? 0 : fail(err, alone.rc, "%s", alone.err.message);
}

int context_lend_team(const warpkin_context *context, struct team *team, struct error *err)
{
    struct team *own = context ? context->team : NULL;
    const int rc = own ? host_team_check(own, err) : 0;
    *team = own && !rc ? *own : team_serial();
    return rc;
}

int context_take_back_team(const warpkin_context *context, struct team *team, int rc,
                           struct error *err)
{
    if (!team->mpi)
        return rc;
    struct error later;
    const int ended = host_team_end_run(team, rc ? &later : err);
    context->team->broken = team->broken;
    return rc ? rc : ended;
}

static int create(const warpkin_callbacks *callbacks, warpkin_context **context, struct error *err)
{
    if (!(*context = allocate(1, sizeof **context, "a context", err)))
        return ERR_RESOURCE;
    return callbacks ? status_take_sized(&(*context)->callbacks, sizeof *callbacks, callbacks,
                                         "warpkin_callbacks", err)
                     : 0;
}

static int hand_over(int rc, warpkin_context *made, warpkin_context **context,
                     const struct error *err)
{
    if (rc)
        warpkin_context_free(made);
    if (context)
        *context = rc ? NULL : made;
    return status_publish(rc, err);
}

int warpkin_context_create(const warpkin_callbacks *callbacks, warpkin_context **context)
{
    struct error err;
    warpkin_context *self = NULL;
    int rc = status_need(context, "context", &err);
    rc = rc ? rc : create(callbacks, &self, &err);
    return hand_over(rc, self, context, &err);
}

int warpkin_context_create_ranks(const warpkin_callbacks *callbacks, int64_t communicator,
                                 warpkin_context **context)
{
    struct error err;
    struct team team;
    struct job_share share = {0};
    warpkin_context *self = NULL;
    int rc = host_team_open(&team, communicator, &err);
    rc = rc ? rc : status_need(context, "context", &err);
    rc = rc ? rc : create(callbacks, &self, &err);
    if (!rc && !(self->team = allocate(1, sizeof team, "a context", &err)))
        rc = ERR_RESOURCE;
    rc = team_agree(&team, survey_share(&team, rc, &share, &err), &err);
    if (self && self->team) {
        *self->team = team;
        self->share = share;
    } else {
        host_team_close(&team);
    }
    return hand_over(rc, self, context, &err);
}

void warpkin_context_free(warpkin_context *context)
{
    if (!context)
        return;
    if (context->team)
        host_team_close(context->team);
    free(context->team);
    free(context);
}
