/* minirocket.h - the classifier `minirocket`, for linear.c. */
#ifndef ALGO_LINEAR_MINIROCKET_H
#define ALGO_LINEAR_MINIROCKET_H
#include "algo/linear/fit_predict.h"

task_runner minirocket_do;

#endif
