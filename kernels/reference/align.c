/* The definition in kernels/aligner.h, written down plainly, with each pair's whole cost matrix. */
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/reference/reference.h"

/* One path of a member and its centre. */
struct alignment {
    const struct metric *metric;
    struct moment x, y; /* the member and the centre, or their derivatives */
    int64_t channels;
    double *matrix;
};

static double *stored(const struct alignment *self, int64_t i, int64_t j)
{
    return &self->matrix[i * self->y.length + j];
}

static double cost_at(const struct alignment *self, int64_t i, int64_t j)
{
    return i < 0 && j < 0 ? 0 : i < 0 || j < 0 ? INFINITY : *stored(self, i, j);
}

static bool is_elastic(const struct alignment *self)
{
    const struct metric rest = metric_after_derivative(self->metric);
    return metric_uses_elastic_kernel(&rest);
}

static double cell(const struct alignment *self, int64_t i, int64_t j, double diagonal, double up,
                   double left)
{
    const struct moment x = {self->x.values, self->x.length, i},
                        y = {self->y.values, self->y.length, j};
    if (is_elastic(self))
        return reference_elastic_cell(self->metric, x, y, self->channels, diagonal, up, left);
    const struct band band = metric_band(self->metric, x.length, y.length);
    return j - i < band.low || j - i > band.high
               ? INFINITY
               : reference_cell(self->metric->precision, fmin(diagonal, fmin(up, left)), x, y,
                                self->channels);
}

/* Moves from a cell to the one before it on the path. */
static void step_back(const struct alignment *self, int64_t *i, int64_t *j)
{
    double diagonal = cost_at(self, *i - 1, *j - 1), up = cost_at(self, *i - 1, *j),
           left = cost_at(self, *i, *j - 1);
    if (is_elastic(self)) {
        diagonal = cell(self, *i, *j, diagonal, INFINITY, INFINITY);
        up = cell(self, *i, *j, INFINITY, up, INFINITY);
        left = cell(self, *i, *j, INFINITY, INFINITY, left);
    }
    const bool takes_diagonal = diagonal <= up && diagonal <= left;
    *i -= takes_diagonal || up <= left;
    *j -= takes_diagonal || up > left;
}

/* For each sample of the centre, the member's samples that meet it. */
static void find_runs(const struct alignment *self, struct range *runs)
{
    const int64_t n = self->x.length, m = self->y.length;
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < m; j++)
            *stored(self, i, j) = cell(self, i, j, cost_at(self, i - 1, j - 1),
                                       cost_at(self, i - 1, j), cost_at(self, i, j - 1));
    for (int64_t i = n - 1, j = m - 1, later = m; j >= 0; step_back(self, &i, &j)) {
        if (j < later)
            runs[j].end = i + 1;
        runs[j].begin = i;
        later = j;
    }
}

static void add_run(const struct alignment *self, int64_t channel, struct range run,
                    struct sum_scale scale, struct sample_sum *sum)
{
    double term = 0;
    for (int64_t i = run.end - 1; i >= run.begin; i--) {
        term += sample_at(self->metric->precision, self->x.values, channel * self->x.length + i);
        term = self->metric->precision == PRECISION_F32 ? (float)term : term;
    }
    const double high = rint(term * scale.high);
    sum->count += (uint64_t)range_size(run);
    sum->high += (uint64_t)(int64_t)high;
    sum->low += (uint64_t)llrint((term * scale.high - high) * scale.low);
}

struct scratch {
    double *room, *matrix;
    struct range *runs;
};

static void add_member(const struct engine *engine, const struct align_batch *batch, int64_t center,
                       int64_t member, const struct scratch *scratch)
{
    const struct metric *metric = &engine->metric;
    const struct series_set *shard = engine->shard;
    const int64_t paths = metric_paths(metric, shard->shape.channels),
                  channels = shard->shape.channels / paths;
    const int64_t shortening = metric_traits(metric)->takes_derivative ? DERIVATIVE_SHORTENS : 0;
    struct sample_sum *sum =
        batch->sums +
        (shape_start(&batch->centers->shape, center) - center * shortening) * shard->shape.channels;
    exact_sum_add(&batch->costs[center],
                  reference_pair(metric, batch->centers, center, shard, member, scratch->room));
    for (int64_t path = 0; path < paths; path++) {
        const struct alignment alignment = {
            metric, reference_channels(metric, shard, member, path, scratch->room),
            reference_channels(metric, batch->centers, center, path,
                               scratch->room + channels * shard->shape.max_length),
            channels, scratch->matrix};
        find_runs(&alignment, scratch->runs);
        for (int64_t c = 0; c < channels; c++)
            for (int64_t j = 0; j < alignment.y.length; j++)
                add_run(&alignment, c, scratch->runs[j], batch->scale, sum++);
    }
}

int reference_align(struct engine *engine, const struct align_batch *batch, struct error *err)
{
    const char *what = "a cost matrix";
    const struct shape *members = &engine->shard->shape, *centers = &batch->centers->shape;
    const struct scratch scratch = {
        allocate(reference_room(centers, members), sizeof(double), what, err),
        allocate(members->max_length * centers->max_length, sizeof(double), what, err),
        allocate(centers->max_length, sizeof(struct range), what, err)};
    const int rc = scratch.room && scratch.matrix && scratch.runs ? 0 : ERR_RESOURCE;
    for (int64_t center = 0; center < centers->count && !rc; center++)
        for (int64_t i = batch->starts[center];
             i < batch->starts[center + 1] && !batch->is_skipped[center]; i++)
            add_member(engine, batch, center, batch->members[i], &scratch);
    free(scratch.room);
    free(scratch.matrix);
    free(scratch.runs);
    return rc;
}
