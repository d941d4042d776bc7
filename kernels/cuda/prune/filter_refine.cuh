/* filter_refine.cuh - k-NN on a block of pairs by filter and refine.
 *
 * The filter gives every pair a lower bound. In a first round, each series' few lowest bounds are
 * refined into exact costs, as guesses at its neighbours. The k-th best of those is a limit, and a
 * second round refines every pair whose bound is within it. The host queues all these kernels
 * without waiting for any. */
#ifndef KERNELS_CUDA_PRUNE_FILTER_REFINE_CUH
#define KERNELS_CUDA_PRUNE_FILTER_REFINE_CUH
#include "kernels/cuda/pairs/narrow_band.cuh"
#include "kernels/cuda/pairs/request.cuh"
#include "kernels/cuda/pairs/select.cuh"
#include "kernels/cuda/prune/cta_per_pair.cuh"
#include "kernels/cuda/prune/screen.cuh"
#include "kernels/cuda/prune/survivors.cuh"

extern "C" {
#include "core/boxes.h"
}

struct Strategy {
    enum Kind { every_cell, boxes, screen } kind = every_cell;
    int segment = 1;             /* samples in a box */
    double surviving = 0;        /* expected share of the exact work that the bounds leave */
    bool only_counts = false;    /* a trial: count the second round's pairs, and make no lists */
    bool sums_in_halves = false; /* as in Screen::Work */
};

/* Whether a pruned batch wants exact costs, and not the bounds themselves. */
inline bool refines(const batch &dense)
{
    return !dense.costs && !dense.candidates;
}

/* Whether the first of these columns have the samples of these rows, as where a set meets itself.
 * Only series of one length are compared. */
inline bool has_square(const Request &request, range rows, range columns)
{
    const series_set *queries = request.dense->queries, *shard = request.shard->on_host();
    const int64_t values = shape_values(&queries->shape, rows);
    return shard->values && !queries->shape.starts && !shard->shape.starts &&
           queries->shape.max_length == shard->shape.max_length &&
           range_size(rows) <= range_size(columns) &&
           memcmp(series_values(queries, request.queries.index(rows.begin)),
                  series_values(shard, request.columns.index(columns.begin)),
                  size_t(values) * precision_size(shard->precision)) == 0;
}

/* The block as its boxes' kernel sees it. `coarse` must outlive it. */
inline PairBlock box_block(const PairBlock &block, int segment, metric *coarse)
{
    *coarse = boxes_metric(block.measure, segment, &block.training, &block.queries);
    PairBlock boxed = block;
    boxed.measure = coarse;
    for (shape *sizes : {&boxed.training, &boxed.queries})
        *sizes = {sizes->count, 2, sizes->min_length / segment, sizes->max_length / segment,
                  nullptr};
    return boxed;
}

/* The block as the exact kernel sees it, with about `each` pairs chosen for each query. */
inline PairBlock chosen_block(const PairBlock &block, double each)
{
    PairBlock chosen = block;
    chosen.training.count = clamp64(int64_t(ceil(each)), 1, block.training.count);
    chosen.pairs_in_flight = chosen.training.count * block.queries.count;
    chosen.pairing = Pairing::chosen;
    return chosen;
}

inline bool suits_cta_per_pair(const PairBlock &block)
{
    constexpr int64_t SHORTEST = 200, NARROWEST = 16;
    return metric_traits(block.measure)->recurrence == RECURRENCE_DTW &&
           block.queries.channels > FUSED_CHANNELS &&
           min64(block.queries.min_length, block.training.min_length) >= SHORTEST &&
           (block.measure->radius == NO_BAND || block.measure->radius >= NARROWEST);
}

template <class T>
class FilterRefine
{
public:
    static constexpr int ROUNDS = 2;

    /* The arguments that all of a block's kernels share. */
    struct Work {
        const Request &request;
        const PairBlock &block;
        range rows, columns;
        Strategy strategy;
        const HalfRange &half_range;
        cudaStream_t stream;
    };

    /* Fills in the job's series and costs, of which only those with their sign set are exact. */
    int start(const Work &work, CostJob<T> *job, error *err)
    {
        TRY(send(work, err));
        TRY(costs.reserve(pairs(work) * int64_t(sizeof(T)), err));
        TRY(members.reserve(pairs(work) * int64_t(sizeof(int)), err));
        job->queries = queries.packed;
        job->training = training.packed;
        job->costs = costs.as<T>();
        TRY(work.strategy.kind == Strategy::boxes ? bound_by_boxes(work, err)
                                                  : bound_by_screen(work, err));
        if (!refines(*work.request.dense))
            return 0;
        TRY(run_round(work, 0, err));
        TRY(run_round(work, 1, err));
        TRY(counted.reserve(ROUNDS * sizeof(Totals), err));
        return copy_out(counted.as<void>(), totals, ROUNDS * sizeof(Totals), work.stream, err);
    }

    /* Valid once the stream has finished. */
    const Totals &totals_of(int round) const { return counted.as<Totals>()[round]; }

private:
    static int64_t pairs(const Work &work)
    {
        return range_size(work.rows) * range_size(work.columns);
    }

    static T limit_of(const double *given, const neighbor *lists, int64_t index, int64_t k)
    {
        return T(fmin(given ? given[index] : INFINITY,
                      lists ? lists[(index + 1) * k - 1].cost : INFINITY));
    }

    /* Copies the block's tables, limits and queries to the device. The queries keep the host's
     * layout, since each kernel wants them repacked in its own way. */
    int send(const Work &work, error *err)
    {
        const Request &request = work.request;
        const batch &dense = *request.dense;
        const shape &sizes = dense.queries->shape;
        const int64_t rows = range_size(work.rows), count = rows + range_size(work.columns);
        range span = {sizes.count, 0};
        for (int64_t i = work.rows.begin; i < work.rows.end; i++)
            span = {min64(span.begin, request.queries.index(i)),
                    max64(span.end, request.queries.index(i) + 1)};
        TRY(table.resize(count, err));
        TRY(given.resize(count, err));
        for (int64_t i = 0; i < rows; i++) {
            const int64_t index = request.queries.index(work.rows.begin + i);
            table[i] =
                request.query_entry(work.rows.begin + i, shape_values(&sizes, {span.begin, index}));
            given[i] = limit_of(dense.limits, dense.lists, index, dense.k);
        }
        for (int64_t i = rows; i < count; i++) {
            const int64_t position = work.columns.begin + i - rows;
            table[i] = request.column_entry(position);
            given[i] = limit_of(dense.reverse_limits, dense.reverse_lists,
                                request.columns.index(position) - dense.columns.begin, dense.k);
        }
        const int64_t bytes = shape_values(&sizes, span) * int64_t(sizeof(T));
        const int64_t counter_bytes =
            ROUNDS * int64_t(sizeof(Totals)) +
            (ROUNDS + 1) * request.queries.planes() * int64_t(sizeof(unsigned));
        TRY(samples.reserve(bytes, err));
        TRY(limits.reserve(count * int64_t(sizeof(T)), err));
        TRY(last_ids.reserve(count * int64_t(sizeof(int64_t)), err));
        TRY(counts.reserve(rows * int64_t(sizeof(int)), err));
        TRY(counters.reserve(counter_bytes, err));
        TRY(table.send(work.stream, err));
        TRY(given.send(work.stream, err));
        TRY(staged_copy.send(samples.as<void>(), series_values(dense.queries, span.begin), bytes,
                             work.request.threads, work.stream, err));
        totals = counters.as<Totals>();
        next_counter = reinterpret_cast<unsigned *>(totals + ROUNDS);
        const int channels = int(request.queries.channels());
        queries = {{samples.as<T>(), table.on_device(), int(rows)}, channels, 0, false};
        training = {{nullptr, table.on_device() + rows, int(count - rows)}, channels, 0, true};
        return clear(totals, counter_bytes, work.stream, err);
    }

    void turn_to(const Work &work, int64_t plane)
    {
        queries.plane = training.plane = int(plane);
        training.packed.values = work.request.shard->template plane<T>(plane);
    }

    /* Runs a plan over every plane, on the series or with a segment above 1 on their boxes. */
    int compute(const Work &work, const PairBlock &block, const Plan<T> &plan, int segment,
                CostJob<T> job, error *err)
    {
        TRY(edges.reserve(plan.edge_bytes(), err));
        job.edges = edges.as<T>();
        job.costs = costs.as<T>();
        const int64_t longest = block.queries.max_length;
        for (int64_t plane = 0; plane < work.request.queries.planes(); plane++) {
            turn_to(work, plane);
            job.training = training.packed;
            if (segment > 1) {
                TRY(repacked_queries.make_queries(Boxes<T>{{queries}, segment}, plan, longest,
                                                  work.stream, &job.queries, err));
                TRY(repacked_training.make_training(Boxes<T>{{training}, segment},
                                                    block.training.max_length, work.stream,
                                                    &job.training, err));
            } else {
                TRY(repacked_queries.make_queries(Copies<T>{queries}, plan, longest, work.stream,
                                                  &job.queries, err));
            }
            job.tasks_taken = next_counter++;
            job.adds = plane > 0;
            TRY(plan.start(job, work.stream, err));
        }
        return 0;
    }

    int compute_cta_per_pair(const Work &work, const Chosen<T> &chosen, error *err)
    {
        const PairBlock &block = work.block;
        const int64_t blocks = int64_t(2) * block.multiprocessors;
        const int64_t edge_size = block.training.max_length + CtaPerPair<T>::COLUMNS;
        const int radius =
            int(block.measure->radius == NO_BAND ? MAX_LENGTH
                                                 : min64(block.measure->radius, MAX_LENGTH));
        TRY(edges.reserve(blocks * edge_size * int64_t(sizeof(T)), err));
        turn_to(work, 0);
        return launch(
            cta_per_pair<T>, blocks, PAIR_THREADS, work.stream,
            PairJob<T>{queries, training, costs.as<T>(), chosen, radius, edges.as<T>(), edge_size},
            err);
    }

    int bound_by_boxes(const Work &work, error *err)
    {
        metric coarse;
        const PairBlock block = box_block(work.block, work.strategy.segment, &coarse);
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        return compute(work, block, plan, work.strategy.segment, plan.job_for(block), err);
    }

    /* For doubles the screen's floats pass through `members`, which no round has filled yet. */
    int bound_by_screen(const Work &work, error *err)
    {
        static_assert(sizeof(float) == sizeof(int), "`members` holds a float for each pair");
        constexpr bool WIDENS = sizeof(T) > sizeof(float);
        const int64_t planes = work.request.queries.planes();
        const ColumnKey key = {planes == 1 ? work.half_range.shards : 0,
                               work.request.dense->columns, work.columns};
        float *bounds = WIDENS ? members.as<float>() : costs.as<float>();
        /* The host handles each candidate, so those get the tighter bounds. */
        const bool in_halves = work.strategy.sums_in_halves && !work.request.dense->candidates;
        const bool mirrors = Screen::mirrors(work.block, in_halves) &&
                             metric_traits(work.block.measure)->is_symmetric &&
                             has_square(work.request, work.rows, work.columns);
        for (int64_t plane = 0; plane < planes; plane++) {
            turn_to(work, plane);
            const Screen::Work<T> screening = {work.block,  work.half_range, key,
                                               queries,     training,        bounds,
                                               work.stream, mirrors,         in_halves};
            TRY(screen.start(screening, err));
            if constexpr (WIDENS)
                TRY(plane == planes - 1 ? Screen::widen(screening, costs.as<T>(), err) : 0);
        }
        return 0;
    }

    /* Lowers the limits of the rows, or of the columns, to their k-th least bound or exact cost. */
    int limit_to_kth(const Work &work, bool of_columns, int64_t k, bool of_exact, error *err)
    {
        SelectJob<T> job = select_job<T>(costs.as<T>(), queries.packed, training.packed,
                                         work.request.fold_margin(), of_columns, of_exact);
        const int first = of_columns ? queries.packed.count : 0;
        if (k <= job.column_count) {
            job.k = int(k);
            TRY(lists.reserve(job.row_count * k * int64_t(sizeof(neighbor)), err));
            job.lists = lists.as<neighbor>();
            TRY(start_selecting(job, work.stream, err));
        }
        return launch(set_limits<T>, ceil_div(job.row_count, CHOOSE_THREADS), CHOOSE_THREADS,
                      work.stream,
                      LimitJob<T>{given.on_device() + first, job.lists, job.k, job.row_count,
                                  of_exact, limits.as<T>() + first, last_ids.as<int64_t>() + first},
                      err);
    }

    /* How many pairs of each query the first round refines. Boxes need several guesses to come near
     * the best cost, and the narrow-band kernel gains from many, since a tight limit makes it
     * abandon early. Further guesses are free while the GPU would be idle. */
    static int64_t guesses(const Work &work)
    {
        const int64_t for_boxes = isinf(narrow_band_time(work.block))
                                      ? 16
                                      : clamp64(range_size(work.columns) / 128, 16, 128);
        const int64_t at_once =
            (suits_cta_per_pair(work.block) ? 2 : 6) * int64_t(work.block.multiprocessors);
        const int64_t k = work.request.dense->k;
        const int64_t idle = min64(at_once / range_size(work.rows), WARP);
        const int64_t spare =
            max64(idle, work.strategy.kind == Strategy::boxes ? k + for_boxes - 1 : 0);
        return max64(k, min64(spare, range_size(work.columns) / 8));
    }

    int run_round(const Work &work, int round, error *err)
    {
        const batch &dense = *work.request.dense;
        const int64_t rows = range_size(work.rows), columns = range_size(work.columns);
        TRY(limit_to_kth(work, false, round ? dense.k : guesses(work), round, err));
        TRY(dense.reverse_lists ? limit_to_kth(work, true, dense.k, round, err) : 0);

        const double reversed = dense.reverse_lists ? double(dense.k * columns) / double(rows) : 0;
        const PairBlock block =
            chosen_block(work.block, round ? work.strategy.surviving * double(columns)
                                           : double(guesses(work)) + reversed);
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        const int group_size = suits_cta_per_pair(block) ? 1 : plan.group_size();
        TRY(tasks.reserve(rows * ceil_div(columns, group_size) * int64_t(sizeof(unsigned)), err));
        CostJob<T> job = plan.job_for(block);
        const bool abandons = round > 0 && metric_traits(block.measure)->can_abandon &&
                              work.request.queries.planes() == 1 && !job.takes_roots;
        job.chosen = {members.as<int>(),
                      counts.as<int>(),
                      tasks.as<unsigned>(),
                      totals + round,
                      limits.as<T>(),
                      dense.reverse_lists ? limits.as<T>() + rows : nullptr,
                      abandons,
                      abandons && dense.k == 1};
        TRY(start_choosing(ChooseJob<T>{costs.as<T>(), queries.packed.series,
                                        training.packed.series, int(rows), int(columns),
                                        work.request.fold_margin(), group_size, job.chosen,
                                        last_ids.as<int64_t>()},
                           work.stream, err));
        job.is_sampled = round > 0 && work.strategy.only_counts;
        if (job.is_sampled && !(plan.abandons_each && job.chosen.abandons))
            return 0;
        return suits_cta_per_pair(block) ? compute_cta_per_pair(work, job.chosen, err)
                                         : compute(work, block, plan, 1, job, err);
    }

    MirroredArray<Series> table; /* the queries, then the training series */
    MirroredArray<T> given;      /* the limit of each of those series before this block */
    DeviceBuffer samples, costs, edges, limits, last_ids, lists, members, counts, tasks, counters;
    PinnedBuffer counted;
    StagedCopy staged_copy;
    Repacked repacked_queries, repacked_training;
    Screen screen;
    Source<T> queries = {}, training = {};
    Totals *totals = nullptr;
    unsigned *next_counter = nullptr;
};

#endif
