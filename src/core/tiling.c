#include "core/tiling.h"

#include "core/memory.h"

struct range allotment_share(const struct shape *records, int64_t rank, int64_t ranks)
{
    int64_t total = shape_start(records, records->count);
    return (struct range){fraction_of(total, rank, ranks), fraction_of(total, rank + 1, ranks)};
}

struct range allotment_held(const struct allotment *allotment, int64_t length)
{
    const struct range share = allotment->share;
    if (range_size(share) == 0)
        return share;
    const int64_t tile = TILE_LENGTHS * length, neighbor = allotment->with_neighbors ? tile : 0;
    const int64_t reach = matching_reach(allotment->matching, length);
    const bool windows = allotment->matching->windows;
    return (struct range){max64(0, share.begin - neighbor - (windows ? 0 : reach)),
                          min64(shape_start(allotment->records, allotment->records->count),
                                share.end + tile + neighbor + (windows ? reach : 0))};
}

static int64_t positions_in(const struct allotment *allotment, int64_t record, int64_t length)
{
    int64_t samples = shape_length(allotment->records, record);
    return allotment->matching->windows ? max64(0, samples - length + 1) : samples;
}

static int64_t tiles_before(const struct allotment *allotment, const struct tiling *tiling,
                            int64_t end)
{
    if (!allotment->records->starts)
        return end * ceil_div(positions_in(allotment, 0, tiling->length), tiling->size);
    int64_t count = 0;
    for (int64_t record = 0; record < end; record++)
        count += ceil_div(positions_in(allotment, record, tiling->length), tiling->size);
    return count;
}

static void add_run(struct tiling *tiling, const struct allotment *allotment, int64_t record)
{
    const int64_t begin = shape_start(allotment->records, record), size = tiling->size;
    const int64_t positions = positions_in(allotment, record, tiling->length);
    const struct range own = {ceil_div(clamp64(allotment->share.begin - begin, 0, positions), size),
                              ceil_div(clamp64(allotment->share.end - begin, 0, positions), size)};
    struct range taken = own;
    if (range_size(own) > 0 && allotment->with_neighbors)
        taken =
            (struct range){max64(0, own.begin - 1), min64(own.end + 1, ceil_div(positions, size))};
    if (tiling->run_count == 0) {
        tiling->first += taken.begin;
        tiling->own.begin = own.begin - taken.begin;
    }
    if (range_size(own) == 0)
        return;
    tiling->runs[tiling->run_count++] =
        (struct tile_run){record,
                          {taken.begin * size, min64(taken.end * size, positions)},
                          {tiling->count, tiling->count + range_size(taken)}};
    tiling->own.end = tiling->count + own.end - taken.begin;
    tiling->count += range_size(taken);
    tiling->positions += min64(own.end * size, positions) - own.begin * size;
}

int tiling_create(struct tiling *tiling, const struct allotment *allotment, int64_t length,
                  struct error *err)
{
    const struct shape *records = allotment->records;
    *tiling = (struct tiling){.length = length, .size = TILE_LENGTHS * length};
    tiling->total = tiles_before(allotment, tiling, records->count);
    if (range_size(allotment->share) == 0)
        return 0;
    const struct range touched = {shape_find(records, allotment->share.begin),
                                  shape_find(records, allotment->share.end - 1) + 1};
    tiling->runs = allocate(range_size(touched), sizeof *tiling->runs, "tiles", err);
    if (!tiling->runs)
        return ERR_RESOURCE;
    tiling->first = tiles_before(allotment, tiling, touched.begin);
    for (int64_t record = touched.begin; record < touched.end; record++)
        add_run(tiling, allotment, record);
    return 0;
}
