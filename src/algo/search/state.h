/* state.h - the state of one search on one rank, and the quantities that follow from it.
 *
 * In this folder a tile is a run of TILE_LENGTHS query lengths of positions (core/tiling.h). A
 * piece of the subject that is loaded at one time is a page, although the summary counts pages as
 * "tiles". Work is in the units of metric_pair_work. Functions are local unless they are called
 * collective. */
#ifndef ALGO_SEARCH_STATE_H
#define ALGO_SEARCH_STATE_H
#include "algo/search/results.h"
#include "core/matches.h"
#include "core/tiling.h"
#include "run/rank_grid.h"
#include "run/resident.h"

/* Samples of the subject in memory, and the back end's scanner for them. */
struct loaded_samples {
    struct recording recording;
    struct scanner *scanner;
};

/* In the subject's own units. */
struct subject_scale {
    double level, spread; /* the mean and standard deviation of the first channel */
    double variance;      /* summed over the channels, with their weights */
};

/* What reading the subject has found, besides the source's own survey. */
struct subject_survey {
    struct subject_scale scale;
    double raw_magnitude; /* the largest absolute sample before normalising */
};

/* A rank's part of a subject that stays after the run. The scanners point to these recordings, of
 * which the search has copies. */
struct resident_subject {
    struct resident base;
    struct range share;
    struct loaded_samples whole, halved;
    struct scaling *scalings;
    struct subject_survey survey;
};

/* Means over the queries, from which defaults are chosen and warnings are given. */
struct query_traits {
    double smoothness;         /* the correlation of neighbouring samples */
    double skewness, kurtosis; /* of the differences between neighbouring samples */
    double level, log_spread, squared_log_spread; /* of the first channel, before normalising */
    double level_variance;                        /* of that level, among the queries */
    double symmetry;                              /* the correlation of a query with its reverse */
};

/* The stages that a batch of queries goes through; the parameters may skip some. Checkpoints store
 * these numbers. */
enum batch_stage {
    STAGE_NONE,
    STAGE_SEEDS,  /* scoring every tile with the seeds */
    STAGE_TILES,  /* finding each tile's best match */
    STAGE_DETAIL, /* listing every match in the tiles that can hold a result */
    STAGE_STARTS, /* finding where matches with free ends start */
    STAGE_PATHS,  /* tracing warping paths */
    BATCH_STAGES
};

/* How far the search has come. Checkpoints store it. */
struct search_cursor {
    int64_t pass;    /* 0 in a search by distance; otherwise see scoring.h */
    int64_t queries; /* or decoys, that are finished in that pass */
};

/* Which round of batches a checkpoint interrupted, and at what stage. Checkpoints store it. */
struct partial_batch {
    int64_t stage, pass;
    struct range queries;
    int64_t delivered;
};

struct search {
    struct context *context;
    struct search_parameters *parameters; /* the search's own copy, in which it settles AUTO */
    struct matching matching;
    const struct search_sink *sink;
    struct search_figures *figures; /* its totals are this rank's until the search ends */
    struct engine *engine;
    struct device_opening opening; /* of that engine */

    struct source *query_source;
    struct series_set queries; /* all of them, normalised */
    struct query_traits traits;
    struct exact_copies *copies; /* NULL unless they are sought; see exact_copies.h */
    enum decoys asked_decoys;    /* before AUTO was settled */
    int64_t decoys_per_query;    /* 0 unless significance is tested */
    int64_t excerpts_per_query;  /* 0 without the decoy check */

    struct source *subject;
    struct source *loaded_source; /* the subject or the decoy subject */
    struct scaling *scalings;     /* for each channel of loaded_source */
    struct allotment allotment;   /* this rank's share of either */
    struct loaded_samples whole;
    struct loaded_samples halved; /* averaged in pairs; only for coarse seeds */
    struct subject_survey survey;
    struct resident_subject *resident; /* NULL unless the subject is to stay */
    int64_t page_samples; /* the most that are held at a time, or 0 for all; see paging.h */

    /* These are the same on every rank, so that all cut the same batches. */
    double guessed_speed,
        batch_speed;     /* work in a second: by the back end, and as batches are timed */
    double batch_work;   /* that a batch of queries should be on one rank */
    double reading_work; /* the time of reading a position into a page, as work; 0 without pages */
    double work_per_second[BATCH_STAGES]; /* this rank's; see time_slices.h */

    struct search_cursor cursor;
    struct partial_batch partial_batch; /* of the checkpoint that this run resumed */
    int64_t delivered;                  /* matches given to the sink; only rank 0's is complete */
    double samples_done, samples_due;   /* summed lengths of queries and decoys, for progress */

    struct read_record *reads; /* one for each query, or NULL; see mapping.h */
};

static inline int search_threads(const struct search *self)
{
    return self->context->resources.threads;
}

/* Whether the subject's slot holds this rank's part, and so owns the engine and the samples. */
static inline bool search_is_resident(const struct search *self)
{
    return self->resident && *self->subject->resident == &self->resident->base;
}

/* The metric for a query of this length, with a radius that is below it. */
struct metric search_metric(const struct search *self, int64_t length);

/* The greatest cost that max_distance allows. */
double search_threshold(const struct search *self);

/* The positions in a rank's share of the subject, on average. */
double search_mean_share(const struct search *self);

/* How often the subject is scanned for each query: once, and once for each of its decoys and
 * excerpts. */
static inline double search_passes(const struct search *self)
{
    return 1 + (double)(self->decoys_per_query + self->excerpts_per_query);
}

/* Sets samples_due, from the numbers of decoys and excerpts. */
static inline void search_count_samples_due(struct search *self)
{
    const struct shape *queries = &self->queries.shape;
    self->samples_due = search_passes(self) * (double)shape_start(queries, queries->count);
}

/* The work that one query usually makes on one rank. */
double search_query_work(const struct search *self, int64_t length);

/* The work of one query at one position, if no lower bound rules the position out. */
double search_position_work(const struct search *self, int64_t length);

/* How many times more work a scan in detail is: with free ends it also follows each path's
 * start. */
static inline double search_detail_factor(const struct search *self)
{
    return self->matching.windows ? 1 : 2;
}

/* The match at a hit's position. With free ends its span is only its last sample. */
struct match search_match(const struct search *search, int64_t query, struct hit hit);

/* Whether the match's tile is in this rank's share. Then the rank holds the match's samples, as
 * does one rank of every other query group. */
bool search_owns(const struct search *search, const struct match *match);

/* The queries whose discoveries this rank's group takes over from a checkpoint. */
static inline struct range search_own_queries(const struct search *self)
{
    return rank_grid_own_rows(self->context, &self->queries.shape,
                              (struct range){0, self->queries.shape.count});
}

/* The stage at which the resumed checkpoint interrupted the work that is next, or STAGE_NONE. */
enum batch_stage search_saved_stage(const struct search *search);

/* From 0 to 1, earlier runs included. */
static inline double search_share_done(const struct search *self)
{
    return self->samples_done / self->samples_due;
}

/* Bounds on the warping paths of matches. */
struct path_sizes match_path_sizes(const struct search_parameters *parameters,
                                   const struct shape *records, const struct shape *queries);

static inline bool search_has_coarse_seeds(const struct search *self)
{
    return self->parameters->method == METHOD_SEEDED && self->parameters->seeds == SEEDS_COARSE;
}

/* Opens a scanner on the recording. Closing frees both, and accepts a zeroed struct. */
int loaded_open(const struct search *self, struct loaded_samples *loaded, struct error *err);
void loaded_close(struct loaded_samples *loaded);

#endif
