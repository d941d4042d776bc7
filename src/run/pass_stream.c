#include "run/pass_stream.h"

#include "core/clock.h"
#include "mpi/interrupt.h"
#include "mpi/stream.h"
#include "run/checkpoint.h"

static int check_may_continue(const struct context *context, struct error *err)
{
    return context_should_stop(context) ? checkpoint_stopped(context, err)
                                        : team_stream_check(context->team, err);
}

static int write_message(void *stream, int size, struct error *err)
{
    const struct pass_stream *self = stream;
    int rc = self->write(self->state, size, err);
    self->show_progress(self->driver);
    if (!rc && checkpoint_is_due(self->context))
        rc = checkpoint_commit(self->context, clock_seconds(), err);
    return rc ? rc : check_may_continue(self->context, err);
}

static void enter_delivery(struct context *context)
{
    context_enter(context, context_is_root(context) ? PHASE_WRITE : PHASE_REDUCE);
}

int pass_stream_flush(struct pass_stream *self, struct error *err)
{
    struct context *context = self->context;
    const enum phase outer_phase = context->phase;
    const int size = self->size;
    self->size = 0;
    enter_delivery(context);
    int rc = checkpoint_check_inputs(context, err);
    if (!rc)
        rc = context_is_root(context) ? write_message(self, size, err)
                                      : team_stream_send(context->team, self->buffer, size, err);
    context_enter(context, outer_phase);
    return rc;
}

int pass_stream_end_unit(struct pass_stream *self, struct error *err)
{
    if (context_is_root(self->context))
        return pass_stream_flush(self, err);
    /* Sending means waiting, so the other ranks keep their results. But a rank that stops offers
     * them first: if rank 0 has come to it, that is how the run advances. */
    const int rc = check_may_continue(self->context, err);
    if (rc && self->size > 0) {
        struct error refusal;
        interrupt_raise(self->context->team);
        (void)pass_stream_flush(self, &refusal);
    }
    return rc;
}

int pass_stream_finish(struct pass_stream *self, int rc, struct error *err)
{
    struct context *context = self->context;
    rc = rc || self->size == 0 ? rc : pass_stream_flush(self, err);
    enter_delivery(context);
    rc = team_stream_gather(context->team, rc, self->buffer, write_message, self, err);
    if (rc != ERR_STOPPED || !context->checkpoint)
        return rc;
    team_recover(context->team);
    rc = team_agree(context->team, checkpoint_commit(context, clock_seconds(), err), err);
    return rc ? rc : checkpoint_stopped(context, err);
}
