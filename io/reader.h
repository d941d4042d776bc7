/* reader.h - the operations through which a format delivers samples. */
#ifndef IO_READER_H
#define IO_READER_H
#include <stdbool.h>

#include "core/error.h"
#include "core/feed.h"
#include "core/series.h"
#include "core/text.h"

/* The place that derived samples come from, counted in bases or in a read's raw samples. */
struct origin {
    /* The length of the whole sequence or read. */
    int64_t length;
    struct range span; /* for bases, counted on the forward strand */
    bool is_reverse;
};

/* An event that a recording marks: an EDF+ annotation, a trigger or a BrainVision marker. The name
 * keeps it apart from the events of a nanopore read, which are runs of samples. */
struct marker {
    int64_t series;
    double onset; /* in seconds after the series' first sample */
    struct text name;
};

/* The marker's name is valid only during the call. */
typedef int marker_visitor(void *context, const struct marker *, struct error *);

/* A sample's place. Each reader that wraps another translates it into the other's terms. */
struct position {
    const char *file; /* borrowed from the data set */
    int64_t series, sample;
    double rate;         /* samples a second, or 0 if unknown */
    double series_start; /* in seconds after the file's first sample; not 0 only after a gap */
    double onset;        /* of the marker whose epoch it lies in, as in struct marker; or NaN */
};

/* Copies bytes from a GPU's memory to the host. */
typedef int device_fetcher(void *to, const void *from, int64_t bytes, struct error *);

/* All of a data set's samples, series after series, as one block of a plain file or of memory. */
struct sample_block {
    struct byte_stream *source; /* NULL if they are not stored so in a file */
    int64_t offset;             /* in bytes */
    const char *values;         /* NULL if they do not lie so in memory */
    device_fetcher *fetch;      /* NULL unless that memory is a GPU's */
    enum sample_type type;
    bool is_time_major; /* as in struct feed */
};

/* A format's reader struct has this as its first member. */
struct reader {
    /* Reads the series `rows`, at least one, in the order of core/series.h. The values need not be
     * finite. */
    int (*read)(struct reader *, const struct shape *, struct range rows, double *values,
                struct error *);
    void (*close)(struct reader *);
    /* May be NULL. Reads the non-empty range `time` of one series, channel after channel. */
    int (*read_time)(struct reader *, const struct shape *, int64_t series, struct range time,
                     double *values, struct error *);
    /* NULL unless the samples are derived from something else. */
    struct origin (*origin)(const struct reader *, const struct shape *, int64_t series,
                            struct range time);
    /* NULL unless the format has markers. Visits them in the order in which they are stored. It
     * may pass over the whole file, so opening a data set does not call it. */
    int (*visit_markers)(struct reader *, marker_visitor *visit, void *context, struct error *);
    /* May be NULL if it would change nothing. Finds where a sample is stored. */
    struct position (*locate)(const struct reader *, struct position);
    /* Several threads may call `read` and `read_time` at once, and small reads are quick. */
    bool is_concurrent;
    struct sample_block block;
    /* A cache for reading by time: the series `held_series`, or a format's own form of it. */
    void *held;
    int64_t held_series;
};

/* Receives consecutive series in the order of core/series.h, and may change their values. */
typedef int piece_visitor(void *context, struct range rows, double *values, struct error *);

/* Reads `rows` in pieces of bounded size, without checking the values. `piece_values` is as in
 * struct dataset. */
int reader_visit(struct reader *reader, const struct shape *shape, struct range rows,
                 int64_t piece_values, piece_visitor *visit, void *context, struct error *err);

/* The size of reader_visit's pieces, in values. */
int64_t reader_piece_values(int64_t piece_values);

/* As reader_visit, in pieces of at most `room` values, or of one series. */
int reader_visit_by(struct reader *reader, const struct shape *shape, struct range rows,
                    int64_t room, piece_visitor *visit, void *context, struct error *err);

/* Whether reader_read_time may be called by several threads at once. */
static inline bool reader_is_concurrent_by_time(const struct reader *reader)
{
    return reader->is_concurrent && reader->read_time;
}

/* Calls read_time. For a reader without it, reads the whole series into `held` and copies from
 * there. */
int reader_read_time(struct reader *reader, const struct shape *shape, int64_t series,
                     struct range time, double *values, struct error *err);

/* Serves as `read` for a reader that has read_time and no quicker way to read whole series. */
int reader_read_each(struct reader *reader, const struct shape *shape, struct range rows,
                     double *values, struct error *err);

static inline struct position reader_locate(const struct reader *reader, struct position position)
{
    return reader->locate ? reader->locate(reader, position) : position;
}

/* Frees the cache in `held`. */
void reader_drop_cache(struct reader *reader);

/* Accepts NULL. */
void reader_close(struct reader *reader);

#endif
