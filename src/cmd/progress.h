/* progress.h - how far a long job is: a bar on a terminal, sparse lines in a log.
 *
 * Times are passed in, in seconds, so that nothing here reads a clock. */
#ifndef CMD_PROGRESS_H
#define CMD_PROGRESS_H
#include <stdbool.h>
#include <stdio.h>

struct progress {
    FILE *stream; /* NULL to show nothing */
    bool terminal, bar_is_drawn;
    double started, shown;
};

struct progress progress_start(FILE *stream, bool terminal, double now);

/* `done` runs from 0 to 1. */
void progress_update(struct progress *progress, double done, double now);

/* Erases the bar, so that other text can follow. */
void progress_clear(struct progress *progress);

#endif
