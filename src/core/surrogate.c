/* The iterated amplitude-adjusted Fourier transform (Schreiber and Schmitz, 1996): from a shuffle,
 * impose the spectrum and then the values, in turn. At each frequency all channels are turned by
 * one angle, which keeps their correlations.
 *
 * Two things would make a smooth series' surrogates rougher than it is, and so too easy to beat.
 * The transform would see a jump from its end to its start, so it is followed by its mirror image.
 * And imposing values adds noise, so the spectrum comes last. */
#include "core/surrogate.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "core/fourier.h"
#include "core/memory.h"
#include "core/range.h"

enum { MOST_ROUNDS = 16 };

struct ranked {
    double value;
    int64_t time;
};

struct workshop {
    int64_t channels, length, period;
    struct fourier fourier;
    double complex *wanted, *spectra; /* [channel][frequency] */
    double *sorted;                   /* [channel][rank] */
    struct ranked *order;
};

static int by_value(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->value != b->value ? (a->value > b->value ? 1 : -1) : compare64(a->time, b->time);
}

static void rank_values(const struct workshop *shop, const double *values)
{
    for (int64_t t = 0; t < shop->length; t++)
        shop->order[t] = (struct ranked){values[t], t};
    qsort(shop->order, (size_t)shop->length, sizeof *shop->order, by_value);
}

static void take_spectra(const struct workshop *shop, const double *values, double complex *spectra)
{
    for (int64_t c = 0; c < shop->channels; c++, values += shop->length, spectra += shop->period) {
        for (int64_t t = 0; t < shop->period; t++)
            spectra[t] = values[t < shop->length ? t : shop->period - 1 - t];
        fourier_transform(&shop->fourier, spectra);
    }
}

static void impose_spectra(const struct workshop *shop, double *values)
{
    const int64_t period = shop->period, end = shop->channels * period;
    take_spectra(shop, values, shop->spectra);
    for (int64_t k = 0; k < period; k++) {
        double complex turn = 0;
        for (int64_t at = k; at < end; at += period)
            turn += complex_product(shop->spectra[at], conj(shop->wanted[at]));
        double size = sqrt(creal(turn) * creal(turn) + cimag(turn) * cimag(turn));
        turn = k > 0 && size > 0 ? turn / size : 1;
        for (int64_t at = k; at < end; at += period)
            shop->spectra[at] = conj(complex_product(shop->wanted[at], turn));
    }
    for (int64_t c = 0; c < shop->channels; c++) {
        fourier_transform(&shop->fourier, shop->spectra + c * period);
        for (int64_t t = 0; t < shop->length; t++)
            values[c * shop->length + t] = creal(shop->spectra[c * period + t]) / (double)period;
    }
}

static void impose_values(const struct workshop *shop, double *values)
{
    for (int64_t c = 0; c < shop->channels; c++, values += shop->length) {
        rank_values(shop, values);
        for (int64_t rank = 0; rank < shop->length; rank++)
            values[shop->order[rank].time] = shop->sorted[c * shop->length + rank];
    }
}

static void shuffle(const struct workshop *shop, double *values, struct random random)
{
    for (int64_t t = shop->length - 1; t > 0; t--) {
        int64_t other = random_between(&random, 0, t);
        for (double *channel = values; channel < values + shop->channels * shop->length;
             channel += shop->length) {
            double moved = channel[t];
            channel[t] = channel[other];
            channel[other] = moved;
        }
    }
}

static void iterate(const struct workshop *shop, double *values, double *earlier,
                    struct random random)
{
    const size_t bytes = (size_t)(shop->channels * shop->length) * sizeof *values;
    take_spectra(shop, values, shop->wanted);
    for (int64_t c = 0; c < shop->channels; c++) {
        rank_values(shop, values + c * shop->length);
        for (int64_t rank = 0; rank < shop->length; rank++)
            shop->sorted[c * shop->length + rank] = shop->order[rank].value;
    }
    shuffle(shop, values, random);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        memcpy(earlier, values, bytes);
        impose_spectra(shop, values);
        impose_values(shop, values);
        if (memcmp(earlier, values, bytes) == 0)
            break;
    }
    impose_spectra(shop, values);
}

int surrogate_make(double *values, int64_t channels, int64_t length, struct random random,
                   struct error *err)
{
    struct workshop shop = {channels, length, .period = 2 * length};
    int rc = fourier_create(&shop.fourier, shop.period, err);
    shop.wanted = allocate(2 * channels * shop.period, sizeof *shop.wanted, "a surrogate", err);
    shop.sorted = allocate(2 * channels * length, sizeof *shop.sorted, "a surrogate", err);
    shop.order = allocate(length, sizeof *shop.order, "a surrogate", err);
    if (!rc && shop.wanted && shop.sorted && shop.order) {
        shop.spectra = shop.wanted + channels * shop.period;
        iterate(&shop, values, shop.sorted + channels * length, random);
    } else {
        rc = ERR_RESOURCE;
    }
    free(shop.fourier.roots);
    free(shop.wanted);
    free(shop.sorted);
    free(shop.order);
    return rc;
}
