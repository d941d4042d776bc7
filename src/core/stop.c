#include "core/stop.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

enum { ROWS_OF_A_SHORT_STAGE = 1 << 20 };

static atomic_bool is_requested;

static void note_signal(int number)
{
    (void)number;
    is_requested = true;
}

static bool mask(int how)
{
    sigset_t both;
    return !sigemptyset(&both) && !sigaddset(&both, SIGUSR1) && !sigaddset(&both, SIGTERM) &&
           !pthread_sigmask(how, &both, NULL);
}

void stop_defer(void)
{
    (void)mask(SIG_BLOCK); /* or else an early signal ends the job, as it would have */
}

bool stop_heed(void)
{
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    return !sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGTERM, &action, NULL) &&
           mask(SIG_UNBLOCK);
}

bool stop_is_requested(void)
{
    return is_requested;
}

int stop_check(int64_t rows, struct error *err)
{
    return rows > ROWS_OF_A_SHORT_STAGE && is_requested
               ? fail(err, ERR_STOPPED,
                      "the result was being written; run the same command to resume from the last "
                      "checkpoint")
               : 0;
}
