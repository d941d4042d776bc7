#include "kernels/cuda/prune/pair_screen.cuh"

#include "kernels/cuda/prune/pair_screen_kernels.cuh"

namespace
{

/* Beyond this length the allowances for rounding take a tenth of a cost. */
constexpr int64_t LONGEST = 1 << 16;

struct Variant {
    int steps;
    void (*kernels[2])(PairScreenJob); /* by pool - 1 */
    int spans[2];
};

template <int STEPS, int SPAN, int POOLED_SPAN>
constexpr Variant make_variant() noexcept
{
    if constexpr (POOLED_SPAN == 0)
        return {STEPS, {screen_pairs<STEPS, 1, SPAN>, nullptr}, {SPAN, 0}};
    else
        return {STEPS,
                {screen_pairs<STEPS, 1, SPAN>, screen_pairs<STEPS, 2, POOLED_SPAN>},
                {SPAN, POOLED_SPAN}};
}

/* Each strip is as wide as 160 registers allow. */
constexpr Variant VARIANTS[] = {make_variant<1, 4, 4>(), make_variant<2, 4, 4>(),
                                make_variant<3, 4, 2>(), make_variant<5, 4, 2>(),
                                make_variant<9, 2, 1>(), make_variant<17, 1, 0>()};

/* For too many channels, one without kernels. */
Variant variant_for(const PairBlock &block)
{
    for (const Variant &variant : VARIANTS)
        if (block.queries.channels + NORM_HALVES <= int64_t(variant.steps) * STEP_HALVES)
            return variant;
    return {};
}

int chunks_of(const shape &sizes)
{
    return int(ceil_div(sizes.max_length, CHUNK_TIMES));
}

template <class T>
PairSlack slack_for(const ScreenInput<T> &input)
{
    const PairBlock &block = input.block;
    const double cells = double(block.queries.max_length + block.training.max_length);
    const double steps = variant_for(block).steps,
                 summing = (steps + 1) * STEP_HALVES * FLT_EPSILON;
    return {1 - (cells + 16) * FLT_EPSILON,
            cells * (2 * steps * PRODUCT_ERROR + summing) * (1 + summing + steps * PRODUCT_ERROR),
            cells * 0x1p-15,
            sqrt(cells) * (1 + summing),
            metric_shrink(block.measure, &block.training, &block.queries) / input.range.scale /
                input.range.scale,
            sizeof(T) == sizeof(float) ? FLT_MIN : DBL_MIN};
}

template <class T>
int round_set(const ScreenInput<T> &input, bool is_query, DeviceBuffer &fragments,
              DeviceBuffer &norms, error *err)
{
    const Source<T> &source = is_query ? input.queries : input.training;
    const int64_t count = source.packed.count, norm_bytes = count * int64_t(sizeof(Norms));
    const int chunks = chunks_of(is_query ? input.block.queries : input.block.training);
    const int steps = variant_for(input.block).steps;
    TRY(fragments.reserve(count * chunks * steps * WARP * int64_t(sizeof(TrainingFragment)), err));
    TRY(norms.reserve(norm_bytes, err));
    TRY(clear(norms.as<void>(), norm_bytes, input.stream, err));
    const Rounder<T> rounder = {source, input.range.centres.template as<T>(), T(input.range.scale),
                                sqrtf(LARGEST_NORM / float(source.channels)), norms.as<Norms>()};
    return launch(round_to_chunks<T>, ceil_div(count * chunks * CHUNK_TIMES, REPACK_THREADS),
                  REPACK_THREADS, input.stream,
                  ChunkJob<T>{rounder, is_query, chunks, steps, fragments.as<TrainingFragment>()},
                  err);
}

} // namespace

bool PairScreen::suits(const PairBlock &block, int pool)
{
    const auto *traits = metric_traits(block.measure);
    return traits->has_screen_bound && !traits->has_path_per_channel &&
           block.queries.channels > FUSED_CHANNELS && variant_for(block).kernels[pool - 1] &&
           !metric_is_diagonal(block.measure, &block.training, &block.queries) &&
           max64(block.queries.max_length, block.training.max_length) <= LONGEST;
}

/* The constants were fitted on an H100. */
double PairScreen::estimate_time(const PairBlock &block, int pool)
{
    const Variant variant = variant_for(block);
    const int span = variant.spans[pool - 1];
    const int64_t n = block.queries.max_length, m = block.training.max_length;
    const int64_t width = int64_t(WARP) * span * pool; /* in samples */
    const band allowed = metric_band(block.measure, n, m);
    const int64_t rows = min64(n, width + allowed.high - allowed.low) + int64_t(WARP) * pool;
    const double products = double(variant.steps * width) / QUERY_GROUP;
    const double per_chunk = 6.4 * products + 400.0 / pool;
    const double per_pair =
        double(ceil_div(m, width)) * (per_chunk * double(rows) / CHUNK_TIMES + 1000);
    const double schedulers = double(SCHEDULERS) * block.multiprocessors;
    return per_pair * (fmax(double(block.pairs_in_flight) / schedulers, 1) + 0.5);
}

template <class T>
int PairScreen::round(const ScreenInput<T> &input, error *err)
{
    TRY(round_set(input, true, queries.fragments, queries.norms, err));
    if (same_columns(rounded, input.key))
        return 0;
    rounded = {};
    TRY(round_set(input, false, training.fragments, training.norms, err));
    rounded = input.key;
    return 0;
}

template <class T>
int PairScreen::start(const ScreenInput<T> &input, int pool, const Chosen<T> *chosen, T *bounds,
                      error *err)
{
    const PairBlock &block = input.block;
    const auto set_of = [](const Rounded &memory, const Source<T> &source, const shape &sizes) {
        return RoundedSet{memory.fragments.as<TrainingFragment>(), source.packed.series,
                          memory.norms.as<Norms>(), source.packed.count, chunks_of(sizes)};
    };
    PairScreenJob job = {};
    job.queries = set_of(queries, input.queries, block.queries);
    job.training = set_of(training, input.training, block.training);
    job.radius = int(metric_band(block.measure, 1, 1).high);
    job.slack = slack_for(input);
    if (chosen) {
        job.tasks = chosen->tasks;
        job.members = chosen->members;
        job.totals = chosen->totals;
    }
    if constexpr (sizeof(T) == sizeof(float))
        job.float_bounds = bounds;
    else
        job.double_bounds = bounds;

    const auto kernel = variant_for(block).kernels[pool - 1];
    int resident = 0;
    TRY(check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel,
                                                            PAIR_SCREEN_WARPS * WARP, 0),
              "load a kernel", err));
    job.edge_size = int64_t(job.queries.chunks) * CHUNK_TIMES + WARP;
    const int64_t block_bytes = PAIR_SCREEN_WARPS * job.edge_size * int64_t(sizeof(float));
    const int64_t blocks = clamp64(block.scale.of(MOST_EDGE_BYTES) / 4 / block_bytes, 1,
                                   max64(resident, 1) * block.multiprocessors);
    TRY(edges.reserve(blocks * block_bytes, err));
    job.edges = edges.as<float>();
    return launch(kernel, blocks, PAIR_SCREEN_WARPS * WARP, input.stream, job, err);
}

template int PairScreen::round(const ScreenInput<float> &, error *);
template int PairScreen::round(const ScreenInput<double> &, error *);
template int PairScreen::start(const ScreenInput<float> &, int, const Chosen<float> *, float *,
                               error *);
template int PairScreen::start(const ScreenInput<double> &, int, const Chosen<double> *, double *,
                               error *);
