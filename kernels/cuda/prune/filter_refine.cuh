/* filter_refine.cuh - k-NN on a block of pairs by filter and refine.
 *
 * The filter gives every pair a lower bound. In a first round, each series' few lowest bounds are
 * refined into exact costs, as guesses at its neighbours. The k-th best of those is a limit, and a
 * last round refines every pair whose bound is within it. After a weak filter, two rounds come
 * between: the pairs within the limit get tight bounds, and the lowest of those are refined as
 * better guesses. The host queues all these kernels without waiting for any. */
#ifndef KERNELS_CUDA_PRUNE_FILTER_REFINE_CUH
#define KERNELS_CUDA_PRUNE_FILTER_REFINE_CUH
#include "kernels/cuda/pairs/narrow_band.cuh"
#include "kernels/cuda/pairs/request.cuh"
#include "kernels/cuda/pairs/select.cuh"
#include "kernels/cuda/prune/cascade.cuh"
#include "kernels/cuda/prune/cta_per_pair.cuh"
#include "kernels/cuda/prune/survivors.cuh"

extern "C" {
#include "core/boxes.h"
}

struct Strategy {
    /* With `abandoning` there are no bounds, and only the guesses are ranked: see ranking_block. */
    enum Kind { every_cell, boxes, screen, abandoning } kind = every_cell;
    int segment = 1;          /* samples in a box */
    double surviving = 0;     /* expected share of the exact work that the bounds leave */
    bool only_counts = false; /* a trial: count the last round's pairs, and make no lists */
    CascadePlan cascade = {}; /* of a screen */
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

/* The block under DTW at radius 0, whose costs rank the guesses where a metric has no bound.
 * `ranking` must outlive it. */
inline PairBlock ranking_block(PairBlock block, metric *ranking)
{
    *ranking = {};
    ranking->precision = block.measure->precision;
    block.measure = ranking;
    return block;
}

/* The block as the exact kernel sees it, with about `each` pairs chosen for each query. */
inline PairBlock chosen_block(const PairBlock &block, double each)
{
    PairBlock chosen = block;
    chosen.training.count = clamp64(int64_t(ceil(each)), 1, block.training.count);
    chosen.pairs_in_flight = chosen.training.count * block.queries.count;
    chosen.pairing = Pairing::chosen;
    chosen.chosen_from = block.training.count;
    return chosen;
}

template <class T>
class FilterRefine
{
public:
    enum Round { GUESS, TIGHTEN, GUESS_AGAIN, LAST, ROUNDS };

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
        const bool only_ranks = work.strategy.kind == Strategy::abandoning;
        TRY(only_ranks                              ? rank(work, err)
            : work.strategy.kind == Strategy::boxes ? bound_by_boxes(work, err)
                                                    : bound_by_screen(work, err));
        const bool tightens = work.strategy.cascade.tightens;
        if (!refines(*work.request.dense))
            return tightens ? tighten(work, err) : 0;
        TRY(refine(work, GUESS, err));
        TRY(only_ranks
                ? launch(zero_bounds<T>, ceil_div(pairs(work), CHOOSE_THREADS), CHOOSE_THREADS,
                         work.stream, ZeroJob<T>{job->costs, pairs(work)}, err)
                : 0);
        TRY(tightens ? tighten(work, err) : 0);
        TRY(tightens ? refine(work, GUESS_AGAIN, err) : 0);
        TRY(refine(work, LAST, err));
        TRY(counted.reserve(ROUNDS * sizeof(Totals), err));
        return copy_out(counted.as<void>(), totals, ROUNDS * sizeof(Totals), work.stream, err);
    }

    /* This and the next two are valid once the stream has finished. */
    const Totals &totals_of(Round round) const { return counted.as<Totals>()[round]; }

    uint64_t begun_pairs() const
    {
        return uint64_t(totals_of(GUESS).pairs) + totals_of(GUESS_AGAIN).pairs +
               totals_of(LAST).pairs;
    }

    /* Adds the block's pairs to the stages that decided them. */
    void count_settled(const Strategy &strategy, const batch &dense, uint64_t settled[STAGES]) const
    {
        const bool is_screen = strategy.kind == Strategy::screen && !strategy.cascade.is_weak();
        uint64_t &by_filter = settled[strategy.kind == Strategy::abandoning ? STAGE_ABANDONED
                                      : is_screen                           ? STAGE_SCREEN
                                                                            : STAGE_BOUNDS];
        by_filter += uint64_t(queries.packed.count) * training.packed.count;
        if (!refines(dense))
            return;
        const uint64_t begun = begun_pairs(), abandoned = totals_of(LAST).abandoned;
        const uint64_t passed = max64(begun, totals_of(GUESS).pairs + totals_of(TIGHTEN).pairs);
        by_filter -= passed;
        settled[STAGE_SCREEN] += passed - begun;
        settled[STAGE_ABANDONED] += abandoned;
        settled[STAGE_EXACT] += begun - abandoned;
    }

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

    /* Copies the queries at `indices` to `offset` values into `samples`. */
    int send_samples(const Work &work, range indices, int64_t offset, error *err)
    {
        constexpr int64_t FEWEST_BYTES_FOR_THREADS = 4 << 20;
        const series_set *set = work.request.dense->queries;
        const char *from = static_cast<const char *>(series_values(set, indices.begin));
        const int64_t bytes = shape_values(&set->shape, indices) * int64_t(sizeof(T));
        const int threads = work.request.threads;
        const auto fill = [from](range part, char *out, error *) {
            memcpy(out, from + part.begin, size_t(range_size(part)));
            return 0;
        };
        T *to = samples.as<T>() + offset;
        return threads > 1 && bytes >= FEWEST_BYTES_FOR_THREADS
                   ? work.request.uploader->send(to, bytes, 1, threads, fill, work.stream, err)
                   : copy_in(to, from, bytes, work.stream, err);
    }

    /* Copies the block's queries to the device, and fills in their part of the table. They keep the
     * host's layout, since each kernel wants them repacked in its own way. A trial's few queries go
     * one by one, and others in one copy with any that lie between them. */
    int send_queries(const Work &work, error *err)
    {
        const SortedSet &set = work.request.queries;
        const shape &sizes = work.request.dense->queries->shape;
        const bool one_by_one = work.strategy.only_counts;
        range span = {sizes.count, 0};
        for (int64_t i = work.rows.begin; i < work.rows.end; i++)
            span = {min64(span.begin, set.index(i)), max64(span.end, set.index(i) + 1)};
        const int64_t each = sizes.channels * work.block.queries.max_length;
        const int64_t values =
            one_by_one ? range_size(work.rows) * each : shape_values(&sizes, span);
        TRY(samples.reserve(values * int64_t(sizeof(T)), err));
        for (int64_t i = 0; i < range_size(work.rows); i++) {
            const int64_t index = set.index(work.rows.begin + i);
            const int64_t offset =
                one_by_one ? i * each : shape_values(&sizes, {span.begin, index});
            table[i] = work.request.query_entry(work.rows.begin + i, offset);
            TRY(one_by_one ? send_samples(work, {index, index + 1}, offset, err) : 0);
        }
        return one_by_one ? 0 : send_samples(work, span, 0, err);
    }

    /* Copies the block's queries, tables and limits to the device. */
    int send(const Work &work, error *err)
    {
        const Request &request = work.request;
        const batch &dense = *request.dense;
        const int64_t rows = range_size(work.rows), count = rows + range_size(work.columns);
        TRY(table.resize(count, err));
        TRY(given.resize(count, err));
        TRY(send_queries(work, err));
        for (int64_t i = 0; i < rows; i++)
            given[i] = limit_of(dense.limits, dense.lists,
                                request.queries.index(work.rows.begin + i), dense.k);
        for (int64_t i = rows; i < count; i++) {
            const int64_t position = work.columns.begin + i - rows;
            table[i] = request.column_entry(position);
            given[i] = limit_of(dense.reverse_limits, dense.reverse_lists,
                                request.columns.index(position) - dense.columns.begin, dense.k);
        }
        const int64_t counter_bytes =
            ROUNDS * int64_t(sizeof(Totals)) +
            (ROUNDS + 1) * request.queries.planes() * int64_t(sizeof(unsigned));
        TRY(limits.reserve(count * int64_t(sizeof(T)), err));
        TRY(last_ids.reserve(count * int64_t(sizeof(int64_t)), err));
        TRY(counts.reserve(rows * int64_t(sizeof(int)), err));
        TRY(counters.reserve(counter_bytes, err));
        TRY(table.send(work.stream, err));
        TRY(given.send(work.stream, err));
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

    int rank(const Work &work, error *err)
    {
        metric ranking;
        const PairBlock block = ranking_block(work.block, &ranking);
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        return compute(work, block, plan, 1, plan.job_for(block), err);
    }

    int bound_by_boxes(const Work &work, error *err)
    {
        metric coarse;
        const PairBlock block = box_block(work.block, work.strategy.segment, &coarse);
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        return compute(work, block, plan, work.strategy.segment, plan.job_for(block), err);
    }

    ScreenInput<T> screen_input(const Work &work) const
    {
        const ColumnKey key = {work.request.queries.planes() == 1 ? work.half_range.shards : 0,
                               work.request.dense->columns, work.columns};
        return {work.block, work.half_range, key, queries, training, work.stream};
    }

    /* Bounds in floats pass through `members`, which no round has filled yet. */
    int bound_by_screen(const Work &work, error *err)
    {
        static_assert(sizeof(float) == sizeof(int), "`members` holds a float for each pair");
        const int64_t planes = work.request.queries.planes();
        CascadePlan plan = work.strategy.cascade;
        /* The host handles each candidate, so those get the tighter bounds. */
        if (plan.in_halves() && work.request.dense->candidates)
            plan.kernel = CascadePlan::tiles;
        const bool mirrors = !plan.pool() &&
                             ScreenPlan(plan.screened(work.block), plan.in_halves()).mirrors() &&
                             metric_traits(work.block.measure)->is_symmetric &&
                             has_square(work.request, work.rows, work.columns);
        for (int64_t plane = 0; plane < planes; plane++) {
            turn_to(work, plane);
            TRY(cascade.start(screen_input(work), plan,
                              {costs.as<T>(), members.as<float>(), mirrors, plane == planes - 1},
                              err));
        }
        return 0;
    }

    /* Lowers the limits of the rows, or of the columns, to their k-th least bound or exact cost,
     * from the limits `before`. */
    int limit_to_kth(const Work &work, bool of_columns, int64_t k, bool of_exact, const T *before,
                     error *err)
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
                      LimitJob<T>{before + first, job.lists, job.k, job.row_count, of_exact,
                                  limits.as<T>() + first, last_ids.as<int64_t>() + first},
                      err);
    }

    /* Sets the limits under which a round takes its pairs. */
    int set_round_limits(const Work &work, Round round, error *err)
    {
        const batch &dense = *work.request.dense;
        const T *before = round == GUESS ? given.on_device() : limits.as<T>();
        for (int of_columns = 0; of_columns <= (dense.reverse_lists != nullptr); of_columns++) {
            if (round == TIGHTEN || round == LAST)
                TRY(limit_to_kth(work, of_columns, refines(dense) ? dense.k : INT64_MAX, true,
                                 given.on_device(), err));
            else
                TRY(limit_to_kth(work, of_columns, of_columns ? dense.k : guesses(work), false,
                                 before, err));
        }
        return 0;
    }

    /* Lists a round's pairs, in groups of `group_size` for each query. */
    int choose(const Work &work, Round round, int group_size, Chosen<T> *chosen, error *err)
    {
        const int64_t rows = range_size(work.rows), columns = range_size(work.columns);
        TRY(set_round_limits(work, round, err));
        TRY(tasks.reserve(rows * ceil_div(columns, group_size) * int64_t(sizeof(unsigned)), err));
        *chosen = {members.as<int>(),
                   counts.as<int>(),
                   tasks.as<unsigned>(),
                   totals + round,
                   limits.as<T>(),
                   work.request.dense->reverse_lists ? limits.as<T>() + rows : nullptr,
                   false,
                   false};
        return start_choosing(ChooseJob<T>{costs.as<T>(), queries.packed.series,
                                           training.packed.series, int(rows), int(columns),
                                           work.request.fold_margin(), group_size, *chosen,
                                           last_ids.as<int64_t>()},
                              work.stream, err);
    }

    int tighten(const Work &work, error *err)
    {
        Chosen<T> chosen;
        TRY(choose(work, TIGHTEN, 1, &chosen, err));
        return cascade.tighten(screen_input(work), work.strategy.cascade, chosen, costs.as<T>(),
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
        const int64_t at_once = suits_cta_per_pair(work.block)
                                    ? cta_pairs_at_once<T>(work.block)
                                    : 6 * int64_t(work.block.multiprocessors);
        const int64_t k = work.request.dense->k;
        const int64_t idle = min64(at_once / range_size(work.rows), WARP);
        const int64_t spare =
            max64(idle, work.strategy.kind != Strategy::screen ? k + for_boxes - 1 : 0);
        return max64(k, min64(spare, range_size(work.columns) / 8));
    }

    int refine(const Work &work, Round round, error *err)
    {
        const batch &dense = *work.request.dense;
        const bool is_sampled = round == LAST && work.strategy.only_counts;
        if (suits_cta_per_pair(work.block)) {
            PairJob<T> job = {queries, training, costs.as<T>(), {}};
            TRY(choose(work, round, 1, &job.chosen, err));
            return is_sampled ? 0 : start_cta_per_pair(work.block, job, edges, work.stream, err);
        }
        const double rows = double(range_size(work.rows)),
                     columns = double(range_size(work.columns));
        const double reversed = dense.reverse_lists ? double(dense.k) * columns / rows : 0;
        const bool begins_all = work.strategy.kind == Strategy::abandoning;
        const PairBlock block = chosen_block(
            work.block, round == LAST ? (begins_all ? 1 : work.strategy.surviving) * columns
                                      : double(guesses(work)) + reversed);
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        CostJob<T> job = plan.job_for(block);
        TRY(choose(work, round, plan.group_size(), &job.chosen, err));
        job.chosen.abandons =
            round == LAST && metric_abandons(block.measure, dense.queries->shape.channels);
        job.chosen.tightens = job.chosen.abandons && dense.k == 1;
        job.is_sampled = is_sampled;
        if (is_sampled && !((plan.abandons_each || begins_all) && job.chosen.abandons))
            return 0;
        return compute(work, block, plan, 1, job, err);
    }

    MirroredArray<Series> table; /* the queries, then the training series */
    MirroredArray<T> given;      /* the limit of each of those series before this block */
    DeviceBuffer samples, costs, edges, limits, last_ids, lists, members, counts, tasks, counters;
    PinnedBuffer counted;
    Repacked repacked_queries, repacked_training;
    Cascade<T> cascade;
    Source<T> queries = {}, training = {};
    Totals *totals = nullptr;
    unsigned *next_counter = nullptr;
};

#endif
