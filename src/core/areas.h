/* areas.h - sets of pairs, as rectangles that may overlap. */
#ifndef CORE_AREAS_H
#define CORE_AREAS_H
#include <stdbool.h>

#include "core/error.h"
#include "core/range.h"

struct area {
    struct range rows, columns;
};

/* A zeroed struct is empty. Free the items. */
struct areas {
    struct area *items;
    int64_t count, capacity;
};

static inline double area_size(struct area area)
{
    return (double)range_size(area.rows) * (double)range_size(area.columns);
}

/* It keeps the list short where areas hold each other, or continue each other's rows. */
int areas_add(struct areas *areas, struct area area, struct error *err);

/* Sets `left` to disjoint areas: the pairs of `whole` that are not in `done`, nor if it `mirrors`
 * there in the other order. */
int areas_subtract(struct area whole, const struct areas *done, bool mirrors, struct areas *left,
                   struct error *err);

#endif
