/* paths.h - the warping path to each neighbour found, computed by the rank that holds it. */
#ifndef CMD_PATHS_H
#define CMD_PATHS_H
#include "cmd/neighbors.h"

/* The most bytes that a pair's path takes as text. */
size_t paths_text_size(const struct experiment *experiment);

/* Gets one entry of the lists, counted from the first query's nearest, and its path as text. */
typedef int path_consumer(void *context, const struct found *, int64_t entry, const char *path,
                          struct error *);

/* Collective. Rank 0 consumes every entry in turn. */
int paths_trace(struct experiment *experiment, const struct found *found, int64_t k,
                path_consumer *consume, void *context, struct error *err);

#endif
