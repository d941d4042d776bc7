/* fit_predict.h - the steps that the linear classifiers share, from the sources to the sink. */
#ifndef ALGO_LINEAR_FIT_PREDICT_H
#define ALGO_LINEAR_FIT_PREDICT_H
#include "algo/linear/saved_model.h"

/* One run: it fits a model or takes a saved one, and then predicts or hands the model over. */
struct linear_task {
    const struct model_parameters *parameters;
    struct source *train; /* NULL with a saved model */
    struct saved_model *saved;
    struct source *test; /* NULL only to fit */
    const struct model_sink *sink;
    const struct fitted_sink *fitted;
    char description[MODEL_DESCRIPTION_SIZE]; /* out */
};

/* Local. What the task's encoder is to be made from. */
struct encoder_origin linear_origin(const struct linear_task *task);

/* Local. Refuses sets whose series do not all have the same channels and length. */
int linear_check_shapes(const char *classifier, const struct linear_task *task, struct error *err);

/* Collective, and returns the same on every rank. The task has passed that check. */
int linear_fit_predict(struct context *context, struct linear_task *task, struct encoder *encoder,
                       struct error *err);

/* Each classifier's own: makes its encoder, checks the task, and calls linear_fit_predict. */
typedef int task_runner(struct context *, struct linear_task *, struct error *);

#endif
