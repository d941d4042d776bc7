#include "kernels/cuda/prune/screen.cuh"

#include "kernels/cuda/prune/warpgroup_screen.cuh"

namespace
{

/* The part of a job from column `first` on, which starts a group. */
ScreenJob from_column(ScreenJob job, int first)
{
    job.b += int64_t(first / TRAINING_GROUP) * job.columns * job.steps * WARP;
    job.training += first;
    job.training_norms += first;
    job.bounds += first;
    job.training_count -= first;
    job.training_groups -= first / TRAINING_GROUP;
    return job;
}

/* Copies the bounds below a square's diagonal from above it, but for those of its strips' own
 * squares. */
int start_mirroring(const ScreenJob &job, int width, cudaStream_t stream, error *err)
{
    const int side = job.query_count;
    if (width >= side)
        return 0;
    return launch(mirror_bounds<MirrorJob>, ceil_div(int64_t(side) * side, REPACK_THREADS),
                  REPACK_THREADS, stream, MirrorJob{job.bounds, side, width, job.stride}, err);
}

/* With a square, each of its strips but the last ends at the diagonal, and the bounds below are
 * copied from those above. The last strip also takes the columns beyond the square. */
int start_warping(const ScreenPlan &plan, const ScreenJob &job, bool has_square,
                  cudaStream_t stream, error *err)
{
    const int side = job.query_count, width = has_square ? int(plan.square_strip()) : side;
    for (int first = 0; first < side; first += width) {
        ScreenJob strip = from_column(job, first);
        if (first + width < side) {
            strip.query_groups = (first + width) / QUERY_GROUP;
            strip.training_groups = width / TRAINING_GROUP;
        }
        const int64_t tasks = int64_t(strip.query_groups) * strip.training_groups;
        TRY(launch(plan.warps.kernel, min64(plan.blocks(), tasks), plan.warps.warps * WARP, stream,
                   strip, err));
    }
    return start_mirroring(job, width, stream, err);
}

int start_warpgroups(const ScreenPlan &plan, const ScreenJob &screening, bool has_square,
                     DeviceBuffer &counters, cudaStream_t stream, error *err)
{
    const int slots = int(plan.slots());
    WarpgroupJob job = {screening, slots, has_square && !slots, plan.is_transposed, nullptr};
    const int64_t bytes = plan.warpgroups->counter_bytes(job);
    TRY(counters.reserve(bytes, err));
    job.counters = counters.as<Progress>();
    TRY(clear(job.counters, bytes, stream, err));
    TRY(plan.warpgroups->start(job, plan.blocks(), stream, err));
    return job.has_square ? start_mirroring(job, WARPGROUP_QUERIES, stream, err) : 0;
}

/* The caller still has to set the allowances for the screen's own rounding. */
template <class T>
Bounding bounding_for(const ScreenInput<T> &input, const ScreenPlan &plan, float *bounds,
                      const Norms *queries, const Norms *training)
{
    const double scale = sizeof(T) == sizeof(float) ? input.range.scale : 1;
    return {queries,
            training,
            input.queries.packed.count,
            input.training.packed.count,
            bounds,
            plan.block.measure->sum_roots,
            input.queries.plane > 0,
            0,
            0,
            0,
            0,
            float(plan.shrink() / scale / scale)};
}

template <class T>
int start_rounding(const ScreenInput<T> &input, const ScreenPlan &plan, Source<T> source,
                   DeviceBuffer &all_norms, Rounder<T> *rounder, error *err)
{
    const float largest_norm = plan.sums_in_halves ? HALF_SUMS_LARGEST_NORM : LARGEST_NORM;
    const int64_t bytes = source.packed.count * int64_t(sizeof(Norms));
    TRY(all_norms.reserve(bytes, err));
    *rounder = {source, input.range.centres.template as<T>(), T(input.range.scale * plan.scale()),
                sqrtf(largest_norm / float(source.channels)), all_norms.as<Norms>()};
    return clear(rounder->all_norms, bytes, input.stream, err);
}

/* Rounds a set into the fragments of the kernel's queries, or of its training series. */
template <class T>
int round_to_halves(const ScreenInput<T> &input, const ScreenPlan &plan, Source<T> source,
                    bool as_queries, DeviceBuffer &norms, DeviceBuffer &memory, error *err)
{
    FragmentJob<T> job = {{},
                          as_queries,
                          plan.is_euclidean,
                          plan.warpgroups != nullptr,
                          int(as_queries ? plan.query_groups : plan.training_groups),
                          int(as_queries ? plan.rows : plan.columns),
                          int(plan.steps),
                          UNIT * plan.scale() * plan.scale(),
                          nullptr};
    const int64_t series = int64_t(job.groups) * job.group_size();
    TRY(start_rounding(input, plan, source, norms, &job, err));
    TRY(memory.reserve(series * job.times * job.steps * STEP_HALVES * 2, err));
    job.words = memory.as<unsigned>();
    return launch(make_fragments<FragmentJob<T>>, ceil_div(series * job.parts(), REPACK_THREADS),
                  REPACK_THREADS, input.stream, job, err);
}

} // namespace

template <class T>
int Screen::start(const ScreenInput<T> &input, const ScreenPlan &plan, bool has_square,
                  float *bounds, error *err)
{
    return plan.is_half2 ? start_half2(input, plan, bounds, err)
                         : start_tensor_cores(input, plan, has_square, bounds, err);
}

int Screen::widen(const ScreenInput<double> &input, const float *scaled, double *bounds, error *err)
{
    const double unscale = 1 / input.range.scale, planes = input.queries.plane + 1;
    const bool takes_roots = input.block.measure->sum_roots;
    const int64_t count = input.block.queries.count * input.block.training.count;
    return launch(widen_bounds<WidenJob>, ceil_div(count, REPACK_THREADS), REPACK_THREADS,
                  input.stream,
                  WidenJob{scaled, bounds, count, takes_roots ? unscale : unscale * unscale,
                           planes * (takes_roots ? sqrt(DBL_MIN) : DBL_MIN)},
                  err);
}

template <class T>
int Screen::start_half2(const ScreenInput<T> &input, const ScreenPlan &plan, float *bounds,
                        error *err)
{
    const PairBlock block = ScreenPlan::half2_block(input.block);
    Plan<Half2> wavefront;
    TRY(make_plan(block, &wavefront, err));
    CostJob<Half2> job = wavefront.job_for(block);
    Half2Pairs<T> queries = {}, training = {};
    rounded = {};
    TRY(start_rounding(input, plan, input.queries, query_norms, &queries.rounder, err));
    TRY(start_rounding(input, plan, input.training, training_norms, &training.rounder, err));
    TRY(repacked_queries.make_queries(queries, wavefront, block.queries.max_length, input.stream,
                                      &job.queries, err));
    TRY(repacked_training.make_training(training, block.training.max_length, input.stream,
                                        &job.training, err));
    TRY(edges.reserve(wavefront.edge_bytes(), err));
    TRY(half2_costs.reserve(block.queries.count * block.training.count * int64_t(sizeof(Half2)),
                            err));
    TRY(counter.reserve(sizeof(unsigned), err));
    TRY(clear(counter.as<void>(), sizeof(unsigned), input.stream, err));
    job.edges = edges.as<Half2>();
    job.costs = half2_costs.as<Half2>();
    job.tasks_taken = counter.as<unsigned>();
    TRY(launch(wavefront.kernel, wavefront.blocks, wavefront.threads, input.stream, job, err));

    Half2Job finishing = {
        bounding_for(input, plan, bounds, queries.rounder.all_norms, training.rounder.all_norms),
        job.costs};
    const double cells = double(block.queries.max_length + block.training.max_length);
    finishing.kept = float(pow(1 + 0x1p-11, -cells - 3));
    finishing.fixed = float(cells * 0x1p-24);
    finishing.root_of_cells = float(sqrt(cells + 1));
    return launch(bound_from_half2<Half2Job>,
                  ceil_div(input.block.queries.count * input.block.training.count, REPACK_THREADS),
                  REPACK_THREADS, input.stream, finishing, err);
}

template <class T>
int Screen::start_tensor_cores(const ScreenInput<T> &input, const ScreenPlan &plan, bool has_square,
                               float *bounds, error *err)
{
    const bool turns = plan.is_transposed;
    TRY(round_to_halves(input, plan, input.queries, !turns, query_norms, a, err));
    const RoundedAs wanted = {input.key, plan.warpgroups, turns ? -plan.rows : plan.columns};
    if (!input.key.shard || memcmp(&rounded, &wanted, sizeof rounded) != 0) {
        rounded = {};
        TRY(round_to_halves(input, plan, input.training, turns, training_norms, b, err));
        rounded = wanted;
    }

    const int64_t corner = plan.columns - plan.rows;
    const int64_t edge_count = plan.slots() ? plan.slots() : plan.blocks();
    const band allowed = plan.widest_band();
    TRY(edges.reserve(plan.is_euclidean ? 1 : edge_count * plan.edge_bytes(), err));
    ScreenJob job = {
        bounding_for(input, plan, bounds, query_norms.as<Norms>(), training_norms.as<Norms>()),
        (turns ? b : a).as<QueryFragment>(),
        (turns ? a : b).as<TrainingFragment>(),
        (turns ? input.training : input.queries).packed.series,
        (turns ? input.queries : input.training).packed.series,
        int(plan.query_groups),
        int(plan.training_groups),
        int(plan.rows),
        int(plan.columns),
        int(plan.steps),
        int(allowed.low + corner),
        int(allowed.high + corner),
        input.training.packed.count,
        edges.as<Sums>()};
    plan.set_allowances(&job);
    if (plan.warpgroups)
        return start_warpgroups(plan, job, has_square, counter, input.stream, err);
    return plan.is_euclidean ? launch(screen_euclidean<ScreenJob>, plan.blocks(), PRODUCT_THREADS,
                                      input.stream, job, err)
                             : start_warping(plan, job, has_square, input.stream, err);
}

template int Screen::start(const ScreenInput<float> &, const ScreenPlan &, bool, float *, error *);
template int Screen::start(const ScreenInput<double> &, const ScreenPlan &, bool, float *, error *);
