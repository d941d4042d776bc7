#include "core/recording.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/samples.h"

enum { TASK_SAMPLES = 1 << 18 };

int recording_create(struct recording *signal, enum precision precision, int64_t channels,
                     struct range held, struct error *err)
{
    *signal = (struct recording){precision, channels, held, NULL, NULL};
    signal->values = allocate(channels * range_size(held) + RECORDING_SLACK,
                              precision_size(precision), "this rank's part of the subject", err);
    return signal->values ? 0 : ERR_RESOURCE;
}

void recording_rescale(const struct recording *signal, const struct scaling *scalings, int threads)
{
    const struct range held = signal->held;
    const int64_t tasks = ceil_div(range_size(held), TASK_SAMPLES);
    const bool is_large = range_size(held) * signal->channels > TASK_SAMPLES;
#pragma omp parallel for num_threads(threads) if (is_large)
    for (int64_t i = 0; i < tasks * signal->channels; i++) {
        const struct range own =
            range_from(held.begin + i % tasks * TASK_SAMPLES, TASK_SAMPLES, held.end);
        samples_rescale(signal->precision, recording_at(signal, i / tasks, own.begin),
                        range_size(own), scalings[i / tasks]);
    }
}

static void normalise(enum precision precision, const void *samples, int64_t length, void *out)
{
    const double first = sample_at(precision, samples, 0);
    double sum = 0, squares = 0;
    for (int64_t t = 0; t < length; t++) {
        double y = sample_at(precision, samples, t) - first;
        sum += y;
        squares = fma(y, y, squares);
    }
    double mean = sum / (double)length, variance = (squares - sum * mean) / (double)length;
    double scale = variance > 0 ? 1 / sqrt(variance) : 0;
    for (int64_t t = 0; t < length; t++)
        sample_store(precision, out, t, (sample_at(precision, samples, t) - first - mean) * scale);
}

void recording_window(const struct recording *signal, int64_t position, int64_t length, bool znorm,
                      void *window)
{
    const size_t bytes = (size_t)length * precision_size(signal->precision);
    for (int64_t c = 0; c < signal->channels; c++) {
        void *out = (char *)window + (size_t)c * bytes;
        if (znorm)
            normalise(signal->precision, recording_at(signal, c, position), length, out);
        else
            memcpy(out, recording_at(signal, c, position), bytes);
    }
}

void samples_halve(enum precision precision, const void *samples, int64_t count, void *halved)
{
    for (int64_t t = 0; t < count; t += 2)
        sample_store(precision, halved, t / 2,
                     (sample_at(precision, samples, t) +
                      sample_at(precision, samples, min64(t + 1, count - 1))) /
                         2);
}

int64_t halved_position(const struct shape *records, int64_t position)
{
    int64_t record = shape_find(records, position), begin = shape_start(records, record);
    return halved_begin(record, begin) + (position - begin) / 2;
}

/* Averages the pairs that begin in `samples`. */
static void halve_part(const struct recording *signal, const struct shape *records,
                       struct range samples, const struct recording *halved)
{
    for (int64_t at = samples.begin; at < samples.end;) {
        const int64_t record = shape_find(records, at), start = shape_start(records, record);
        const int64_t end = min64(min64(shape_start(records, record + 1), signal->held.end),
                                  samples.end + (samples.end - start) % 2);
        at += (at - start) % 2; /* its pair began earlier, perhaps on another rank */
        for (int64_t c = 0; c < signal->channels && at < end; c++)
            samples_halve(signal->precision, recording_at(signal, c, at), end - at,
                          recording_at(halved, c, halved_position(records, at)));
        at = end;
    }
}

int recording_halve(const struct recording *signal, const struct shape *records, int threads,
                    struct recording *halved, struct error *err)
{
    const struct range held = signal->held;
    if (range_size(held) == 0)
        return recording_create(halved, signal->precision, signal->channels, held, err);
    const int rc = recording_create(halved, signal->precision, signal->channels,
                                    (struct range){halved_position(records, held.begin),
                                                   halved_position(records, held.end - 1) + 1},
                                    err);
    if (rc)
        return rc;
    const int64_t step = ceil_div(TASK_SAMPLES, signal->channels);
#pragma omp parallel for num_threads(threads) if (range_size(held) > step)
    for (int64_t at = held.begin; at < held.end; at += step)
        halve_part(signal, records, range_from(at, step, held.end), halved);
    return 0;
}
