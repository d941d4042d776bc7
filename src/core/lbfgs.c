#include "core/lbfgs.h"

#include <math.h>
#include <string.h>

#include "core/dot.h"
#include "core/memory.h"
#include "core/range.h"
#include "core/vectorised.h"

/* A step is accepted if it gains this share of what the slope promises (Armijo's rule). */
static const double SUFFICIENT_DECREASE = 1e-4;
enum { MOST_BACKTRACKS = 20 };

enum vector {
    TRIAL,
    ACCEPTED,
    GRADIENT, /* at the accepted point */
    DIRECTION,
    STEPS,
    CHANGES = STEPS + LBFGS_HISTORY,
    VECTORS = CHANGES + LBFGS_HISTORY
};

static double *vector(struct lbfgs *self, int64_t which)
{
    return self->vectors + which * self->size;
}

int64_t lbfgs_bytes(int64_t size)
{
    return (int64_t)sizeof(struct lbfgs) + VECTORS * size * (int64_t)sizeof(double);
}

struct lbfgs *lbfgs_create(int64_t size, int64_t most_iterations, double tolerance,
                           struct error *err)
{
    struct lbfgs *self = allocate(lbfgs_bytes(size), 1, "the solver's history", err);
    if (self) {
        self->size = size;
        self->most_iterations = most_iterations;
        self->tolerance = tolerance;
    }
    return self;
}

const double *lbfgs_point(const struct lbfgs *self)
{
    return self->vectors + (self->status == LBFGS_RUNNING ? TRIAL : ACCEPTED) * self->size;
}

/* `sum` may be `a`. */
VECTORISED static void add_scaled(double *sum, const double *a, double factor, const double *b,
                                  int64_t size)
{
#pragma omp simd
    for (int64_t i = 0; i < size; i++)
        sum[i] = a[i] + factor * b[i];
}

/* Rounding can leave a tiny step without positive curvature. The history then starts anew. */
static void remember_step(struct lbfgs *self, const double *gradient)
{
    const int64_t slot = self->pairs % LBFGS_HISTORY, size = self->size;
    double *step = vector(self, STEPS + slot), *change = vector(self, CHANGES + slot);
    add_scaled(step, vector(self, TRIAL), -1, vector(self, ACCEPTED), size);
    add_scaled(change, gradient, -1, vector(self, GRADIENT), size);
    self->curvatures[slot] = dot_product(step, change, size);
    self->pairs = self->curvatures[slot] > 0 ? self->pairs + 1 : 0;
}

/* The two-loop recursion (Nocedal, 1980). Without a history the step has length 1. */
static void choose_direction(struct lbfgs *self)
{
    const int64_t size = self->size, oldest = max64(self->pairs - LBFGS_HISTORY, 0);
    const double *gradient = vector(self, GRADIENT);
    double *direction = vector(self, DIRECTION), shares[LBFGS_HISTORY];
    for (int64_t i = 0; i < size; i++)
        direction[i] = -gradient[i];
    for (int64_t pair = self->pairs - 1; pair >= oldest; pair--) {
        const int64_t slot = pair % LBFGS_HISTORY;
        shares[slot] =
            dot_product(vector(self, STEPS + slot), direction, size) / self->curvatures[slot];
        add_scaled(direction, direction, -shares[slot], vector(self, CHANGES + slot), size);
    }
    const int64_t latest = max64(self->pairs - 1, 0) % LBFGS_HISTORY;
    const double *change = vector(self, CHANGES + latest);
    const double scale = self->pairs > 0
                             ? self->curvatures[latest] / dot_product(change, change, size)
                             : 1 / sqrt(dot_product(gradient, gradient, size));
    for (int64_t i = 0; i < size; i++)
        direction[i] *= scale;
    for (int64_t pair = oldest; pair < self->pairs; pair++) {
        const int64_t slot = pair % LBFGS_HISTORY;
        const double share =
            dot_product(vector(self, CHANGES + slot), direction, size) / self->curvatures[slot];
        add_scaled(direction, direction, shares[slot] - share, vector(self, STEPS + slot), size);
    }
    self->slope = dot_product(gradient, direction, size);
    self->length = 1;
    self->backtracks = 0;
}

static bool is_flat(const struct lbfgs *self, const double *gradient)
{
    for (int64_t i = 0; i < self->size; i++)
        if (fabs(gradient[i]) > self->tolerance)
            return false;
    return true;
}

static void accept(struct lbfgs *self, double value, const double *gradient)
{
    const size_t bytes = (size_t)self->size * sizeof *gradient;
    if (self->evaluations > 0) {
        remember_step(self, gradient);
        self->iterations++;
    }
    memcpy(vector(self, ACCEPTED), vector(self, TRIAL), bytes);
    memcpy(vector(self, GRADIENT), gradient, bytes);
    self->value = value;
    if (is_flat(self, gradient))
        self->status = LBFGS_CONVERGED;
    else if (self->iterations >= self->most_iterations)
        self->status = LBFGS_OUT_OF_ITERATIONS;
    else
        choose_direction(self);
}

/* Goes to the minimum of the parabola through both values, but keeps 10% to 50% of the step. */
static void backtrack(struct lbfgs *self, double value)
{
    const double promised = self->slope * self->length;
    self->length *= fmin(fmax(-promised / (2 * (value - self->value - promised)), 0.1), 0.5);
    if (++self->backtracks > MOST_BACKTRACKS)
        self->status = LBFGS_STALLED;
}

void lbfgs_advance(struct lbfgs *self, double value, const double *gradient)
{
    if (self->evaluations == 0 ||
        value <= self->value + SUFFICIENT_DECREASE * self->length * self->slope)
        accept(self, value, gradient);
    else
        backtrack(self, value);
    self->evaluations++;
    add_scaled(vector(self, TRIAL), vector(self, ACCEPTED), self->length, vector(self, DIRECTION),
               self->size);
}
