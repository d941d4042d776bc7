#include "algo/linear/coefficients.h"

#include <math.h>
#include <stdlib.h>

#include "core/elementary.h"
#include "core/memory.h"
#include "kernels/features.h"

int coefficients_create(struct coefficients *self, struct error *err)
{
    const char *what = "a linear model";
    self->means = allocate(coefficients_block_bytes(self), 1, what, err);
    self->factors = allocate(self->classes * self->columns, sizeof *self->factors, what, err);
    self->units = allocate(2 * self->classes, sizeof *self->units, what, err);
    if (!self->means || !self->factors || !self->units)
        return ERR_RESOURCE;
    self->scales = self->means + self->columns;
    self->weights = self->scales + self->columns;
    self->offsets = self->units + self->classes;
    return 0;
}

void coefficients_free(struct coefficients *self)
{
    free(self->means);
    free(self->factors);
    free(self->units);
}

double largest_factor(int64_t terms)
{
    int64_t factor = (int64_t)1 << FACTOR_BITS;
    while (factor > 1 && terms > INT64_MAX / UINT16_MAX / factor)
        factor /= 2;
    return (double)factor;
}

/* Rounds to the nearest integer, up to 2^51. Unlike rint(), this needs no call or branch. */
static double rounded(double value)
{
    return value + 0x1.8p52 - 0x1.8p52;
}

void coefficients_round(struct coefficients *self, const double *weights)
{
    const int64_t columns = self->columns;
    const double *intercepts = weights + self->classes * columns;
    for (int64_t c = 0; c < self->classes; c++, weights += columns) {
        double largest = 0, centre = 0;
        for (int64_t i = 0; i < columns; i++) {
            const double size = fabs(weights[i] * self->scales[i]);
            largest = size > largest ? size : largest;
        }
        const double unit = largest / largest_factor(columns), inverse = unit > 0 ? 1 / unit : 0;
        for (int64_t i = 0; i < columns; i++) {
            const double factor = rounded(weights[i] * self->scales[i] * inverse);
            self->factors[c * columns + i] = (int32_t)factor;
            centre += factor * self->means[i];
        }
        self->units[c] = unit;
        self->offsets[c] = intercepts[c] - unit * centre;
    }
}

int64_t coefficients_score(const struct coefficients *self, const int64_t *sums, double *scores)
{
    int64_t best = 0;
    for (int64_t c = 0; c < self->classes; c++) {
        scores[c] = (double)sums[c] * self->units[c] + self->offsets[c];
        best = scores[c] > scores[best] ? c : best;
    }
    return best;
}

double softmax_in_place(double *scores, int64_t classes)
{
    double highest = scores[0], total = 0;
    for (int64_t c = 1; c < classes; c++)
        highest = scores[c] > highest ? scores[c] : highest;
    for (int64_t c = 0; c < classes; c++) {
        scores[c] = elementary_exp(scores[c] - highest);
        total += scores[c];
    }
    for (int64_t c = 0; c < classes; c++)
        scores[c] /= total;
    return highest + elementary_log(total);
}
