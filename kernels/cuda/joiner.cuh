/* joiner.cuh - the GPU at work on a grid. */
#ifndef KERNELS_CUDA_JOINER_CUH
#define KERNELS_CUDA_JOINER_CUH

extern "C" {
#include "kernels/backend.h"
}

/* As a joiner_opener, on the current card. It always builds the grid. */
int open_gpu_joiner(int multiprocessors, grid *whole, const series_set *a, const series_set *b,
                    joiner **opened, error *err);

#endif
