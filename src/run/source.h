/* source.h - a set of series that an algorithm reads a range at a time, from files or from memory.
 *
 * Reading checks the samples, normalises them and rounds them to the metric's precision. */
#ifndef RUN_SOURCE_H
#define RUN_SOURCE_H
#include "io/dataset.h"
#include "run/context.h"

struct source {
    struct dataset dataset; /* the shape, labels and reader, and a name for messages */
    /* Set this if nothing will use the checksum, which takes a good part of the time of reading. */
    bool skips_checksum;
    struct resident *
        *resident; /* a slot in which it stays on the device, or NULL; see resident.h */

    /* The survey: of the series that this rank has surveyed, and after source_combine_surveys of
     * the whole set. */
    uint64_t checksum;
    uint64_t tiny_series; /* those that are not all zero, but too small to square */
    double magnitude;     /* the largest absolute sample, after any normalisation */
};

/* Borrows an array that every rank holds. Close the source even on failure. */
int source_from_array(struct source *source, const char *name, const struct series_set *array,
                      struct error *err);

void source_close(struct source *source);

static inline const struct shape *source_shape(const struct source *source)
{
    return &source->dataset.shape;
}

/* How samples are prepared as they are read. */
struct preparation {
    const struct metric *metric;
    double terms; /* the most squared differences in one cost, which limits the safe magnitude */
    bool surveys; /* add the series to the survey; set this exactly once for each series */
};

/* Local. Reads `rows` into a new set, which the caller frees even on failure. With a NULL `set` the
 * series are only checked. */
int source_read(struct context *context, struct source *source, struct range rows,
                const struct preparation *preparation, struct series_set *set, struct error *err);

/* Local. As source_read, but if the source is an array that preparing would not change, the set is
 * a view of that array. */
int source_read_or_view(struct context *context, struct source *source, struct range rows,
                        const struct preparation *preparation, struct series_set *set,
                        struct error *err);

/* Local. Reads `rows` into a set that has room: series `id` goes to index id - set->first_id. */
int source_read_into(struct context *context, struct source *source, struct range rows,
                     const struct preparation *preparation, struct series_set *set,
                     struct error *err);

/* Whether `rows` are large enough for reading them in parts to beat every rank reading them all. */
bool source_is_worth_sharing(const struct context *context, const struct source *source,
                             struct range rows, enum precision precision);

/* Together these are as source_read, but each rank of a query group reads only a part. Reading is
 * local, and the exchange is collective. */
int source_read_part(struct context *context, struct source *source, struct range rows,
                     const struct preparation *preparation, struct series_set *set,
                     struct error *err);
int source_exchange_parts(struct context *context, const struct source *source,
                          const struct series_set *set, struct error *err);

/* Local. For an algorithm that prepares samples in its own way, these visit whole series, or
 * samples numbered through all series in turn. The values are finite, but otherwise as they are
 * stored, and are not surveyed. Series are visited in order, and samples by all of the context's
 * threads at once; see dataset_visit and dataset_visit_samples_in_parallel. */
int source_visit(struct source *source, struct range rows, piece_visitor *visit, void *state,
                 struct error *err);
int source_visit_samples(const struct context *context, struct source *source, struct range samples,
                         part_visitor *visit, void *state, struct error *err);

/* Collective. Gives every rank the surveys of whole sets. Each query group has divided `sharded`
 * among its ranks, and all ranks have divided `spread`, which may be NULL. */
int source_combine_surveys(const struct context *context, int rc, struct source *sharded,
                           struct source *spread, struct error *err);

#endif
