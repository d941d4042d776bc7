/* feed.h - samples on their way to a device, as the file stores them: not yet checked, widened or
 * normalised. */
#ifndef CORE_FEED_H
#define CORE_FEED_H
#include <stdbool.h>

#include "core/error.h"
#include "core/range.h"

/* In this machine's byte order. */
enum sample_type {
    SAMPLE_U8,
    SAMPLE_I8,
    SAMPLE_U16,
    SAMPLE_I16,
    SAMPLE_I32,
    SAMPLE_F32,
    SAMPLE_F64
};

static inline int64_t sample_type_size(enum sample_type type)
{
    return type <= SAMPLE_I8 ? 1 : type <= SAMPLE_I16 ? 2 : type <= SAMPLE_F32 ? 4 : 8;
}

/* A series is cut only at multiples of this many samples, except at the ends of what is read. */
enum { PART_ALIGNMENT = 4096 };

/* Whole series of one length, or a part of one series, with all channels. */
struct feed_piece {
    struct range series, time;
    int64_t start, length; /* of the first whole series; starts count through all series */
};

struct feed {
    enum sample_type type;
    int64_t channels;
    bool is_time_major; /* a series is [time][channel], and not [channel][time] */
    struct feed_piece *pieces;
    int64_t count;
    int64_t most_series, most_samples; /* in a piece, and of one series in a piece */
    int threads;                       /* that may call `read` at once */
    int (*read)(const struct feed *, const struct feed_piece *, void *bytes, struct error *);
    void *state;
    /* If not NULL, all series lie here in a GPU's memory, without gaps and not time-major, and a
     * device may copy its pieces from there in place of `read`. */
    const char *on_device;
};

#endif
