/* join_types.cuh - the grid's header, with its functions on the device too. Include it first. */
#ifndef KERNELS_CUDA_JOIN_TYPES_CUH
#define KERNELS_CUDA_JOIN_TYPES_CUH
#include <cuda_runtime.h>

#define PORTABLE static inline __host__ __device__

extern "C" {
#include "kernels/joiner.h"
}

#endif
