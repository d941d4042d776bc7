#include "core/elementary.h"

#include <math.h>

#include "core/memory.h"
#include "core/polynomials.h"

static double horner(double x, const double *terms, int count)
{
    double sum = terms[0];
    for (int i = 1; i < count; i++)
        sum = sum * x + terms[i];
    return sum;
}

double elementary_exp(double x)
{
    static const double terms[] = {EXP2_TERMS_F64};
    const double power = fmax(x * M_LOG2E, -EXP2_LIMIT_F64), whole = rint(power);
    return ldexp(horner(power - whole, terms, COUNT_OF(terms)), (int)whole);
}

double elementary_log(double x)
{
    static const double terms[] = {LOG1P_TERMS_F64};
    int exponent = 0;
    const double z = 2 * frexp(x, &exponent) - 1;
    return (exponent - 1) * M_LN2 + z * horner(z - 1, terms, COUNT_OF(terms));
}
