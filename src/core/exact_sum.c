#include "core/exact_sum.h"

#include <math.h>
#include <stdbool.h>

void exact_sum_add(struct exact_sum *sum, double finite)
{
    const struct exact_term term = exact_term_of(finite);
    for (int i = 0; i < EXACT_TERM_DIGITS; i++)
        sum->words[term.first_word + i] += finite < 0 ? -(uint64_t)term.digits[i] : term.digits[i];
}

void exact_sum_merge(struct exact_sum *sum, const struct exact_sum *more)
{
    for (int i = 0; i < EXACT_SUM_WORDS; i++)
        sum->words[i] += more->words[i];
}

/* Propagates the carries of the sum, or of its negative, into `digits`. Returns whether that value
 * is below zero. */
static bool settle(const struct exact_sum *sum, bool negates, uint32_t digits[EXACT_SUM_WORDS])
{
    int64_t carry = 0;
    for (int i = 0; i < EXACT_SUM_WORDS; i++) {
        carry += (int64_t)(negates ? -sum->words[i] : sum->words[i]);
        digits[i] = (uint32_t)carry;
        carry >>= EXACT_DIGIT_BITS;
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
        value += ldexp(digits[i], i * EXACT_DIGIT_BITS + EXACT_LOWEST_POWER);
    return is_negative ? -value : value;
}
