/* pack.cuh - putting series into the order of layout.cuh, on the host. */
#ifndef KERNELS_CUDA_PAIRS_PACK_CUH
#define KERNELS_CUDA_PAIRS_PACK_CUH
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/pairs/layout.cuh"

/* Part of a set, seen by ascending length. Each of a pair's paths has its own plane of samples. */
class SortedSet
{
public:
    SortedSet() = default;
    SortedSet(const SortedSet &) = delete;
    SortedSet &operator=(const SortedSet &) = delete;
    ~SortedSet() { free(sorted.indices); }

    int assign(const series_set *series, range part, const metric *measure, error *err)
    {
        set = series;
        plane_count = metric_paths(measure, set->shape.channels);
        free(sorted.indices);
        return order_by_length(&set->shape, part, &sorted, err);
    }

    /* Keeps only so many series, spread evenly. They must all have one length. */
    int thin_out(int64_t kept, error *err)
    {
        auto *indices =
            static_cast<int64_t *>(allocate(kept, sizeof(int64_t), "a sample of series", err));
        if (!indices)
            return ERR_RESOURCE;
        for (int64_t i = 0; i < kept; i++)
            indices[i] = index((2 * i + 1) * count() / (2 * kept));
        free(sorted.indices);
        sorted = {{0, kept}, indices};
        return 0;
    }

    int64_t count() const { return range_size(sorted.rows); }
    int64_t planes() const { return plane_count; }
    int64_t channels() const { return set->shape.channels / plane_count; /* in a plane */ }
    int64_t index(int64_t position) const { return order_at(&sorted, position); }
    int64_t id(int64_t position) const { return set->first_id + index(position); }
    int64_t length(int64_t position) const { return shape_length(&set->shape, index(position)); }

    shape shape_of(range part) const
    {
        return {range_size(part), channels(), length(part.begin), length(part.end - 1), nullptr};
    }

    /* Writes `chunks` of one series. They are counted from its end, and so are negative. Channels
     * lie `channel_stride` apart in `out`. */
    template <class T>
    void pack(int64_t plane, int64_t position, range chunks, int64_t chunk_samples,
              int64_t channel_stride, T *out) const
    {
        const int64_t size = length(position), channel_count = channels();
        const T *values =
            static_cast<const T *>(series_values(set, index(position))) + plane * size;
        for (int64_t chunk = chunks.begin; chunk < chunks.end; chunk++) {
            const int64_t first = size + chunk * chunk_samples;
            for (int64_t c = 0; c < channel_count; c++, out += channel_stride) {
                if (first >= 0 && chunk_samples == CHUNK_SAMPLES) /* one vector, as most are */
                    memcpy(out, values + c * size + first, CHUNK_SAMPLES * sizeof(T));
                else
                    for (int64_t i = 0; i < chunk_samples; i++)
                        out[i] = first + i < 0 ? PADDING<T> : values[c * size + first + i];
            }
        }
    }

private:
    const series_set *set = nullptr;
    order sorted = {};
    int64_t plane_count = 1;
};

#endif
