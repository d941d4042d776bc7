/* sweep.h - one batch of queries against a rank's tiles.
 *
 * A zeroed struct with its `search` set is ready. It keeps its memory from batch to batch. */
#ifndef CMD_SEARCH_SWEEP_H
#define CMD_SEARCH_SWEEP_H
#include "cmd/search/search.h"

/* One query's tiles. */
struct track {
    const struct tiling *tiling;
    const struct hit *hits; /* of wanted tiles, once scanned; they last until a scan in detail */
    unsigned char *wanted;  /* 0 or 1 */
    struct range chosen;    /* the next scan takes the tiles that are here and wanted */
    int64_t first_tile;     /* in the sweep */
    int64_t first_stretch, first_hit; /* in a scan */
    double *sample;                   /* see sweep_sample */
    int64_t sample_size;
};

static inline bool track_has_hit(const struct track *track, int64_t tile)
{
    return track->wanted[tile] && track->hits[tile].cost < INFINITY;
}

struct room {
    void *items;
    int64_t capacity;
};

struct sweep {
    struct search *search;
    struct series_set queries; /* first_id is the first one's number */
    struct track *tracks;      /* for each query, and one more */
    struct terms *terms;
    struct fence *fences;
    struct tiling *tilings;
    int64_t tiling_count, tile_count;
    struct room hits, wanted, samples, stretches, tiles;
};

/* Returns the items, or NULL. They keep their values only by chance. */
void *room_for(struct room *room, int64_t count, size_t size, struct error *err);

/* The next batch from `first` on, among `copies` of each query, where each needs `extra` hits'
 * worth of memory besides its tiles. It is the same on every rank. */
struct range sweep_batch(const struct search *search, int64_t first, int64_t copies, int64_t extra);

/* Starts on the queries, which the sweep takes over even on failure. Every tile is chosen and
 * wanted, and there are no ceilings. */
int sweep_start(struct sweep *self, struct series_set *queries, struct error *err);

/* Finds the best match in each of the tiles to take. */
int sweep_scan(struct sweep *self, struct error *err);

/* Collective. Gives each track the costs of at most `most` tiles, spread over the whole subject. */
int sweep_sample(struct sweep *self, int rc, int64_t most, struct error *err);

/* Collective. Wants only the tiles whose seeds are best, and SEEDED_SAMPLE more for sweep_sample.
 */
enum { SEEDED_SAMPLE = 64, FULL_SAMPLE = 2048 };
int sweep_seed(struct sweep *self, int rc, struct error *err);

/* Counts the batch as done. */
void sweep_finish(struct sweep *self);

void sweep_close(struct sweep *self);

/* What a scan compares: the sweep's own queries and the subject, or seeds for them. */
struct view {
    struct scanner *scanner;
    const struct series_set *queries;
    bool is_halved, in_detail;
};

/* In detail, the hits that are held at a time. */
enum { DETAIL_HITS = 1 << 22 };

/* Cuts the tiles to take into stretches, which last until the next call. */
int stretches_plan(struct sweep *self, struct view view, struct scan *scan, struct error *err);

/* Scans them, and files each tile's hit in its track. */
int stretches_scan(struct sweep *self, struct view view, struct error *err);

#endif
