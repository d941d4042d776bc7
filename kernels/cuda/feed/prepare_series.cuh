/* prepare_series.cuh - checking, z-normalising, rounding and packing series of one length.
 *
 * A thread takes one channel of one series, since the order of a sum fixes its rounding. The
 * operations are those of samples_znorm in core/samples.c, so the bits are the host's. */
#ifndef KERNELS_CUDA_FEED_PREPARE_SERIES_CUH
#define KERNELS_CUDA_FEED_PREPARE_SERIES_CUH
#include "kernels/cuda/feed/slab.cuh"
#include "kernels/cuda/pairs/layout.cuh"

extern "C" {
#include "core/checksum.h"
#include "kernels/backend.h"
}

/* As struct feed_survey. Doubles that are not negative have the order of their bits, and NaN is
 * above them all. */
struct SurveyBits {
    unsigned long long checksum, largest;
    unsigned long long inverted_least; /* so that zeros start all three */
};

template <class T>
struct PrepareJob {
    Slab slab;
    int64_t series_in_slot, first_id;
    bool znorm;
    T *planes; /* of the shard; see pairs/layout.cuh */
    int64_t plane_size, plane_channels, bundle_chunks;
    SurveyBits *survey;
};

__device__ __forceinline__ unsigned long long magnitude_bits(double value)
{
    return (unsigned long long)__double_as_longlong(fabs(value));
}

/* A sample x becomes (x * scale - origin - mean) / deviation. */
struct Standardising {
    double scale, origin, mean = 0, deviation = 1;

    __device__ Standardising(const StoredRun &run, int64_t length, double magnitude)
    {
        int exponent = 0;
        (void)frexp(magnitude, &exponent);
        scale = ldexp(1.0, max(-1000, min(-exponent, 1000)));
        origin = run[0] * scale;
        double sum = 0, squares = 0;
        for (int64_t t = 0; t < length; t++)
            sum += centred(run[t]);
        mean = sum / double(length);
        for (int64_t t = 0; t < length; t++)
            squares += centred(run[t]) * centred(run[t]);
        deviation = squares == 0 ? 1 : sqrt(squares / double(length));
    }

    __device__ double centred(double sample) const { return sample * scale - origin - mean; }
    __device__ double operator()(double sample) const { return centred(sample) / deviation; }
};

/* The address of a channel's value number `place` in a chunk of its plane. */
template <class T>
__device__ T *channel_in(const PrepareJob<T> &job, int64_t channel, int64_t chunk, int64_t place)
{
    return job.planes + channel / job.plane_channels * job.plane_size +
           (chunk * job.plane_channels + channel % job.plane_channels) * CHANNEL_STRIDE + place;
}

/* Packs one channel of the shard's series `index`, and returns the bits of its magnitude. */
template <class T, class Normalise>
__device__ unsigned long long pack_run(const PrepareJob<T> &job, const StoredRun &run,
                                       int64_t length, int64_t index, int64_t channel,
                                       const Normalise &normalise)
{
    const int64_t chunk_size = job.plane_channels * CHANNEL_STRIDE;
    T *out = channel_in(job, channel, CHUNK_GROUP + index / BUNDLE * job.bundle_chunks,
                        index % BUNDLE * CHUNK_SAMPLES);
    unsigned long long largest = 0;
    for (int64_t t = length - job.bundle_chunks * CHUNK_SAMPLES; t < length; out += chunk_size) {
#pragma unroll
        for (int i = 0; i < CHUNK_SAMPLES; i++, t++) {
            const double value = t < 0 ? 0 : normalise(run[t]);
            largest = max(largest, magnitude_bits(value));
            out[i] = t < 0 ? PADDING<T> : T(value);
        }
    }
    return largest;
}

/* Neighbouring threads take neighbouring series, which share a bundle's cache lines. */
template <class T>
__global__ void __launch_bounds__(FEED_THREADS) prepare_series(const PrepareJob<T> job)
{
    const Slab &slab = job.slab;
    const int64_t places = slab.count * job.series_in_slot;
    SurveyBits own = {0, 0, 0};
    for (int64_t task = thread_index(); task < places * slab.channels;
         task += int64_t(gridDim.x) * FEED_THREADS) {
        const int64_t channel = task / places, slot = task % places / job.series_in_slot;
        const feed_piece piece = slab.pieces[slot];
        const int64_t id = piece.series.begin + task % job.series_in_slot;
        if (id >= piece.series.end)
            continue;
        const StoredRun run = slab.run(slot, id - piece.series.begin, channel);
        struct random keys = checksum_keys(id, channel * piece.length);
        unsigned long long largest = 0;
        for (int64_t t = 0; t < piece.length; t++) {
            own.checksum += checksum_term(run[t], &keys);
            largest = max(largest, magnitude_bits(run[t]));
        }
        for (int64_t i = 0; id == job.first_id && i < int64_t(CHUNK_GROUP) * CHANNEL_STRIDE; i++)
            *channel_in(job, channel, i / CHANNEL_STRIDE, i % CHANNEL_STRIDE) = PADDING<T>;
        const double magnitude = __longlong_as_double((long long)largest);
        if (magnitude <= DBL_MAX)
            largest = job.znorm ? pack_run(job, run, piece.length, id - job.first_id, channel,
                                           Standardising(run, piece.length, magnitude))
                                : pack_run(job, run, piece.length, id - job.first_id, channel,
                                           [](double sample) { return sample; });
        own.largest = max(own.largest, largest);
        own.inverted_least = max(own.inverted_least, largest ? ~largest : 0);
    }
    atomicAdd(&job.survey->checksum, own.checksum);
    atomicMax(&job.survey->largest, own.largest);
    atomicMax(&job.survey->inverted_least, own.inverted_least);
}

/* Fills the shard that `job` describes. Returns once that is complete. */
template <class T>
int prepare_shard(PrepareJob<T> job, const feed &source, const FeedRoute &route,
                  feed_survey *survey, error *err)
{
    DeviceBuffer found;
    SurveyBits bits = {};
    TRY(found.reserve(sizeof bits, err));
    TRY(clear(found.as<void>(), sizeof bits, route.stream, err));
    job.series_in_slot = source.most_series;
    job.survey = found.as<SurveyBits>();
    const auto prepare = [&](const Slab &slab) {
        job.slab = slab;
        const int64_t runs = slab.count * job.series_in_slot * slab.channels;
        return launch(prepare_series<T>,
                      min64(ceil_div(runs, FEED_THREADS), route.filling_blocks()), FEED_THREADS,
                      route.stream, job, err);
    };
    TRY(for_each_slab(source, route, prepare, err));
    TRY(copy_out(&bits, job.survey, sizeof bits, route.stream, err));
    TRY(route.finish(err));
    const unsigned long long least = ~bits.inverted_least;
    *survey = {bits.checksum, 0, INFINITY};
    memcpy(&survey->largest, &bits.largest, sizeof(double));
    if (bits.inverted_least)
        memcpy(&survey->least, &least, sizeof(double));
    return 0;
}

#endif
