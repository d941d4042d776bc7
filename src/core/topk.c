#include "core/topk.h"

#include <math.h>

void topk_clear(struct neighbor *slots, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        slots[i] = (struct neighbor){INFINITY, NO_NEIGHBOR, 0};
}

void topk_replace_worst(struct neighbor *heap, int64_t k, struct neighbor candidate)
{
    int64_t hole = 0;
    for (int64_t child = 1; child < k; child = 2 * hole + 1) {
        if (child + 1 < k && neighbor_precedes(heap[child], heap[child + 1]))
            child++;
        if (!neighbor_precedes(candidate, heap[child]))
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = candidate;
}

void topk_sort_heap(struct neighbor *heap, int64_t k)
{
    for (int64_t last = k - 1; last > 0; last--) {
        struct neighbor worst = heap[0];
        topk_replace_worst(heap, last, heap[last]);
        heap[last] = worst;
    }
}

void topk_merge(struct neighbor *best, int64_t k, const struct neighbor *more, int64_t more_count)
{
    /* Count what each list contributes; then merging from the back needs no spare room. */
    int64_t kept = 0, taken = 0;
    while (kept + taken < k) {
        if (taken < more_count && neighbor_precedes(more[taken], best[kept]))
            taken++;
        else
            kept++;
    }
    while (taken > 0) {
        struct neighbor *slot = &best[kept + taken - 1];
        if (kept > 0 && neighbor_precedes(more[taken - 1], best[kept - 1]))
            *slot = best[--kept];
        else
            *slot = more[--taken];
    }
}
