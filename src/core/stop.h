/* stop.h - a request to stop, by SIGUSR1 or SIGTERM. */
#ifndef CORE_STOP_H
#define CORE_STOP_H
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

/* Keeps the signals waiting, until they are heeded. */
void stop_defer(void);

/* From now on they only make the request. False if they cannot be caught. */
bool stop_heed(void);

bool stop_is_requested(void);

/* For the last stage of a job, which cannot be saved: ERR_STOPPED after a request, unless it has
 * done so few of its rows that it may well be short. */
int stop_check(int64_t rows, struct error *err);

#endif
