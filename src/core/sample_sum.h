/* sample_sum.h - a mean of samples that does not depend on their order, in three words.
 *
 * Each term is rounded to a fixed point that is chosen for the whole data set, and then integers
 * are added. So threads, GPUs and ranks may add their sums word by word, modulo 2^64, in any order.
 * An exact_sum would need no rounding, but is too large to keep for every sample of a centre. */
#ifndef CORE_SAMPLE_SUM_H
#define CORE_SAMPLE_SUM_H
#include <string.h>

#include "core/portable.h"
#include "core/series.h"

/* Two powers of two. A term is rounded to (high + low / scale.low) / scale.high. */
struct sum_scale {
    double high, low;
};

/* A zeroed struct is empty. */
struct sample_sum {
    uint64_t count;     /* of samples; a term may be the sum of several */
    uint64_t high, low; /* signed */
};

/* For sums that take at most one term from each series of a set, and no sample twice. `magnitude`
 * is the set's largest absolute sample. With 2^20 series of 2^10 samples, terms are rounded to
 * 2^-58 of that. */
struct sum_scale sum_scale_for(const struct shape *set, double magnitude);

/* Adding this to a number below 2^51 rounds it to an integer, which is then in the sum's low bits.
 * Unlike a conversion, that can be vectorised on any processor. */
#define SUM_ROUNDER 0x1.8p52

PORTABLE uint64_t sum_rounded_integer(double with_rounder)
{
    const uint64_t rounder_bits = 0x4338000000000000U;
    uint64_t bits = 0;
    memcpy(&bits, &with_rounder, sizeof bits);
    return bits - rounder_bits;
}

/* Leaves the count to the caller. */
PORTABLE void sample_sum_add(struct sample_sum *sum, double term, struct sum_scale scale)
{
    const double scaled = term * scale.high, high = scaled + SUM_ROUNDER;
    sum->high += sum_rounded_integer(high);
    sum->low += sum_rounded_integer((scaled - (high - SUM_ROUNDER)) * scale.low + SUM_ROUNDER);
}

static inline void sample_sum_merge(struct sample_sum *sum, struct sample_sum more)
{
    sum->count += more.count;
    sum->high += more.high;
    sum->low += more.low;
}

/* The sum must not be empty. */
double sample_sum_mean(struct sample_sum sum, struct sum_scale scale);

#endif
