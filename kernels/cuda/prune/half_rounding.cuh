/* half_rounding.cuh - series rounded to half precision, for the screens. */
#ifndef KERNELS_CUDA_PRUNE_HALF_ROUNDING_CUH
#define KERNELS_CUDA_PRUNE_HALF_ROUNDING_CUH
#include "kernels/cuda/pairs/half2.cuh"
#include "kernels/cuda/prune/repack.cuh"
#include "kernels/cuda/prune/tensor_core.cuh"

/* The squared norm of a series in half precision, and the squared norm of its rounding error. For
 * DTW each is the largest over the times, and for Euclidean distance it is that of the whole
 * series. */
struct Norms {
    float norm, residual;
};

/* A sample x becomes (x - centre) * scale, clamped to `largest` in size, and is then rounded.
 * Centring and scaling are done in T, so that doubles lose neither their range nor, under an
 * offset, their digits. */
template <class T>
struct Rounder {
    Source<T> source;
    const T *centres; /* for each channel */
    T scale;
    float largest;
    Norms *all_norms; /* for each series; they start at zero */

    __device__ __forceinline__ float round(const Series &series, int channel, int back,
                                           Norms &norms) const
    {
        const float centred =
            float((source.sample(series, channel, back) - centres[source.plane + channel]) * scale);
        const float rounded = __half2float(__float2half_rn(fmin(fmax(centred, -largest), largest)));
        const float residual = fabs(centred - rounded) + fabs(centred) * FLT_EPSILON;
        norms = {fmaf(rounded, rounded, norms.norm), fmaf(residual, residual, norms.residual)};
        return rounded;
    }

    /* Neither is negative, so they order like their bits. */
    __device__ __forceinline__ void keep_largest(int64_t index, Norms norms) const
    {
        if (norms.norm > all_norms[index].norm)
            atomicMax(reinterpret_cast<int *>(&all_norms[index].norm), __float_as_int(norms.norm));
        if (norms.residual > all_norms[index].residual)
            atomicMax(reinterpret_cast<int *>(&all_norms[index].residual),
                      __float_as_int(norms.residual));
    }
};

/* The Form (see repack.cuh) that makes half2 pairs: a query in both halves, or two neighbouring
 * training series of one length. */
template <class T>
struct Half2Pairs {
    using Value = Half2;
    Rounder<T> rounder;

    __host__ __device__ int each() const { return rounder.source.is_shard ? 2 : 1; }
    __host__ __device__ int count() const
    {
        return (rounder.source.packed.count + each() - 1) / each();
    }
    __host__ __device__ int channels() const { return 1; }
    __device__ Series series(int64_t index) const
    {
        return rounder.source.packed.series[index * each()];
    }
    __device__ static Half2 padding() { return Half2::of_bits(0x7bff7bff); }

    __device__ __half half_of(int64_t index, int back) const
    {
        Norms norms = {0, 0};
        const float rounded = rounder.round(rounder.source.packed.series[index], 0, back, norms);
        rounder.keep_largest(index, norms);
        return __float2half_rn(rounded);
    }

    __device__ Half2 value(int64_t index, int, int back) const
    {
        const int64_t first = index * each(), last = rounder.source.packed.count - 1;
        return Half2::of({half_of(first, back), half_of(min(first + each() - 1, last), back)});
    }
};

/* For DTW, the vector of a time's channels ends in four more halves, chosen so that the dot product
 * of a query's vector and a training series' is their squared distance:
 *
 * Query a: -2a, then |a|^2 / UNIT split into two halves, then UNIT, UNIT.
 *
 * Training series b: b, then UNIT, UNIT, then |b|^2 / UNIT split into two halves.
 *
 * Padding is zero but for a huge norm, so that it costs nothing against padding and much against
 * samples. */
constexpr int NORM_HALVES = 4;
constexpr float UNIT = 256, LARGEST_NORM = 8e6;

/* For sums in halves the series are scaled down by this further factor, so that a typical cost is
 * far from overflowing. UNIT shrinks by its square. A cell's terms add up to at most four times the
 * largest norm, so with this one none of its steps overflows. */
constexpr float HALF_SUMS_SCALE = 0x1p-3F, HALF_SUMS_LARGEST_NORM = 16000;

/* Fragments lie as [group][time][step][lane]. A Euclidean series is one time, of all its values.
 * At odd times neighbouring training series change places, so that a cell and the one to its left
 * lie in different banks of registers.
 *
 * For warpgroups, the queries' lie as [group][two times][step][thread], with the earlier time in
 * the place of query g and the later in that of g + 8. The training series' lie as
 * [group][time][step], each step as shared memory will hold it (see warpgroup.cuh). */
template <class T>
struct FragmentJob : Rounder<T> {
    bool is_query, is_euclidean, for_warpgroups;
    int groups, times, steps;
    float unit; /* UNIT, as scaled */
    unsigned *words;

    static constexpr int EUCLIDEAN_STEPS = 4; /* for one thread */

    __host__ __device__ int group_size() const
    {
        return !is_query ? TRAINING_GROUP : for_warpgroups ? WARPGROUP_QUERIES : QUERY_GROUP;
    }

    /* Where in `words` one of the 8 words of a step goes. */
    __device__ __forceinline__ int64_t place(int64_t group, int member, int time, int step,
                                             int word) const
    {
        constexpr int64_t WORDS = STEP_HALVES / 2;
        const int64_t step_words = group_size() * WORDS, at = group * times + time;
        if (for_warpgroups && is_query)
            return ((at / 2 * steps + step) * step_words + member * WORDS + word) * 2 + time % 2;
        const int64_t first = (at * steps + step) * step_words;
        if (for_warpgroups)
            return first + (word % 2 * TRAINING_GROUP + member) * (WORDS / 2) + word / 2;
        return first + (is_query ? (member % 8 * WORDS + word) * 2 + member / 8
                                 : (member ^ (time & 1)) * WORDS + word);
    }

    __host__ __device__ int parts() const
    {
        return is_euclidean ? (steps + EUCLIDEAN_STEPS - 1) / EUCLIDEAN_STEPS : times;
    }
};

/* Rounds one thread's values to halves, one after another. */
template <class Job>
struct Rounding {
    const Job &job;
    const Series series;
    int channel, back; /* of the next value; beyond the series for none */
    Norms norms = {0, 0};

    __device__ __forceinline__ float norm_half(int which) const
    {
        const bool is_padding = back > series.length;
        const float high = __half2float(__float2half_rn(norms.norm / job.unit));
        if (which >= NORM_HALVES || (which < 2) != job.is_query)
            return which >= NORM_HALVES || is_padding ? 0 : job.unit;
        return which % 2 ? norms.norm / job.unit - high : is_padding ? LARGEST_HALF : high;
    }

    __device__ __forceinline__ unsigned next()
    {
        float value = 0;
        if (channel < job.source.channels)
            value = back <= series.length
                        ? job.round(series, channel, back, norms) * (job.is_query ? -2.F : 1.F)
                        : 0;
        else if (!job.is_euclidean)
            value = norm_half(channel - job.source.channels);
        if (!job.is_euclidean || --back == 0) {
            channel++;
            back = job.is_euclidean ? series.length : back;
        }
        return __half_as_ushort(__float2half_rn(value));
    }
};

/* Rounds series into the fragments of tensor_core.cuh. */
template <class Job>
__global__ void __launch_bounds__(REPACK_THREADS) make_fragments(const Job job)
{
    const int size = job.group_size(), member = int(thread_index() % size);
    const int part = int(thread_index() / size % job.parts());
    const int64_t group = thread_index() / size / job.parts(), index = group * size + member;
    if (group >= job.groups)
        return;
    const auto &set = job.source.packed;
    const Series series = set.series[min(index, int64_t(set.count - 1))];
    const int first = job.is_euclidean ? part * Job::EUCLIDEAN_STEPS : 0;
    const int end = job.is_euclidean ? min(first + Job::EUCLIDEAN_STEPS, job.steps) : job.steps;
    const int64_t value = int64_t(first) * STEP_HALVES;
    const int time = job.is_euclidean ? 0 : part;
    Rounding<Job> rounding = {job, series, int(value / series.length),
                              job.is_euclidean ? series.length - int(value % series.length)
                                               : job.times - part};
    for (int step = first; step < end; step++) {
#pragma unroll
        for (int word = 0; word < STEP_HALVES / 2; word++) {
            const unsigned low = rounding.next();
            job.words[job.place(group, member, time, step, word)] = low | rounding.next() << 16;
        }
    }
    if (index >= set.count)
        return;
    Norms *norms = job.all_norms + index;
    if (job.is_euclidean) {
        atomicAdd(&norms->norm, rounding.norms.norm);
        atomicAdd(&norms->residual, rounding.norms.residual);
    } else {
        job.keep_largest(index, rounding.norms);
    }
}

#endif
