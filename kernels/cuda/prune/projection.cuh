/* projection.cuh - series on the device, reduced to their first principal components and the norm
 * of the rest. docs/pruning.md derives the bound, and core/projection.h finds the basis.
 *
 * A projection is computed in doubles and stored as an ordinary set of floats, which either screen
 * can take. It has the centres and the scale of the shard's HalfRange. */
#ifndef KERNELS_CUDA_PRUNE_PROJECTION_CUH
#define KERNELS_CUDA_PRUNE_PROJECTION_CUH
#include "kernels/cuda/prune/half_rounding.cuh"
#include "kernels/cuda/prune/pair_screen.cuh"

extern "C" {
#include "core/projection.h"
}

/* One channel's weights in the components that a thread sums at a time. */
constexpr int HELD_COMPONENTS = 16;
using Weights = Vec<double, HELD_COMPONENTS>;

class DeviceBasis
{
public:
    HalfRange projected_range; /* of projections, which need no further centring or scaling */

    /* With the norm of the rest, these numbers fill the tensor cores' steps. Returns 0 after the
     * last. */
    static int fewer_than(int64_t components)
    {
        return components > MOST_COMPONENTS ? MOST_COMPONENTS
               : components > 27            ? 27
               : components > 11            ? 11
                                            : 0;
    }

    /* The components of a basis for so many channels. */
    static int most_of(int64_t channels)
    {
        return fewer_than(max64(channels / 2, FEWEST_PROJECTED_CHANNELS));
    }

    static bool applies(const PairBlock &block)
    {
        return projection_applies(block.measure, block.queries.channels) &&
               block.queries.channels > FEWEST_PROJECTED_CHANNELS &&
               !metric_is_diagonal(block.measure, &block.training, &block.queries);
    }

    /* The host's time for `find`, in the units of Plan::time. */
    static double time(const PairBlock &block, int threads)
    {
        constexpr double WORK_IN_A_SLOT = 25, MOST_SPEEDUP = 4;
        return basis_work(block.queries.channels, most_of(block.queries.channels)) /
               WORK_IN_A_SLOT / fmin(threads, MOST_SPEEDUP);
    }

    /* From some series of the shard that `range` has measured, unless it has that shard's basis.
     * Returns once the device has it. */
    int find(const series_set *sample, const HalfRange &range, int threads, cudaStream_t stream,
             error *err)
    {
        if (projected_range.shards == range.shards)
            return 0;
        const int64_t channels = sample->shape.channels, count = most_of(channels);
        TRY(on_host.reserve(sizeof(basis), err));
        TRY(basis_find(sample, {0, sample->shape.count}, count, threads, on_host.as<basis>(), err));
        TRY(weights.resize(ceil_div(count, HELD_COMPONENTS) * channels, err));
        for (int64_t i = 0; i < count; i++)
            for (int64_t c = 0; c < channels; c++)
                weights[i / HELD_COMPONENTS * channels + c].at[i % HELD_COMPONENTS] =
                    found().vectors[i * channels + c];
        TRY(weights.send(stream, err));
        const int64_t centre_bytes = (count + 1) * int64_t(sizeof(float));
        TRY(projected_range.centres.reserve(centre_bytes, err));
        TRY(clear(projected_range.centres.as<void>(), centre_bytes, stream, err));
        TRY(check(cudaStreamSynchronize(stream), "take the principal components", err));
        projected_range.shards = range.shards;
        return 0;
    }

    int components() const { return int(found().components); }
    const basis &found() const { return *on_host.as<basis>(); }
    const Weights *on_device() const { return weights.on_device(); }

private:
    Buffer<Place::host> on_host;
    MirroredArray<Weights> weights; /* [group of components][channel] */
};

template <class T>
struct ProjectJob {
    Source<T> source;
    const T *centres;
    double scale,
        largest; /* a sample x becomes (x - centre) * scale, clamped to `largest` in size */
    const Weights *weights;
    int components, longest;
    float *values; /* [series][component][time], with room for `longest` times */
    Series *series;
    float *squares; /* for each series, its largest squared norm; they start at zero */
};

/* A thread projects one time of one series. */
template <class T>
__global__ void __launch_bounds__(REPACK_THREADS) project_samples(const ProjectJob<T> job)
{
    const int64_t index = thread_index() / job.longest;
    const int time = int(thread_index() % job.longest);
    if (index >= job.source.packed.count || time >= job.source.packed.series[index].length)
        return;
    Series series = job.source.packed.series[index];
    const T *samples = job.source.address(series, series.length - time);
    const int64_t stride = job.source.channel_stride(series);
    series.end = index * (job.components + 1) * job.longest;
    float *out = job.values + series.end + time;
    const Weights *weights = job.weights;
    double square = 0, explained = 0;
    for (int first = 0; first < job.components; first += HELD_COMPONENTS) {
        double sums[HELD_COMPONENTS] = {};
        square = 0;
#pragma unroll 4
        for (int c = 0; c < job.source.channels; c++) {
            const double centred = (double(samples[c * stride]) - job.centres[c]) * job.scale;
            const double y = fmin(fmax(centred, -job.largest), job.largest);
            const Weights own = *weights++;
            square = fma(y, y, square);
#pragma unroll
            for (int i = 0; i < HELD_COMPONENTS; i++)
                sums[i] = fma(own.at[i], y, sums[i]);
        }
#pragma unroll
        for (int i = 0; i < HELD_COMPONENTS; i++) {
            if (first + i < job.components) {
                explained = fma(sums[i], sums[i], explained);
                out[int64_t(first + i) * series.length] = float(sums[i]);
            }
        }
    }
    out[int64_t(job.components) * series.length] = float(sqrt(fmax(square - explained, 0.0)));
    if (time == 0)
        job.series[index] = series;
    if (float(square) >
        job.squares[index]) /* they are not negative, and so order like their bits */
        atomicMax(reinterpret_cast<int *>(job.squares + index), __float_as_int(float(square)));
}

/* Device memory for a projected set. */
class ProjectedSet
{
public:
    Source<float> source = {};

    template <class T>
    int make(const ScreenInput<T> &input, const Source<T> &from, int64_t longest,
             const DeviceBasis &basis, int components, error *err)
    {
        const int64_t count = from.packed.count, square_bytes = count * int64_t(sizeof(float));
        TRY(values.reserve(square_bytes * (components + 1) * longest, err));
        TRY(series.reserve(count * int64_t(sizeof(Series)), err));
        TRY(largest.reserve(square_bytes, err));
        TRY(clear(largest.as<void>(), square_bytes, input.stream, err));
        source = {{values.as<float>(), series.as<Series>(), int(count)}, components + 1, 0, false};
        return launch(project_samples<T>, ceil_div(count * longest, REPACK_THREADS), REPACK_THREADS,
                      input.stream,
                      ProjectJob<T>{from, input.range.centres.template as<T>(), input.range.scale,
                                    sqrt(double(LARGEST_NORM) / from.channels), basis.on_device(),
                                    components, int(longest), values.as<float>(),
                                    series.as<Series>(), largest.as<float>()},
                      err);
    }

    const float *squares() const { return largest.as<float>(); }

private:
    DeviceBuffer values, series, largest;
};

/* Arguments of `unproject`, which turns bounds for projected pairs into bounds for the originals.
 */
template <class T>
struct UnprojectJob {
    const float *projected, *query_squares, *training_squares;
    T *bounds;
    int64_t queries, columns;
    projection_slack slack;
    double rounding; /* as in struct basis, and with the rounding to floats */

    __device__ double error_of(float square) const
    {
        return rounding * sqrt(double(square) + FLT_MIN) + FLT_MIN;
    }
};

template <class T>
__global__ void __launch_bounds__(REPACK_THREADS) unproject(const UnprojectJob<T> job)
{
    const int64_t at = thread_index();
    if (at >= job.queries * job.columns)
        return;
    const double errors = job.error_of(job.query_squares[at / job.columns]) +
                          job.error_of(job.training_squares[at % job.columns]);
    job.bounds[at] = T(projection_bound_from(&job.slack, job.projected[at], errors));
}

#endif
