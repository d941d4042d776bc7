/* screen_plan.cuh - which of the screen's kernels takes a block, with what sizes and allowances for
 * rounding, and how long it will run. Nothing here starts a kernel. */
#ifndef KERNELS_CUDA_PRUNE_SCREEN_PLAN_CUH
#define KERNELS_CUDA_PRUNE_SCREEN_PLAN_CUH
#include "kernels/cuda/pairs/planner.cuh"

struct ScreenJob;
struct WarpgroupKernel;

/* One of the screen's kernels for DTW with mma.sync. */
struct WarpKernel {
    void (*kernel)(ScreenJob);
    int rows, columns; /* of a warp's tile */
    int warps, blocks; /* in a block; on a multiprocessor */
};

struct ScreenPlan {
    /* The screen uses half2 for one channel and one training length, and otherwise tensor cores. */
    static bool uses_half2(const PairBlock &block);

    /* The block as the half2 kernel sees it, with two training series as one. */
    static PairBlock half2_block(const PairBlock &block);

    /* Whether tensor cores can screen the block with their running sums in half precision, which is
     * quicker and gives looser bounds. Where they cannot, `wants_halves` is ignored. */
    static bool suits_half_sums(const PairBlock &block);

    explicit ScreenPlan(const PairBlock &given, bool wants_halves = false);

    bool is_euclidean, is_banded, sums_in_halves, is_half2, is_transposed;
    PairBlock
        block; /* as tensor cores see it: if transposed, its queries are the training series */
    /* With the padding that the tensor cores' kernel needs. */
    int64_t steps, rows = 1, columns = 1, query_groups, training_groups;
    WarpKernel warps = {};
    const WarpgroupKernel *warpgroups = nullptr; /* in place of `warps` */

    /* Whether the metric has this bound, and the series are not too large. */
    bool is_possible() const;

    /* In the units of Plan::time, for one plane. */
    int estimate_time(double *time, error *err) const;

    /* About the share of a cost by which a bound from tensor cores falls short, on data without
     * outliers. */
    double least_loss() const;

    /* Whether the block would gain from screening only half of a square that a set makes with
     * itself. */
    bool mirrors() const;

    /* The device memory that one series of the block takes. */
    int64_t series_bytes() const;

    /* The factor on the series beyond HalfRange's. */
    float scale() const;

    /* As metric_shrink. It also covers the rounding of a bound's own arithmetic, which is always in
     * floats. */
    double shrink() const;

    /* Sets the job's allowances for the tensor cores' rounding. */
    void set_allowances(ScreenJob *job) const;

    /* The widest band of any pair, with cells counted from the series' ends. */
    band widest_band() const;

    int64_t edge_bytes() const; /* of one block, or of one slot */
    int64_t slots() const;      /* as in WarpgroupJob */
    int64_t blocks() const;

    /* The columns in a strip of the square that a set makes with itself, for `warps`. */
    int64_t square_strip() const;

private:
    int64_t tiles() const { return query_groups * training_groups; }
    int64_t resident() const;
    int64_t fitting_edges() const;
    int64_t band_width() const;
    int64_t strips_at_once() const;
    double time_of_warps() const;
    double time_of_warpgroups() const;
};

#endif
