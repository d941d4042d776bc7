/* thread_index.cuh - a thread's number among all those of its kernel. */
#ifndef KERNELS_CUDA_COMMON_THREAD_INDEX_CUH
#define KERNELS_CUDA_COMMON_THREAD_INDEX_CUH
#include <cuda_runtime.h>
#include <stdint.h>

__device__ __forceinline__ int64_t thread_index()
{
    return int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

#endif
