#include "core/significance.h"

#include <float.h>
#include <math.h>

#include "core/quantile.h"
#include "core/range.h"

enum { GRADES_PER_OCTAVE = 4096 };

/* Where most tiles cost the same, a rounding error must not make one stand out. */
static const double LEAST_SPREAD = 1e-3;

/* The C library's logarithm may round differently from one node to the next. */
static double logarithm(double cost)
{
    int exponent = 0;
    double fraction = frexp(fmax(cost, DBL_MIN), &exponent);
    double x = (fraction - M_SQRT1_2) / (fraction + M_SQRT1_2), square = x * x, series = 0;
    for (int odd = 13; odd > 0; odd -= 2)
        series = series * square + 1.0 / odd;
    return 2 * x * series + (exponent - 0.5) * M_LN2;
}

struct yardstick yardstick_of(double *costs, int64_t count)
{
    count = keep_distinct(costs, count);
    double low = logarithm(quantile(costs, count, 0.25));
    double median = logarithm(quantile(costs, count, 0.5));
    double high = logarithm(quantile(costs, count, 0.75));
    return (struct yardstick){median, fmax(high - low, LEAST_SPREAD)};
}

int32_t grade_of(struct yardstick yardstick, double cost)
{
    double score = (logarithm(cost) - yardstick.median) / yardstick.spread;
    int exponent = 0;
    double fraction = frexp(1 + fabs(score), &exponent);
    int64_t steps = (int64_t)((exponent + 2 * fraction - 2) * GRADES_PER_OCTAVE);
    steps = min64(steps, GRADES / 2 - 1);
    return (int32_t)(score < 0 ? GRADES / 2 - 1 - steps : GRADES / 2 + steps);
}

double grade_score(int32_t grade)
{
    int32_t steps = grade < GRADES / 2 ? GRADES / 2 - 1 - grade : grade - GRADES / 2;
    double size = ldexp(1 + (double)(steps % GRADES_PER_OCTAVE) / GRADES_PER_OCTAVE,
                        steps / GRADES_PER_OCTAVE);
    return grade < GRADES / 2 ? 1 - size : size - 1;
}

void significance_p(const struct tally_of_grades *decoys, double p[GRADES])
{
    uint64_t as_good = 0;
    for (int grade = 0; grade < GRADES; grade++) {
        as_good += decoys->graded[grade];
        p[grade] = (double)(1 + as_good) / (double)(1 + decoys->tests);
    }
}

void significance_q(const struct tally_of_grades *targets, const double p[GRADES], double q[GRADES])
{
    uint64_t as_good = 0;
    for (int grade = 0; grade < GRADES; grade++) {
        as_good += targets->graded[grade];
        q[grade] = as_good ? fmin(1, p[grade] * (double)targets->tests / (double)as_good) : 1;
    }
    for (int grade = GRADES - 2; grade >= 0; grade--)
        q[grade] = fmin(q[grade], q[grade + 1]);
}
