#include "core/adjusted_rand.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/range.h"

/* The items of each part of one partition, as linked lists, so that no table of parts by parts is
 * needed. Items are numbered from 1, and 0 ends a list. */
static double pairs_together_in_both(const int32_t *a, const int32_t *b, int64_t count,
                                     int64_t parts, int64_t *room)
{
    int64_t *first = room, *seen = room + parts, *next = seen + parts;
    for (int64_t i = 0; i < count; i++) {
        next[i] = first[a[i]];
        first[a[i]] = i + 1;
    }
    double pairs = 0;
    for (int64_t part = 0; part < parts; part++) {
        for (int64_t item = first[part]; item; item = next[item - 1])
            pairs += (double)seen[b[item - 1]]++;
        for (int64_t item = first[part]; item; item = next[item - 1])
            seen[b[item - 1]] = 0;
        first[part] = 0;
    }
    return pairs;
}

int adjusted_rand(const int32_t *a, const int32_t *b, int64_t count, double *index,
                  struct error *err)
{
    int64_t parts = 0;
    for (int64_t i = 0; i < count; i++)
        parts = max64(parts, max64(a[i], b[i]) + 1);
    int64_t *room = allocate(2 * parts + count, sizeof *room, "the adjusted Rand index", err);
    if (!room)
        return ERR_RESOURCE;
    const double in_both = pairs_together_in_both(a, b, count, parts, room),
                 in_a = pairs_together_in_both(a, a, count, parts, room),
                 in_b = pairs_together_in_both(b, b, count, parts, room);
    free(room);
    if (in_both == in_a && in_both == in_b) {
        *index = 1;
        return 0;
    }
    const double by_chance = in_a * in_b / ((double)count * (double)(count - 1) / 2);
    *index = (in_both - by_chance) / ((in_a + in_b) / 2 - by_chance);
    return 0;
}
