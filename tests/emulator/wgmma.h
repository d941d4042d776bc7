/* wgmma.h - the instructions of kernels/cuda/prune/warpgroup.cuh, which includes this in their
 * place. Products and copies are done at once, so a missing wait is not seen. */
#ifndef TESTS_EMULATOR_WGMMA_H
#define TESTS_EMULATOR_WGMMA_H

inline Vector *dynamic_shared()
{
    return static_cast<Vector *>(emulator::dynamic_shared);
}

inline void begin_product() {}

template <int N>
void start_step(float (&sums)[N], QueryFragment a, uint64_t b, bool adds)
{
    emulated_warpgroup_step(a.at, dynamic_shared(), b, N / 4, adds, sums);
}

template <int N>
void start_step(unsigned (&sums)[N], QueryFragment a, uint64_t b, bool adds)
{
    emulated_warpgroup_step_in_halves(a.at, dynamic_shared(), b, N / 2, adds, sums);
}

inline void end_product() {}

template <int LATER, class Sums>
void await_product(Sums &)
{
}

inline void start_copy(Vector *shared, const Vector *global)
{
    *shared = *global;
}

inline void await_copies()
{
    __syncthreads();
}

#endif
