/* Radix 2, and for other lengths Bluestein's convolution with a chirp. */
#include "core/fourier.h"

#include <math.h>

#include "core/memory.h"

static double complex turn(int64_t part, int64_t whole)
{
    double angle = -2 * M_PI * (double)part / (double)whole;
    return cos(angle) + sin(angle) * I;
}

static void transform_by_halves(const struct fourier *fourier, double complex *values)
{
    const int64_t size = fourier->size;
    for (int64_t i = 1, mirrored = 0; i < size; i++) {
        int64_t bit = size / 2;
        for (; mirrored & bit; bit /= 2)
            mirrored ^= bit;
        mirrored ^= bit;
        if (i < mirrored) {
            double complex moved = values[i];
            values[i] = values[mirrored];
            values[mirrored] = moved;
        }
    }
    for (int64_t half = 1; half < size; half *= 2) {
        const int64_t stride = size / half / 2;
        for (double complex *even = values; even < values + size; even += 2 * half) {
            for (int64_t k = 0; k < half; k++) {
                double complex odd = complex_product(even[half + k], fourier->roots[k * stride]);
                even[half + k] = even[k] - odd;
                even[k] += odd;
            }
        }
    }
}

int fourier_create(struct fourier *fourier, int64_t length, struct error *err)
{
    int64_t size = 1;
    while (size != length && size < 2 * length - 1)
        size *= 2;
    double complex *memory = allocate(3 * size + length, sizeof *memory, "a spectrum", err);
    *fourier = (struct fourier){length, size, .roots = memory};
    if (!memory)
        return ERR_RESOURCE;
    fourier->filter = memory + size;
    fourier->work = memory + 2 * size;
    fourier->chirp = memory + 3 * size;
    for (int64_t k = 0; k < size / 2; k++)
        fourier->roots[k] = turn(k, size);
    if (size == length)
        return 0;
    for (int64_t k = 0; k < length; k++) {
        fourier->chirp[k] = turn(k * k % (2 * length), 2 * length);
        fourier->filter[k] = fourier->filter[(size - k) % size] =
            conj(fourier->chirp[k]) / (double)size;
    }
    transform_by_halves(fourier, fourier->filter);
    return 0;
}

void fourier_transform(const struct fourier *fourier, double complex *values)
{
    if (fourier->size == fourier->length) {
        transform_by_halves(fourier, values);
        return;
    }
    double complex *work = fourier->work;
    for (int64_t k = 0; k < fourier->size; k++)
        work[k] = k < fourier->length ? complex_product(values[k], fourier->chirp[k]) : 0;
    transform_by_halves(fourier, work);
    for (int64_t k = 0; k < fourier->size; k++)
        work[k] = conj(complex_product(work[k], fourier->filter[k]));
    transform_by_halves(fourier, work);
    for (int64_t k = 0; k < fourier->length; k++)
        values[k] = complex_product(conj(work[k]), fourier->chirp[k]);
}
