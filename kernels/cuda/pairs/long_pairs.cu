#include "kernels/cuda/pairs/long_pairs.cuh"

#include <array>

#include "kernels/cuda/pairs/warp_per_strip.cuh"

namespace
{

/* The other plan's estimate must be this many times as long. That estimate is up to 2.3 times too
 * high for a GPU that is not full, since it always adds a last wave. */
constexpr double LEAST_GAIN = 2.5;

/* A further factor for pairs that pruning has chosen, since this kernel abandons none. */
constexpr double GAIN_FROM_ABANDONING = 1.5;

/* In the units of Plan::time: a warp's time to report its progress and to read its neighbour's
 * edge, and to start a strip; and the time to clear the counters. */
constexpr double SEGMENT_TIME = 600, STRIP_TIME = 2000, CLEARING_TIME = 4000;

/* How many times longer an instruction takes a warp that has no others to hide its latencies. */
constexpr double LONE_WARP = 1.5;

template <class T>
struct Variant {
    void (*kernel)(StripJob<T>);
    int channels; /* see tile_channels */
    int rows, columns;
    int warps; /* resident on a multiprocessor */
};

template <class Tile>
constexpr Variant<typename Tile::Real> variant(int channels) noexcept
{
    return {warp_per_strip<Tile>, channels, Tile::ROWS, Tile::COLUMNS,
            STRIP_BLOCKS<Tile> * STRIP_WARPS};
}

template <class T, int CHANNELS, int ROWS, int COLUMNS>
constexpr Variant<T> fused() noexcept
{
    return variant<RegisterTile<T, CHANNELS, ROWS, COLUMNS>>(CHANNELS);
}

/* Tiles have four rows where registers allow, because each row is an independent chain of
 * instructions for a lone warp. Narrow tiles give more strips, and wide ones a shorter start. */
template <class T>
struct Catalogue;

template <>
struct Catalogue<float> {
    using T = float;
    static inline const std::array variants = {
        fused<T, 1, 4, 32>(),
        fused<T, 1, 4, 16>(),
        fused<T, 1, 4, 8>(),
        fused<T, 2, 4, 8>(),
        fused<T, 3, 4, 8>(),
        fused<T, 4, 4, 8>(),
        variant<BoxTile<T, 4, 8>>(BOXES),
        variant<StreamedTile<T, 8, 8>>(0),
    };
};

template <>
struct Catalogue<double> {
    using T = double;
    static inline const std::array variants = {
        fused<T, 1, 4, 8>(),
        fused<T, 2, 2, 8>(),
        fused<T, 3, 2, 4>(),
        fused<T, 4, 2, 4>(),
        variant<BoxTile<T, 2, 8>>(BOXES),
        variant<StreamedTile<T, 4, 8>>(0),
    };
};

template <class T>
Plan<T> plan_variant(const PairBlock &block, const Variant<T> &variant)
{
    const int64_t n = block.queries.max_length, m = block.training.max_length;
    const int64_t width = int64_t(WARP) * variant.columns, strips = ceil_div(m, width);
    const int64_t resident = int64_t(variant.warps) * block.multiprocessors;
    const int64_t edge_size = (ceil_div(n, variant.rows) + WARP) * variant.rows;
    const int64_t slot_bytes = edge_size * int64_t(sizeof(T)) + strips * int64_t(sizeof(Progress));
    const int64_t most_slots = clamp64(block.scale.of(MOST_EDGE_BYTES) / slot_bytes, 1, resident);
    const int64_t pairs = min64(block.queries.count * block.training.count, block.pairs_in_flight);

    /* A strip starts `delay` steps after its neighbour: it trails it, and under a band it begins
     * further down. */
    const band allowed = metric_band(block.measure, n, m);
    const int64_t rows = min64(n, width + allowed.high - allowed.low);
    const double steps = double(ceil_div(rows, variant.rows) + WARP - 1);
    const double delay = WARP + STRIP_SEGMENT + double(n - rows) / double(variant.rows * strips);

    const bool is_banded = metric_is_banded(block.measure, &block.training, &block.queries);
    const double masked =
        is_banded ? fmin(1, 2 * (double(width) / variant.rows + WARP + STRIP_SEGMENT) / steps) : 0;
    const double per_step =
        step_time(block, variant.rows, variant.columns, 1, masked) + SEGMENT_TIME / STRIP_SEGMENT;
    const double if_full = double(block.pairs_in_flight) * double(strips) *
                           (steps * per_step + STRIP_TIME) / SCHEDULERS / block.multiprocessors;
    const double critical_path =
        double(ceil_div(pairs, most_slots)) *
        (LONE_WARP * (steps + double(strips - 1) * delay) * per_step + STRIP_TIME);

    /* The number of chosen pairs is only a guess. Warps beyond those that the widest band lets run
     * at once would only wait. Few warps get small blocks, so that they reach every multiprocessor.
     */
    const int64_t slots = block.pairing == Pairing::chosen ? most_slots : min64(pairs, most_slots);
    const int64_t widening = n - block.queries.min_length + m - block.training.min_length;
    const int64_t at_once = int64_t((steps + double(widening) / variant.rows) / delay) + 2;
    const int64_t warps = min64(resident, slots * min64(strips, at_once));
    const int64_t block_warps = min64(STRIP_WARPS, ceil_div(warps, block.multiprocessors));

    Plan<T> plan = {};
    plan.blocks = ceil_div(warps, block_warps);
    plan.threads = int(block_warps * WARP);
    plan.chunk_rows = variant.rows;
    plan.padding_chunks = WARP + 1;
    plan.stages = WARP;
    plan.edge_size = edge_size;
    /* The greater limit holds. Where they are close, the GPU also idles while strips start and end.
     */
    plan.time = hypot(if_full, critical_path) + CLEARING_TIME;
    plan.strip_kernel = variant.kernel;
    plan.slots = int(slots);
    plan.strips = int(strips);
    return plan;
}

} // namespace

template <class T>
int consider_long_pairs(const PairBlock &block, Plan<T> *plan, error *err)
{
    double to_beat =
        plan->time / LEAST_GAIN / (block.pairing == Pairing::chosen ? GAIN_FROM_ABANDONING : 1);
    for (const Variant<T> &variant : Catalogue<T>::variants) {
        if (variant.channels != tile_channels(block))
            continue;
        const Plan<T> candidate = plan_variant(block, variant);
        if (candidate.strips > 1 && candidate.time < to_beat) {
            *plan = candidate;
            to_beat = candidate.time;
        }
    }
    return plan->strip_kernel ? load_kernel(plan->strip_kernel, err) : 0;
}

template int consider_long_pairs(const PairBlock &, Plan<float> *, error *);
template int consider_long_pairs(const PairBlock &, Plan<double> *, error *);
