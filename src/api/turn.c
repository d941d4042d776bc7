#include "api/turn.h"

#include <time.h>
#include <unistd.h>

struct turn turn_of_files;

static pid_t loader;
static _Thread_local char thread_mark;

__attribute__((constructor)) static void note_loader(void)
{
    loader = getpid();
}

bool process_is_forked(void)
{
    return getpid() != loader;
}

int turn_take(struct turn *turn, const char *what, bool (*should_stop)(void *state), void *state,
              struct error *err)
{
    const struct timespec pause = {.tv_nsec = 100000};
    const int own = getpid();
    for (int holder = 0; !atomic_compare_exchange_strong(&turn->process, &holder, own);
         holder = 0) {
        if (holder != own)
            return fail(err, ERR_USAGE,
                        "this process was forked while another thread used %s; fork between calls, "
                        "or start a new process instead",
                        what);
        if (turn->thread == &thread_mark)
            return fail(err, ERR_USAGE, "a callback cannot use %s, as its own call does", what);
        if (should_stop && should_stop(state))
            return fail(err, ERR_STOPPED, "the call was stopped while it waited for %s", what);
        nanosleep(&pause, NULL);
    }
    turn->thread = &thread_mark;
    return 0;
}

void turn_end(struct turn *turn)
{
    if (!turn)
        return;
    turn->thread = NULL;
    turn->process = 0;
}
