/* recording.h - the part of a long subject that one rank holds.
 *
 * A position counts samples through all of the subject's records in turn, as shape_start does. */
#ifndef CORE_RECORDING_H
#define CORE_RECORDING_H
#include "core/series.h"

/* Zeros after the last channel, so that a vector may be loaded at any sample. */
enum { RECORDING_SLACK = 16 };

struct recording {
    enum precision precision;
    int64_t channels;
    struct range held;               /* may be empty */
    void *values;                    /* float or double, channel after channel; always finite */
    struct device_signal *on_device; /* if not NULL, it holds the samples, and `values` is NULL */
};

static inline void *recording_at(const struct recording *signal, int64_t channel, int64_t position)
{
    int64_t index = channel * range_size(signal->held) + position - signal->held.begin;
    return (char *)signal->values + (size_t)index * precision_size(signal->precision);
}

/* Creates a signal of zeros. The caller frees its values. */
int recording_create(struct recording *signal, enum precision precision, int64_t channels,
                     struct range held, struct error *err);

struct scaling;

/* Scales the samples in place, with a scaling for each channel. */
void recording_rescale(const struct recording *signal, const struct scaling *scalings, int threads);

/* Copies `length` samples of every channel from `position` to `window`, as one series.
 *
 * To z-normalise, every back end does exactly this, in double and in the order of time. Measuring
 * from the window's own first sample makes it independent of all outside, and zero if it is flat.
 *
 *   y = x - x[0];  S += y;  Q = fma(y, y, Q);  mean = S / n;  variance = (Q - S * mean) / n;
 *   z = (y - mean) * (variance > 0 ? 1 / sqrt(variance) : 0) */
void recording_window(const struct recording *signal, int64_t position, int64_t length, bool znorm,
                      void *window);

/* Averages `count` samples in pairs; an odd last one stands alone. */
void samples_halve(enum precision precision, const void *samples, int64_t count, void *halved);

/* The first position, in the signal averaged in pairs, of a record that begins at `begin` in the
 * original. */
static inline int64_t halved_begin(int64_t record, int64_t begin)
{
    return (begin + record + 1) / 2;
}

int64_t halved_position(const struct shape *records, int64_t position);

/* Averages each record's samples in pairs. Free the values. */
int recording_halve(const struct recording *signal, const struct shape *records, int threads,
                    struct recording *halved, struct error *err);

#endif
