#include "kernels/host_features.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static size_t bytes_in(const struct features *self, struct range rows)
{
    return (size_t)(range_size(rows) * self->columns) * sizeof(uint16_t);
}

static int store(struct features *self, struct range rows, const uint16_t *values,
                 struct error *err)
{
    (void)err;
    memcpy(host_features_row(self, rows.begin), values, bytes_in(self, rows));
    return 0;
}

static int fetch(struct features *self, struct range rows, uint16_t *values, struct error *err)
{
    (void)err;
    memcpy(values, host_features_row(self, rows.begin), bytes_in(self, rows));
    return 0;
}

static void close_features(struct features *self)
{
    free(((struct host_features *)self)->values);
    free(self);
}

int host_features_open(const struct engine *engine, int64_t rows, struct features operations,
                       struct features **opened, struct error *err)
{
    struct host_features *self = allocate(1, sizeof *self, "features", err);
    uint16_t *values = allocate(rows * operations.columns, sizeof *values, "features", err);
    if (!self || !values) {
        free(self);
        free(values);
        return ERR_RESOURCE;
    }
    operations.store = store;
    operations.fetch = fetch;
    operations.close = close_features;
    *self = (struct host_features){operations, engine, values};
    *opened = &self->base;
    return 0;
}
