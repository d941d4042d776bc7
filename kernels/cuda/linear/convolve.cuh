/* convolve.cuh - MiniRocket's transform.
 *
 * A thread takes one kernel on one series, and keeps some biases and their counts in registers
 * while it walks along the series. So a comparison costs two instructions, and nothing is reduced.
 * The kernels of a dilation share a table of each channel's terms, which makes an output three
 * additions. A warp's kernels all have the same margin, so it skips the margins together. */
#ifndef KERNELS_CUDA_LINEAR_CONVOLVE_CUH
#define KERNELS_CUDA_LINEAR_CONVOLVE_CUH
#include "kernels/cuda/common/warp.cuh"

extern "C" {
#include "core/minirocket.h"
#include "core/range.h"
}

/* Offsets within a block's tables and rows are small, and take fewer registers in 32 bits. */
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace convolve
{

/* Half of the kernels of three series fill 126 of the 128 threads in each half of a block. */
constexpr int SERIES = 3, HALF_KERNELS = ROCKET_KERNELS / 2, HALF = 128, THREADS = 2 * HALF;
constexpr int MOST_BIASES = 16, STEP = 4;

/* A table's rows are the nine tripled taps, and then the base. */
constexpr int TABLE_ROWS = ROCKET_TAPS + 1, TABLE_FLOATS = 8192;

/* A block's work on each of its series: some biases of every kernel at one dilation. */
struct Task {
    int dilation, first_bias, biases;
};

constexpr int MOST_TASKS = ROCKET_MOST_DILATIONS + ROCKET_BIASES / MOST_BIASES;

struct Job {
    const minirocket *rocket;
    const float *series;
    uint16_t *features;
    int64_t count;
    int tile; /* the instants in a table; 0 if the channels are too many for tables */
    int task_count;
    Task tasks[MOST_TASKS];
};

/* A row of a table has one more STEP, which puts the rows into different banks. */
inline int tile_for(int channels)
{
    constexpr int SHORTEST = 8, LONGEST = 256;
    const int room = TABLE_FLOATS / (SERIES * TABLE_ROWS) / channels - STEP;
    return room < SHORTEST ? 0 : int(min64(room / SHORTEST * SHORTEST, LONGEST));
}

inline Job plan(const minirocket &rocket)
{
    Job job = {};
    job.tile = tile_for(rocket.channels);
    for (int d = 0; d < rocket.dilation_count; d++)
        for (int first = 0, all = rocket.dilations[d].biases; first < all; first += MOST_BIASES)
            job.tasks[job.task_count++] = {d, first, int(min64(all - first, MOST_BIASES))};
    return job;
}

template <int BIASES>
struct Counter {
    float biases[BIASES];
    unsigned counts[BIASES];

    /* The sign bit of a difference is a comparison that leaves the integer units half free. */
    __device__ __forceinline__ void add(float output)
    {
#pragma unroll
        for (int b = 0; b < BIASES; b++)
            counts[b] += unsigned(__float_as_int(biases[b] - output)) >> 31;
    }
};

/* What the threads of a block share. */
struct Block {
    const float *series;
    int count, channels, length, step;
    float *tables; /* [series][channel][row][pitch] */
    int pitch;
    uint16_t *staged; /* [series][kernel][bias] */
    uint16_t *features;

    __device__ __forceinline__ void fill_tables(int start, int instants) const
    {
        for (int i = int(threadIdx.x); i < count * channels * instants; i += THREADS) {
            const int table = i / instants, at = i % instants;
            const float *channel = series + int64_t(table) * length;
            float *column = tables + table * TABLE_ROWS * pitch + at;
#pragma unroll
            for (int tap = 0; tap < ROCKET_TAPS; tap++)
                column[tap * pitch] = 3 * minirocket_sample(channel, length, step, start + at, tap);
            column[ROCKET_TAPS * pitch] = minirocket_base(channel, length, step, start + at);
        }
    }
};

/* One thread's view of the tables of its series. */
template <bool IS_UNIVARIATE>
struct Reader {
    const convolution *kernel;
    const float *tables;
    int rows[4]; /* offsets of the base and the three taps within a table */
    int table_floats, channel_count;

    template <int N>
    __device__ __forceinline__ Vec<float, N> of_table(const float *table) const
    {
        Vec<float, N> sum = load_vec<N>(table + rows[0]);
#pragma unroll
        for (int row = 1; row < 4; row++) {
            const Vec<float, N> term = load_vec<N>(table + rows[row]);
#pragma unroll
            for (int i = 0; i < N; i++)
                sum.at[i] += term.at[i];
        }
        return sum;
    }

    /* Counts N outputs, from instant `at` of the tile on. */
    template <int N, int BIASES>
    __device__ __forceinline__ void count(int at, Counter<BIASES> &counter) const
    {
        Vec<float, N> total = {};
        if (IS_UNIVARIATE)
            total = of_table<N>(tables + at);
        for (int c = 0; !IS_UNIVARIATE && c < channel_count; c++) {
            const Vec<float, N> sum = of_table<N>(tables + kernel->channels[c] * table_floats + at);
#pragma unroll
            for (int i = 0; i < N; i++)
                total.at[i] += sum.at[i];
        }
#pragma unroll
        for (int i = 0; i < N; i++)
            counter.add(total.at[i]);
    }
};

/* Counts the outputs from `begin` up to `end`. `begin` and `tile` are multiples of STEP. */
template <bool IS_UNIVARIATE, int BIASES>
__device__ __forceinline__ void count_from_tables(const Block &block, int tile, int series,
                                                  const convolution *kernel, int begin, int end,
                                                  Counter<BIASES> &counter)
{
    const int pitch = block.pitch, table_floats = TABLE_ROWS * pitch;
    const Reader<IS_UNIVARIATE> reader = {kernel,
                                          block.tables + series * block.channels * table_floats,
                                          {ROCKET_TAPS * pitch, kernel->taps[0] * pitch,
                                           kernel->taps[1] * pitch, kernel->taps[2] * pitch},
                                          table_floats,
                                          kernel->channel_count};
    for (int start = 0; start < block.length; start += tile) {
        block.fill_tables(start, min(tile, block.length - start));
        __syncthreads();
        const int stop = min(end - start, tile);
        int at = max(begin - start, 0);
#pragma unroll(IS_UNIVARIATE ? 4 : 1)
        for (; at + STEP <= stop; at += STEP)
            reader.template count<STEP>(at, counter);
#pragma unroll 1
        for (; at < stop; at++)
            reader.template count<1>(at, counter);
        __syncthreads();
    }
}

enum class Channels { one, few, many };

/* Staging lets neighbouring threads write neighbouring features. */
template <int BIASES>
__device__ __forceinline__ void write_staged(const Task &task, const dilation &own,
                                             const Block &block)
{
    constexpr int EACH = ROCKET_KERNELS * BIASES;
    uint16_t *first = block.features + own.first_feature + task.first_bias;
    for (int i = int(threadIdx.x); i < EACH; i += THREADS) {
        uint16_t *feature = first + (i / BIASES * own.biases + i % BIASES);
#pragma unroll
        for (int series = 0; series < SERIES; series++)
            if (series < block.count && i % BIASES < task.biases)
                feature[series * ROCKET_FEATURES] = block.staged[series * EACH + i];
    }
}

template <Channels CHANNELS, int BIASES>
__device__ __forceinline__ void run_task(const Job &job, const Task &task, const Block &block)
{
    const minirocket &rocket = *job.rocket;
    const dilation own = rocket.dilations[task.dilation];
    const int place = int(threadIdx.x) % HALF, series = place / HALF_KERNELS;
    const int index = place % HALF_KERNELS * 2 + int(threadIdx.x) / HALF;
    const convolution *kernel = &rocket.convolutions[task.dilation * ROCKET_KERNELS + index];
    const float *biases = rocket.biases + own.first_feature + index * own.biases + task.first_bias;
    Counter<BIASES> counter = {};
#pragma unroll
    for (int b = 0; b < BIASES; b++)
        counter.biases[b] = biases[min(b, task.biases - 1)];
    const int begin = kernel->margin, end = series < block.count ? block.length - begin : 0;
    if (CHANNELS != Channels::many)
        count_from_tables<CHANNELS == Channels::one>(block, job.tile, series, kernel, begin, end,
                                                     counter);
    for (int time = begin; CHANNELS == Channels::many && time < end; time++)
        counter.add(minirocket_output(
            kernel, block.series + int64_t(series) * block.channels * block.length, block.length,
            block.step, time));
#pragma unroll
    for (int b = 0; b < BIASES; b++)
        if (series < SERIES)
            block.staged[(series * ROCKET_KERNELS + index) * BIASES + b] =
                uint16_t(counter.counts[b] >> rocket.dropped_bits);
    __syncthreads();
    write_staged<BIASES>(task, own, block);
}

/* The grid has a block for each task of each SERIES series. */
template <Channels CHANNELS>
__global__ void __launch_bounds__(THREADS, 3) transform(Job job)
{
    __shared__ Vec<float, STEP> tables[TABLE_FLOATS / STEP];
    __shared__ uint16_t staged[SERIES * ROCKET_KERNELS * MOST_BIASES];
    const minirocket &rocket = *job.rocket;
    const Task task = job.tasks[blockIdx.x % job.task_count];
    const int64_t first = int64_t(blockIdx.x / job.task_count) * SERIES;
    const Block block = {job.series + first * rocket.channels * rocket.length,
                         int(job.count - first < SERIES ? job.count - first : SERIES),
                         rocket.channels,
                         rocket.length,
                         rocket.dilations[task.dilation].step,
                         reinterpret_cast<float *>(tables),
                         job.tile + STEP,
                         staged,
                         job.features + first * ROCKET_FEATURES};
    if (task.biases <= 3)
        run_task<CHANNELS, 3>(job, task, block);
    else if (task.biases <= 4)
        run_task<CHANNELS, 4>(job, task, block);
    else if (task.biases <= 8)
        run_task<CHANNELS, 8>(job, task, block);
    else if (task.biases <= 12)
        run_task<CHANNELS, 12>(job, task, block);
    else
        run_task<CHANNELS, MOST_BIASES>(job, task, block);
}

} // namespace convolve
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

#endif
