/* query_batch.h - one batch of queries, with the state of each of their tiles on this rank.
 *
 * In a round, each query group takes one batch, and the batches are consecutive. The groups go
 * through the stages together, so whatever decides on a collective must follow from the round.
 *
 * A zeroed struct with its `search` set is ready. It keeps its memory from batch to batch. */
#ifndef ALGO_SEARCH_QUERY_BATCH_H
#define ALGO_SEARCH_QUERY_BATCH_H
#include "algo/search/state.h"
#include "run/pass.h"

enum tile_state { TILE_UNWANTED, TILE_WANTED, TILE_SCANNED };

/* One query's tiles on this rank. */
struct tile_table {
    const struct tiling *tiling;
    const struct hit *hits; /* each scanned tile's best match; valid until a scan in detail */
    unsigned char *states;  /* an enum tile_state for each tile */
    struct range chosen;    /* the next scan covers the wanted tiles in this range */
    struct range taken;     /* the part of `chosen` that the current time slice covers */
    int64_t restored;       /* own tiles that an earlier run had finished */
    int64_t first_tile;     /* among those of the whole batch */
    int64_t first_stretch, first_hit; /* among those of the current time slice */
    double *sample;                   /* see query_batch_sample */
    int64_t sample_size;
};

static inline bool tile_has_hit(const struct tile_table *table, int64_t tile)
{
    return table->states[tile] == TILE_SCANNED && table->hits[tile].cost < INFINITY;
}

struct buffer {
    void *items;
    int64_t capacity;
};

/* Returns room for `count` items, or NULL. */
void *buffer_reserve(struct buffer *buffer, int64_t count, size_t size, struct error *err);

struct query_batch {
    struct search *search;
    /* Collective. Saves what else a checkpoint in the middle of the batch needs. May be NULL. */
    int (*save)(void *owner, struct error *);
    void *owner;
    struct range round,
        ids;        /* queries or decoys: of all groups, and of this one, which may have none */
    int64_t copies; /* that the pass has of each query: its decoys, or 1 */
    double position_work;      /* search_position_work, summed over the busiest group's batch */
    struct series_set queries; /* the samples of `ids` */
    struct tile_table *tables; /* one for each query, and one whose offsets end the last */
    struct terms *terms;
    struct envelope_point *envelope; /* for windows */
    struct tiling *tilings;          /* consecutive queries of one length share one */
    int64_t tiling_count, tile_count;
    struct buffer hits, states, samples; /* what the tables point into */
    struct buffer stretches, tiles;      /* of a time slice, and each one's first tile */
    struct hit *limits;   /* for each query: no match that ranks after this can be a result */
    struct matches found; /* by this rank, in a search by distance */
};

/* A batch's memory is counted in hits. With what else a tile needs, the usual capacity of
 * BATCH_HITS comes to about 100 MB. */
enum { BATCH_HITS = 1 << 21 };

/* The capacity for this search, before any limit on memory: up to four times the usual. */
int64_t query_batch_hits(const struct search *search);

/* Chooses the round at the search's cursor, which is empty at the end of a pass, and this group's
 * batch in it. Each query needs the memory of `extra` hits besides its tiles. Every rank chooses
 * the same round. */
void query_batch_choose(struct query_batch *self, int64_t extra);

/* The `next` step of a pass whose units are rounds: as query_batch_choose, for the `work` that the
 * driver offers. Timing only shortens a batch, since one that bounds made quick says nothing of the
 * next. */
struct unit query_batch_next(struct query_batch *self, double work, int64_t extra);

/* Starts a batch, which takes over `queries` even on failure. Every tile is chosen and wanted, and
 * there are no thresholds. */
int query_batch_start(struct query_batch *self, struct series_set *queries, struct error *err);

/* Points the tables at the batch's own array of hits, which later scans add to. */
int query_batch_hold_hits(struct query_batch *self, struct error *err);

/* Sizes of a sample, in tiles. A seeded search must scan its sampled tiles exactly, so it has
 * few. */
enum { SEEDED_SAMPLE = 64, FULL_SAMPLE = 2048 };

/* Collective. Gives each table the costs of at most `most` tiles, evenly spaced over the whole
 * subject. */
int query_batch_sample(struct query_batch *self, int64_t most, struct error *err);

/* Leaves all but the round's first `count` queries to a later round. */
void query_batch_cut(struct query_batch *self, int64_t count);

/* Adds the round to the search's progress and figures, and moves the cursor past it. */
void query_batch_finish(struct query_batch *self);

void query_batch_close(struct query_batch *self);

#endif
