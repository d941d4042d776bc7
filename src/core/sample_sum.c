#include "core/sample_sum.h"

#include <math.h>

/* The least exponent whose power of two is above the number. */
static int bits_of(double number)
{
    int exponent = 0;
    (void)frexp(number, &exponent);
    return exponent;
}

struct sum_scale sum_scale_for(const struct shape *set, double magnitude)
{
    enum { ROUNDED_BITS = 50, WORD_BITS = 62, LARGEST_EXPONENT = 1000 };
    const int sum_bits = bits_of(magnitude) + bits_of((double)shape_start(set, set->count));
    return (struct sum_scale){
        ldexp(1, (int)min64(ROUNDED_BITS - sum_bits, LARGEST_EXPONENT)),
        ldexp(1, (int)min64(WORD_BITS - bits_of((double)set->count), ROUNDED_BITS))};
}

/* The quotient is corrected by its remainder, so that equal samples have themselves as their mean.
 */
double sample_sum_mean(struct sample_sum sum, struct sum_scale scale)
{
    const double count = (double)sum.count, high = (double)(int64_t)sum.high;
    const double low = (double)(int64_t)sum.low / scale.low, quotient = (high + low) / count;
    return (quotient + (fma(-quotient, count, high) + low) / count) / scale.high;
}
