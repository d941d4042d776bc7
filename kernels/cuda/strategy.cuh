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
        return strategy.cascade.suits(block);
    if (strategy.kind == Strategy::abandoning)
        return true;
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
    else if (strategy.kind == Strategy::screen)
        strategy.cascade.describe(block, text, size);
    else
        snprintf(text, size, "%s", strategy.kind == Strategy::abandoning ? "early abandoning" : "");
}

template <class T>
struct Chooser {
    const engine &owner;
    const Request &request;
    PairBlock sample;
    range rows, columns;
    Pipeline &pipeline;
    const HalfRange &half_range;
    DeviceBasis &basis;

    /* In the units of Plan::time: the least time of a whole job that is worth pruning, about 2 ms;
     * the time to read one pair's bound; and the host's, to list one column with its limit. */
    static constexpr double WORTH_PRUNING = 3e6, HANDLING = 3, LISTING = 30;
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

    /* With many channels, the wavefront kernel takes a steady share of cta_per_pair's time.
     * Planning it would load its code, which takes milliseconds, and a pruned job would not use it.
     */
    static int exact_time(const PairBlock &block, double *time, error *err)
    {
        constexpr int64_t MANY_CHANNELS = 32;
        constexpr double WAVEFRONT_SHARE = 0.7;
        if (suits_cta_per_pair(block) &&
            (block.pairing == Pairing::chosen || block.queries.channels >= MANY_CHANNELS)) {
            *time = cta_per_pair_time<T>(block) *
                    (block.pairing == Pairing::chosen ? 1 : WAVEFRONT_SHARE);
            return 0;
        }
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        *time = plan.time;
        return 0;
    }

    /* The least time of a round of exact costs, or of a trial: that of one long pair, whose few
     * warps wait for their own results about half of the time. For a short pair, planning would
     * cost more, since it loads a kernel. */
    int least_round(double *time, error *err) const
    {
        constexpr double FEWEST_CELLS = 1 << 23;
        PairBlock one = sample;
        one.queries.count = 1;
        one = chosen_block(one, 1);
        const bool is_long =
            double(one.queries.max_length) * double(one.training.max_length) >= FEWEST_CELLS;
        *time = 0;
        TRY(is_long && !suits_cta_per_pair(one) ? exact_time(one, time, err) : 0);
        *time *= 2;
        return 0;
    }

    int time_of(const Strategy &strategy, double *time, error *err) const
    {
        const PairBlock block = typical();
        if (strategy.kind == Strategy::every_cell)
            return exact_time(block, time, err);
        metric coarse;
        double filtering = 0, guessing = 0;
        TRY(least_round(&guessing, err));
        TRY(strategy.kind == Strategy::abandoning
                ? exact_time(ranking_block(block, &coarse), &filtering, err)
            : strategy.kind == Strategy::boxes
                ? exact_time(box_block(block, strategy.segment, &coarse), &filtering, err)
                : strategy.cascade.first_time(block, &filtering, err));
        TRY(exact_time(chosen_block(block, strategy.surviving * double(block.training.count)), time,
                       err));
        *time += filtering + guessing + strategy.cascade.second_time(block) +
                 LISTING * double(block.training.count) +
                 HANDLING * double(block.pairs_in_flight) / block.multiprocessors;
        return 0;
    }

    int count_survivors(Strategy *strategy, error *err) const
    {
        batch one_way = *request.dense;
        one_way.reverse_lists = nullptr;
        one_way.candidates = nullptr;
        Request sampled = {request.shard, &one_way, nullptr, request.uploader, 1, {}, {}};
        TRY(sampled.queries.assign(one_way.queries, {0, one_way.queries->shape.count},
                                   &owner.metric, err));
        TRY(sampled.columns.assign(owner.shard, one_way.columns, &owner.metric, err));
        /* Adjacent queries can be alike, as overlapping windows are. With unequal lengths, those of
         * one length are scattered already. */
        const bool spreads = !one_way.queries->shape.starts;
        TRY(spreads ? sampled.queries.thin_out(range_size(rows), err) : 0);
        Strategy counting = *strategy;
        counting.only_counts = true;
        TRY(pipeline.start<T>(sampled, sample, spreads ? range{0, range_size(rows)} : rows, columns,
                              counting, half_range, err));
        TRY(pipeline.finish<T>(sampled, nullptr, err));
        const FilterRefine<T> &pruning = pipeline.filter_refine<T>();
        const double pairs = double(range_size(rows) * range_size(columns));
        const Totals &left = pruning.totals_of(pruning.LAST);
        const double spared = double(left.spared_rows) / double(sample.queries.max_length);
        strategy->surviving = (double(pruning.begun_pairs()) - fmin(left.pairs, spared)) / pairs;
        return 0;
    }

    /* A weak filter often gains less than it might, so it must promise twice what its trial costs.
     * Beside the filter, that takes about 2 ms. */
    static double gain_worth_trying(double filtering) { return 2 * (filtering + WORTH_PRUNING); }

    double fewest_surviving() const
    {
        return double(request.dense->k + 1) / double(sample.training.count);
    }

    /* Whether tight bounds for the pairs that a weak filter leaves take much less time than their
     * exact costs. */
    int gains_from_tightening(bool *gains, error *err) const
    {
        const PairBlock block = chosen_block(typical(), double(sample.training.count) / 8);
        double exact = 0;
        TRY(exact_time(block, &exact, err));
        *gains = PairScreen::suits(block, 1) && 2 * PairScreen::estimate_time(block, 1) < exact;
        return 0;
    }

    /* A trial of the weak filter alone is quicker. It is enough where that filter tells most pairs
     * apart, since the tight bounds then tell apart the rest. */
    int count_both_survivors(Strategy *strategy, error *err) const
    {
        constexpr double MOST_TRUSTED = 0.4;
        Strategy weak = *strategy;
        weak.cascade.tightens = false;
        TRY(count_survivors(&weak, err));
        strategy->cascade.tightened = weak.surviving;
        return weak.surviving > MOST_TRUSTED ? count_survivors(strategy, err) : 0;
    }

    /* Makes the candidate the best if it is quicker. With `samples`, its survivors are counted in a
     * trial, unless even with the fewest it would not gain `least_gain` in the whole job. */
    int consider(Strategy candidate, bool samples, Strategy *best, double *best_time, error *err,
                 double least_gain = 0) const
    {
        double time = INFINITY, trial = 0;
        candidate.surviving = fewest_surviving();
        TRY(suits(candidate, sample) ? time_of(candidate, &time, err) : 0);
        TRY(samples ? least_round(&trial, err) : 0);
        if (in_all(*best_time - time) <= fmax(least_gain, 2 * trial))
            return 0;
        if (samples) {
            TRY(candidate.cascade.tightens ? count_both_survivors(&candidate, err)
                                           : count_survivors(&candidate, err));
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
        const double within = 1 - 2.5 * ScreenPlan(sample).least_loss();
        double low = INFINITY, high = 0;
        for (int64_t i = 0; i < SAMPLES && low >= within * high; i++) {
            const double cost = euclidean_cost(columns.begin + i * range_size(columns) / SAMPLES);
            low = fmin(low, cost);
            high = fmax(high, cost);
        }
        return low >= within * high;
    }

    /* Tensor cores take as long for a few long series as for a hundred. Where that makes a trial
     * too slow, defeats_screen decides instead. Only a trial can choose principal components, or
     * sums in half precision, since their loss depends on the data. */
    int consider_screen(const CascadePlan &plan, bool samples, Strategy *best, double *best_time,
                        error *err) const
    {
        constexpr double TRIES_IN_A_JOB = 8, LEFT_BY_POOLING = 0.1;
        Strategy candidate = {Strategy::screen};
        candidate.cascade = plan;
        TRY(plan.is_weak() ? gains_from_tightening(&candidate.cascade.tightens, err) : 0);
        if (plan.components == 0 && (plan.in_halves() || ScreenPlan::uses_half2(sample)))
            return samples ? consider(candidate, true, best, best_time, err) : 0;
        double trying = 0, working = 0;
        TRY(plan.first_time(sample, &trying, err));
        TRY(plan.first_time(typical(), &working, err));
        if (samples && TRIES_IN_A_JOB * trying <= in_all(working))
            return consider(candidate, true, best, best_time, err,
                            plan.is_weak() ? gain_worth_trying(trying) : 0);
        if (plan.components > 0 || plan.is_weak() != candidate.cascade.tightens)
            return 0;
        candidate.cascade.tightened = LEFT_BY_POOLING;
        Strategy untried = *best;
        double time = *best_time;
        TRY(consider(candidate, false, &untried, &time, err));
        if (time < *best_time && !defeats_screen()) {
            *best = untried;
            *best_time = time;
        }
        return 0;
    }

    /* The first stage's time with each kernel; infinite for one that does not suit. */
    int time_kernels(CascadePlan plan, double (&times)[CascadePlan::KERNELS], error *err) const
    {
        for (int i = 0; i < CascadePlan::KERNELS; i++) {
            plan.kernel = CascadePlan::Kernel(i);
            times[i] = INFINITY;
            if (plan.suits(sample) &&
                (!plan.in_halves() || ScreenPlan::suits_half_sums(plan.screened(sample))))
                TRY(plan.first_time(typical(), &times[i], err));
        }
        return 0;
    }

    static int quickest_of(const double (&times)[CascadePlan::KERNELS])
    {
        int quickest = 0;
        for (int i = 1; i < CascadePlan::KERNELS; i++)
            quickest = times[i] < times[quickest] ? i : quickest;
        return quickest;
    }

    /* Considers each kernel for a first stage on the plan's components. The quickest goes first, so
     * that the others seldom need a trial. */
    int consider_kernels(CascadePlan plan, bool samples, Strategy *best, double *best_time,
                         error *err) const
    {
        /* Fewer components, or pooling, leave at least so many times the pairs. */
        constexpr double GROWTH = 2;
        double times[CascadePlan::KERNELS];
        TRY(time_kernels(plan, times, err));
        for (;;) {
            const int quickest = quickest_of(times);
            if (!(times[quickest] < *best_time))
                return 0;
            times[quickest] = INFINITY;
            plan.kernel = CascadePlan::Kernel(quickest);
            const CascadePlan &known = best->cascade;
            const bool is_weaker = plan.components == known.components
                                       ? plan.pool() > 1
                                       : plan.components > 0 && plan.components < known.components;
            plan.tightened = is_weaker ? fmin(1, GROWTH * known.tightened) : 0;
            TRY(consider_screen(plan, samples, best, best_time, err));
        }
    }

    /* From the most components to the fewest, for as long as that gains. */
    int consider_components(Strategy *best, double *best_time, error *err) const
    {
        if (!DeviceBasis::applies(sample))
            return 0;
        double whole[CascadePlan::KERNELS], reduced[CascadePlan::KERNELS];
        TRY(time_kernels({}, whole, err));
        TRY(time_kernels({CascadePlan::tiles, DeviceBasis::most_of(sample.queries.channels)},
                         reduced, err));
        const double without = fmin(*best_time, whole[quickest_of(whole)]),
                     with = reduced[quickest_of(reduced)];
        const double trying = with * double(sample.queries.count) / double(typical().queries.count);
        if (in_all(without - with) <=
            gain_worth_trying(trying + DeviceBasis::time(sample, request.threads)))
            return 0;
        TRY(basis.find(request.shard->sample(), half_range, request.threads, pipeline.stream, err));
        for (int count = basis.found().explained < LEAST_EXPLAINED ? 0 : basis.components();
             count > 0;
             count = best->cascade.components == count ? DeviceBasis::fewer_than(count) : 0)
            TRY(consider_kernels({CascadePlan::tiles, count, &basis}, true, best, best_time, err));
        return 0;
    }

    bool abandons_without_bounds() const
    {
        return refines(*request.dense) &&
               !metric_is_diagonal(sample.measure, &sample.training, &sample.queries) &&
               metric_abandons_without_bounds(sample.measure,
                                              request.dense->queries->shape.channels);
    }

    /* The strategy that --prune names. Its bounds are from boxes, or with many channels from a weak
     * first stage of the cascade. */
    int force(Strategy *forced, error *err) const
    {
        constexpr int64_t SHORTEST_POOLED = 32;
        *forced = {Strategy::screen, 1, 0.01};
        CascadePlan &plan = forced->cascade;
        if (owner.pruning == PRUNING_BOUNDS) {
            if (DeviceBasis::applies(sample)) {
                TRY(basis.find(request.shard->sample(), half_range, request.threads,
                               pipeline.stream, err));
                plan = {CascadePlan::tiles, basis.components(), &basis};
            }
            if (sample.queries.max_length >= SHORTEST_POOLED &&
                PairScreen::suits(plan.screened(sample), 2))
                plan.kernel = CascadePlan::pooled_pairs;
            plan.tightens = PairScreen::suits(sample, 1);
            *forced = plan.is_weak() ? *forced : Strategy{Strategy::boxes, FINEST, 0.1};
        } else if (!ScreenPlan::uses_half2(sample) && ScreenPlan::suits_half_sums(sample)) {
            plan.kernel = CascadePlan::tiles_in_halves;
        }
        if (!suits(*forced, sample))
            *forced = {abandons_without_bounds() ? Strategy::abandoning : Strategy::every_cell};
        return 0;
    }

    int choose(Strategy *best, error *err) const
    {
        *best = {};
        if (owner.pruning != PRUNING_AUTO)
            return force(best, err);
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
        TRY(samples ? consider_components(best, &time, err) : 0);
        TRY(consider_kernels({}, samples, best, &time, err));
        return samples && abandons_without_bounds()
                   ? consider({Strategy::abandoning}, true, best, &time, err)
                   : 0;
    }
};

#endif
