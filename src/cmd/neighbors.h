/* neighbors.h - the k-nearest search that classify and knn share.
 *
 * Each rank holds a shard of the training set. Queries pass through in batches: every rank finds
 * its own nearest, and rank 0 gets the merged lists. All functions but the last are collective. */
#ifndef CMD_NEIGHBORS_H
#define CMD_NEIGHBORS_H
#include "cmd/input.h"
#include "kernels/backend.h"

struct neighbor_search {
    struct job *job;
    struct input train, test;
    struct input *queries; /* the test set, or without one the training set */
    struct metric metric;
    int64_t k; /* the largest asked for */
    struct series_set shard;
    struct engine *engine;
};

/* Opens the inputs, and checks what their shapes show. Close the search even on failure. */
int neighbors_open(struct neighbor_search *search, struct job *job, struct error *err);

/* Called on rank 0 for each query in turn, with its k nearest. */
typedef int neighbor_consumer(void *context, int64_t query, const struct neighbor *list,
                              struct error *);

/* Checks every sample first, then searches. Without a test set, a series is not its own neighbour.
 * `result` is told what was compared. */
int neighbors_run(struct neighbor_search *search, int rc, struct result *result,
                  neighbor_consumer *consume, void *context, struct error *err);

void neighbors_close(struct neighbor_search *search);

#endif
