/* integral.h - a float64 sum with a known answer, for checking devices: the integral of
 * 50 / (pi (2500 x^2 + 1)) from 0 to 10, which is atan(500) / pi.
 *
 * The intervals are added in order within fixed pieces, so every back end gives a piece the same
 * bits, however the pieces are shared out. */
#ifndef KERNELS_INTEGRAL_H
#define KERNELS_INTEGRAL_H
#include <math.h>
#include <stdint.h>

#include "core/portable.h"

enum { INTEGRAL_END = 10, INTEGRAL_PIECES = 1 << 15, PIECE_INTERVALS = 32 };

enum rule { RULE_MIDPOINT, RULE_TRAPEZOID, RULE_SIMPSON, RULES };

struct piece_areas {
    double by_rule[RULES];
};

PORTABLE double integral_step(void)
{
    return (double)INTEGRAL_END / INTEGRAL_PIECES / PIECE_INTERVALS;
}

PORTABLE double integral_height(double steps)
{
    const double x = steps * integral_step();
    return 50 / (M_PI * (2500 * x * x + 1));
}

static inline double integral_closed_form(void)
{
    return atan(50.0 * INTEGRAL_END) / M_PI;
}

PORTABLE struct piece_areas integral_piece(int64_t piece)
{
    const double first = (double)piece * PIECE_INTERVALS, step = integral_step();
    double left = integral_height(first), middles = 0, edges = 0;
    for (int i = 0; i < PIECE_INTERVALS; i++) {
        const double right = integral_height(first + i + 1);
        middles += integral_height(first + i + 0.5);
        edges += left + right;
        left = right;
    }
    const struct piece_areas areas = {
        {step * middles, step / 2 * edges, step / 6 * (edges + 4 * middles)}};
    return areas;
}

#endif
