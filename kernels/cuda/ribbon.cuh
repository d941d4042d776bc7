/* ribbon.cuh - the DTW kernel for a narrow band, one channel and one length. */
#ifndef KERNELS_CUDA_RIBBON_CUH
#define KERNELS_CUDA_RIBBON_CUH
#include "kernels/cuda/plan.cuh"

/* In the units of Plan::time; infinite for a block that does not suit it. */
double ribbon_time(const Block &block);

int plan_ribbon(const Block &block, Plan<float> *plan, error *err);

#endif
