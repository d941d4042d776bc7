/* linear.h - the classifiers that fit a linear model to features of series of one length.
 *
 * Each rank keeps the features of its shard on its device, as 16-bit integers. Every sum over
 * series is then a sum of integers, so the model does not depend on the ranks, the threads or the
 * device. */
#ifndef ALGO_LINEAR_LINEAR_H
#define ALGO_LINEAR_LINEAR_H
#include "algo/fitted.h"

/* Multinomial logistic regression on the samples. */
model_runner softmax_run;
model_fitter softmax_fit;
model_applier softmax_apply;

/* MiniRocket's features, with ridge regression, or with logistic regression for a large set. */
model_runner minirocket_run;
model_fitter minirocket_fit;
model_applier minirocket_apply;

#endif
