/* elementary.h - the functions of core/polynomials.h, on cell values. */
#ifndef KERNELS_METRICS_ELEMENTARY_H
#define KERNELS_METRICS_ELEMENTARY_H
#include "core/polynomials.h"
#include "kernels/metrics/operations.h"

#define EXP2_LIMIT (IS_FLOAT32 ? EXP2_LIMIT_F32 : EXP2_LIMIT_F64)

CELL_FUNCTION cell_value horner(cell_value x, const double *terms, int count)
{
    cell_value sum = CONSTANT(terms[0]);
    UNROLLED
    for (int i = 1; i < count; i++)
        sum = multiply_add(sum, x, CONSTANT(terms[i]));
    return sum;
}

#define POLYNOMIAL(x, narrow, wide)                                                                \
    (IS_FLOAT32 ? horner(x, narrow, sizeof(narrow) / sizeof(double))                               \
                : horner(x, wide, sizeof(wide) / sizeof(double)))

/* 2^max(x, -EXP2_LIMIT), for x up to EXP2_LIMIT. */
CELL_FUNCTION cell_value power_of_two(cell_value x)
{
    const double narrow[] = {EXP2_TERMS_F32}, wide[] = {EXP2_TERMS_F64};
    /* Adding this rounds x to an integer, which is left in the sum's low bits. */
    const cell_value shift = CONSTANT(IS_FLOAT32 ? 0x1.8p23 : 0x1.8p52);
    x = greater(x, CONSTANT(-EXP2_LIMIT));
    const cell_value shifted = x + shift;
    return add_to_exponent(POLYNOMIAL(x - (shifted - shift), narrow, wide), shifted);
}

/* ln(1 + z), for z from 0 to 2. */
CELL_FUNCTION cell_value log_of_one_plus(cell_value z)
{
    const double narrow[] = {LOG1P_TERMS_F32}, wide[] = {LOG1P_TERMS_F64};
    return z * POLYNOMIAL(z - CONSTANT(1), narrow, wide);
}

#undef POLYNOMIAL

#endif
