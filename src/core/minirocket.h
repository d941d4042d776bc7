/* minirocket.h - the parameters of MiniRocket (Dempster, Schmidt and Webb, 2021), and the
 * definition of its features, which every back end must meet to the bit.
 *
 * A kernel has nine taps, of weight 2 at three places and -1 elsewhere. A convolution is one kernel
 * at one dilation, summed over some channels. Each has several biases, and a feature counts the
 * convolution's outputs that are above one bias. Features are ordered by dilation, kernel and bias.
 */
#ifndef CORE_MINIROCKET_H
#define CORE_MINIROCKET_H
#include <stdbool.h>
#include <stdint.h>

#include "core/portable.h"

enum {
    ROCKET_TAPS = 9,
    ROCKET_MIDDLE_TAP = 4,
    ROCKET_KERNELS = 84,
    ROCKET_BIASES = 119, /* of one kernel, over all dilations */
    ROCKET_FEATURES = ROCKET_KERNELS * ROCKET_BIASES,
    ROCKET_MOST_DILATIONS = 32,
    ROCKET_MOST_CHANNELS = 9, /* in one convolution */
};

struct dilation {
    int32_t step;   /* samples between two taps */
    int32_t biases; /* of each kernel */
    int32_t first_feature;
};

struct convolution {
    int32_t taps[3]; /* those of weight 2, ascending */
    int32_t margin;  /* outputs at each end that are not counted: 0, or 4 steps */
    int32_t channel_count, channels[ROCKET_MOST_CHANNELS];
    int64_t example; /* the training series that gives the biases */
};

/* It holds no pointers, so it can be copied to a device. */
struct minirocket {
    int32_t channels, length; /* of every series */
    int32_t dropped_bits;     /* low bits that a count loses to fit 16; 0 up to length 65,535 */
    int32_t dilation_count;
    struct dilation dilations[ROCKET_MOST_DILATIONS];
    struct convolution convolutions[ROCKET_MOST_DILATIONS * ROCKET_KERNELS];
    float biases[ROCKET_FEATURES]; /* never -0 */
};

/* Sets everything but the biases, for `count` training series of at least ROCKET_TAPS samples. */
void minirocket_draw(struct minirocket *self, int64_t count, int64_t channels, int64_t length,
                     uint64_t seed);

/* Sets the biases of one convolution to quantiles of its outputs on `example`. `scratch` has room
 * for a channel. */
void minirocket_fit_biases(struct minirocket *self, int convolution, const float *example,
                           double *scratch);

static inline int minirocket_convolutions(const struct minirocket *self)
{
    return self->dilation_count * ROCKET_KERNELS;
}

/* What a tap sees when the middle one is at `time`. Series are padded with zeros. */
PORTABLE float minirocket_sample(const float *channel, int length, int step, int time, int tap)
{
    const int at = time + (tap - ROCKET_MIDDLE_TAP) * step;
    return (unsigned)at < (unsigned)length ? channel[at] : 0;
}

/* The output of a kernel whose weights are all -1. */
PORTABLE float minirocket_base(const float *channel, int length, int step, int time)
{
    float sum = -minirocket_sample(channel, length, step, time, ROCKET_MIDDLE_TAP);
    for (int tap = 0; tap < ROCKET_TAPS; tap++)
        if (tap != ROCKET_MIDDLE_TAP)
            sum -= minirocket_sample(channel, length, step, time, tap);
    return sum;
}

/* One output of a convolution. The order of its roundings is that of the authors' code. */
PORTABLE float minirocket_output(const struct convolution *convolution, const float *series,
                                 int length, int step, int time)
{
    float total = 0;
    for (int i = 0; i < convolution->channel_count; i++) {
        const float *channel = series + (int64_t)convolution->channels[i] * length;
        float sum = minirocket_base(channel, length, step, time);
        for (int k = 0; k < 3; k++)
            sum += 3 * minirocket_sample(channel, length, step, time, convolution->taps[k]);
        total += sum;
    }
    return total;
}

#endif
