#include "core/exact_sum.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

/* LOWEST_POWER is that of the last bit of a significand, as frexp scales the least double. */
enum { DIGIT_BITS = 32, LOWEST_POWER = DBL_MIN_EXP - 2 * DBL_MANT_DIG };

void exact_sum_add(struct exact_sum *sum, double finite)
{
    const uint64_t unit = (uint64_t)1 << (DBL_MANT_DIG - 1);
    const double magnitude = fabs(finite);
    uint64_t stored = 0;
    memcpy(&stored, &magnitude, sizeof stored);
    /* The least normal numbers have a biased exponent of 1, and subnormal ones the same scale. */
    const int biased = (int)(stored / unit);
    const uint64_t significand = stored % unit + (biased > 0 ? unit : 0);
    const int place = (biased > 0 ? biased - 1 : 0) + DBL_MIN_EXP - DBL_MANT_DIG - LOWEST_POWER;
    unsigned __int128 bits = (unsigned __int128)significand << place % DIGIT_BITS;
    for (uint64_t *word = sum->words + place / DIGIT_BITS; bits; word++, bits >>= DIGIT_BITS)
        *word += finite < 0 ? -(uint64_t)(uint32_t)bits : (uint32_t)bits;
}

/* Propagates the carries of the sum, or of its negative, into `digits`. Returns whether that value
 * is below zero. */
static bool settle(const struct exact_sum *sum, bool negates, uint32_t digits[EXACT_SUM_WORDS])
{
    int64_t carry = 0;
    for (int i = 0; i < EXACT_SUM_WORDS; i++) {
        carry += (int64_t)(negates ? -sum->words[i] : sum->words[i]);
        digits[i] = (uint32_t)carry;
        carry >>= DIGIT_BITS;
    }
    return carry < 0;
}

double exact_sum_value(const struct exact_sum *sum)
{
    uint32_t digits[EXACT_SUM_WORDS];
    const bool is_negative = settle(sum, false, digits);
    (void)settle(sum, is_negative, digits);
    double value = 0;
    for (int i = 0; i < EXACT_SUM_WORDS; i++)
        value += ldexp(digits[i], i * DIGIT_BITS + LOWEST_POWER);
    return is_negative ? -value : value;
}
