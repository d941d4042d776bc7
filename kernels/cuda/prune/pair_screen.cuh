/* pair_screen.cuh - the screen for single pairs: all of a block, or those that a cheaper bound has
 * left. It suits long series of many channels, however few or scattered the pairs. */
#ifndef KERNELS_CUDA_PRUNE_PAIR_SCREEN_CUH
#define KERNELS_CUDA_PRUNE_PAIR_SCREEN_CUH
#include "kernels/cuda/prune/screen.cuh"

class PairScreen
{
public:
    /* `pool` is 1, or 2 for the quicker and weaker bound from the least of each 2 x 2 cells. */
    static bool suits(const PairBlock &block, int pool);

    /* In the units of Plan::time, for the block's pairs in flight. */
    static double estimate_time(const PairBlock &block, int pool);

    /* Rounds the series to half precision, for any number of calls of `start`. */
    template <class T>
    int round(const ScreenInput<T> &input, error *err);

    /* Fills the block's bounds. With `chosen`, whose tasks must be single pairs, it raises only
     * theirs. */
    template <class T>
    int start(const ScreenInput<T> &input, int pool, const Chosen<T> *chosen, T *bounds,
              error *err);

private:
    struct Rounded {
        DeviceBuffer fragments, norms;
    };

    Rounded queries, training;
    ColumnKey rounded = {}; /* what `training` holds */
    DeviceBuffer edges;
};

#endif
