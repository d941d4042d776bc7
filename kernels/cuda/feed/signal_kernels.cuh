/* signal_kernels.cuh - the kernels behind kernels/device_signal.h. */
#ifndef KERNELS_CUDA_FEED_SIGNAL_KERNELS_CUH
#define KERNELS_CUDA_FEED_SIGNAL_KERNELS_CUH
#include <float.h>

#include "kernels/cuda/feed/slab.cuh"

extern "C" {
#include "core/checksum.h"
#include "kernels/device_signal.h"
}

/* A subject in device memory, channel after channel. */
template <class T>
struct HeldSignal {
    T *values;
    int64_t channels, stride;
    range held;
};

/* What one block of PART_ALIGNMENT samples of a channel adds to its channel_tally. */
struct BlockTally {
    double sum, squares, least, greatest;
    uint64_t checksum, non_finite;
};

template <class T>
struct TakeJob {
    Slab slab;
    int64_t blocks_in_slot;
    signal_work work; /* with its scalings in device memory */
    HeldSignal<T> signal;
    BlockTally *tallies; /* [piece of the feed][channel][block] */
};

__device__ __forceinline__ bool lies_in(range samples, int64_t position)
{
    return samples.begin <= position && position < samples.end;
}

/* A thread takes one block of one channel, since the order of a sum fixes its rounding. */
template <class T>
__global__ void __launch_bounds__(FEED_THREADS) take_blocks(const TakeJob<T> job)
{
    const Slab &slab = job.slab;
    const signal_work &work = job.work;
    const int64_t in_slot = slab.channels * job.blocks_in_slot, slot = thread_index() / in_slot;
    if (slot >= slab.count)
        return;
    const feed_piece piece = slab.pieces[slot];
    const int64_t channel = thread_index() % in_slot / job.blocks_in_slot;
    const int64_t block = piece.time.begin / PART_ALIGNMENT + thread_index() % job.blocks_in_slot;
    const int64_t first = max(block * PART_ALIGNMENT, piece.time.begin),
                  end = min((block + 1) * PART_ALIGNMENT, piece.time.end);
    const StoredRun run = slab.run(slot, 0, channel);
    const scaling by = work.scalings[channel];
    T *out = job.signal.values + channel * job.signal.stride;
    struct random keys = checksum_keys(piece.series.begin, channel * piece.length + first);
    BlockTally tally = {0, 0, HUGE_VAL, -HUGE_VAL, 0, 0};
    for (int64_t t = first; t < end; t++) {
        const double sample = run[t - piece.time.begin], centred = sample - by.centre;
        const int64_t position = piece.start + t;
        const uint64_t term = checksum_term(sample, &keys);
        tally.non_finite += !(fabs(sample) <= DBL_MAX);
        tally.checksum += lies_in(work.hashed, position) ? term : 0;
        if (lies_in(work.summed, position)) {
            tally.sum += centred;
            tally.squares += centred * centred;
        }
        if (lies_in(work.measured, position)) {
            tally.least = fmin(tally.least, sample);
            tally.greatest = fmax(tally.greatest, sample);
        }
        if (lies_in(work.stored, position))
            out[position - job.signal.held.begin] =
                T(work.stores_unscaled ? sample : centred * by.factor);
    }
    job.tallies[slab.first * in_slot + thread_index()] = tally;
}

template <class T>
struct RescaleJob {
    HeldSignal<T> signal;
    const scaling *scalings;
};

template <class T>
__global__ void __launch_bounds__(FEED_THREADS) rescale_signal(const RescaleJob<T> job)
{
    const HeldSignal<T> &signal = job.signal;
    for (int64_t c = 0; c < signal.channels; c++) {
        const scaling by = job.scalings[c];
        T *values = signal.values + c * signal.stride;
        for (int64_t t = thread_index(); t < signal.held.end - signal.held.begin;
             t += int64_t(gridDim.x) * FEED_THREADS)
            values[t] = T((values[t] - by.centre) * by.factor);
    }
}

template <class T>
struct MarkJob {
    HeldSignal<T> signal;
    const copy_probe *probes; /* of one channel and one size of key, by key */
    int count;
    double tolerance;
    bool *marks;
};

/* `key_end` points at the sample `at` of `length`. */
template <class T>
__device__ bool probe_fits(const copy_probe &probe, const T *key_end, int64_t at, int64_t length,
                           double tolerance)
{
    if (at + min(probe.least, probe.greatest) < 0 ||
        at + max(probe.least, probe.greatest) >= length)
        return false;
    const double bottom = key_end[probe.least], span = key_end[probe.greatest] - bottom;
    bool fits = span > 0;
    for (int back = 0; back <= probe.bits && fits; back++)
        fits = fabs(key_end[-back] - bottom - span * probe.levels[back]) <= tolerance * span;
    return fits;
}

template <class T>
__global__ void __launch_bounds__(FEED_THREADS) mark_copies(const MarkJob<T> job)
{
    const int bits = job.probes->bits;
    const T *values = job.signal.values + job.probes->channel * job.signal.stride;
    const int64_t length = job.signal.held.end - job.signal.held.begin;
    for (int64_t at = bits + thread_index(); at < length; at += int64_t(gridDim.x) * FEED_THREADS) {
        uint32_t key = 0;
#pragma unroll
        for (int back = 0; back < COPY_KEY_BITS; back++)
            key |= uint32_t(back < bits && values[at - back] > values[at - back - 1]) << back;
        int low = 0;
        for (int high = job.count; low < high;) {
            const int middle = (low + high) / 2;
            if (job.probes[middle].key < key)
                low = middle + 1;
            else
                high = middle;
        }
        for (; low < job.count && job.probes[low].key == key && !job.marks[at / COPY_REGION]; low++)
            if (probe_fits(job.probes[low], values + at, at, length, job.tolerance))
                job.marks[at / COPY_REGION] = true;
    }
}

#endif
