/* matching.h - what a match in a long subject is, down to the order of its roundings.
 *
 * With free ends a path may start at any sample of the subject. Row 0 has `best` = 0, and below it
 * `best` is the least of
 *
 *   bounded steps:  D[i-1][j-1],  D[i-1][j] + stay,  D[i-1][j-2] + skip
 *   classic steps:  D[i-1][j-1],  D[i-1][j],         D[i][j-1]
 *
 * with the cell then as in core/metric.h. A cell's path starts where that of the first of these
 * that is least does. A match's position is its last sample, and its cost D[m-1][position].
 *
 * A window has the query's length and is measured as one series. Its position is its first sample.
 *
 * Matches are ordered by cost, then by position. */
#ifndef CORE_MATCHING_H
#define CORE_MATCHING_H
#include "core/metric.h"

/* Keeps every distance between positions in one stretch of work within 32 bits. */
#define LONGEST_QUERY ((int64_t)1 << 24)

/* A tile is a run of TILE_LENGTHS x the query's length positions of the subject. The search reports
 * the best match of each tile, and its significance test counts tiles. */
enum { TILE_LENGTHS = 4 };

/* A path under classic steps could be as long as the subject, so that no rank could follow it. So
 * tiles form groups of CLASSIC_TILES, and a path starts at most two query lengths before the group
 * in which it ends. */
enum { CLASSIC_TILES = 4 };

enum steps { STEPS_BOUNDED, STEPS_CLASSIC };

struct matching {
    struct metric metric; /* without a radius, which each query has for itself */
    bool windows;
    enum steps steps;
    double stay, skip;
};

/* The best match of a tile, or one position's; see kernels/scanner.h. */
struct hit {
    double cost;
    int64_t position;
};

static inline bool hit_precedes(struct hit a, struct hit b)
{
    return a.cost < b.cost || (a.cost == b.cost && a.position < b.position);
}

static inline bool matching_is_classic(const struct matching *matching)
{
    return !matching->windows && matching->steps == STEPS_CLASSIC;
}

/* Whether windows are compared as ordinary pairs. The kernels that slide them have DTW's cell,
 * always abandon, and take the diagonal at radius 0. */
static inline bool matching_takes_window_pairs(const struct matching *matching)
{
    const struct metric_traits *traits = metric_traits(&matching->metric);
    return matching->windows &&
           (metric_uses_elastic_kernel(&matching->metric) || traits->takes_derivative ||
            !traits->can_abandon || !traits->fits_diagonal_kernel);
}

/* The earliest sample of a match at `position`, both counted from the start of its record. */
static inline int64_t matching_earliest(const struct matching *matching, int64_t length,
                                        int64_t tile, int64_t position)
{
    if (matching_is_classic(matching))
        return max64(0, position - position % (CLASSIC_TILES * tile) - 2 * length);
    return matching->windows ? position : max64(0, position - 2 * (length - 1));
}

/* The most samples that a match covers. */
static inline int64_t matching_reach(const struct matching *matching, int64_t length)
{
    if (matching_is_classic(matching))
        return (CLASSIC_TILES * TILE_LENGTHS + 2) * length;
    return matching->windows ? length : 2 * length - 1;
}

#endif
