#include "kernels/cuda/pairs/planner.cuh"

#include "kernels/cuda/common/runtime.cuh"
#include "kernels/cuda/pairs/diagonal.cuh"
#include "kernels/cuda/pairs/elastic.cuh"
#include "kernels/cuda/pairs/long_pairs.cuh"
#include "kernels/cuda/pairs/narrow_band.cuh"
#include "kernels/cuda/pairs/wavefront.cuh"

namespace
{

template <class T>
struct Variant {
    void (*kernel)(CostJob<T>);
    int channels; /* see tile_channels */
    bool banded;
    int rows, columns, threads, blocks;
};

template <class Tile, bool BANDED>
constexpr Variant<typename Tile::Real> variant(int channels) noexcept
{
    return {wavefront<Tile, BANDED>, channels,      BANDED,      Tile::ROWS,
            Tile::COLUMNS,           Tile::THREADS, Tile::BLOCKS};
}

template <class T, int CHANNELS, int COLUMNS>
constexpr Variant<T> full() noexcept
{
    return variant<RegisterTile<T, CHANNELS, 2, COLUMNS>, false>(CHANNELS);
}

template <class T, int CHANNELS, int ROWS, int COLUMNS>
constexpr Variant<T> banded() noexcept
{
    return variant<RegisterTile<T, CHANNELS, ROWS, COLUMNS>, true>(CHANNELS);
}

/* The compiled variants of the wavefront kernel. Tile widths are close together in the range that
 * runs quickest, so that any length wastes few columns. */
template <class T>
struct Catalogue;

template <>
struct Catalogue<float> {
    using T = float;
    using Streamed = StreamedTile<T, 8, 8>;
    static inline const Variant<T> variants[] = {
        full<T, 1, 8>(),
        full<T, 1, 16>(),
        full<T, 1, 20>(),
        full<T, 1, 24>(),
        full<T, 1, 26>(),
        full<T, 1, 28>(),
        full<T, 1, 32>(),
        full<T, 1, 34>(),
        full<T, 1, 36>(),
        full<T, 1, 40>(),
        full<T, 2, 12>(),
        full<T, 2, 16>(),
        full<T, 2, 20>(),
        full<T, 3, 10>(),
        full<T, 3, 16>(),
        full<T, 3, 20>(),
        full<T, 4, 10>(),
        full<T, 4, 16>(),
        banded<T, 1, 4, 16>(),
        banded<T, 1, 4, 8>(),
        banded<T, 2, 4, 8>(),
        banded<T, 3, 2, 8>(),
        banded<T, 4, 2, 8>(),
        variant<BoxTile<T, 2, 8>, false>(BOXES),
        variant<BoxTile<T, 2, 16>, false>(BOXES),
        variant<BoxTile<T, 2, 20>, false>(BOXES),
        variant<BoxTile<T, 4, 8>, true>(BOXES),
        variant<Streamed, false>(0),
        variant<Streamed, true>(0),
    };
};

template <>
struct Catalogue<double> {
    using T = double;
    using Streamed = StreamedTile<T, 4, 8>;
    static inline const Variant<T> variants[] = {
        full<T, 1, 16>(),
        full<T, 2, 8>(),
        full<T, 3, 8>(),
        full<T, 4, 4>(),
        banded<T, 1, 2, 8>(),
        banded<T, 2, 2, 8>(),
        banded<T, 3, 2, 4>(),
        banded<T, 4, 2, 4>(),
        variant<BoxTile<T, 2, 8>, false>(BOXES),
        variant<BoxTile<T, 2, 8>, true>(BOXES),
        variant<Streamed, false>(0),
        variant<Streamed, true>(0),
    };
};

template <>
struct Catalogue<Half2> {
    using T = Half2;
    static inline const Variant<T> variants[] = {
        full<T, 1, 16>(), full<T, 1, 24>(), full<T, 1, 26>(),
        full<T, 1, 32>(), full<T, 1, 38>(), banded<T, 1, 4, 16>(),
    };
};

constexpr int64_t CACHED_EDGE_BYTES = 24 << 20;

template <class T>
int64_t edge_size(const PairBlock &block, const Variant<T> &variant, int stages)
{
    if (block.training.max_length <= int64_t(stages) * variant.columns)
        return 0;
    const int64_t chunks = ceil_div(block.queries.max_length, variant.rows) + int64_t(2) * stages;
    return chunks * (WARP / stages) * variant.rows;
}

/* Estimates a variant's time for the block, in instruction slots of one warp scheduler. The
 * constants were fitted on an H100. */
template <class T>
double estimate_time(const PairBlock &block, const Variant<T> &variant, int stages)
{
    const int pairs = WARP / stages;
    const int64_t n = block.queries.max_length, m = block.training.max_length;
    const int64_t width = int64_t(stages) * variant.columns;
    const band allowed = metric_band(block.measure, n, m);
    const int64_t rows = variant.banded ? min64(n, width + allowed.high - allowed.low) : n;
    const int64_t steps = ceil_div(rows, variant.rows) + stages - 1;

    /* A step is masked if any stage is at an edge of the band. */
    const double masked =
        fmin(1, 2 * double(width + int64_t(stages) * variant.rows) / double(steps * variant.rows));
    double per_step =
        step_time(block, variant.rows, variant.columns, pairs, variant.banded ? masked : 0);

    const double schedulers = double(SCHEDULERS) * block.multiprocessors;
    const double resident = double(block.multiprocessors) * variant.blocks * variant.threads / WARP;
    const double edge_bytes = double(edge_size(block, variant, stages) * sizeof(T));
    if (!variant.banded && edge_bytes * resident > CACHED_EDGE_BYTES)
        per_step += double(sizeof(T)) * pairs * variant.rows / 8;

    const double per_strip = double(steps) * per_step + 60 + 4.0 * variant.columns;
    const double per_task = double(ceil_div(m, width)) * per_strip;
    const double tasks = double(block.pairs_in_flight) / double(block.training.count) *
                         double(ceil_div(block.training.count, pairs));
    const double running =
        fmin(schedulers, double(block.scale.of(MOST_EDGE_BYTES)) / fmax(edge_bytes, 1) / 2);
    const double last_wave = resident / schedulers / 2;
    return per_task * (fmax(tasks / running, 1.5) + last_wave);
}

template <class T>
int plan_wavefront(const PairBlock &block, int channels, Plan<T> *plan, error *err)
{
    const bool is_banded = metric_is_banded(block.measure, &block.training, &block.queries);
    const Variant<T> *best = Catalogue<T>::variants;
    int stages = 1;
    double best_time = INFINITY;
    for (const Variant<T> &candidate : Catalogue<T>::variants) {
        if (candidate.channels != channels || candidate.banded != is_banded)
            continue;
        for (int tried = 1; tried <= WARP; tried++) {
            const double time = estimate_time(block, candidate, tried);
            if (time < best_time) {
                best_time = time;
                best = &candidate;
                stages = tried;
            }
        }
    }

    if constexpr (std::is_same_v<T, float>) {
        const double after_abandoning = block.pairing == Pairing::chosen ? 0.8 : 1;
        if (is_banded && narrow_band_time(block) * after_abandoning < best_time)
            return plan_narrow_band(block, plan, err);
    }

    int resident = 0;
    TRY(check(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, best->kernel, best->threads, 0),
        "load a kernel", err));
    const int64_t warps = best->threads / WARP, edge = edge_size(block, *best, stages);
    const int64_t groups = ceil_div(block.training.count, WARP / stages);
    int64_t blocks = max64(resident, 1) * block.multiprocessors;
    /* A run of several queries saves reloading the columns, if they fit in a single strip. But runs
     * must stay short, so that the warps finish together. */
    const int64_t run = edge || block.pairing != Pairing::all
                            ? 1
                            : clamp64(groups * block.queries.count / (blocks * warps * 32), 1, 16);
    if (block.pairing != Pairing::chosen) /* the number of chosen pairs is only a guess */
        blocks = min64(blocks, ceil_div(groups * ceil_div(block.queries.count, run), warps));
    blocks = clamp64(block.scale.of(MOST_EDGE_BYTES) / max64(edge * warps * int64_t(sizeof(T)), 1),
                     1, blocks);
    *plan = {best->kernel, blocks,   best->threads, best->rows, stages + 1,
             stages,       int(run), edge,          best_time};
    return 0;
}

} // namespace

template <class T>
int make_plan(const PairBlock &block, Plan<T> *plan, error *err)
{
    if (metric_uses_elastic_kernel(block.measure))
        return plan_elastic(block, plan, err);
    const int channels = tile_channels(block);
    if (channels == BOXES || block.pairing == Pairing::listed ||
        !metric_uses_diagonal_kernel(block.measure, &block.training, &block.queries)) {
        TRY(plan_wavefront(block, channels, plan, err));
        return consider_long_pairs(block, plan, err);
    }
    void (*const kernels[2][FUSED_CHANNELS + 1])(CostJob<T>) = {
        {diagonal<T, 0>, diagonal<T, 1>, diagonal<T, 2>, diagonal<T, 3>, diagonal<T, 4>},
        {chosen_diagonal<T, 0>, chosen_diagonal<T, 1>, chosen_diagonal<T, 2>, chosen_diagonal<T, 3>,
         chosen_diagonal<T, 4>}};
    const bool is_chosen = block.pairing == Pairing::chosen;
    const int64_t blocks = is_chosen ? int64_t(8) * block.multiprocessors
                                     : ceil_div(block.training.count, DIAGONAL_THREADS) *
                                           ceil_div(block.queries.count, DIAGONAL_QUERIES);
    const double values =
        double(block.pairs_in_flight) * double(block.queries.channels * block.queries.max_length);
    *plan = {kernels[is_chosen][channels],
             blocks,
             DIAGONAL_THREADS,
             CHUNK_SAMPLES,
             0,
             WARP,
             1,
             0,
             (is_chosen ? 30 : 3) * values / WARP / SCHEDULERS / block.multiprocessors};
    return load_kernel(plan->kernel, err);
}

template <>
int make_plan(const PairBlock &block, Plan<Half2> *plan, error *err)
{
    return plan_wavefront(block, 1, plan, err);
}

template int make_plan(const PairBlock &, Plan<float> *, error *);
template int make_plan(const PairBlock &, Plan<double> *, error *);
