/* host_features.h - a matrix of features in host memory, for the CPU and reference back ends. */
#ifndef KERNELS_HOST_FEATURES_H
#define KERNELS_HOST_FEATURES_H
#include "kernels/features.h"

struct host_features {
    struct features base;
    const struct engine *engine;
    uint16_t *values; /* [row][column] */
};

/* As a features_opener. `operations` has the columns, and the functions that compute. */
int host_features_open(const struct engine *engine, int64_t rows, struct features operations,
                       struct features **opened, struct error *err);

static inline uint16_t *host_features_row(const struct features *features, int64_t row)
{
    return ((const struct host_features *)features)->values + row * features->columns;
}

#endif
