#include "core/areas.h"

#include "core/memory.h"

static int append(struct areas *areas, struct area area, struct error *err)
{
    if (area_size(area) == 0)
        return 0;
    struct area *items = grow(areas->items, &areas->capacity, areas->count + 1, sizeof *items,
                              "a list of pairs", err);
    if (!items)
        return ERR_RESOURCE;
    areas->items = items;
    items[areas->count++] = area;
    return 0;
}

static bool spans(struct range outer, struct range inner)
{
    return outer.begin <= inner.begin && inner.end <= outer.end;
}

static bool holds(struct area outer, struct area inner)
{
    return spans(outer.rows, inner.rows) && spans(outer.columns, inner.columns);
}

int areas_add(struct areas *areas, struct area area, struct error *err)
{
    for (int64_t i = areas->count - 1; i >= 0; i--) {
        const struct area old = areas->items[i];
        if (spans(old.columns, area.columns) && spans(area.columns, old.columns) &&
            old.rows.begin <= area.rows.end && area.rows.begin <= old.rows.end)
            area.rows = (struct range){min64(old.rows.begin, area.rows.begin),
                                       max64(old.rows.end, area.rows.end)};
        area = holds(old, area) ? old : area;
        if (holds(area, old))
            areas->items[i] = areas->items[--areas->count];
    }
    return append(areas, area, err);
}

static int cut_out(struct areas *left, struct area hole, struct error *err)
{
    int rc = 0;
    for (int64_t i = left->count - 1; i >= 0 && !rc; i--) {
        const struct area old = left->items[i];
        const struct area cut = {range_overlap(old.rows, hole.rows),
                                 range_overlap(old.columns, hole.columns)};
        if (area_size(cut) == 0)
            continue;
        const struct area around[] = {{{old.rows.begin, cut.rows.begin}, old.columns},
                                      {{cut.rows.end, old.rows.end}, old.columns},
                                      {cut.rows, {old.columns.begin, cut.columns.begin}},
                                      {cut.rows, {cut.columns.end, old.columns.end}}};
        left->items[i] = left->items[--left->count];
        for (int side = 0; side < COUNT_OF(around) && !rc; side++)
            rc = append(left, around[side], err);
    }
    return rc;
}

int areas_subtract(struct area whole, const struct areas *done, bool mirrors, struct areas *left,
                   struct error *err)
{
    left->count = 0;
    int rc = append(left, whole, err);
    for (int64_t i = 0; i < done->count && !rc; i++) {
        const struct area hole = done->items[i];
        rc = cut_out(left, hole, err);
        rc = rc || !mirrors ? rc : cut_out(left, (struct area){hole.columns, hole.rows}, err);
    }
    return rc;
}
