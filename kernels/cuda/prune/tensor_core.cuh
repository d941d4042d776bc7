/* tensor_core.cuh - one step of a warp on tensor cores: the matrix product of 16 queries and 8
 * training series over 16 halves.
 *
 * A series' 16 halves are 8 words. Lane 4g + t holds words 2t and 2t + 1 of queries g and g + 8,
 * and of training series g. It gets the sums of queries g and g + 8 with training series 2t and 2t
 * + 1. */
#ifndef KERNELS_CUDA_PRUNE_TENSOR_CORE_CUH
#define KERNELS_CUDA_PRUNE_TENSOR_CORE_CUH
#include <cuda_fp16.h>

#include "kernels/cuda/common/warp.cuh"

constexpr int QUERY_GROUP = 16, TRAINING_GROUP = 8, STEP_HALVES = 16, LANE_PAIRS = 4;
constexpr int WARPGROUP_QUERIES = 32; /* see warpgroup_kernel.cuh */

/* What one product may lose, as a share of the magnitudes that it adds. */
constexpr double PRODUCT_ERROR = 0x1p-18;

using QueryFragment = Vec<unsigned, 4>; /* word 2t of g and of g + 8, then word 2t + 1 */
using TrainingFragment = Vec<unsigned, 2>;
using Sums = Vec<float, LANE_PAIRS>;

__device__ __forceinline__ int query_of_pair(int pair)
{
    return lane_index() / 4 + pair / 2 * (QUERY_GROUP / 2);
}

__device__ __forceinline__ int training_of_pair(int pair)
{
    return lane_index() % 4 * 2 + pair % 2;
}

__device__ __forceinline__ Sums multiply_add(QueryFragment a, TrainingFragment b, Sums sums)
{
#ifndef __CUDACC__
    emulated_multiply_add(a.at, b.at, sums.at);
#elif __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums.at[0]), "+f"(sums.at[1]), "+f"(sums.at[2]), "+f"(sums.at[3])
        : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[0]), "r"(b.at[1]));
#else
    for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
            "{%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
            : "+f"(sums.at[0]), "+f"(sums.at[1]), "+f"(sums.at[2]), "+f"(sums.at[3])
            : "r"(a.at[2 * half]), "r"(a.at[2 * half + 1]), "r"(b.at[half]));
#endif
    return sums;
}

/* The products of ROWS query fragments with COLUMNS training fragments, over any number of steps.
 * Each fragment's steps lie one after another; the next loads while one is used. */
template <int ROWS, int COLUMNS>
struct StreamedProducts {
    Sums sums[ROWS][COLUMNS];

    struct Operands {
        QueryFragment a[ROWS];
        TrainingFragment b[COLUMNS];

        __device__ __forceinline__ void load(const QueryFragment *rows,
                                             const TrainingFragment *columns, int64_t stride)
        {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                a[r] = rows[r * stride];
#pragma unroll
            for (int k = 0; k < COLUMNS; k++)
                b[k] = columns[k * stride];
        }
    };

    template <bool FIRST>
    __device__ __forceinline__ void add(const Operands &now)
    {
#pragma unroll
        for (int k = 0; k < COLUMNS; k++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                sums[r][k] = multiply_add(now.a[r], now.b[k], FIRST ? Sums{} : sums[r][k]);
    }

    __device__ __forceinline__ void compute(const QueryFragment *rows,
                                            const TrainingFragment *columns, int steps)
    {
        const int stride = steps * WARP;
        Operands even, odd;
        even.load(rows, columns, stride);
        if (steps > 1)
            odd.load(rows + WARP, columns + WARP, stride);
        add<true>(even);
#pragma unroll 1
        for (int step = 1; step < steps; step += 2) {
            rows += int64_t(2) * WARP;
            columns += int64_t(2) * WARP;
            if (step + 1 < steps)
                even.load(rows, columns, stride);
            add<false>(odd);
            if (step + 2 < steps)
                odd.load(rows + WARP, columns + WARP, stride);
            if (step + 1 < steps)
                add<false>(even);
        }
    }
};

#endif
