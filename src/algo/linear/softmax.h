/* softmax.h - the classifier `softmax`, for linear.c. */
#ifndef ALGO_LINEAR_SOFTMAX_H
#define ALGO_LINEAR_SOFTMAX_H
#include "algo/linear/fit_predict.h"

task_runner softmax_do;

#endif
