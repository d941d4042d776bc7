/* Reads the sets, and chooses between the grid join and the all-pairs join. */
#include "algo/join/join.h"

#include <float.h>
#include <math.h>

#include "algo/join/all_pairs.h"
#include "algo/join/grid/grid_join.h"
#include "algo/join/partition.h"
#include "algo/join/range_query.h"
#include "core/memory.h"
#include "core/samples.h"
#include "run/checkpoint.h"

static void warn_of_coarse_precision(const struct join *self)
{
    const struct metric *metric = join_metric(self);
    const struct source *a = join_source(self, 0), *b = join_source(self, 1);
    const double reach = metric->sum_roots ? self->threshold : sqrt(self->threshold);
    const double step = fmax(a->magnitude, b->magnitude) * FLT_EPSILON;
    if (metric->precision != PRECISION_F32)
        return;
    if (self->parameters->eps > 0 && reach < samples_smallest_safe(PRECISION_F32))
        context_warn(self->context,
                     "--eps is so small that its square loses digits in f32; use --precision f64");
    else if (!(a->dataset.fits_f32 && b->dataset.fits_f32) && step > reach / 1000)
        context_warn(
            self->context,
            "f32 rounds the largest values to steps of about %.2g, which is much beside --eps; "
            "use --precision f64",
            step);
}

/* Collective. Surveys both sets, and takes up any checkpoint. A rank keeps its partition of a set
 * if that fits and may be of use: the all-pairs join streams the first of two sets instead. */
static int survey(struct join *self, struct error *err)
{
    int rc = 0;
    for (int side = 0; side < join_sides(self) && !rc; side++) {
        const bool is_useful = side == join_last_side(self) || grid_join_is_possible(self);
        rc = partition_survey(self, side, is_useful && partition_fits(self, side), err);
    }
    rc = rc ? rc : comparison_conclude_survey(&self->comparison, err);
    rc = rc ? rc : checkpoint_track_shared(self->context, &self->cursor, sizeof self->cursor, err);
    if (!rc)
        warn_of_coarse_precision(self);
    return rc;
}

/* Collective. A grid divides space among all ranks, so it has no query groups; and the groups are
 * formed before a sample can tell whether a grid would help. */
static int form_groups(struct join *self, struct error *err)
{
    if (!grid_join_is_possible(self))
        return comparison_form_groups(&self->comparison,
                                      partition_listed(self, join_shape(self, 1)->count), err);
    if (self->context->resources.query_groups <= 1)
        return 0;
    return fail(err, ERR_USAGE,
                "--query-groups cannot apply to a join that may use a grid; drop it, or add "
                "--index none");
}

static int find_pairs(struct join *self, struct error *err)
{
    bool is_done = false;
    range_query_declare(self);
    int rc = grid_join_check_index(self, err);
    rc = rc ? rc : form_groups(self, err);
    rc = rc || context_is_dry(self->context) ? rc : survey(self, err);
    rc = rc || !grid_join_is_possible(self) ? rc : grid_join_run(self, &is_done, err);
    if (!rc && !is_done) {
        join_announce_index(self, false);
        rc = all_pairs_run(self, err);
    }
    /* A dry run read its samples point by point. A job that holds its partitions need not. */
    if (!rc && context_is_dry(self->context) && partition_fits(self, 0))
        self->context->forecast->start -= self->sampling_seconds;
    return rc;
}

/* Collective. All ranks agree on `rc`, and get the figures. */
static int sum_figures(const struct join *self, int rc, struct error *err)
{
    struct totals all = {{self->pairs, self->candidates},
                         {(double)self->candidates, -(double)self->candidates}};
    context_enter(self->context, PHASE_REDUCE);
    rc = team_total(self->context->team, rc, &all, err);
    self->figures->pairs = all.sums[0];
    self->figures->candidates = all.sums[1];
    self->figures->candidates_busiest_rank = (uint64_t)all.largest[0];
    self->figures->candidates_idlest_rank = (uint64_t)-all.largest[1];
    return rc;
}

int join_run(struct context *context, const struct join_parameters *parameters,
             struct source *first, struct source *last, const struct join_sink *sink,
             struct join_figures *figures, struct error *err)
{
    struct join self = {context, parameters, sink, figures,
                        .threshold = metric_threshold(&parameters->metric, parameters->eps)};
    *figures = (struct join_figures){0};
    int rc = comparison_open(&self.comparison, context, &parameters->metric, last, first,
                             &sink->base, err);
    rc = sum_figures(&self, rc ? rc : find_pairs(&self, err), err);
    comparison_close(&self.comparison);
    subsets_free(self.own);
    return rc;
}
