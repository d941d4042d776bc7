/* shard.cuh - the training shard in device memory. */
#ifndef KERNELS_CUDA_PAIRS_SHARD_CUH
#define KERNELS_CUDA_PAIRS_SHARD_CUH
#include "kernels/cuda/feed/prepare_series.cuh"
#include "kernels/cuda/pairs/pack.cuh"

extern "C" {
#include "core/memory.h"
}

class DeviceShard
{
public:
    DeviceShard() = default;
    DeviceShard(const DeviceShard &) = delete;
    DeviceShard &operator=(const DeviceShard &) = delete;
    ~DeviceShard() { free(ends); }

    /* Makes room for a shard. `sample` is the shard itself, unless that has no values. */
    int lay_out(const series_set *shard, const series_set *sample, const metric *measure,
                error *err)
    {
        set = shard;
        sampled = sample;
        TRY(sorted.assign(shard, {0, shard->shape.count}, measure, err));
        free(ends);
        ends = static_cast<int64_t *>(
            allocate(sorted.count(), sizeof *ends, "the shard's table", err));
        if (!ends)
            return ERR_RESOURCE;
        int64_t chunks = CHUNK_GROUP;
        for (int64_t first = 0; first < sorted.count(); first += BUNDLE) {
            chunks += bundle_chunks(first);
            for (int64_t m = 0; m < min64(BUNDLE, sorted.count() - first); m++)
                ends[sorted.index(first + m)] = chunks * chunk_size() + m * CHUNK_SAMPLES;
        }
        plane_size = chunks * chunk_size();
        return values.reserve(
            sorted.planes() * plane_size * int64_t(precision_size(shard->precision)), err);
    }

    /* Packs the host's values. Returns once the copy is complete. */
    template <class T>
    int upload(Uploader &uploader, int threads, cudaStream_t stream, error *err)
    {
        const int64_t chunks = plane_size / chunk_size();
        const auto pack_planes = [&](range part, char *out, error *) {
            for (int64_t at = part.begin; at < part.end;) {
                const range own = range_from(at % chunks, part.end - at, chunks);
                pack(at / chunks, own,
                     reinterpret_cast<T *>(out) + (at - part.begin) * chunk_size());
                at += range_size(own);
            }
            return 0;
        };
        return uploader.send(values.as<void>(), sorted.planes() * chunks,
                             chunk_size() * int64_t(sizeof(T)), threads, pack_planes, stream, err);
    }

    /* Where prepare_series is to put a shard of one length, which is not empty. */
    template <class T>
    PrepareJob<T> preparing() const
    {
        PrepareJob<T> job = {};
        job.first_id = set->first_id;
        job.planes = values.as<T>();
        job.plane_size = plane_size;
        job.plane_channels = sorted.channels();
        job.bundle_chunks = bundle_chunks(0);
        return job;
    }

    template <class T>
    const T *plane(int64_t number) const
    {
        return values.as<T>() + number * plane_size;
    }

    const series_set *on_host() const { return set; } /* its values may be NULL */
    const series_set *sample() const { return sampled; }
    int64_t device_bytes() const { return values.size(); }

    Series entry(int64_t index, int fold) const
    {
        return {ends[index], set->first_id + index, int(shape_length(&set->shape, index)), fold};
    }

private:
    int64_t chunk_size() const { return sorted.channels() * CHANNEL_STRIDE; }

    int64_t bundle_chunks(int64_t first) const
    {
        const int64_t longest = sorted.length(min64(first + BUNDLE, sorted.count()) - 1);
        return ceil_div(longest, int64_t(CHUNK_GROUP) * CHUNK_SAMPLES) * CHUNK_GROUP;
    }

    /* The chunk after the last of a bundle. */
    int64_t bundle_end(int64_t bundle) const
    {
        return ends[sorted.index(bundle * BUNDLE)] / chunk_size();
    }

    int64_t bundle_holding(int64_t chunk) const
    {
        int64_t low = 0;
        for (int64_t high = ceil_div(sorted.count(), BUNDLE) - 1; low < high;) {
            const int64_t middle = (low + high) / 2;
            if (bundle_end(middle) > chunk)
                high = middle;
            else
                low = middle + 1;
        }
        return low;
    }

    /* Writes these chunks of a plane. */
    template <class T>
    void pack(int64_t plane, range chunks, T *out) const
    {
        for (; chunks.begin < min64(chunks.end, CHUNK_GROUP); chunks.begin++)
            for (int64_t i = 0; i < chunk_size(); i++)
                *out++ = PADDING<T>;
        for (int64_t bundle = bundle_holding(chunks.begin); range_size(chunks) > 0; bundle++) {
            const int64_t first = bundle * BUNDLE, end = bundle_end(bundle);
            const range own = {chunks.begin - end, min64(chunks.end - end, 0)};
            for (int64_t m = 0; m < min64(BUNDLE, sorted.count() - first); m++)
                sorted.pack(plane, first + m, own, CHUNK_SAMPLES, CHANNEL_STRIDE,
                            out + m * CHUNK_SAMPLES);
            out += range_size(own) * chunk_size();
            chunks.begin += range_size(own);
        }
    }

    const series_set *set = nullptr, *sampled = nullptr;
    SortedSet sorted;
    int64_t *ends = nullptr; /* Series::end, by index */
    int64_t plane_size = 0;
    DeviceBuffer values;
};

#endif
