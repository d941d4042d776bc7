/* context.h - the caller's callbacks and ranks, and what a rank has of its node. */
#ifndef API_CONTEXT_H
#define API_CONTEXT_H
#include "api/warpkin.h"
#include "cmd/job_context.h"

struct warpkin_context {
    warpkin_callbacks callbacks;
    struct team *team;      /* NULL without a communicator */
    struct job_share share; /* only with one */
};

/* Sets the team for one call, which is serial without a communicator. */
int context_lend_team(const warpkin_context *context, struct team *team, struct error *err);

/* Collective, after the call, whose status is `rc`. It waits for all ranks, and remembers whether
 * MPI failed. */
int context_take_back_team(const warpkin_context *context, struct team *team, int rc,
                           struct error *err);

/* A rank's share of its node, for a call on that team. */
int context_share(const warpkin_context *context, const struct team *team, struct job_share *share,
                  struct error *err);

#endif
