/* products.cuh - the exact products of kernels/features.h, in 64-bit integers. */
#ifndef KERNELS_CUDA_LINEAR_PRODUCTS_CUH
#define KERNELS_CUDA_LINEAR_PRODUCTS_CUH
#include "kernels/cuda/common/warp.cuh"

extern "C" {
#include "kernels/features.h"
}

namespace products
{

/* A thread loads WIDTH columns at a time, and multiplies them with VECTORS vectors. Vectors and
 * rows beyond the last repeat it, and are not stored. */
constexpr int THREADS = 128, WIDTH = FEATURE_ALIGNMENT, VECTORS = 4;

/* The rows of a warp in the plain product, and of a block in the other two kernels. */
constexpr int WARP_ROWS = 4, BLOCK_ROWS = THREADS / WARP * WARP_ROWS, SLAB_ROWS = 256;

struct Job {
    const uint16_t *values;
    int64_t rows, columns, vectors;
    const int32_t *factors;
    int64_t *sums;

    __host__ __device__ int64_t groups() const { return (vectors + VECTORS - 1) / VECTORS; }
    __host__ __device__ int64_t strips() const { return (columns / WIDTH + THREADS - 1) / THREADS; }

    __device__ Vec<uint16_t, WIDTH> load(int64_t row, int64_t column) const
    {
        return load_vec<WIDTH>(values + row * columns + column);
    }

    __device__ void add(int64_t vector, int64_t column, int64_t amount) const
    {
        atomicAdd(reinterpret_cast<unsigned long long *>(sums + vector * columns + column),
                  static_cast<unsigned long long>(amount));
    }
};

__device__ __forceinline__ int64_t below(int64_t index, int64_t count)
{
    return index < count ? index : count - 1;
}

/* Knowing that a feature is not negative, the compiler would multiply in 64 bits, at four times the
 * instructions. */
__device__ __forceinline__ void add_product(int64_t &sum, int32_t feature, int32_t factor)
{
#ifdef __CUDA_ARCH__
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(sum) : "r"(feature), "r"(factor));
#else
    sum += int64_t(feature) * factor;
#endif
}

/* The grid is blocks of rows x groups of vectors. */
__global__ void __launch_bounds__(THREADS) multiply(Job job)
{
    const int64_t vector = blockIdx.x % job.groups() * VECTORS;
    const int64_t row =
        blockIdx.x / job.groups() * BLOCK_ROWS + int64_t(threadIdx.x / WARP) * WARP_ROWS;
    int64_t sums[WARP_ROWS][VECTORS] = {};
    for (int64_t column = int64_t(lane_index()) * WIDTH; column < job.columns;
         column += int64_t(WARP) * WIDTH) {
        Vec<int32_t, WIDTH> factors[VECTORS];
#pragma unroll
        for (int v = 0; v < VECTORS; v++)
            factors[v] = load_vec<WIDTH>(job.factors +
                                         below(vector + v, job.vectors) * job.columns + column);
#pragma unroll
        for (int r = 0; r < WARP_ROWS; r++) {
            const Vec<uint16_t, WIDTH> x = job.load(below(row + r, job.rows), column);
#pragma unroll
            for (int i = 0; i < VECTORS * WIDTH; i++)
                add_product(sums[r][i / WIDTH], x.at[i % WIDTH], factors[i / WIDTH].at[i % WIDTH]);
        }
    }
#pragma unroll
    for (int i = 0; i < WARP_ROWS * VECTORS; i++) {
        const int r = i / VECTORS, v = i % VECTORS;
        const int64_t sum = inclusive_sum(sums[r][v]);
        if (lane_index() == WARP - 1 && row + r < job.rows && vector + v < job.vectors)
            job.sums[(row + r) * job.vectors + vector + v] = sum;
    }
}

/* A thread's part of a grid of slabs of rows x strips of columns x groups of vectors. */
struct Slab {
    int64_t vector, column, begin, end;

    __device__ explicit Slab(const Job &job)
    {
        const int64_t block = blockIdx.x / job.groups();
        vector = blockIdx.x % job.groups() * VECTORS;
        column = (block % job.strips() * THREADS + threadIdx.x) * WIDTH;
        begin = block / job.strips() * SLAB_ROWS;
        end = below(begin + SLAB_ROWS, job.rows + 1);
    }
};

__global__ void __launch_bounds__(THREADS) add_transposed(Job job)
{
    const Slab slab(job);
    if (slab.column >= job.columns)
        return;
    int64_t sums[VECTORS][WIDTH] = {};
#pragma unroll 4
    for (int64_t row = slab.begin; row < slab.end; row++) {
        const Vec<uint16_t, WIDTH> x = job.load(row, slab.column);
#pragma unroll
        for (int v = 0; v < VECTORS; v++) {
            const int32_t factor =
                job.factors[row * job.vectors + below(slab.vector + v, job.vectors)];
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                add_product(sums[v][i], x.at[i], factor);
        }
    }
#pragma unroll
    for (int i = 0; i < VECTORS * WIDTH; i++)
        if (slab.vector + i / WIDTH < job.vectors)
            job.add(slab.vector + i / WIDTH, slab.column + i % WIDTH, sums[i / WIDTH][i % WIDTH]);
}

/* The job's two vectors are the sums and the sums of squares. */
__global__ void __launch_bounds__(THREADS) add_moments(Job job)
{
    const Slab slab(job);
    if (slab.column >= job.columns)
        return;
    int64_t sums[WIDTH] = {}, squares[WIDTH] = {};
    for (int64_t row = slab.begin; row < slab.end; row++) {
        const Vec<uint16_t, WIDTH> x = job.load(row, slab.column);
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            sums[i] += x.at[i];
            squares[i] += int64_t(x.at[i]) * x.at[i];
        }
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
        job.add(0, slab.column + i, sums[i]);
        job.add(1, slab.column + i, squares[i]);
    }
}

} // namespace products

#endif
