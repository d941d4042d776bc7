/* slab.cuh - bringing a feed's pieces to the device as they are stored, many at a time. */
#ifndef KERNELS_CUDA_FEED_SLAB_CUH
#define KERNELS_CUDA_FEED_SLAB_CUH
#include "kernels/cuda/common/thread_index.cuh"
#include "kernels/cuda/common/uploader.cuh"
#include "kernels/cuda/common/work_scale.cuh"

extern "C" {
#include "core/feed.h"
}

constexpr int FEED_THREADS = 128;

/* One channel of one series of a piece. */
struct StoredRun {
    const void *values;
    sample_type type;
    int64_t first, stride;

    /* `t` counts from the piece's first time. All threads of a kernel take the same branch. */
    __device__ __forceinline__ double operator[](int64_t t) const
    {
        const int64_t at = first + t * stride;
        return type == SAMPLE_F32   ? as<float>(at)
               : type == SAMPLE_F64 ? as<double>(at)
               : type == SAMPLE_I16 ? as<int16_t>(at)
               : type == SAMPLE_U8  ? as<uint8_t>(at)
               : type == SAMPLE_I8  ? as<int8_t>(at)
               : type == SAMPLE_U16 ? as<uint16_t>(at)
                                    : as<int32_t>(at);
    }

    template <class Stored>
    __device__ __forceinline__ double as(int64_t at) const
    {
        return static_cast<const Stored *>(values)[at];
    }
};

/* Consecutive pieces in device memory, each in a slot of the same size. */
struct Slab {
    const char *slots;
    const feed_piece *pieces;
    int64_t first; /* the number in the feed of its first piece */
    int64_t count, slot_bytes, channels;
    sample_type type;
    bool is_time_major;

    /* `series` counts within the piece. */
    __device__ __forceinline__ StoredRun run(int64_t slot, int64_t series, int64_t channel) const
    {
        const int64_t samples = pieces[slot].time.end - pieces[slot].time.begin;
        return {slots + slot * slot_bytes, type,
                series * samples * channels + channel * (is_time_major ? 1 : samples),
                is_time_major ? channels : 1};
    }
};

/* What the back end lends for bringing a feed to the device. */
struct FeedRoute {
    Uploader *uploader;
    cudaStream_t stream;
    int multiprocessors;
    WorkScale scale;

    int64_t filling_blocks() const { return int64_t(multiprocessors) * 2048 / FEED_THREADS; }

    int finish(error *err) const
    {
        return check(cudaStreamSynchronize(stream), "prepare its data", err);
    }
};

/* Queues the copy of a piece that is in a GPU's memory already. */
inline int copy_on_device(const feed &source, const feed_piece &piece, char *slot,
                          cudaStream_t stream, error *err)
{
    const int64_t size = sample_type_size(source.type), samples = range_size(piece.time);
    const char *from = source.on_device + (piece.start * source.channels + piece.time.begin) * size;
    /* Whole series are one run of bytes, and a part of a series is one for each channel. */
    const int64_t runs = samples == piece.length ? 1 : source.channels;
    const int64_t bytes = range_size(piece.series) * source.channels * samples * size / runs;
    for (int64_t run = 0; run < runs; run++)
        TRY(check(cudaMemcpyAsync(slot + run * bytes, from + run * piece.length * size, bytes,
                                  cudaMemcpyDefault, stream),
                  "take its data", err));
    return 0;
}

/* Calls `prepare(slab)` for each slab of a feed that is not empty, to queue its kernels on the
 * stream. The threads read the next slab's first pieces while those run. Returns once all have
 * finished. */
template <class Prepare>
int for_each_slab(const feed &source, const FeedRoute &route, const Prepare &prepare, error *err)
{
    /* A kernel has a thread for some thousand samples, so a slab must be large to fill the card. */
    constexpr int64_t MOST_BYTES = 1 << 30;
    const int64_t slot_bytes = round_up(source.most_series * source.most_samples * source.channels *
                                            sample_type_size(source.type),
                                        sizeof(double));
    const int64_t most = clamp64(route.scale.of(MOST_BYTES) / slot_bytes, 1, source.count);
    const int64_t table_bytes = source.count * int64_t(sizeof(feed_piece));
    DeviceBuffer slots, table;
    TRY(slots.reserve(most * slot_bytes, err));
    TRY(table.reserve(table_bytes, err));
    TRY(copy_in(table.as<void>(), source.pieces, table_bytes, route.stream, err));
    for (int64_t first = 0; first < source.count; first += most) {
        const int64_t count = min64(most, source.count - first);
        const auto read = [&](range part, char *out, error *cause) {
            for (int64_t i = part.begin; i < part.end; i++, out += slot_bytes)
                TRY(source.read(&source, &source.pieces[first + i], out, cause));
            return 0;
        };
        for (int64_t i = 0; i < count && source.on_device; i++)
            TRY(copy_on_device(source, source.pieces[first + i], slots.as<char>() + i * slot_bytes,
                               route.stream, err));
        if (!source.on_device)
            TRY(route.uploader->send(slots.as<void>(), count, slot_bytes, source.threads, read,
                                     route.stream, err));
        TRY(prepare(Slab{slots.as<char>(), table.as<feed_piece>() + first, first, count, slot_bytes,
                         source.channels, source.type, source.is_time_major}));
    }
    return route.finish(err);
}

#endif
