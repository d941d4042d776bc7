/* exact_sum.h - a sum of doubles that does not depend on their order.
 *
 * It is kept in fixed point, wide enough for any finite double. Adding two sums word by word,
 * modulo 2^64, adds what they hold. A zeroed struct is 0. It can hold up to 2^31 terms. */
#ifndef CORE_EXACT_SUM_H
#define CORE_EXACT_SUM_H
#include <float.h>
#include <stdint.h>
#include <string.h>

#include "core/portable.h"

/* EXACT_LOWEST_POWER is that of the last bit of a significand, as frexp scales the least double. */
enum {
    EXACT_SUM_WORDS = 70,
    EXACT_DIGIT_BITS = 32,
    EXACT_TERM_DIGITS = 3,
    EXACT_LOWEST_POWER = DBL_MIN_EXP - 2 * DBL_MANT_DIG
};

struct exact_sum {
    uint64_t words[EXACT_SUM_WORDS]; /* signed digits in base 2^32, with carries left pending */
};

/* A term's digits, which are added to the words from `first_word` on. */
struct exact_term {
    int first_word;
    uint32_t digits[EXACT_TERM_DIGITS];
};

/* Of a finite number's absolute value. */
PORTABLE struct exact_term exact_term_of(double finite)
{
    const uint64_t unit = (uint64_t)1 << (DBL_MANT_DIG - 1);
    uint64_t stored = 0;
    memcpy(&stored, &finite, sizeof stored);
    /* The least normal numbers have a biased exponent of 1, and subnormal ones the same scale. */
    const int biased = (int)((stored & INT64_MAX) / unit);
    const uint64_t significand = stored % unit + (biased > 0 ? unit : 0);
    const int place =
        (biased > 0 ? biased - 1 : 0) + DBL_MIN_EXP - DBL_MANT_DIG - EXACT_LOWEST_POWER;
    const int shift = place % EXACT_DIGIT_BITS;
    const uint64_t upper = significand >> (EXACT_DIGIT_BITS - shift);
    const struct exact_term term = {
        place / EXACT_DIGIT_BITS,
        {(uint32_t)(significand << shift), (uint32_t)upper, (uint32_t)(upper >> EXACT_DIGIT_BITS)}};
    return term;
}

void exact_sum_add(struct exact_sum *sum, double finite);

void exact_sum_merge(struct exact_sum *sum, const struct exact_sum *more);

double exact_sum_value(const struct exact_sum *sum);

#endif
