/* plan.cuh - choosing a kernel, and how to spread it over the card, for a block of pairs.
 *
 * The choice changes the time and never the result. */
#ifndef KERNELS_CUDA_PLAN_CUH
#define KERNELS_CUDA_PLAN_CUH
#include "kernels/cuda/twin.cuh"

constexpr int SCHEDULERS = 4; /* on a multiprocessor */

/* Unless all, each query has its own training series, about training.count of them: listed by the
 * host, or chosen on the device. */
enum class Pairing { all, listed, chosen };

struct Block {
    const metric *measure;
    shape training, queries; /* without starts, and with the channels of one path */
    int64_t pairs_in_flight; /* with those of the block on the other stream */
    int multiprocessors;
    Pairing pairing;
};

template <class T>
struct Plan {
    void (*kernel)(CostJob<T>);
    int64_t blocks;
    int threads;
    int tile_rows, padding_tiles; /* how to pack the queries */
    int stages, run;              /* as in CostJob */
    int64_t edge_size;
    double time; /* a guess, in instruction slots of one scheduler, for the pairs in flight */
    bool abandons_each = false; /* pair by itself, which spares much */

    int group_size() const { return WARP / stages; }

    int64_t edge_bytes() const
    {
        return max64(blocks * threads / WARP * edge_size, 1) * int64_t(sizeof(T));
    }

    /* Without its memory. */
    CostJob<T> job_for(const Block &block) const
    {
        CostJob<T> job = {};
        job.channels = int(block.queries.channels);
        job.radius = int(clamp64(block.measure->radius, 0, MAX_LENGTH));
        job.takes_roots = block.measure->sum_roots;
        job.box_weight = T(block.measure->box_weight);
        job.stages = stages;
        job.run = run;
        job.edge_size = edge_size;
        return job;
    }
};

/* No plan asks for more padding than this on each side of a query. */
constexpr int MOST_PADDING_ROWS = 8 * (WARP + 2);

template <class T>
int make_plan(const Block &block, Plan<T> *plan, error *err);

template <>
int make_plan(const Block &block, Plan<Twin> *plan, error *err);

#endif
