#include "kernels/cpu/cascade_choice.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/text.h"
#include "kernels/cpu/cascade_sample.h"
#include "kernels/cpu/level.h"
#include "kernels/cpu/projection_choice.h"

enum { LARGEST_SEGMENT = 64 };

/* The share of all pairs that is sampled for boxes, at about twice the exact work for each; and the
 * share of the unpruned time that a cascade's estimate must stay below. */
static const double SAMPLED_SHARE = 0.004, MOST_TIME_SHARE = 0.95;

static int measure_boxes(const struct cpu *cpu, const struct workspace *exact,
                         const struct batch *batch, struct sample *sample, struct error *err)
{
    struct workspace members = *exact; /* borrows its buffers */
    members.columns = (struct order){.indices = sample->members};
    block_compute(&members, sample->rows, sample->series);
    for (int64_t q = 0; q < range_size(sample->rows); q++) {
        double row[SAMPLED_COLUMNS];
        const int64_t count =
            sample_admit(sample, batch, q, exact->costs + q * exact->cost_stride, row);
        sample->limits[q] = fmin(sample_guess_limit(sample, batch, row, count),
                                 batch->limits ? batch->limits[q] : INFINITY);
    }
    sample_take_exact(sample, exact);
    int rc = 0;
    for (struct level_kind kind = {.segment = LARGEST_SEGMENT}; kind.segment >= 2 && !rc;
         kind.segment /= 2)
        if (level_fits(exact, kind))
            rc = sample_add_candidate(sample, cpu, &members, kind, err);
    return rc;
}

/* For a job that is too small to sample. Without a band, about a dozen boxes for each series make
 * recordings two or three times as quick, and noise at most a fifth slower. */
static void choose_untried(struct cascade *cascade, const struct workspace *exact,
                           const struct batch *batch)
{
    enum { FEWEST_BOXES_UNTRIED = 10, FINEST = 4, COARSEST = 16 };
    const struct shape *shard = &exact->shard->shape, *queries = &exact->queries->shape;
    if (range_size(batch->columns) <= exact->kernel->lanes ||
        metric_is_banded(&exact->metric, shard, queries) ||
        metric_uses_elastic_kernel(&exact->metric))
        return;
    const int64_t length = min64(shard->min_length, queries->min_length);
    struct level_kind kind = {.segment = COARSEST};
    while (kind.segment * FEWEST_BOXES_UNTRIED > length)
        kind.segment /= 2;
    if (kind.segment >= FINEST && level_fits(exact, kind))
        cascade->kinds[cascade->levels++] = kind;
}

static int choose_by_sample(struct cpu *cpu, const struct workspace *exact,
                            const struct batch *batch, struct error *err)
{
    const double pairs = fmax(cpu->base.expected_pairs,
                              (double)(batch->queries->shape.count * range_size(batch->columns)));
    /* Without a cascade the elastic kernel still abandons, which usually leaves about this share.
     */
    double least = metric_abandons_without_bounds(&exact->metric, exact->shard->shape.channels)
                       ? 0.3
                       : MOST_TIME_SHARE;
    struct sample sample = {0};
    int rc = level_fits(exact, (struct level_kind){.segment = 2})
                 ? sample_create(&sample, exact, batch, SAMPLED_SHARE * pairs, err)
                 : 0;
    if (range_size(sample.rows) > 0)
        rc = measure_boxes(cpu, exact, batch, &sample, err);
    else
        choose_untried(&cpu->cascade, exact, batch);
    if (!rc)
        sample_take_quickest(&sample, &least, &cpu->cascade);
    free(sample.exact.shares);
    return rc ? rc : projection_choose(cpu, exact, batch, pairs, least, err);
}

/* For PRUNING_BOUNDS: every kind of level that applies. */
static int choose_all_kinds(struct cpu *cpu, const struct workspace *exact,
                            const struct batch *batch, struct error *err)
{
    const int64_t components = clamp64(exact->shard->shape.channels / 2 - 1, 1, MOST_COMPONENTS);
    const struct level_kind kinds[MOST_LEVELS] = {
        {.segment = 4}, {.segment = 2}, {.components = components}};
    for (int i = 0; i < MOST_LEVELS; i++)
        if (level_fits(exact, kinds[i]))
            cpu->cascade.kinds[cpu->cascade.levels++] = kinds[i];
    return level_fits(exact, kinds[MOST_LEVELS - 1])
               ? projection_find_basis(cpu, exact, batch, components, err)
               : 0;
}

static void describe(const struct cascade *cascade, char *text, size_t size)
{
    *text = '\0';
    for (int level = 0; level < cascade->levels; level++) {
        const struct level_kind *kind = &cascade->kinds[level];
        const bool is_first_box = kind->segment && level == 0;
        const bool is_last_projection = kind->components && level == cascade->levels - 1;
        char item[64];
        snprintf(item, sizeof item, "%s%s%d%s", level ? "" : "bounds from ",
                 is_first_box ? "boxes of " : "", (int)(kind->segment + kind->components),
                 is_last_projection ? " principal components" : "");
        text_append(text, size, kind->components && level && kind[-1].segment ? " and from " : ", ",
                    item);
    }
}

int cascade_choose(struct cpu *cpu, const struct workspace *exact, const struct batch *batch,
                   struct error *err)
{
    cpu->cascade = (struct cascade){true, .metric = exact->metric};
    const int rc = cpu->base.pruning == PRUNING_BOUNDS ? choose_all_kinds(cpu, exact, batch, err)
                                                       : choose_by_sample(cpu, exact, batch, err);
    describe(&cpu->cascade, cpu->base.strategy, sizeof cpu->base.strategy);
    return rc;
}
