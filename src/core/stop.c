#include "core/stop.h"

static _Thread_local struct stop_request current;

struct stop_request stop_current(void)
{
    return current;
}

struct stop_request stop_exchange(struct stop_request request)
{
    const struct stop_request former = current;
    current = request;
    return former;
}

bool stop_is_wanted(void)
{
    return current.is_made && current.is_made(current.state);
}

int stop_check(struct error *err)
{
    return stop_is_wanted() ? stop_fail(err) : 0;
}

int stop_fail(struct error *err)
{
    return fail(err, ERR_STOPPED, "the call was stopped on request, and has no result");
}
