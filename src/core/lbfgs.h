/* lbfgs.h - minimising a smooth convex function by L-BFGS, with a backtracking line search.
 *
 * The caller evaluates the function, so it can stop between any two evaluations. The whole state is
 * one block without pointers, which can be saved as it is. Every sum has a fixed order, so the same
 * evaluations give the same bits on any machine. */
#ifndef CORE_LBFGS_H
#define CORE_LBFGS_H
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

enum { LBFGS_HISTORY = 10 };

enum lbfgs_status { LBFGS_RUNNING, LBFGS_CONVERGED, LBFGS_OUT_OF_ITERATIONS, LBFGS_STALLED };

struct lbfgs {
    int64_t size, most_iterations;
    double tolerance; /* it has converged when no element of the gradient is larger */
    enum lbfgs_status status;
    int64_t iterations, evaluations;

    /* The rest is private. */
    int64_t pairs;       /* of a step and its change of gradient, so far */
    int64_t backtracks;  /* in this iteration */
    double value, slope; /* at the accepted point; the slope is along the direction */
    double length;       /* of the step on trial, as a multiple of the direction */
    double curvatures[LBFGS_HISTORY];
    double vectors[];
};

int64_t lbfgs_bytes(int64_t size);

/* Starts at the origin. Release it with free(); NULL means ERR_RESOURCE. */
struct lbfgs *lbfgs_create(int64_t size, int64_t most_iterations, double tolerance,
                           struct error *err);

/* While it is running, the point to evaluate next. Afterwards, the best point. */
const double *lbfgs_point(const struct lbfgs *self);

/* Takes the function's value and gradient at that point. */
void lbfgs_advance(struct lbfgs *self, double value, const double *gradient);

#endif
