/* shard.cuh - the training shard in device memory. */
#ifndef KERNELS_CUDA_SHARD_CUH
#define KERNELS_CUDA_SHARD_CUH
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/runtime.cuh"

class DeviceShard
{
public:
    SortedSet sorted;

    /* Returns once the copy is complete. It passes through a small buffer, so the host never holds
     * the shard twice. */
    template <class T>
    int upload(const series_set *shard, cudaStream_t stream, error *err)
    {
        TRY(sorted.assign(shard, err));
        int64_t tiles = TILE_GROUP;
        for (int64_t first = 0; first < sorted.count(); first += BUNDLE)
            tiles += bundle_tiles(first);
        TRY(values.reserve(tiles * tile_size() * int64_t(sizeof(T)), err));
        TRY(table.reserve(sorted.count() * int64_t(sizeof(Series)), err));

        Uploader<T> samples{values.as<T>(), stream};
        Uploader<Series> entries{table.as<Series>(), stream};
        TRY(samples.start(tiles * tile_size(), TILE_GROUP * tile_size(), err));
        TRY(entries.start(sorted.count(), BUNDLE, err));
        TRY(upload_bundles(samples, entries, err));
        TRY(samples.flush(err));
        return entries.flush(err);
    }

    template <class T>
    Packed<T> part(range positions) const
    {
        return {values.as<T>(), table.as<Series>() + positions.begin, int(range_size(positions))};
    }

private:
    /* Appends items to device memory. */
    template <class Item>
    struct Uploader {
        static constexpr int64_t STAGING_BYTES = 4 << 20;
        Item *destination;
        cudaStream_t stream;
        PinnedBuffer staging{};
        int64_t capacity = 0, waiting = 0, sent = 0;

        int start(int64_t total, int64_t largest_piece, error *err)
        {
            capacity = max64(min64(total, STAGING_BYTES / int64_t(sizeof(Item))), largest_piece);
            return staging.reserve(capacity * int64_t(sizeof(Item)), err);
        }

        int flush(error *err)
        {
            if (waiting == 0)
                return 0;
            TRY(check(cudaMemcpyAsync(destination + sent, staging.as<Item>(),
                                      waiting * sizeof(Item), cudaMemcpyHostToDevice, stream),
                      "take the training set", err));
            sent += waiting;
            waiting = 0;
            return check(cudaStreamSynchronize(stream), "take the training set", err);
        }

        int claim(int64_t count, Item **room, error *err)
        {
            if (waiting + count > capacity)
                TRY(flush(err));
            *room = staging.as<Item>() + waiting;
            waiting += count;
            return 0;
        }
    };

    int64_t tile_size() const { return sorted.channels() * CHANNEL_STRIDE; }

    int64_t bundle_tiles(int64_t first) const
    {
        const int64_t longest = sorted.length(min64(first + BUNDLE, sorted.count()) - 1);
        return ceil_div(longest, int64_t(TILE_GROUP) * TILE_SAMPLES) * TILE_GROUP;
    }

    template <class T>
    int upload_bundles(Uploader<T> &samples, Uploader<Series> &entries, error *err) const
    {
        T *room = nullptr;
        TRY(samples.claim(TILE_GROUP * tile_size(), &room, err));
        for (int64_t i = 0; i < TILE_GROUP * tile_size(); i++)
            room[i] = PADDING<T>;
        const int64_t piece = samples.capacity / tile_size();
        for (int64_t first = 0; first < sorted.count(); first += BUNDLE) {
            const int64_t members = min64(BUNDLE, sorted.count() - first);
            for (int64_t tile = -bundle_tiles(first); tile < 0; tile += piece) {
                const range tiles = range_from(tile, piece, 0);
                TRY(samples.claim(range_size(tiles) * tile_size(), &room, err));
                for (int64_t m = 0; m < members; m++)
                    sorted.pack(first + m, tiles, TILE_SAMPLES, CHANNEL_STRIDE,
                                room + m * TILE_SAMPLES);
            }
            Series *entry = nullptr;
            TRY(entries.claim(members, &entry, err));
            for (int64_t m = 0; m < members; m++)
                entry[m] = {samples.sent + samples.waiting + m * TILE_SAMPLES, sorted.id(first + m),
                            int(sorted.length(first + m))};
        }
        return 0;
    }

    DeviceBuffer values, table;
};

#endif
