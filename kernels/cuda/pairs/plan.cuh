/* plan.cuh - a block of pairs, and the plan that computes it: a kernel and its launch
 * parameters. */
#ifndef KERNELS_CUDA_PAIRS_PLAN_CUH
#define KERNELS_CUDA_PAIRS_PLAN_CUH
#include "kernels/cuda/common/runtime.cuh"
#include "kernels/cuda/common/work_scale.cuh"
#include "kernels/cuda/pairs/layout.cuh"

constexpr int SCHEDULERS = 4; /* warp schedulers on a multiprocessor */
constexpr int64_t MOST_EDGE_BYTES = int64_t(1) << 30;

/* Which pairs of a block are computed. Unless it is all, each query has its own training series,
 * about training.count of them: listed by the host, or chosen on the device by pruning. */
enum class Pairing { all, listed, chosen };

struct PairBlock {
    const metric *measure;
    shape training, queries; /* without starts, and with the channels of one path */
    int64_t pairs_in_flight; /* including those of the block on the other stream */
    int multiprocessors;
    Pairing pairing;
    WorkScale scale;
    int64_t chosen_from = 0; /* the training series in all, if the pairs are chosen */
};

template <class T>
struct Plan {
    void (*kernel)(CostJob<T>);
    int64_t blocks;
    int threads;
    int chunk_rows, padding_chunks; /* how to pack the queries */
    int stages, run;                /* as in CostJob */
    int64_t edge_size;
    double time; /* a guess, in instruction slots of one scheduler, for the pairs in flight */
    bool abandons_each = false; /* the kernel abandons single pairs, and not only whole warps */

    /* For few long pairs this runs in place of `kernel`. The numbers are as in StripJob. */
    void (*strip_kernel)(StripJob<T>) = nullptr;
    int slots = 0, strips = 0;

    /* For the elastic kernels this is called in place of a launch of `kernel`. They keep a number
     * for each series, at most `summaries` in all, after the edges. */
    int (*starter)(const Plan &, const CostJob<T> &, cudaStream_t, error *) = nullptr;
    const metric *measure = nullptr;
    int variant = 0;
    int64_t summaries = 0;
    double margin = 1; /* as in ElasticJob */

    int group_size() const { return WARP / stages; }

    /* The size of CostJob::edges. A StripJob's counters lie at its end. */
    int64_t edge_bytes() const
    {
        if (strip_kernel)
            return slots * edge_size * int64_t(sizeof(T)) + counter_bytes();
        return max64(blocks * threads / WARP * edge_size + summaries, 1) * int64_t(sizeof(T));
    }

    int64_t counter_bytes() const
    {
        return (1 + int64_t(slots) * strips) * int64_t(sizeof(Progress));
    }

    /* Queues the kernel. */
    int start(const CostJob<T> &job, cudaStream_t stream, error *err) const
    {
        if (starter)
            return starter(*this, job, stream, err);
        if (!strip_kernel)
            return launch(kernel, blocks, threads, stream, job, err);
        auto *counters = reinterpret_cast<Progress *>(job.edges + slots * edge_size);
        TRY(clear(counters, counter_bytes(), stream, err));
        return launch(strip_kernel, blocks, threads, stream,
                      StripJob<T>{job, slots, strips, counters}, err);
    }

    /* The kernel's arguments, without the pointers. */
    CostJob<T> job_for(const PairBlock &block) const
    {
        CostJob<T> job = {};
        job.channels = int(block.queries.channels);
        job.radius = int(metric_band(block.measure, 1, 1).high);
        job.takes_roots = block.measure->sum_roots;
        job.box_weight = T(block.measure->box_weight);
        job.stages = stages;
        job.run = run;
        job.edge_size = edge_size;
        return job;
    }
};

/* A warp's time for one step of a wavefront, in the units of Plan::time. Each lane computes a tile
 * of rows x columns cells, the warp holds `pairs` pairs, and a share `masked` of the steps meet the
 * band's edge. The constants were fitted on an H100. */
inline double step_time(const PairBlock &block, int rows, int columns, int pairs, double masked)
{
    const double per_cell = 2.0 * double(block.training.channels) + 1 + 2 * masked;
    const double time = per_cell * rows * columns + 12 + 2.0 * rows;
    if (block.training.channels <= FUSED_CHANNELS)
        return time;
    /* Samples are streamed. Chosen pairs are scattered over the bundles, so no two lanes share a
     * cache line, and from about 9 channels on their lines overflow the first-level cache. */
    if (block.pairing == Pairing::chosen)
        return fmin(double(block.training.channels) / 4, 2.3) * time;
    return pairs < BUNDLE / 2 ? 1.6 * time : time;
}

/* The kind of tile that suits a block: its channels, 0 for more than FUSED_CHANNELS, or BOXES. */
constexpr int BOXES = -1;

inline int tile_channels(const PairBlock &block)
{
    if (block.measure->box_weight > 0)
        return BOXES;
    return block.training.channels <= FUSED_CHANNELS ? int(block.training.channels) : 0;
}

/* No plan pads a query by more than this many samples on each side. */
constexpr int MOST_PADDING_ROWS = 8 * (WARP + 2);

#endif
