#include "core/minirocket.h"

#include <math.h>
#include <string.h>

#include "core/elementary.h"
#include "core/quantile.h"
#include "core/random.h"
#include "core/range.h"

static double power(double base, int exponent)
{
    double product = 1;
    while (exponent-- > 0)
        product *= base;
    return product;
}

/* floor(widest^(k / 31)), by bisection, since pow() is not the same on every machine. */
static int32_t step_at(double widest, int k)
{
    const double limit = power(widest, k);
    int32_t low = 1, high = (int32_t)widest;
    while (low < high) {
        const int32_t middle = high - (high - low) / 2;
        if (power(middle, ROCKET_MOST_DILATIONS - 1) <= limit)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* The steps grow geometrically until a kernel spans the series. A step that occurs several times
 * gets more of the biases. */
static void choose_dilations(struct minirocket *self)
{
    const double widest = (double)(self->length - 1) / (ROCKET_TAPS - 1);
    struct dilation *dilations = self->dilations;
    int occurrences[ROCKET_MOST_DILATIONS] = {0}, count = 0;
    for (int k = 0; k < ROCKET_MOST_DILATIONS; k++) {
        const int32_t step = step_at(widest, k);
        if (count == 0 || step != dilations[count - 1].step)
            dilations[count++].step = step;
        occurrences[count - 1]++;
    }
    int left = ROCKET_BIASES;
    for (int d = 0; d < count; d++) {
        dilations[d].biases = occurrences[d] * ROCKET_BIASES / ROCKET_MOST_DILATIONS;
        left -= dilations[d].biases;
    }
    for (int d = 0, first = 0; d < count; d++) {
        dilations[d].biases += d < left;
        dilations[d].first_feature = first;
        first += dilations[d].biases * ROCKET_KERNELS;
    }
    self->dilation_count = count;
}

static bool has_channel(const struct convolution *convolution, int32_t channel)
{
    for (int i = 0; i < convolution->channel_count; i++)
        if (convolution->channels[i] == channel)
            return true;
    return false;
}

/* The number of channels is log-uniform. */
static void draw_channels(struct convolution *convolution, int64_t channels, struct random *random)
{
    const int64_t most = min64(channels, ROCKET_MOST_CHANNELS);
    const double drawn = elementary_exp(random_uniform(random) * elementary_log((double)most + 1));
    while (convolution->channel_count < clamp64((int64_t)drawn, 1, most)) {
        const int32_t channel = (int32_t)random_between(random, 0, channels - 1);
        if (!has_channel(convolution, channel))
            convolution->channels[convolution->channel_count++] = channel;
    }
}

/* The three taps run through all choices in lexicographic order. */
static void list_kernels(struct convolution *kernels)
{
    for (int a = 0; a < ROCKET_TAPS; a++)
        for (int b = a + 1; b < ROCKET_TAPS; b++)
            for (int c = b + 1; c < ROCKET_TAPS; c++)
                *kernels++ = (struct convolution){.taps = {a, b, c}};
}

void minirocket_draw(struct minirocket *self, int64_t count, int64_t channels, int64_t length,
                     uint64_t seed)
{
    memset(self, 0, sizeof *self);
    self->channels = (int32_t)channels;
    self->length = (int32_t)length;
    while (length >> self->dropped_bits > UINT16_MAX)
        self->dropped_bits++;
    choose_dilations(self);
    for (int i = 0; i < minirocket_convolutions(self); i++) {
        const int d = i / ROCKET_KERNELS, kernel = i % ROCKET_KERNELS;
        struct convolution *convolution = &self->convolutions[i];
        struct random random = random_start(seed, (uint64_t)i);
        if (kernel == 0)
            list_kernels(convolution);
        convolution->margin = (d + kernel) % 2 * ROCKET_MIDDLE_TAP * self->dilations[d].step;
        convolution->example = random_between(&random, 0, count - 1);
        draw_channels(convolution, channels, &random);
    }
}

void minirocket_fit_biases(struct minirocket *self, int convolution, const float *example,
                           double *scratch)
{
    const double golden_ratio = (sqrt(5) + 1) / 2;
    const struct dilation *dilation = &self->dilations[convolution / ROCKET_KERNELS];
    for (int time = 0; time < self->length; time++)
        scratch[time] = minirocket_output(&self->convolutions[convolution], example, self->length,
                                          dilation->step, time);
    const int first = dilation->first_feature + convolution % ROCKET_KERNELS * dilation->biases;
    for (int feature = first; feature < first + dilation->biases; feature++) {
        const float share = (float)fmod((feature + 1) * golden_ratio, 1);
        /* Adding 0 turns -0 into 0. */
        self->biases[feature] = (float)quantile(scratch, self->length, share) + 0.0F;
    }
}
