/* backend.h - the one interface to everything that computes distances.
 *
 * A back end is local to its rank. All of them give the same bits for the same input, and one
 * conformance suite (tests/conformance) holds each to that. */
#ifndef KERNELS_BACKEND_H
#define KERNELS_BACKEND_H
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/metric.h"
#include "core/series.h"
#include "core/topk.h"
#include "kernels/aligner.h"
#include "kernels/device_signal.h"
#include "kernels/features.h"
#include "kernels/integral.h"
#include "kernels/joiner.h"
#include "kernels/scanner.h"

/* The share of its node that a rank may use. Its GPU is first_device + local_rank, modulo the
 * number of GPUs. */
struct placement {
    int first_device, local_rank;
    int threads;
    int multiprocessors; /* use only this many of a GPU's, so that small tests fill it; 0 for all */
};

/* How a k-NN batch may skip pairs. The choice never changes a list of neighbours. PRUNING_BOUNDS
 * and PRUNING_SCREEN force that stage wherever it applies, even if that is slower. */
enum pruning { PRUNING_AUTO, PRUNING_NONE, PRUNING_BOUNDS, PRUNING_SCREEN };

/* The stage that decided a pair: a lower bound from boxes or from half precision, early abandoning,
 * or the full computation. */
enum stage { STAGE_BOUNDS, STAGE_SCREEN, STAGE_ABANDONED, STAGE_EXACT, STAGES };

/* An open back end. Each back end's own state starts with this struct. */
struct engine {
    const struct backend *backend;
    char device[320];               /* a description for the summary */
    double work_per_second;         /* a rough guess, in the units of metric_pair_work */
    int64_t filling_pairs;          /* with fewer pairs in a batch, part of the device idles */
    double device_bytes;            /* GPU memory that is free for this rank; 0 without a GPU */
    char gpu_identity[16];          /* equal on ranks that share a card; zeros without one */
    const struct series_set *shard; /* as loaded */
    struct metric metric;           /* as loaded; metric_retune may change it between calls */

    enum pruning pruning;     /* set before loading */
    int64_t scratch_bytes;    /* set before loading: for all CPU threads; 0 for CPU_SCRATCH_BYTES */
    double expected_pairs;    /* in all batches to come, or 0; sizes the strategy's trial */
    uint64_t settled[STAGES]; /* pairs that each stage has decided, over all batches */
    char strategy[64];        /* the latest pruning strategy, for the summary; empty if none */
};

/* For each query, the columns whose cost may be within its limit, by ascending length and without
 * those that its fold excludes. A query's entries start at its index times the number of columns.
 */
struct candidate_lists {
    int64_t *counts, *members; /* members are indices in the shard */
    double *bounds;            /* none is above its pair's cost */
    bool are_costs;            /* every bound equals its pair's cost */
};

/* One call's work: every query against a range of the shard's series, called its columns. Each
 * output may be NULL. Lists are sorted, and end in unused slots if there are too few candidates. */
struct batch {
    const struct series_set *queries; /* not empty; the shard's channels and precision */
    struct range columns;             /* indices in the shard; may be empty */
    /* The fold of each query and of each series of the shard, from 0; give both arrays or neither.
     * Series whose folds differ by at most `fold_margin` stay out of each other's lists. It is 0
     * for cross-validation. For an exclusion zone, a fold is a window's position. */
    const int32_t *query_folds, *shard_folds;
    int32_t fold_margin;
    int64_t k;
    struct neighbor *lists;         /* each query's k nearest columns */
    struct neighbor *reverse_lists; /* each column's k nearest queries; not when rotating */
    double *costs;                  /* [query][column] */
    /* For each list, a cost that k neighbours found elsewhere already reach, or NULL. Pairs that
     * cost more may be left out. */
    const double *limits, *reverse_limits;
    /* For engine_compare_grid: a list needs only the right series in the right order. Its costs
     * may then be too high, so it must not be merged with another. */
    bool wants_only_order;
    bool is_slice;     /* of a wider batch, so these columns may be untypical of the shard */
    bool wants_bounds; /* for tests: `costs` gets the lower bounds that pruning would use */
    /* For engine_compare_grid: the most pairs that it may hold at once, or 0 for all. */
    int64_t most_held_pairs;
    /* Only for a back end that lists_candidates, with `limits`, and as the only output. */
    struct candidate_lists *candidates;
};

/* Explicit pairs: each query against its own selection of the shard's series. */
struct pair_list {
    const struct series_set *queries;
    const int64_t *starts;  /* each query's first index in `members`, and then the total */
    const int64_t *members; /* indices in the shard; for each query by ascending length */
    double *costs;          /* out: one for each member */
};

static inline bool batch_excludes(const struct batch *batch, int64_t query, int64_t column)
{
    return batch->query_folds &&
           abs(batch->query_folds[query] - batch->shard_folds[column]) <= batch->fold_margin;
}

/* False if the loaded metric has neither a lower bound nor an elastic kernel that abandons, or the
 * batch wants every cost, or k is so large that pruning would spare little. */
bool batch_may_prune(const struct batch *batch, const struct engine *engine);

/* Marks every slot of the batch's lists unused, and empties its lists of candidates. */
void batch_clear(const struct batch *batch);

/* Opens a search of a long signal. Sets *scanner only on success. Several may be open; close them
 * before their engine. */
typedef int scanner_opener(struct engine *, const struct recording *, const struct matching *,
                           struct scanner **scanner, struct error *);

/* Opens a join, and builds the grid that grid_create made for `a` and `b`. A GPU keeps the grid's
 * values in device memory only. With `a` and `b` NULL, the CPU back end attaches to a grid that is
 * already built. Sets *joiner only on success; close it before its engine and its grid. */
typedef int joiner_opener(struct engine *, struct grid *, const struct series_set *a,
                          const struct series_set *b, struct joiner **joiner, struct error *);

/* What a device found in the series that it prepared. */
struct feed_survey {
    uint64_t checksum; /* the sum of samples_checksum over the series */
    /* After normalising, the largest and the least magnitude of a channel that is not all zeros.
     * The largest is not finite if some sample is not; the shard is then unusable. */
    double largest, least;
};

/* As a back end's `load`, for a shard of one length whose values are NULL. They come from the feed,
 * and are z-normalised if the metric says so. `sample` holds a few of the series, already prepared,
 * by which to choose how to prune. */
typedef int feed_loader(struct engine *, const struct series_set *shard,
                        const struct series_set *sample, const struct feed *, const struct metric *,
                        struct feed_survey *, struct error *);

struct backend {
    const char *name;
    /* Sets *engine only on success. */
    int (*open)(const struct placement *, struct engine **engine, struct error *);
    /* Replaces any earlier shard. It may be empty, and must stay unchanged while it is in use. */
    int (*load)(struct engine *, const struct series_set *shard, const struct metric *,
                struct error *);
    int (*compare)(struct engine *, const struct batch *, struct error *);
    int (*compare_listed)(struct engine *, const struct pair_list *, struct error *);
    void (*close)(struct engine *);
    scanner_opener *open_scanner;
    joiner_opener *open_joiner;
    /* Computes the areas of `pieces` of the test integral in kernels/integral.h, for checking the
     * device. A loaded shard stays loaded. */
    int (*integrate)(struct engine *, struct range pieces, struct piece_areas *each,
                     struct error *);
    /* Its kernels compare costs as integers, and take no derivatives. */
    bool is_tuned;
    bool lists_candidates; /* see struct batch */
    /* These two are NULL unless the device can prepare samples itself. The second sets `on_device`
     * in a recording without values. Close that even on failure, and before its engine. */
    feed_loader *load_feed;
    int (*open_signal)(struct engine *, struct recording *, struct error *);
    features_opener *open_features;
    /* The loaded metric must have a warping path, and the shard its values on the host. */
    int (*align)(struct engine *, const struct align_batch *, struct error *);
};

/* For a back end's `load`: refuses, by name, a metric that its kernels would get wrong. */
int engine_check_metric(const struct engine *engine, const struct metric *metric,
                        struct error *err);

/* For a back end's `open_scanner`: as engine_check_metric, and it also refuses free ends for a
 * metric that has none. */
int engine_check_matching(const struct engine *engine, const struct matching *matching,
                          struct error *err);

extern const struct backend backend_cuda, backend_cpu, backend_reference;

/* The CPU back end uses fewer threads if their scratch would exceed this and half of the shard. */
enum { CPU_SCRATCH_BYTES = 160 << 20 };

/* The most host bytes that the CPU back end takes to compare series of two shapes. */
struct cpu_needs {
    double thread_bytes; /* of one thread's scratch */
    double cost_bytes;   /* of a block of pairs */
    double box_bytes;    /* of the lower bounds of a block's columns */
    double align_bytes;  /* of one thread's scratch, with the queries as the centres of `align` */
};

struct cpu_needs cpu_needs_for(const struct metric *metric, const struct shape *shard,
                               const struct shape *queries);

/* Ended by NULL. */
extern const struct backend *const backends[];

/* NULL if there is none of that name. */
const struct backend *backend_find(const char *name);

/* Wraps `*engine` in an engine that minimises each cost over circular shifts of the training
 * series. On failure `*engine` is unchanged. */
int engine_add_rotation(struct engine **engine, struct error *err);

/* If the metric takes derivatives and the back end does not, wraps `*engine` in an engine that
 * does. That holds a copy of the shard, and only loads, compares and aligns. On failure `*engine`
 * is unchanged. */
int engine_add_derivatives(struct engine **engine, const struct metric *metric, int threads,
                           struct error *err);

/* Frees any such wrapper, and returns the engine that was in it. */
struct engine *engine_drop_derivatives(struct engine *engine);

/* For a back end's `open_scanner`, if matching_takes_window_pairs. Each scan replaces the engine's
 * shard with windows of at most WINDOW_PAIR_VALUES numbers in all, or with a single one. */
enum { WINDOW_PAIR_VALUES = 1 << 21 };
int engine_open_window_pairs(struct engine *engine, const struct recording *signal,
                             const struct matching *matching, int threads, struct scanner **scanner,
                             struct error *err);

/* Whether this build has CUDA and this machine a driver with a visible card, usable or not. */
bool cuda_is_present(void);

/* The newest CUDA that the driver runs, as 1000 major + 10 minor. 0 without a driver, or in a build
 * without CUDA. */
int cuda_driver_version(void);

/* For NVIDIA's profilers: ends the latest range, and begins another unless `name` is NULL. */
void cuda_mark_phase(const char *name);

#endif
