/* events.h - a set of signals as a set of their events. */
#ifndef IO_NANOPORE_EVENTS_H
#define IO_NANOPORE_EVENTS_H
#include "io/dataset.h"

bool events_are_wanted(const struct dataset *dataset, const struct read_options *options);

/* Reads an open set through, and makes it give events. Messages leave its name to the caller. */
int events_replace_samples(struct dataset *dataset, const struct read_options *options,
                           struct error *err);

#endif
