#include "kernels/cuda/pairs/elastic.cuh"

#include "kernels/cuda/pairs/elastic_wavefront.cuh"

namespace
{

template <class T>
struct Variant {
    void (*kernel)(ElasticJob<T>);
    int columns;
};

/* One channel and every cell; one channel in a constraint; several channels. */
enum { WHOLE, MASKED, CHANNELS, VARIANTS };

/* Few variants are compiled, to keep the build short: only float32 with one channel has one without
 * a mask. Each has as many columns as registers hold. */
template <class T, recurrence ID, local_cost LOCAL, int INSTRUCTIONS>
Variant<T> variant_of(int variant)
{
    constexpr bool IS_NARROW = sizeof(T) == sizeof(float);
    constexpr int WIDEST = INSTRUCTIONS <= 6 ? 32 : 16, SOME = IS_NARROW ? 16 : 8;
    constexpr int TILED = IS_NARROW && INSTRUCTIONS <= 6 ? 16 : SOME / 2;
    if constexpr (IS_NARROW && ID != RECURRENCE_DTW)
        if (variant == WHOLE)
            return {elastic_wavefront<T, ID, WIDEST, false, false>, WIDEST};
    if constexpr (LOCAL != LOCAL_SIGNED)
        if (variant == CHANNELS)
            return {elastic_wavefront<T, ID, TILED, true, true>, TILED};
    return {elastic_wavefront<T, ID, SOME, true, false>, SOME};
}

template <class T>
Variant<T> variant_for(const metric *measure, int variant)
{
#define VARIANT_OF(id, name, local, gap, needs, instructions)                                      \
    variant_of<T, RECURRENCE_##id, local, instructions>,
    Variant<T> (*const catalogue[])(int) = {nullptr, FOR_EACH_ELASTIC(VARIANT_OF)};
#undef VARIANT_OF
    return catalogue[metric_recurrence(measure)](variant);
}

bool needs_self_costs(const metric *measure)
{
    return recurrence_needs_any(metric_recurrence(measure), NEEDS_SELF_COSTS);
}

/* Queues a first pass for each side of the pairs, if the metric needs it, and then the pairs. */
template <class T>
int start(const Plan<T> &plan, const CostJob<T> &pairs, cudaStream_t stream, error *err)
{
    const auto kernel = variant_for<T>(plan.measure, plan.variant).kernel;
    ElasticJob<T> job = {};
    job.pairs = pairs;
    job.constants = CELL_CONSTANTS(plan.measure, T);
    job.margin = T(plan.margin);
    job.slope = plan.measure->slope;
    job.training_stride = CHANNEL_STRIDE;
    if (metric_needs_summaries(plan.measure)) {
        const auto summarise = needs_self_costs(plan.measure) ? kernel : summarise_eps<T>;
        ElasticJob<T> first = job;
        first.summarises = true;
        first.pairs.listed_queries = nullptr;
        first.pairs.chosen = {};
        first.pairs.takes_roots = first.pairs.adds = false;
        job.training_summaries = first.pairs.costs =
            pairs.edges + plan.blocks * plan.threads / WARP * plan.edge_size;
        TRY(launch(summarise, plan.blocks, plan.threads, stream, first, err));
        job.query_summaries = first.pairs.costs += pairs.training.count;
        first.pairs.training = pairs.queries;
        first.training_stride = CHUNK_SAMPLES;
        if ((first.subset = pairs.listed_queries)) /* a query without pairs is not packed */
            first.pairs.training.count = pairs.training.count / plan.group_size();
        TRY(launch(summarise, plan.blocks, plan.threads, stream, first, err));
    }
    return launch(kernel, plan.blocks, plan.threads, stream, job, err);
}

/* The numbers that a warp passes from strip to strip. */
int64_t edge_size(const PairBlock &block, int columns, int stages)
{
    const int64_t n = block.queries.max_length, m = block.training.max_length;
    const bool meets_itself = needs_self_costs(block.measure);
    if ((meets_itself ? max64(n, m) : m) <= int64_t(stages) * columns)
        return 0;
    return ((meets_itself ? max64(n, m) : n) + 1) * (WARP / stages);
}

/* In the units of Plan::time, from counting instructions. Beyond its own width, a strip visits at
 * most `live_share` of the rows. */
template <class T>
double estimate_time(const PairBlock &block, int columns, int stages, double live_share)
{
    constexpr double PER_STEP = 35, PER_STRIP = 300, WARPS_TO_FILL = 2;
    const int pairs = WARP / stages;
    const int64_t n = block.queries.max_length, m = block.training.max_length;
    const int64_t width = int64_t(stages) * columns, channels = block.training.channels;
    const band allowed = metric_band(block.measure, n, m);
    const int64_t rows = min64(
        n, width + min64(int64_t(double(n) * fmin(live_share, block.measure->slope ? 0.5 : 1)),
                         allowed.high - allowed.low));
    const double edge_bytes = double(edge_size(block, columns, stages) * sizeof(T));
    /* With fewer pairs than a bundle, a warp uses only part of each cache line that it loads. With
     * chosen pairs, a block's warps share no columns, and those of many channels leave the cache.
     */
    const double missing = block.pairing == Pairing::chosen ? fmin(double(channels) / 10, 2.5) : 0;
    const double per_channel = 2 + 0.4 * BUNDLE / min(pairs, BUNDLE) + missing;
    const double per_cell = form_of(metric_recurrence(block.measure)).instructions +
                            (channels > 1 ? per_channel * double(channels) : 0);
    const double per_step = per_cell * columns + PER_STEP + (edge_bytes > 0 ? pairs / 2.0 : 0);
    const double tasks = double(block.pairs_in_flight) / double(block.training.count) *
                         double(ceil_div(block.training.count, pairs));
    const double running = fmin(double(SCHEDULERS) * block.multiprocessors,
                                double(block.scale.of(MOST_EDGE_BYTES)) / fmax(edge_bytes, 1) / 2);
    return double(ceil_div(m, width)) * (double(rows + stages) * per_step + PER_STRIP) *
           (tasks / running + WARPS_TO_FILL);
}

} // namespace

template <class T>
int plan_elastic(const PairBlock &block, Plan<T> *plan, error *err)
{
    constexpr int64_t WARPS = ELASTIC_THREADS / WARP;
    const shape &training = block.training, &queries = block.queries;
    /* A series that meets itself may be longer than those that it is compared with. */
    const shape &longer = training.max_length > queries.max_length ? training : queries;
    const bool is_masked = needs_self_costs(block.measure)
                               ? metric_is_banded(block.measure, &longer, &longer)
                               : metric_is_banded(block.measure, &training, &queries);
    *plan = {};
    plan->variant = training.channels > 1 ? CHANNELS : is_masked ? MASKED : WHOLE;
    const Variant<T> variant = variant_for<T>(block.measure, plan->variant);
    /* Chosen pairs are usually abandoned, and narrow strips then follow their live cells closely.
     * How much that spares is left to a trial, so the plan's time is that of every cell. */
    const double live_share = block.pairing == Pairing::chosen ? 0.25 : 1;
    double least = INFINITY;
    for (int stages = 1; stages <= WARP; stages++) {
        const double time = estimate_time<T>(block, variant.columns, stages, live_share);
        plan->stages = time < least ? stages : plan->stages;
        least = fmin(time, least);
    }
    plan->time = estimate_time<T>(block, variant.columns, plan->stages, 1);
    int resident = 0;
    TRY(check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, variant.kernel,
                                                            ELASTIC_THREADS, 0),
              "load a kernel", err));
    plan->edge_size = edge_size(block, variant.columns, plan->stages);
    /* The number of chosen pairs is only a guess. */
    const int64_t tasks =
        ceil_div(max64(training.count, block.chosen_from), plan->group_size()) * queries.count;
    plan->blocks = clamp64(
        block.scale.of(MOST_EDGE_BYTES) / max64(plan->edge_size * WARPS * int64_t(sizeof(T)), 1), 1,
        min64(max64(resident, 1) * block.multiprocessors, ceil_div(tasks, WARPS)));
    plan->threads = ELASTIC_THREADS;
    plan->chunk_rows = CHUNK_SAMPLES;
    plan->starter = start<T>;
    plan->measure = block.measure;
    plan->margin = 1 / metric_shrink(block.measure, &training, &queries);
    /* Each query's listed series are padded to whole groups. */
    const int64_t entries = block.pairing == Pairing::listed
                                ? block.pairs_in_flight + queries.count * plan->group_size()
                                : max64(training.count, block.chosen_from);
    plan->summaries = metric_needs_summaries(block.measure) ? entries + queries.count : 0;
    return 0;
}

template int plan_elastic(const PairBlock &, Plan<float> *, error *);
template int plan_elastic(const PairBlock &, Plan<double> *, error *);
