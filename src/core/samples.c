#include "core/samples.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/random.h"

int64_t samples_first_nonfinite(const double *values, int64_t count)
{
    /* Only NaN and infinity survive a product with zero, and this loop vectorises. */
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += values[i] * 0;
    for (int64_t i = 0; isnan(sum) && i < count; i++)
        if (!isfinite(values[i]))
            return i;
    return -1;
}

int64_t samples_interpolate(double *values, int64_t count)
{
    int64_t known = -1;
    for (int64_t i = 0; i < count; i++) {
        if (isinf(values[i]))
            return i;
        if (isnan(values[i]))
            continue;
        for (int64_t gap = known + 1; gap < i; gap++) {
            double share = (double)(gap - known) / (double)(i - known);
            /* Halving first keeps the difference of two huge samples finite. */
            double half = known < 0 ? 0 : share * (values[i] / 2 - values[known] / 2);
            values[gap] = known < 0 ? values[i] : 2 * (values[known] / 2 + half);
        }
        known = i;
    }
    for (int64_t gap = known + 1; gap < count && known >= 0; gap++)
        values[gap] = values[known];
    return known < 0 ? 0 : -1;
}

double samples_magnitude(const double *values, int64_t count)
{
    double largest = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < count; i++)
        largest = fabs(values[i]) > largest ? fabs(values[i]) : largest;
    return largest;
}

void samples_znorm(double *values, int64_t count)
{
    /* Scaling by a power of two is exact, and keeps the squares in range. Measuring from the first
     * sample makes a constant series exactly zero, which subtracting a rounded mean would not. */
    int exponent = 0;
    (void)frexp(samples_magnitude(values, count), &exponent);
    double scale = ldexp(1, (int)clamp64(-exponent, -1000, 1000));
    double origin = values[0] * scale, sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        values[i] = values[i] * scale - origin;
        sum += values[i];
    }
    double mean = sum / (double)count;
    for (int64_t i = 0; i < count; i++) {
        values[i] -= mean;
        squares += values[i] * values[i];
    }
    if (squares == 0)
        return;
    double deviation = sqrt(squares / (double)count);
    for (int64_t i = 0; i < count; i++)
        values[i] /= deviation;
}

uint64_t samples_checksum(const double *values, int64_t count, int64_t index)
{
    return samples_checksum_part(values, count, index, 0);
}

uint64_t samples_checksum_part(const double *values, int64_t count, int64_t index, int64_t first)
{
    struct random keys = random_start(0, (uint64_t)index);
    random_skip(&keys, (uint64_t)first);
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        sum += mix64(bits ^ random_bits(&keys));
    }
    return sum;
}

double samples_largest_safe(enum precision precision, double terms)
{
    /* A difference is at most twice a sample, and rounding at most triples a running sum. */
    return sqrt((precision == PRECISION_F32 ? FLT_MAX : DBL_MAX) / (3 * terms)) / 2;
}

double samples_smallest_safe(enum precision precision)
{
    return sqrt(precision == PRECISION_F32 ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON);
}
