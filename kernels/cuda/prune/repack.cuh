/* repack.cuh - kernels that convert series, already on the device, into the layout of
 * pairs/layout.cuh.
 *
 * A Form supplies the values: the samples themselves, their boxes, or half2 pairs. */
#ifndef KERNELS_CUDA_PRUNE_REPACK_CUH
#define KERNELS_CUDA_PRUNE_REPACK_CUH
#include "kernels/cuda/common/runtime.cuh"
#include "kernels/cuda/common/thread_index.cuh"
#include "kernels/cuda/pairs/plan.cuh"

constexpr int REPACK_THREADS = 256;

/* One plane of the shard, or of queries as they lie on the host. A query's `end` is its start. */
template <class T>
struct Source {
    Packed<T> packed;
    int channels, plane; /* the plane matters only for queries */
    bool is_shard;

    /* The address of a sample in the first channel. `back` counts from 1 at the last sample. */
    __device__ __forceinline__ const T *address(const Series &series, int back) const
    {
        if (!is_shard)
            return packed.values + series.end + int64_t(plane + 1) * series.length - back;
        const int64_t chunks = (back + CHUNK_SAMPLES - 1) / CHUNK_SAMPLES;
        return packed.values + series.end - chunks * channels * CHANNEL_STRIDE +
               chunks * CHUNK_SAMPLES - back;
    }

    __device__ __forceinline__ int64_t channel_stride(const Series &series) const
    {
        return is_shard ? CHANNEL_STRIDE : series.length;
    }

    __device__ __forceinline__ T sample(const Series &series, int channel, int back) const
    {
        return address(series, back)[channel * channel_stride(series)];
    }
};

/* The Form that leaves the samples as they are. */
template <class T>
struct Copies {
    using Value = T;
    Source<T> source;

    __host__ __device__ int count() const { return source.packed.count; }
    __host__ __device__ int channels() const { return source.channels; }
    __device__ Series series(int64_t index) const { return source.packed.series[index]; }
    __device__ static T padding() { return PADDING<T>; }
    __device__ T value(int64_t index, int channel, int back) const
    {
        return source.sample(series(index), channel, back);
    }
};

/* The Form that makes the boxes of core/boxes.h, for one channel. */
template <class T>
struct Boxes : Copies<T> {
    int segment;

    __host__ __device__ int channels() const { return 2; }

    __device__ Series series(int64_t index) const
    {
        Series own = Copies<T>::series(index);
        own.length /= segment;
        return own;
    }

    __device__ T value(int64_t index, int is_high, int box) const
    {
        const Series own = Copies<T>::series(index);
        const int end = box == own.length / segment ? own.length : box * segment;
        T side = this->source.sample(own, 0, end);
        for (int back = (box - 1) * segment + 1; back < end; back++) {
            const T sample = this->source.sample(own, 0, back);
            side = is_high ? fmax(side, sample) : fmin(side, sample);
        }
        return side;
    }
};

/* Arguments of `repack`. It makes every bundle equally long, and adds one bundle of padding at each
 * end. */
template <class Form>
struct RepackJob {
    Form form;
    int chunk_samples, members, chunks;
    typename Form::Value *values;
    Series *series;

    __host__ __device__ int64_t chunk_size() const
    {
        return int64_t(form.channels()) * members * chunk_samples;
    }

    __host__ __device__ int64_t size() const
    {
        return (int64_t(form.count() + members - 1) / members + 2) * chunks * chunk_size();
    }
};

template <class Form>
__global__ void __launch_bounds__(REPACK_THREADS) repack(const RepackJob<Form> job)
{
    const int64_t at = thread_index(), bundle_size = job.chunks * job.chunk_size();
    if (at >= job.size())
        return;
    const int64_t bundle = at / bundle_size - 1;
    const int chunk = int(at % bundle_size / job.chunk_size()), within = int(at % job.chunk_size());
    const int member = within / job.chunk_samples % job.members;
    const int channel = within / job.chunk_samples / job.members;
    const int back = (job.chunks - chunk) * job.chunk_samples - within % job.chunk_samples;
    const int64_t index = bundle * job.members + member;
    Series own = bundle >= 0 && index < job.form.count() ? job.form.series(index) : Series{};
    job.values[at] = back <= own.length ? job.form.value(index, channel, back) : Form::padding();
    own.end = (bundle + 2) * bundle_size + member * job.chunk_samples;
    if (own.length > 0 && back == 1 && channel == 0)
        job.series[index] = own;
}

/* Device memory for a set of repacked series. */
class Repacked
{
public:
    template <class Form>
    int make_queries(Form form, const Plan<typename Form::Value> &plan, int64_t longest,
                     cudaStream_t stream, Packed<typename Form::Value> *packed, error *err)
    {
        return make<Form>({form, plan.chunk_rows, 1,
                           int(ceil_div(longest, plan.chunk_rows)) + plan.padding_chunks, nullptr,
                           nullptr},
                          stream, packed, err);
    }

    template <class Form>
    int make_training(Form form, int64_t longest, cudaStream_t stream,
                      Packed<typename Form::Value> *packed, error *err)
    {
        return make<Form>({form, CHUNK_SAMPLES, BUNDLE,
                           int(round_up(ceil_div(longest, CHUNK_SAMPLES), CHUNK_GROUP)), nullptr,
                           nullptr},
                          stream, packed, err);
    }

private:
    template <class Form>
    int make(RepackJob<Form> job, cudaStream_t stream, Packed<typename Form::Value> *packed,
             error *err)
    {
        using Value = typename Form::Value;
        TRY(values.reserve(job.size() * int64_t(sizeof(Value)), err));
        TRY(series.reserve(job.form.count() * int64_t(sizeof(Series)), err));
        *packed = {job.values = values.as<Value>(), job.series = series.as<Series>(),
                   job.form.count()};
        return launch(repack<Form>, ceil_div(job.size(), REPACK_THREADS), REPACK_THREADS, stream,
                      job, err);
    }

    DeviceBuffer values, series;
};

#endif
