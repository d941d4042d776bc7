/* names.h - keeping the names of some classes through all runs of a job. */
#ifndef IO_CHECKPOINT_NAMES_H
#define IO_CHECKPOINT_NAMES_H
#include "core/labels.h"
#include "io/checkpoint/store.h"

/* Gives the classes the names that the loaded state has in `part`. If it has no such part, their
 * own names go into it. The classes must be those of the earlier runs. */
int store_keep_names(struct store *store, const char *part, struct labels *labels,
                     struct error *err);

#endif
