/* fourier.h - the discrete Fourier transform of any length, in O(n log n). */
#ifndef CORE_FOURIER_H
#define CORE_FOURIER_H
#include <complex.h>
#include <stdint.h>

#include "core/error.h"

/* For one thread at a time. */
struct fourier {
    int64_t length, size; /* `size` is the power of two that does the work */
    double complex *roots, *chirp, *filter, *work;
};

/* Free the roots. */
int fourier_create(struct fourier *fourier, int64_t length, struct error *err);

/* In place, and unscaled. The inverse is the same between two conjugations. */
void fourier_transform(const struct fourier *fourier, double complex *values);

/* The operator's care for infinities makes it several times slower. */
static inline double complex complex_product(double complex a, double complex b)
{
    return creal(a) * creal(b) - cimag(a) * cimag(b) +
           (creal(a) * cimag(b) + cimag(a) * creal(b)) * I;
}

#endif
