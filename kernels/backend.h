/* backend.h - the one interface to everything that computes distances.
 *
 * A back end is local to its rank. All of them give the same bits for the same input, and one
 * conformance suite (tests/conformance.c) holds each to that. */
#ifndef KERNELS_BACKEND_H
#define KERNELS_BACKEND_H
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"
#include "core/metric.h"
#include "core/series.h"
#include "core/topk.h"

/* Where a rank sits on its node. */
struct placement {
    int local_rank;
    int threads;
    int multiprocessors; /* use only this many of a GPU's, so that small tests fill it; 0 for all */
};

/* An open back end. Each one's own state begins with this. */
struct engine {
    const struct backend *backend;
    char device[320];       /* for people */
    double work_per_second; /* a rough guess, in the units of metric_pair_work */
    int64_t filling_pairs;  /* with fewer pairs in a batch, part of the device idles */
    char gpu_identity[16];  /* equal on ranks that share a card; zeros without one */
};

struct knn_batch {
    const struct series_set *queries; /* not empty; the shard's channels and precision */
    int64_t k;
    struct neighbor *lists; /* out: k for each query, sorted, ending in unused slots if need be */
};

struct backend {
    const char *name;
    /* Sets *engine only on success. */
    int (*open)(const struct placement *, struct engine **engine, struct error *);
    /* Replaces any earlier shard. It may be empty, and must stay unchanged while it is in use. */
    int (*load)(struct engine *, const struct series_set *shard, const struct metric *,
                struct error *);
    int (*nearest)(struct engine *, const struct knn_batch *, struct error *);
    void (*close)(struct engine *);
};

extern const struct backend backend_cuda, backend_cpu, backend_reference;

/* Ended by NULL. */
extern const struct backend *const backends[];

/* NULL if there is none of that name. */
const struct backend *backend_find(const char *name);

/* Whether this build has CUDA and this machine a driver with a visible card, usable or not. */
bool cuda_is_present(void);

#endif
