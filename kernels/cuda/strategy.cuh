/* strategy.cuh - choosing how to prune, by trying each strategy on a few queries.
 *
 * A trial stops once it knows how many pairs would survive. The choice changes only the time. */
#ifndef KERNELS_CUDA_STRATEGY_CUH
#define KERNELS_CUDA_STRATEGY_CUH
#include <stdio.h>

#include "kernels/cuda/pipeline.cuh"

/* The queries in a trial: so few that a trial which finds no gain costs little. */
inline int64_t sampled_queries(double all_queries)
{
    constexpr double MOST = 48, QUERIES_FOR_EACH = 16;
    return int64_t(fmin(MOST, all_queries / QUERIES_FOR_EACH));
}

inline double total_pairs(const engine &owner, const Request &request)
{
    return fmax(owner.expected_pairs, double(request.queries.count() * request.columns.count()));
}

inline bool suits(const Strategy &strategy, const PairBlock &block)
{
    if (strategy.kind == Strategy::screen)
        return Screen::suits(block);
    return metric_traits(block.measure)->has_box_bound && block.queries.channels == 1 &&
           !metric_is_diagonal(block.measure, &block.training, &block.queries) &&
           min64(block.queries.min_length, block.training.min_length) >=
               int64_t(FEWEST_BOXES) * strategy.segment;
}

inline void describe_strategy(const Strategy &strategy, const PairBlock &block, char *text,
                              size_t size)
{
    if (strategy.kind == Strategy::boxes)
        snprintf(text, size, "bounds from boxes of %d", strategy.segment);
    else
        snprintf(text, size, "%s",
                 strategy.kind != Strategy::screen ? ""
                 : strategy.sums_in_halves         ? "screen on tensor cores, with sums in halves"
                 : Screen::uses_half2(block)       ? "screen in half2"
                                                   : "screen on tensor cores");
}

template <class T>
struct Chooser {
    const engine &owner;
    const Request &request;
    PairBlock sample;
    range rows, columns;
    Pipeline &pipeline;
    const HalfRange &half_range;

    /* In the units of Plan::time: the least time of a whole job that is worth pruning, about 2 ms;
     * and the time to read one pair's bound. */
    static constexpr double WORTH_PRUNING = 3e6, HANDLING = 3;
    /* A strategy's estimate must be below this share of the unpruned time. */
    static constexpr double MOST_TIME_SHARE = 0.9;
    static constexpr int FINEST = 4;

    /* A block shaped like the sample, but with as many queries as a real block of this job would
     * have. */
    PairBlock typical() const
    {
        PairBlock block = sample;
        block.queries.count = int64_t(
            fmax(1, fmin(total_pairs(owner, request) / double(block.training.count), 1024)));
        block.pairs_in_flight = block.queries.count * block.training.count;
        return block;
    }

    /* The whole job's time, from a typical block's. */
    double in_all(double time) const
    {
        return time * double(request.queries.planes()) * total_pairs(owner, request) /
               double(typical().pairs_in_flight);
    }

    int time_of(const Strategy &strategy, double *time, error *err) const
    {
        const PairBlock block = typical();
        metric coarse;
        Plan<T> plan;
        TRY(make_plan(strategy.kind == Strategy::boxes ? box_block(block, strategy.segment, &coarse)
                                                       : block,
                      &plan, err));
        *time = plan.time;
        TRY(strategy.kind == Strategy::screen
                ? Screen::estimate_time(block, time, err, strategy.sums_in_halves)
                : 0);
        if (strategy.kind == Strategy::every_cell)
            return 0;
        TRY(make_plan(chosen_block(block, strategy.surviving * double(block.training.count)), &plan,
                      err));
        *time += plan.time + HANDLING * double(block.pairs_in_flight) / block.multiprocessors;
        return 0;
    }

    int count_survivors(Strategy *strategy, error *err) const
    {
        batch one_way = *request.dense;
        one_way.reverse_lists = nullptr;
        one_way.candidates = nullptr;
        Request sampled = {request.shard, &one_way, nullptr, 1, {}, {}};
        TRY(sampled.queries.assign(one_way.queries, {0, one_way.queries->shape.count},
                                   &owner.metric, err));
        TRY(sampled.columns.assign(owner.shard, one_way.columns, &owner.metric, err));
        Strategy counting = *strategy;
        counting.only_counts = true;
        TRY(pipeline.start<T>(sampled, sample, rows, columns, counting, half_range, err));
        TRY(pipeline.finish<T>(sampled, nullptr, err));
        const FilterRefine<T> &pruning = pipeline.filter_refine<T>();
        const Totals &guessed = pruning.totals_of(0), &left = pruning.totals_of(1);
        const double spared = double(left.spared_rows) / double(sample.queries.max_length);
        strategy->surviving = (guessed.pairs + fmax(left.pairs - spared, 0)) /
                              double(range_size(rows) * range_size(columns));
        return 0;
    }

    /* Makes the candidate the best if it is quicker. With `samples`, its survivors are counted in a
     * trial, unless it would lose even with none. */
    int consider(Strategy candidate, bool samples, Strategy *best, double *best_time,
                 error *err) const
    {
        double time = INFINITY;
        candidate.surviving = double(request.dense->k + 1) / double(sample.training.count);
        TRY(suits(candidate, sample) ? time_of(candidate, &time, err) : 0);
        if (time < *best_time && samples) {
            TRY(count_survivors(&candidate, err));
            TRY(time_of(candidate, &time, err));
        }
        if (time < *best_time) {
            *best = candidate;
            *best_time = time;
        }
        return 0;
    }

    /* The squared Euclidean distance between the sample's first query and a column, over the last
     * samples that every series has. */
    double euclidean_cost(int64_t column) const
    {
        const series_set *sets[] = {request.dense->queries, request.shard->sample()};
        const int64_t indices[] = {request.queries.index(rows.begin),
                                   request.columns.index(column) % sets[1]->shape.count};
        const int64_t length = min64(sample.queries.min_length, sample.training.min_length);
        double cost = 0;
        for (int64_t c = 0; c < sets[0]->shape.channels; c++) {
            const T *ends[2];
            for (int i = 0; i < 2; i++)
                ends[i] = static_cast<const T *>(series_values(sets[i], indices[i])) +
                          (c + 1) * shape_length(&sets[i]->shape, indices[i]);
            for (int64_t t = -length; t < 0; t++)
                cost += double(ends[0][t] - ends[1][t]) * double(ends[0][t] - ends[1][t]);
        }
        return cost;
    }

    /* Whether costs lie closer together than the tensor cores' bounds can tell apart, as for long
     * noise of many channels. It looks at a few Euclidean costs, which are cheap and spread further
     * than DTW's. */
    bool defeats_screen() const
    {
        constexpr int64_t SAMPLES = 5;
        const double within = 1 - 2.5 * Screen::least_loss(sample);
        double low = INFINITY, high = 0;
        for (int64_t i = 0; i < SAMPLES && low >= within * high; i++) {
            const double cost = euclidean_cost(columns.begin + i * range_size(columns) / SAMPLES);
            low = fmin(low, cost);
            high = fmax(high, cost);
        }
        return low >= within * high;
    }

    /* Sums in halves loosen the bounds, so only a trial can choose them. */
    int consider_half_sums(Strategy *best, double *best_time, error *err) const
    {
        Strategy candidate = {Strategy::screen};
        candidate.sums_in_halves = true;
        return Screen::suits_half_sums(sample) ? consider(candidate, true, best, best_time, err)
                                               : 0;
    }

    /* Tensor cores take as long for a few long series as for a hundred. Where that makes a trial
     * too slow, defeats_screen decides instead. */
    int consider_screen(bool samples, Strategy *best, double *best_time, error *err) const
    {
        constexpr double TRIES_IN_A_JOB = 8;
        if (!Screen::suits(sample))
            return 0;
        TRY(samples ? consider_half_sums(best, best_time, err) : 0);
        if (Screen::uses_half2(sample))
            return samples ? consider({Strategy::screen}, true, best, best_time, err) : 0;
        double trying = 0, working = 0;
        TRY(Screen::estimate_time(sample, &trying, err));
        TRY(Screen::estimate_time(typical(), &working, err));
        samples = samples && TRIES_IN_A_JOB * trying <= in_all(working);
        return samples || !defeats_screen()
                   ? consider({Strategy::screen}, samples, best, best_time, err)
                   : 0;
    }

    int choose(Strategy *best, error *err) const
    {
        *best = {};
        if (owner.pruning != PRUNING_AUTO) {
            *best = owner.pruning == PRUNING_BOUNDS ? Strategy{Strategy::boxes, FINEST, 0.1}
                                                    : Strategy{Strategy::screen, 1, 0.01};
            best->sums_in_halves = best->kind == Strategy::screen && !Screen::uses_half2(sample) &&
                                   Screen::suits_half_sums(sample);
            *best = suits(*best, sample) ? *best : Strategy();
            return 0;
        }
        double time = 0;
        TRY(time_of(*best, &time, err));
        if (in_all(time) < WORTH_PRUNING)
            return 0;
        time *= MOST_TIME_SHARE;
        const bool samples =
            sampled_queries(total_pairs(owner, request) / double(range_size(columns))) > 0;
        /* Double the size of the boxes for as long as that gains. */
        for (int segment = FINEST; samples && (segment == FINEST || best->segment == segment / 2);
             segment *= 2)
            TRY(consider({Strategy::boxes, segment}, true, best, &time, err));
        return consider_screen(samples, best, &time, err);
    }
};

#endif
