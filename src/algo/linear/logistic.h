/* logistic.h - multinomial logistic regression with an L2 penalty, over all ranks' shards. */
#ifndef ALGO_LINEAR_LOGISTIC_H
#define ALGO_LINEAR_LOGISTIC_H
#include "algo/classify/model.h"
#include "algo/linear/training.h"
#include "run/pass.h"

/* The most iterations, given those of the model_parameters. */
static inline int64_t logistic_iterations(int64_t asked)
{
    enum { DEFAULT_ITERATIONS = 200 };
    return asked > 0 ? asked : DEFAULT_ITERATIONS;
}

/* The host memory that each rank needs for a model of this shape. */
double logistic_bytes(const struct coefficients *model);

/* Collective. Sets the model's weights on every rank. In a resumed run it goes on from the
 * checkpoint's last evaluation. `iterations` is as in the model_parameters. */
int logistic_fit(struct training *training, int64_t iterations, struct progress_span progress,
                 char description[MODEL_DESCRIPTION_SIZE], struct error *err);

#endif
