/* plan.cuh - choosing a kernel, and how to spread it over the card, for a block of pairs.
 *
 * The choice changes the time and never the result. */
#ifndef KERNELS_CUDA_PLAN_CUH
#define KERNELS_CUDA_PLAN_CUH
#include "kernels/cuda/layout.cuh"

struct Block {
    const metric *measure;
    shape training, queries; /* without starts, and with the channels of one path */
    int64_t pairs_in_flight; /* with those of the block on the other stream */
    int multiprocessors;
    bool is_listed; /* each query has its own training series, about training.count of them */
};

template <class T>
struct Plan {
    void (*kernel)(CostJob<T>);
    int64_t blocks;
    int threads;
    int tile_rows, padding_tiles; /* how to pack the queries */
    int stages, run;              /* as in CostJob */
    int64_t edge_size;
};

/* No plan asks for more padding than this on each side of a query. */
constexpr int MOST_PADDING_ROWS = 8 * (WARP + 2);

template <class T>
int make_plan(const Block &block, Plan<T> *plan, error *err);

#endif
