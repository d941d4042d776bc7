/* The features of `minirocket`; see core/minirocket.h. Every rank draws the same convolutions, and
 * fits the biases of those whose example lies in its shard. */
#include "algo/linear/minirocket.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/minirocket.h"
#include "core/parallel.h"

struct rocket_encoder {
    struct encoder base;
    int threads;
    struct minirocket *rocket;
    const struct series_set *observed; /* during a call of `observe` */
};

static int fit_convolution(void *state, int64_t index, struct error *err)
{
    const struct rocket_encoder *self = state;
    const struct series_set *set = self->observed;
    const int64_t example = self->rocket->convolutions[index].example - set->first_id;
    if (example < 0 || example >= set->shape.count)
        return 0;
    double *scratch = allocate(self->rocket->length, sizeof *scratch, "MiniRocket's biases", err);
    if (!scratch)
        return ERR_RESOURCE;
    minirocket_fit_biases(self->rocket, (int)index, series_values(set, example), scratch);
    free(scratch);
    return 0;
}

static int observe(struct encoder *encoder, const struct series_set *set, struct error *err)
{
    struct rocket_encoder *self = (struct rocket_encoder *)encoder;
    self->observed = set;
    return in_parallel(self->threads, minirocket_convolutions(self->rocket), fit_convolution, self,
                       err);
}

static void save(const struct encoder *encoder, double *state)
{
    for (int i = 0; i < ROCKET_FEATURES; i++)
        state[i] = ((const struct rocket_encoder *)encoder)->rocket->biases[i];
}

static void restore(struct encoder *encoder, const double *state)
{
    for (int i = 0; i < ROCKET_FEATURES; i++)
        ((struct rocket_encoder *)encoder)->rocket->biases[i] = (float)state[i];
}

static int combine(struct encoder *encoder, struct team *team, struct error *err)
{
    double *wide = allocate(ROCKET_FEATURES, sizeof *wide, "MiniRocket's biases", err);
    if (!wide)
        return ERR_RESOURCE;
    save(encoder, wide);
    const int rc = team_sum_disjoint(team, 0, wide, ROCKET_FEATURES, err);
    restore(encoder, wide);
    free(wide);
    return rc;
}

static int encode(const struct encoder *encoder, const struct series_set *set,
                  struct features *matrix, int64_t first_row, struct error *err)
{
    return matrix->transform(matrix, first_row, ((const struct rocket_encoder *)encoder)->rocket,
                             set, err);
}

static int check_inputs(const struct linear_task *task, struct error *err)
{
    const struct source *any = task->train ? task->train : task->test;
    if (task->parameters->metric.precision != PRECISION_F32)
        return fail(err, ERR_USAGE,
                    "--classifier minirocket is defined in float32; leave out --precision");
    const int rc = linear_check_shapes("minirocket", task, err);
    if (rc || source_shape(any)->max_length >= ROCKET_TAPS)
        return rc;
    return fail(err, ERR_INPUT,
                "%s has series of length %" PRId64
                ", but MiniRocket's kernels have length %d; use another --classifier, or pad them",
                any->dataset.name, source_shape(any)->max_length, ROCKET_TAPS);
}

int minirocket_do(struct context *context, struct linear_task *task, struct error *err)
{
    const struct encoder_origin origin = linear_origin(task);
    const struct shape *shape = &origin.train;
    /* A comparison costs about as much as a cell of DTW, and summing channels as much again. */
    const double work = (double)shape->max_length * ROCKET_FEATURES * (shape->channels > 1 ? 2 : 1);
    const double series_bytes = (double)(shape->channels * shape->max_length) * sizeof(float);
    struct rocket_encoder self = {
        {.name = "minirocket",
         .features = ROCKET_FEATURES,
         .pooled = 1,
         .may_use_ridge = true,
         .state_size = ROCKET_FEATURES,
         .work = work,
         .bytes = sizeof *self.rocket + FEATURE_LANES * series_bytes,
         .thread_bytes = FEATURE_SCRATCH_BYTES + (double)shape->max_length * sizeof(double),
         .observe = observe,
         .combine = combine,
         .encode = encode,
         .save = save,
         .restore = restore},
        context->resources.threads,
        .rocket = allocate(1, sizeof *self.rocket, "MiniRocket's parameters", err)};
    int rc = self.rocket ? check_inputs(task, err) : ERR_RESOURCE;
    rc = team_agree(context->team, rc, err);
    if (!rc) {
        minirocket_draw(self.rocket, shape->count, shape->channels, shape->max_length, origin.seed);
        rc = linear_fit_predict(context, task, &self.base, err);
    }
    free(self.rocket);
    return rc;
}
