/* features.h - a back end's interface for linear classifiers: a matrix with a row of 16-bit
 * features for each series, which stays on the device, and its products with a few vectors.
 *
 * The vectors hold integers too, so every sum is exact, and does not depend on its order, the
 * threads or the device. BLAS has no product for these types. Each call waits for its result. */
#ifndef KERNELS_FEATURES_H
#define KERNELS_FEATURES_H
#include "core/series.h"

struct minirocket;

/* The number of columns is a multiple of this. */
enum { FEATURE_ALIGNMENT = 4 };

/* No factor's magnitude is above 2^FACTOR_BITS. The caller keeps each sum within 64 bits. */
enum { FACTOR_BITS = 28 };

/* A product of the matrix's first `rows` rows with `vectors` vectors. Neither number is 0. */
struct feature_product {
    int64_t rows, vectors;
    const int32_t *factors;
    int64_t *sums;
};

/* An open matrix. Each back end's own state starts with this struct. Ranges are never empty. */
struct features {
    int (*store)(struct features *, struct range rows, const uint16_t *values, struct error *);
    int (*fetch)(struct features *, struct range rows, uint16_t *values, struct error *);
    /* Stores MiniRocket's features of float32 series, from `first_row` on. */
    int (*transform)(struct features *, int64_t first_row, const struct minirocket *,
                     const struct series_set *, struct error *);
    /* Sets sums[row][vector], given factors[vector][column]. */
    int (*multiply)(struct features *, const struct feature_product *, struct error *);
    /* Adds to sums[vector][column], given factors[row][vector]. */
    int (*add_transposed)(struct features *, const struct feature_product *, struct error *);
    /* Adds the first rows to moments[0][column], and their squares to moments[1][column]. */
    int (*add_moments)(struct features *, int64_t rows, int64_t *moments, struct error *);
    void (*close)(struct features *);
    int64_t columns;
};

struct engine;

/* Opens a matrix with room for `rows` rows. Sets *features only on success; close it before its
 * engine. */
typedef int features_opener(struct engine *, int64_t rows, int64_t columns,
                            struct features **features, struct error *);

features_opener reference_open_features, cpu_open_features, cuda_open_features;

/* The CPU's transform takes this scratch for each thread, and a copy of the series that is padded
 * with fewer than FEATURE_LANES more. */
enum { FEATURE_SCRATCH_BYTES = 1400 << 10, FEATURE_LANES = 16 };

/* Accepts NULL. */
static inline void features_close(struct features *features)
{
    if (features)
        features->close(features);
}

#endif
