#include "kernels/backend.h"

#include <string.h>

const struct backend *const backends[] = {&backend_cuda, &backend_cpu, &backend_reference, NULL};

const struct backend *backend_find(const char *name)
{
    for (const struct backend *const *backend = backends; *backend; backend++)
        if (strcmp((*backend)->name, name) == 0)
            return *backend;
    return NULL;
}

void batch_clear(const struct batch *batch)
{
    if (batch->lists)
        topk_clear(batch->lists, batch->queries->shape.count * batch->k);
    if (batch->reverse_lists)
        topk_clear(batch->reverse_lists, range_size(batch->columns) * batch->k);
}

bool batch_may_prune(const struct batch *batch, enum pruning pruning)
{
    enum { COLUMNS_FOR_EACH_KEPT = 8 };
    if (pruning == PRUNING_NONE || batch->costs)
        return pruning != PRUNING_NONE && batch->wants_bounds;
    return batch->lists && (pruning != PRUNING_AUTO ||
                            batch->k <= range_size(batch->columns) / COLUMNS_FOR_EACH_KEPT);
}
