/* The features of `softmax` are the samples, rounded to a grid that follows each channel's range in
 * the training set. */
#include "algo/linear/softmax.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* The range takes 255 x 64 steps, which holds the bytes of an image exactly. It lies in the middle
 * of the 16 bits, so a test sample is clipped only if it is 1.5 ranges beyond either end. */
enum { RANGE_STEPS = 255 * 64, LOWEST_STEP = (UINT16_MAX - RANGE_STEPS) / 2 };

struct sample_encoder {
    struct encoder base;
    int threads;
    int64_t channels, length;
    double *extremes; /* each channel's highest sample, and then each one's negated lowest */
};

static int observe(struct encoder *encoder, const struct series_set *set, struct error *err)
{
    const struct sample_encoder *self = (struct sample_encoder *)encoder;
    (void)err;
    for (int64_t row = 0; row < set->shape.count * self->channels; row++) {
        double *highest = &self->extremes[row % self->channels];
        double high = *highest, low = -highest[self->channels];
#pragma omp simd reduction(max : high) reduction(min : low)
        for (int64_t at = row * self->length; at < (row + 1) * self->length; at++) {
            const double sample = series_sample(set, set->values, at);
            high = sample > high ? sample : high;
            low = sample < low ? sample : low;
        }
        *highest = high;
        highest[self->channels] = -low;
    }
    return 0;
}

static int combine(struct encoder *encoder, struct team *team, struct error *err)
{
    const struct sample_encoder *self = (struct sample_encoder *)encoder;
    return team_max(team, 0, self->extremes, (int)(2 * self->channels), err);
}

static void encode_series(const struct sample_encoder *self, const struct series_set *set,
                          int64_t index, uint16_t *row)
{
    const void *samples = series_values(set, index);
    for (int64_t channel = 0; channel < self->channels; channel++) {
        const double low = -self->extremes[self->channels + channel];
        const double range = self->extremes[channel] - low, divisor = range > 0 ? range : INFINITY;
        for (int64_t at = channel * self->length; at < (channel + 1) * self->length; at++) {
            const double step =
                (series_sample(set, samples, at) - low) / divisor * RANGE_STEPS + LOWEST_STEP + 0.5;
            row[at] = (uint16_t)(step < 0 ? 0 : step > UINT16_MAX ? UINT16_MAX : step);
        }
    }
}

static int encode(const struct encoder *encoder, const struct series_set *set,
                  struct features *matrix, int64_t first_row, struct error *err)
{
    const struct sample_encoder *self = (const struct sample_encoder *)encoder;
    const int64_t count = set->shape.count;
    uint16_t *rows = allocate(count * matrix->columns, sizeof *rows, "features", err);
    if (!rows)
        return ERR_RESOURCE;
#pragma omp parallel for num_threads(self->threads)
    for (int64_t i = 0; i < count; i++)
        encode_series(self, set, i, rows + i * matrix->columns);
    const int rc = matrix->store(matrix, (struct range){first_row, first_row + count}, rows, err);
    free(rows);
    return rc;
}

static void save(const struct encoder *encoder, double *state)
{
    memcpy(state, ((const struct sample_encoder *)encoder)->extremes,
           (size_t)encoder->state_size * sizeof *state);
}

static void restore(struct encoder *encoder, const double *state)
{
    memcpy(((struct sample_encoder *)encoder)->extremes, state,
           (size_t)encoder->state_size * sizeof *state);
}

int softmax_do(struct context *context, struct linear_task *task, struct error *err)
{
    const double work_per_sample = 30;
    const struct shape shape = linear_origin(task).train;
    const int64_t channels = shape.channels, length = shape.max_length;
    int rc = team_agree(context->team, linear_check_shapes("softmax", task, err), err);
    if (rc)
        return rc;
    struct sample_encoder self = {
        {.name = "softmax",
         .features = channels * length,
         .pooled = length,
         .state_size = 2 * channels,
         .work = work_per_sample * (double)(channels * length),
         .bytes = 2 * (double)channels * sizeof *self.extremes,
         .observe = observe,
         .combine = combine,
         .encode = encode,
         .save = save,
         .restore = restore},
        context->resources.threads,
        channels,
        length,
        allocate(2 * channels, sizeof *self.extremes, "the channels' ranges", err)};
    for (int64_t i = 0; self.extremes && i < 2 * channels; i++)
        self.extremes[i] = -INFINITY;
    rc = team_agree(context->team, self.extremes ? 0 : ERR_RESOURCE, err);
    rc = rc ? rc : linear_fit_predict(context, task, &self.base, err);
    free(self.extremes);
    return rc;
}
