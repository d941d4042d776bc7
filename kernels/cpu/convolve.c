/* Time is cut into tiles. The 84 kernels of a dilation share a table of each channel's terms, so an
 * output costs three additions. A tile's outputs then stay in registers while they are compared
 * with each bias. */
#include "kernels/cpu/convolve.h"

#include <string.h>

#include "core/minirocket.h"
#include "kernels/cpu/vector.h"
#include "kernels/features.h"

/* The instants of a tile take half of the registers. */
enum { TILE = VECTOR_BYTES == 64 ? 16 : 8, TABLES = 64 };

/* Every second kernel has the same margin, so there is a base for each parity. It is -infinity
 * where an output is not counted. */
struct table {
    vector base[2][TILE], tripled[ROCKET_TAPS][TILE];
};

/* The tables are a direct-mapped cache, so that any number of channels fits. */
struct scratch {
    struct table tables[TABLES];
    integers counts[ROCKET_FEATURES]; /* of this dilation */
    int32_t channel_of[TABLES];       /* -1 for an unused table */
};

_Static_assert(sizeof(struct scratch) <= FEATURE_SCRATCH_BYTES, "the scratch is too small");
_Static_assert((int)LANES <= (int)FEATURE_LANES, "the padding is not declared");

struct tile {
    const struct convolve_task *task;
    struct scratch *scratch;
    const struct dilation *dilation;
    const struct convolution *kernels; /* of that dilation */
    int start;
};

static bool is_counted(const struct tile *tile, int parity, int time)
{
    const int margin = tile->kernels[parity].margin;
    return time >= margin && time < tile->task->rocket->length - margin;
}

static void fill_table(const struct tile *tile, int32_t channel, struct table *table)
{
    const int length = tile->task->rocket->length, step = tile->dilation->step;
    const vector *samples = (const vector *)tile->task->samples + (int64_t)channel * length;
    for (int i = 0, time = tile->start; i < TILE; i++, time++) {
        vector base = time < length ? -samples[time] : broadcast(0);
        UNROLLED
        for (int tap = 0; tap < ROCKET_TAPS; tap++) {
            const int at = time + (tap - ROCKET_MIDDLE_TAP) * step;
            const vector sample = at >= 0 && at < length ? samples[at] : broadcast(0);
            if (tap != ROCKET_MIDDLE_TAP)
                base -= sample;
            table->tripled[tap][i] = 3 * sample;
        }
        for (int parity = 0; parity < 2; parity++)
            table->base[parity][i] = is_counted(tile, parity, time) ? base : broadcast(-INFINITY);
    }
}

static inline const struct table *table_of(const struct tile *tile, int32_t channel)
{
    const uint32_t slot = (uint32_t)channel % TABLES;
    if (__builtin_expect(tile->scratch->channel_of[slot] != channel, 0)) {
        tile->scratch->channel_of[slot] = channel;
        fill_table(tile, channel, &tile->scratch->tables[slot]);
    }
    return &tile->scratch->tables[slot];
}

/* Computes a kernel's outputs on one channel, at `count` instants of the tile from `first` on. With
 * `adds`, they are added to those of earlier channels. */
SPECIALISED void convolve(const struct tile *tile, int kernel, int32_t channel, int first,
                          int count, bool adds, vector *outputs)
{
    const struct table *table = table_of(tile, channel);
    const int32_t *taps = tile->kernels[kernel].taps;
    const vector *base = table->base[kernel % 2] + first, *a = table->tripled[taps[0]] + first,
                 *b = table->tripled[taps[1]] + first, *c = table->tripled[taps[2]] + first;
    UNROLLED
    for (int i = 0; i < count; i++) {
        const vector sum = base[i] + a[i] + b[i] + c[i];
        outputs[i] = adds ? outputs[i] + sum : sum;
    }
}

SPECIALISED integers add_one_if_above(integers counts, vector output, vector bias)
{
#if VECTOR_BYTES == 64
    return (integers)_mm512_mask_add_epi32((__m512i)counts,
                                           _mm512_cmp_ps_mask(output, bias, _CMP_GT_OQ),
                                           (__m512i)counts, _mm512_set1_epi32(1));
#else
    return counts - (output > bias);
#endif
}

/* Counts for the kernels of one parity, at `count` instants of the tile from `first` on. */
SPECIALISED void count_instants(const struct tile *tile, int parity, int first, int count)
{
    const int each = tile->dilation->biases;
    const float *biases = tile->task->rocket->biases + tile->dilation->first_feature;
    for (int kernel = parity; kernel < ROCKET_KERNELS; kernel += 2) {
        const struct convolution *convolution = &tile->kernels[kernel];
        vector outputs[TILE];
        convolve(tile, kernel, convolution->channels[0], first, count, false, outputs);
        for (int i = 1; i < convolution->channel_count; i++)
            convolve(tile, kernel, convolution->channels[i], first, count, true, outputs);
        integers *totals = tile->scratch->counts;
        for (int feature = kernel * each; feature < (kernel + 1) * each; feature++) {
            const vector bias = broadcast(biases[feature]);
            integers counts = totals[feature];
            UNROLLED
            for (int i = 0; i < count; i++)
                counts = add_one_if_above(counts, outputs[i], bias);
            totals[feature] = counts;
        }
    }
}

/* Skips either half of the tile that lies in a margin or beyond the series. */
static void count_tile(const struct tile *tile, int parity)
{
    enum { HALF = TILE / 2 };
    bool needs[2] = {false, false};
    for (int i = 0; i < TILE; i++)
        needs[i / HALF] |= is_counted(tile, parity, tile->start + i);
    if (needs[0] && needs[1])
        count_instants(tile, parity, 0, TILE);
    else if (needs[0] || needs[1])
        count_instants(tile, parity, needs[0] ? 0 : HALF, HALF);
}

/* Packs four features of a series into one store. */
static void write_features(const struct tile *tile)
{
    typedef uint64_t quads __attribute__((vector_size(LANES * sizeof(uint64_t))));
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "features would be out of order");
    const struct convolve_task *task = tile->task;
    const int count = ROCKET_KERNELS * tile->dilation->biases, series = task->series;
    const int dropped_bits = task->rocket->dropped_bits;
    uint16_t *features = task->features + tile->dilation->first_feature;
    for (int first = 0; first < count; first += 4) {
        const integers *counts = tile->scratch->counts + first;
        quads packed = {0};
        UNROLLED
        for (int i = 0; i < 4; i++)
            packed |= __builtin_convertvector(counts[i] >> dropped_bits, quads) << 16 * i;
        for (int64_t lane = 0; lane < series; lane++)
            memcpy(features + lane * ROCKET_FEATURES + first, &(uint64_t){packed[lane]},
                   sizeof(uint64_t));
    }
}

static void run(const struct convolve_task *task)
{
    const struct minirocket *rocket = task->rocket;
    struct scratch *scratch = task->scratch;
    struct tile tile = {task, scratch, &rocket->dilations[task->dilation],
                        .kernels = &rocket->convolutions[(int64_t)task->dilation * ROCKET_KERNELS]};
    memset(scratch->counts, 0, sizeof(integers) * ROCKET_KERNELS * (size_t)tile.dilation->biases);
    for (; tile.start < rocket->length; tile.start += TILE) {
        memset(scratch->channel_of, -1, sizeof scratch->channel_of);
        count_tile(&tile, 0);
        count_tile(&tile, 1);
    }
    write_features(&tile);
}

const struct convolve_kernel KERNEL_NAME = {LANES, run};
