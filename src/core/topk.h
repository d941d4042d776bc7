/* topk.h - the k best neighbours of one query.
 *
 * Neighbours are ordered by cost, then by id. No two compare equal, so the result is the same
 * however the candidates were split up. Nothing here allocates. */
#ifndef CORE_TOPK_H
#define CORE_TOPK_H
#include <stdbool.h>
#include <stdint.h>

#define NO_NEIGHBOR INT64_MAX

struct neighbor {
    double cost;   /* never NaN; infinite in an unused slot */
    int64_t id;    /* index in the training file; NO_NEIGHBOR in an unused slot */
    int64_t shift; /* of the training series, when rotating; else 0 */
};

static inline bool neighbor_precedes(struct neighbor a, struct neighbor b)
{
    return a.cost < b.cost || (a.cost == b.cost && a.id < b.id);
}

/* Marks slots unused. The result is both a sorted list and a heap. */
void topk_clear(struct neighbor *slots, int64_t count);

/* Puts `candidate` in place of the heap's worst, heap[0]. */
void topk_replace_worst(struct neighbor *heap, int64_t k, struct neighbor candidate);

static inline void topk_offer(struct neighbor *heap, int64_t k, struct neighbor candidate)
{
    if (neighbor_precedes(candidate, heap[0]))
        topk_replace_worst(heap, k, candidate);
}

/* Turns a heap into a sorted list. */
void topk_sort_heap(struct neighbor *heap, int64_t k);

/* Leaves in `best` the first k of two sorted lists. */
void topk_merge(struct neighbor *best, int64_t k, const struct neighbor *more, int64_t more_count);

#endif
