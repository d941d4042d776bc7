/* elastic.cuh - plans for the metrics that DTW's own kernels cannot compute. */
#ifndef KERNELS_CUDA_PAIRS_ELASTIC_CUH
#define KERNELS_CUDA_PAIRS_ELASTIC_CUH
#include "kernels/cuda/pairs/plan.cuh"

/* For all pairs of a block, or for listed or chosen ones. */
template <class T>
int plan_elastic(const PairBlock &block, Plan<T> *plan, error *err);

#endif
