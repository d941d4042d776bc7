#include "core/triangle.h"

static int64_t middle_of(struct range range)
{
    return range.begin + range_size(range) / 2;
}

struct block triangle_block(const struct shape *shape, int rank, int ranks, int index)
{
    int other = (rank + index) % ranks;
    struct block block = {shape_share(shape, other, ranks), shape_share(shape, rank, ranks),
                          index == 0};
    /* Two ranks that are opposite each other cut the later one's shard in two. */
    if (2 * index == ranks && rank < other)
        block.rows.end = middle_of(block.rows);
    else if (2 * index == ranks)
        block.columns.begin = middle_of(block.columns);
    return block;
}
