/* progress.h - how far a long job is: a bar on a terminal, sparse lines in a log.
 *
 * Times are passed in, in seconds, so that nothing here reads a clock. */
#ifndef CMD_PROGRESS_H
#define CMD_PROGRESS_H
#include <stdbool.h>
#include <stdio.h>

enum progress_style {
    PROGRESS_LOG,
    PROGRESS_BAR,
    PROGRESS_RELAYED_BAR, /* through a launcher, which passes on whole lines only */
};

struct progress {
    FILE *stream; /* NULL to show nothing */
    enum progress_style style;
    bool bar_is_drawn;
    double started, shown;
    double skipped; /* what was done before the start */
};

struct progress progress_start(FILE *stream, enum progress_style style, double now);

/* `done` runs from 0 to 1. */
void progress_update(struct progress *progress, double done, double now);

/* Erases the bar, so that other text can follow. */
void progress_clear(struct progress *progress);

#endif
