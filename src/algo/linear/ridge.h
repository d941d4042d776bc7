/* ridge.h - ridge regression on targets of 1 and -1 for each class, for a small training set.
 *
 * It is scikit-learn's RidgeClassifierCV: the penalty is the one of ten with the least squared
 * error under leave-one-out. Rank 0 gathers all features and solves alone. */
#ifndef ALGO_LINEAR_RIDGE_H
#define ALGO_LINEAR_RIDGE_H
#include "algo/classify/model.h"
#include "algo/linear/lapack.h"
#include "algo/linear/training.h"

/* The time is cubic in the series, and the memory square. */
enum { MOST_RIDGE_SERIES = 2048 };

/* The host memory that this rank needs. */
double ridge_bytes(const struct training *training);

/* Collective, for at least two classes. Sets the model's weights on every rank. They are scaled so
 * that the softmax of the scores gives probabilities. Only rank 0 uses `lapack`. */
int ridge_fit(struct training *training, const struct lapack *lapack,
              char description[MODEL_DESCRIPTION_SIZE], struct error *err);

#endif
