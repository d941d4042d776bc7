#include "algo/pairs/neighbors.h"

#include <inttypes.h>
#include <math.h>

#include "algo/pairs/batching.h"
#include "algo/pairs/neighbors_streamed.h"
#include "algo/pairs/neighbors_symmetric.h"
#include "core/memory.h"

/* The usual capacity for the lists of every series, when each pair is computed once. */
enum { HELD_ENTRIES = 1 << 21 };

void neighbors_declare(const struct comparison *comparison, int64_t k, int64_t settings)
{
    /* A batch's lists are also held for a tile, a part of the shard and a shift, and by MPI. Each
     * list has a limit beside it. */
    enum { BYTES_FOR_AN_ENTRY = 4 * (sizeof(struct neighbor) + sizeof(double)) };
    /* The lists of every series are also held for a slice's columns, and for those of a tile. */
    enum { BYTES_FOR_A_HELD_ENTRY = 2 * sizeof(struct neighbor) + sizeof(double) };
    struct context *context = comparison->context;
    /* A GPU returns the columns' lists through pinned memory. */
    const struct backend *backend = context->resources.backend;
    const double held_entry =
        BYTES_FOR_A_HELD_ENTRY +
        (!backend || backend == &backend_cuda ? (double)sizeof(struct neighbor) : 0);
    const double train = (double)source_shape(comparison->train)->count;
    const double queries =
        fmax((double)source_shape(comparison->queries)->count, settings ? train : 0);
    const double one_query = BYTES_FOR_AN_ENTRY * (double)k * (double)max64(settings, 1);
    context_declare(context, WORK_RESULTS,
                    (struct work_size){one_query, (queries - 1) * one_query,
                                       (double)BYTES_FOR_AN_ENTRY * BATCH_ENTRIES});
    if (comparison_is_symmetric(comparison))
        context_declare(
            context, WORK_HELD,
            (struct work_size){0, held_entry * train * (double)k, held_entry * HELD_ENTRIES});
}

int neighbors_own_folds(const struct source *train, int32_t **folds, struct error *err)
{
    int64_t count = source_shape(train)->count;
    if (count > INT32_MAX)
        return fail(err, ERR_INPUT,
                    "%s: has more than 2^31 series to compare with each other; give --test",
                    train->dataset.name);
    *folds = allocate(count, sizeof **folds, "folds", err);
    for (int64_t i = 0; i < count && *folds; i++)
        (*folds)[i] = (int32_t)i;
    return *folds ? 0 : ERR_RESOURCE;
}

int neighbors_check_k(const struct comparison *comparison, int64_t k, int64_t largest_fold,
                      struct error *err)
{
    const struct dataset *train = &comparison->train->dataset;
    int64_t available = train->shape.count - largest_fold;
    if (k <= available)
        return 0;
    return fail(err, ERR_INPUT,
                "-k %" PRId64 " is more than the %" PRId64
                " %sseries %sin %s; lower -k, or add series",
                k, available, largest_fold == 1 ? "other " : "",
                largest_fold > 1 ? "outside the largest fold " : "", train->name);
}

/* Whether computing each pair once, for the lists of both its series, is quicker and fits. */
static bool symmetry_pays(const struct comparison *comparison, int64_t k)
{
    /* Every slice of rows fills each column's list anew, at ENTRY_WORK for an entry. With long
     * lists of cheap pairs, that costs more than computing the other order. */
    enum { SHORT_LIST = 16, ENTRY_WORK = 5000 };
    const struct context *context = comparison->context;
    const struct shape *shape = source_shape(comparison->train);
    const double shards = context->partition.shards;
    const double slice_work =
        comparison_pair_work(comparison) * (double)shape->count / shards / DIAGONAL_SLICES;
    /* The lists may have HELD_ENTRIES entries from the work space, and more in half of the memory
     * that the shard or its tile takes, which the budget also leaves free. */
    const double spare_bytes =
        (double)shape_all_values(shape) / shards / (double)context->tiles * sizeof(float) / 2;
    return comparison_is_symmetric(comparison) &&
           (k <= SHORT_LIST || (double)k * ENTRY_WORK < slice_work) &&
           (double)shape->count * (double)k <= (double)context_scaled(context, HELD_ENTRIES) +
                                                   spare_bytes / sizeof(struct neighbor) / 2;
}

int neighbors_find(struct comparison *comparison, const struct neighbor_request *request,
                   struct error *err)
{
    struct comparison_cursor *cursor = &comparison->cursor;
    /* A pass that an earlier run began goes on in the way that it was begun. */
    const bool uses_symmetry =
        cursor->has_areas || (cursor->queries == 0 && !request->grid && !request->trace &&
                              symmetry_pays(comparison, request->k));
    int rc = 0;
    if (comparison->pass == cursor->pass) {
        rc = uses_symmetry ? neighbors_find_symmetric(comparison, request, err)
                           : neighbors_find_streamed(comparison, request, err);
        *cursor = (struct comparison_cursor){.pass = comparison->pass + 1};
    }
    comparison->pass++;
    return rc;
}
