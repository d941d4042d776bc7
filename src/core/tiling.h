/* tiling.h - the tiles of a subject for queries of one length.
 *
 * Each record's positions are cut from its start, so no tile depends on the ranks. A rank owns the
 * tiles that begin in its share of the samples. */
#ifndef CORE_TILING_H
#define CORE_TILING_H
#include "core/matching.h"

/* A rank's tiles in one record. */
struct tile_run {
    int64_t record;
    struct range positions; /* counted from the record's start */
    struct range tiles;     /* indices among the rank's */
};

struct tiling {
    int64_t length, size; /* of the query; of a tile */
    int64_t total;        /* in the whole subject */
    int64_t first, count; /* the rank's, numbered through the whole subject */
    struct range own;     /* indices of those that are not there only as neighbours */
    int64_t positions;    /* in those */
    struct tile_run *runs;
    int64_t run_count;
};

/* What a rank takes of a subject. */
struct allotment {
    const struct matching *matching;
    const struct shape *records;
    struct range share;
    bool with_neighbors; /* also the tile on either side, within a record */
};

struct range allotment_share(const struct shape *records, int64_t rank, int64_t ranks);

/* The samples that its tiles need, for queries up to `length`. */
struct range allotment_held(const struct allotment *allotment, int64_t length);

/* Free the runs, even on failure. */
int tiling_create(struct tiling *tiling, const struct allotment *allotment, int64_t length,
                  struct error *err);

/* The index among the rank's of the i-th of `count` evenly spaced tiles. It may be another's. */
static inline int64_t tiling_sampled(const struct tiling *tiling, int64_t i, int64_t count)
{
    return spaced_evenly(i, count, tiling->total) - tiling->first;
}

#endif
