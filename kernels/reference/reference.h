/* reference.h - what the reference back end's files share. */
#ifndef KERNELS_REFERENCE_REFERENCE_H
#define KERNELS_REFERENCE_REFERENCE_H
#include <math.h>

#include "kernels/backend.h"
#include "kernels/reference/elastic.h"

static inline double reference_cell_f32(double best, struct moment a, struct moment b,
                                        int64_t channels)
{
    const float *x = a.values, *y = b.values;
    float sum = channels <= FUSED_CHANNELS ? (float)best : 0;
    for (int64_t c = 0; c < channels; c++) {
        float difference = x[c * a.length + a.time] - y[c * b.length + b.time];
        sum = fmaf(difference, difference, sum);
    }
    return channels <= FUSED_CHANNELS ? sum : (float)best + sum;
}

static inline double reference_cell_f64(double best, struct moment a, struct moment b,
                                        int64_t channels)
{
    const double *x = a.values, *y = b.values;
    double sum = channels <= FUSED_CHANNELS ? best : 0;
    for (int64_t c = 0; c < channels; c++) {
        double difference = x[c * a.length + a.time] - y[c * b.length + b.time];
        sum = fma(difference, difference, sum);
    }
    return channels <= FUSED_CHANNELS ? sum : best + sum;
}

/* One cell of DTW, given the cost of its best predecessor. Doubles carry the costs in both
 * precisions, since a float fits in one exactly. */
static inline double reference_cell(enum precision precision, double best, struct moment a,
                                    struct moment b, int64_t channels)
{
    return precision == PRECISION_F32 ? reference_cell_f32(best, a, b, channels)
                                      : reference_cell_f64(best, a, b, channels);
}

/* The channels of one path. Their derivatives, if the metric takes them, are written to `room`. */
struct moment reference_channels(const struct metric *metric, const struct series_set *set,
                                 int64_t index, int64_t path, void *room);

/* The doubles of scratch that reference_pair needs. */
int64_t reference_room(const struct shape *queries, const struct shape *members);

/* The cost of one pair. */
double reference_pair(const struct metric *metric, const struct series_set *queries, int64_t query,
                      const struct series_set *members, int64_t member, double *room);

int reference_align(struct engine *engine, const struct align_batch *batch, struct error *err);

scanner_opener reference_open_scanner;
joiner_opener reference_open_joiner;

#endif
