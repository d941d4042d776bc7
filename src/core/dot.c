#include "core/dot.h"

#include "core/vectorised.h"

/* A fixed number of partial sums lets this use vectors of any width, with the same result. */
VECTORISED static double sum_products(const double *a, const double *b, int64_t size)
{
    enum { PARTS = 16 };
    double parts[PARTS] = {0}, sum = 0;
    int64_t i = 0;
    for (; i + PARTS <= size; i += PARTS)
#pragma omp simd
        for (int part = 0; part < PARTS; part++)
            parts[part] += a[i + part] * b[i + part];
    for (; i < size; i++)
        sum += a[i] * b[i];
    for (int part = 0; part < PARTS; part++)
        sum += parts[part];
    return sum;
}

double dot_product(const double *a, const double *b, int64_t size)
{
    return sum_products(a, b, size);
}
