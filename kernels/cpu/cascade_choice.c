#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/quantile.h"
#include "core/text.h"
#include "kernels/cpu/cascade.h"

/* Size n is boxes of 2^(n + 1) samples. */
enum { SIZES = 6, SAMPLED_QUERIES = 12, SAMPLED_COLUMNS = 1024, FEWEST_SAMPLED = 3 * MAX_LANES };

/* Sampling takes about twice the exact work of its pairs. */
static const double SAMPLED_SHARE = 0.015, WORTH_A_RISK = 0.85;

/* Of one kernel, for one pair, in the units of metric_pair_work. */
struct price {
    double in_a_block, picked; /* a picked pair's samples must be gathered for it alone */
    double surviving;
};

static struct price price_of(const struct workspace *space)
{
    const struct shape *shard = &space->shard->shape;
    const double work = metric_pair_work(&space->metric, shard, &space->queries->shape) +
                        40 * shape_mean_length(&space->queries->shape);
    const double gathering =
        3.0 * space->kernel->lanes * shape_mean_length(shard) * (double)shard->channels;
    return (struct price){work, work + gathering, 1};
}

static int measure_level(const struct workspace *exact, int64_t segment, struct range rows,
                         struct range series, const double *limits, struct price *price,
                         struct error *err)
{
    struct level level = {0};
    int rc = level_open(&level, exact, segment, rows, series, err);
    if (!rc) {
        block_compute(&level.space, (struct range){0, range_size(rows)},
                      (struct range){0, range_size(series)});
        int64_t surviving = 0;
        for (int64_t q = 0; q < range_size(rows); q++)
            for (int64_t i = 0; i < range_size(series); i++)
                surviving += exact->costs[q * exact->cost_stride + i] <= limits[q];
        *price = price_of(&level.space);
        price->surviving = (double)surviving / (double)(range_size(rows) * range_size(series));
    }
    level_close(&level);
    return rc;
}

static void take_quickest(const struct price prices[SIZES], int sizes, struct price exact,
                          struct cascade *cascade)
{
    double least = WORTH_A_RISK * exact.in_a_block;
    for (unsigned subset = 1; subset < 1U << sizes; subset++) {
        struct cascade tried = {true, .radius = cascade->radius};
        double time = 0, surviving = 1;
        for (int size = sizes - 1; size >= 0 && __builtin_popcount(subset) <= MOST_LEVELS; size--) {
            if (!(subset >> size & 1))
                continue;
            time += tried.levels ? surviving * prices[size].picked : prices[size].in_a_block;
            surviving = prices[size].surviving;
            tried.segments[tried.levels++] = (int64_t)2 << size;
        }
        time += surviving * exact.picked;
        if (time < least) {
            least = time;
            *cascade = tried;
        }
    }
}

static int choose_by_sample(struct cpu *cpu, const struct workspace *exact,
                            const struct batch *batch, struct error *err)
{
    const int64_t queries = batch->queries->shape.count, columns = range_size(batch->columns);
    const double pairs =
        SAMPLED_SHARE * fmax(cpu->base.expected_pairs, (double)(queries * columns));
    const int64_t tall = clamp64((int64_t)sqrt(pairs / 16), 1, min64(queries, SAMPLED_QUERIES));
    const int64_t wide = min64((int64_t)fmin(pairs / (double)tall, SAMPLED_COLUMNS), columns);
    if (tall * wide < FEWEST_SAMPLED)
        return 0;
    const struct range rows = {0, tall}, series = range_from((columns - wide) / 2, wide, columns);
    double limits[SAMPLED_QUERIES];
    block_compute(exact, rows, series);
    /* One more within a set, where a query may be its own nearest. */
    const int64_t place = min64(batch->k * wide / columns + (batch->query_folds != NULL), wide - 1);
    for (int64_t q = 0; q < tall; q++)
        limits[q] = nth_least(exact->costs + q * exact->cost_stride, wide, place);
    struct price prices[SIZES];
    int sizes = 0, rc = 0;
    for (; sizes < SIZES && !rc && level_fits(exact, (int64_t)2 << sizes) &&
           (sizes == 0 || prices[sizes - 1].surviving < 1);
         sizes++)
        rc = measure_level(exact, (int64_t)2 << sizes, rows, series, limits, &prices[sizes], err);
    if (!rc)
        take_quickest(prices, sizes, price_of(exact), &cpu->cascade);
    return rc;
}

int cascade_choose(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                   struct error *err)
{
    struct cascade *cascade = &cpu->cascade;
    *cascade = (struct cascade){true, .radius = exact->metric.radius};
    int rc = cpu->base.pruning == PRUNING_BOUNDS ? 0 : choose_by_sample(cpu, exact, batch, err);
    for (int64_t segment = 4; segment >= 2 && cpu->base.pruning == PRUNING_BOUNDS; segment /= 2)
        if (level_fits(exact, segment))
            cascade->segments[cascade->levels++] = segment;
    char *text = cpu->base.strategy, size[32];
    *text = '\0';
    for (int level = 0; level < cascade->levels; level++) {
        snprintf(size, sizeof size, "%s%d", level ? "" : "bounds from boxes of ",
                 (int)cascade->segments[level]);
        text_append(text, sizeof cpu->base.strategy, ", ", size);
    }
    return rc;
}
