/* cascade.cuh - a block's bounds from half precision, in one stage or in two.
 *
 * The first stage screens every pair. With many channels it is quicker on a few principal
 * components, or with its cells pooled. Such a bound is weak, so a second stage may screen the
 * pairs that it leaves again, on all channels and cells. */
#ifndef KERNELS_CUDA_PRUNE_CASCADE_CUH
#define KERNELS_CUDA_PRUNE_CASCADE_CUH
#include <stdio.h>

#include "kernels/cuda/prune/projection.cuh"

/* By default it is a Screen of all channels, with no second stage. */
struct CascadePlan {
    /* Of the first stage: a Screen, which takes tiles of pairs, or a PairScreen. */
    enum Kernel { tiles, tiles_in_halves, pairs, pooled_pairs };
    static constexpr int KERNELS = pooled_pairs + 1;

    Kernel kernel = tiles;
    int components = 0; /* of the first stage; 0 for all channels */
    const DeviceBasis *basis = nullptr;
    bool tightens = false; /* there is a second stage */
    double tightened = 0;  /* the share of all pairs that it is expected to take */

    /* As in PairScreen, or 0 for a Screen. */
    int pool() const { return kernel == pooled_pairs ? 2 : kernel == pairs; }
    bool in_halves() const { return kernel == tiles_in_halves; }
    bool is_weak() const { return components > 0 || kernel == pooled_pairs; }

    /* The block as the first stage sees it. */
    PairBlock screened(PairBlock block) const
    {
        if (components > 0)
            block.queries.channels = block.training.channels = components + 1;
        return block;
    }

    bool suits(const PairBlock &block) const
    {
        return (components == 0 || DeviceBasis::applies(block)) &&
               (!tightens || PairScreen::suits(block, 1)) &&
               (pool() ? PairScreen::suits(screened(block), pool())
                       : ScreenPlan(screened(block)).is_possible());
    }

    /* Of the first stage, for one plane, in the units of Plan::time. */
    int first_time(const PairBlock &block, double *time, error *err) const
    {
        if (!pool())
            return ScreenPlan(screened(block), in_halves()).estimate_time(time, err);
        *time = PairScreen::estimate_time(screened(block), pool());
        return 0;
    }

    double second_time(PairBlock block) const
    {
        block.pairs_in_flight = int64_t(tightened * double(block.pairs_in_flight));
        return tightens ? PairScreen::estimate_time(block, 1) : 0;
    }

    void describe(const PairBlock &block, char *text, size_t size) const
    {
        static const char *const names[KERNELS] = {"screen on tensor cores",
                                                   "screen on tensor cores, with sums in halves",
                                                   "screen of single pairs", "pooled bounds"};
        const char *then = tightens ? ", then a screen" : "";
        if (components > 0)
            snprintf(text, size, "%sbounds from %d principal components%s",
                     pool() > 1 ? "pooled " : "", uint8_t(components), then);
        else
            snprintf(text, size, "%s%s",
                     kernel == tiles && ScreenPlan::uses_half2(block) ? "screen in half2"
                                                                      : names[kernel],
                     then);
    }
};

template <class T>
class Cascade
{
public:
    struct Output {
        T *bounds;
        float *spare;       /* as many numbers, for bounds that are not yet final */
        bool has_square;    /* as in Screen::start */
        bool is_last_plane; /* the bounds of doubles are complete only after this one */
    };

    /* The first stage, for one plane. */
    int start(const ScreenInput<T> &input, const CascadePlan &plan, const Output &output,
              error *err)
    {
        if (plan.components > 0)
            return start_projected(input, plan, output, err);
        if (plan.pool())
            return whole.start_pairs(input, plan, output.bounds, err);
        if constexpr (sizeof(T) == sizeof(float)) {
            return whole.start_tiles(input, plan, output.has_square, output.bounds, err);
        } else {
            TRY(whole.start_tiles(input, plan, output.has_square, output.spare, err));
            return output.is_last_plane ? Screen::widen(input, output.spare, output.bounds, err)
                                        : 0;
        }
    }

    /* The second stage. */
    int tighten(const ScreenInput<T> &input, const CascadePlan &plan, const Chosen<T> &chosen,
                T *bounds, error *err)
    {
        TRY(plan.components > 0 ? whole.pairs.round(input, err) : 0);
        return whole.pairs.start(input, 1, &chosen, bounds, err);
    }

private:
    struct Screens {
        Screen tiles;
        PairScreen pairs;

        template <class Sample>
        int start_tiles(const ScreenInput<Sample> &input, const CascadePlan &plan, bool has_square,
                        float *bounds, error *err)
        {
            return tiles.start(input, ScreenPlan(input.block, plan.in_halves()), has_square, bounds,
                               err);
        }

        template <class Sample>
        int start_pairs(const ScreenInput<Sample> &input, const CascadePlan &plan, Sample *bounds,
                        error *err)
        {
            TRY(pairs.round(input, err));
            return pairs.start<Sample>(input, plan.pool(), nullptr, bounds, err);
        }
    };

    int start_projected(const ScreenInput<T> &input, const CascadePlan &plan, const Output &output,
                        error *err)
    {
        const DeviceBasis &basis = *plan.basis;
        const PairBlock &original = input.block;
        ColumnKey key = input.key;
        key.shard = key.shard * (MOST_COMPONENTS + 1) + plan.components;
        TRY(queries.make(input, input.queries, original.queries.max_length, basis, plan.components,
                         err));
        if (!same_columns(projected_columns, key)) {
            projected_columns = {};
            TRY(training.make(input, input.training, original.training.max_length, basis,
                              plan.components, err));
            projected_columns = key;
        }

        metric in_floats = *original.measure;
        in_floats.precision = PRECISION_F32;
        PairBlock block = plan.screened(original);
        block.measure = &in_floats;
        const ScreenInput<float> reduced = {block,          basis.projected_range, key,
                                            queries.source, training.source,       input.stream};
        TRY(plan.pool()
                ? projected.start_pairs(reduced, plan, output.spare, err)
                : projected.start_tiles(reduced, plan, output.has_square, output.spare, err));

        projection_slack slack = projection_slack_for(&basis.found(), original.measure,
                                                      &original.training, &original.queries);
        slack.unit = 1 / input.range.scale;
        const UnprojectJob<T> job = {output.spare,
                                     queries.squares(),
                                     training.squares(),
                                     output.bounds,
                                     original.queries.count,
                                     original.training.count,
                                     slack,
                                     (basis.found().rounding + FLT_EPSILON) * (1 + FLT_EPSILON)};
        return launch(unproject<T>, ceil_div(job.queries * job.columns, REPACK_THREADS),
                      REPACK_THREADS, input.stream, job, err);
    }

    Screens whole, projected; /* for all channels, and for principal components */
    ProjectedSet queries, training;
    ColumnKey projected_columns = {}; /* what `training` holds */
};

#endif
