#include "run/context.h"

#include <omp.h>

#include "core/background.h"
#include "core/clock.h"

/* A unit of a second is long enough to hide its launch and its merge, and short enough to show
 * progress and to stop soon. */
static const double UNIT_SECONDS = 1;

const char *const phase_names[PHASES] = {"start",  "read",   "load", "compute",
                                         "refine", "reduce", "write"};

struct context context_create(struct team *team)
{
    cuda_mark_phase(phase_names[PHASE_START]);
    return (struct context){.team = team,
                            .partition = partition_of(team->rank, team->size),
                            .resources = {.threads = 1},
                            .work_space = {.threads = 1, .scale = 1},
                            .unit_seconds = UNIT_SECONDS,
                            .query_groups = 1,
                            .phase_started = clock_seconds()};
}

void context_enter(struct context *context, enum phase phase)
{
    if (omp_get_level() > 0 || background_is_current())
        return;
    const double now = clock_seconds();
    context->times.seconds[context->phase] += now - context->phase_started;
    context->phase_started = now;
    if (phase != context->phase)
        cuda_mark_phase(phase_names[phase]);
    context->phase = phase;
}

struct phase_times context_times(struct context *context)
{
    context_enter(context, context->phase);
    return context->times;
}

struct phase_times context_times_since(struct context *context, struct phase_times earlier)
{
    struct phase_times spent = context_times(context);
    for (int phase = 0; phase < PHASES; phase++)
        spent.seconds[phase] -= earlier.seconds[phase];
    return spent;
}

void context_warn(const struct context *context, const char *format, ...)
{
    if (!context_is_root(context) || !context->hooks.warn)
        return;
    struct error warning;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&warning, format, arguments);
    va_end(arguments);
    context->hooks.warn(context->hooks.state, warning.message);
}

void context_show_progress(const struct context *context, double done)
{
    if (context_is_root(context) && context->hooks.progress && !context_is_dry(context))
        context->hooks.progress(context->hooks.state, done);
}
