/* twin.cuh - two halves in one register, with what the wavefront needs of a number. It screens a
 * query of one channel against two training series at once. */
#ifndef KERNELS_CUDA_TWIN_CUH
#define KERNELS_CUDA_TWIN_CUH
#include <cuda_fp16.h>

#include "kernels/cuda/layout.cuh"

constexpr float LARGEST_HALF = 65504;

struct Twin {
    unsigned bits;

    Twin() = default;

    /* Only for 0 and infinity, so that it costs nothing. */
    __host__ __device__ constexpr Twin(float value) : bits(value == 0 ? 0 : 0x7c007c00) {}

    __device__ static Twin of_bits(unsigned both)
    {
        Twin twin;
        twin.bits = both;
        return twin;
    }

    __device__ static Twin of(__half2 both)
    {
        return of_bits(reinterpret_cast<const unsigned &>(both));
    }
    __device__ __half2 halves() const { return reinterpret_cast<const __half2 &>(bits); }
};

__device__ __forceinline__ Twin operator-(Twin a, Twin b)
{
    return Twin::of(__hsub2(a.halves(), b.halves()));
}

__device__ __forceinline__ Twin add_square(Twin d, Twin sum)
{
    return Twin::of(__hfma2(d.halves(), d.halves(), sum.halves()));
}

__device__ __forceinline__ Twin least(Twin a, Twin b, Twin c)
{
#if CUDART_VERSION >= 12000
    return Twin::of_bits(__vimin3_u16x2(a.bits, b.bits, c.bits));
#else
    return Twin::of_bits(__vminu2(a.bits, __vminu2(b.bits, c.bits)));
#endif
}

__device__ __forceinline__ Twin from_lanes_before(Twin value, int distance)
{
    return Twin::of_bits(from_lanes_before(value.bits, distance));
}

__device__ __forceinline__ void store_cost(const CostJob<Twin> &job, int64_t index, Twin cost)
{
    job.costs[index] = cost;
}

#endif
