#include "algo/linear/fit_predict.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "algo/linear/logistic.h"
#include "algo/linear/prediction.h"
#include "algo/linear/ridge.h"
#include "run/checkpoint.h"
#include "run/device.h"

/* MPI counts the weights in an int, and the squares of the features are summed in 63 bits. */
static const int64_t MOST_WEIGHTS = 1 << 29, MOST_SERIES = INT32_MAX;

struct linear_job {
    struct training training;
    const struct model_parameters *parameters;
    const struct linear_task *task;
    enum { SOLVER_NONE, SOLVER_RIDGE, SOLVER_LOGISTIC } solver;
    struct lapack lapack;

    /* A checkpoint tracks this, and the model. */
    struct {
        int64_t is_fitted, predicted;
        char description[MODEL_DESCRIPTION_SIZE];
    } saved;
};

struct encoder_origin linear_origin(const struct linear_task *task)
{
    return task->train ? (struct encoder_origin){*source_shape(task->train), task->parameters->seed}
                       : task->saved->origin;
}

int linear_check_shapes(const char *classifier, const struct linear_task *task, struct error *err)
{
    const struct shape train = linear_origin(task).train;
    const struct source *test = task->test ? task->test : task->train;
    const struct shape *a = &train, *b = source_shape(test);
    char texts[2][SHAPE_TEXT_SIZE];
    if (a->channels == b->channels && a->min_length == b->max_length &&
        a->max_length == b->min_length)
        return 0;
    struct error second = {0};
    if (test != task->train)
        error_set(&second, " and %s is %s", test->dataset.name, shape_text(b, texts[1]));
    return fail(
        err, ERR_INPUT,
        "--classifier %s needs series of one length and the same channels, but %s is %s%s; %s",
        classifier, task->train ? task->train->dataset.name : "the training set",
        shape_text(a, texts[0]), second.message,
        a->channels == b->channels ? "use --classifier knn or centroid, or resample them"
                                   : "give both the same channels");
}

/* Collective. Gives the model its shape, and chooses how to fit it. */
static int choose_solver(struct linear_job *self, struct error *err)
{
    struct training *training = &self->training;
    struct context *context = training->context;
    const struct encoder *encoder = training->encoder;
    const struct dataset *train = &training->train->dataset;
    int64_t classes = train->labels.class_count;
    const int rc = team_broadcast(context->team, 0, &classes, sizeof classes, err);
    if (rc)
        return rc;
    training->model =
        (struct coefficients){.classes = classes, .columns = encoder_columns(encoder)};
    if (classes > MOST_WEIGHTS / training->model.columns || train->shape.count > MOST_SERIES)
        return fail(err, ERR_INPUT,
                    "%s: %" PRId64 " series of %" PRId64 " features in %" PRId64
                    " classes are too many for --classifier %s; use --classifier knn",
                    train->name, train->shape.count, encoder->features, classes, encoder->name);
    /* Ridge regression has no iterations, so asking for some chooses the other solver. */
    const bool uses_ridge = encoder->may_use_ridge && train->shape.count <= MOST_RIDGE_SERIES &&
                            self->parameters->iterations == 0;
    self->solver = classes == 1 ? SOLVER_NONE : uses_ridge ? SOLVER_RIDGE : SOLVER_LOGISTIC;
    const bool needs_lapack = self->solver == SOLVER_RIDGE && context_is_root(context);
    return team_agree(context->team, needs_lapack ? lapack_load(&self->lapack, err) : 0, err);
}

/* A rank's work, in the units of metric_pair_work. */

static double fitting_work(const struct linear_job *self)
{
    const struct training *training = &self->training;
    const double products = self->solver == SOLVER_LOGISTIC
                                ? 2 * (double)logistic_iterations(self->parameters->iterations)
                                : 0;
    return (double)training_shard_size(training) *
           (training->encoder->work + products * training_product_work(training));
}

static double all_work(const struct linear_job *self)
{
    const struct training *training = &self->training;
    return fitting_work(self) + (double)training_count_of(training->test) *
                                    training_series_work(training) /
                                    context_ranks(training->context);
}

/* Collective. Everything before the training set is encoded. */
static int prepare(struct linear_job *self, struct error *err)
{
    struct training *training = &self->training;
    struct context *context = training->context;
    struct coefficients *model = &training->model;
    const double solver_bytes = self->solver == SOLVER_RIDGE      ? ridge_bytes(training)
                                : self->solver == SOLVER_LOGISTIC ? logistic_bytes(model)
                                                                  : 0;
    int rc = device_open(context, all_work(self), &training->engine, err);
    rc = rc ? rc : training_plan(training, solver_bytes, err);
    rc = rc ? rc : coefficients_create(model, err);
    rc = rc ? rc : training_survey(training, err);
    if (rc || !training->train || !training->test) /* half a run has no checkpoints */
        return rc;
    rc = checkpoint_resume(context, training->train, training->test, &self->task->sink->base, err);
    rc = rc ? rc : checkpoint_track_shared(context, &self->saved, sizeof self->saved, err);
    return rc ? rc
              : checkpoint_track_shared(context, model->means, coefficients_block_bytes(model),
                                        err);
}

static int fit(struct linear_job *self, struct progress_span progress, struct error *err)
{
    struct training *training = &self->training;
    char *description = self->saved.description;
    if (self->solver == SOLVER_NONE) {
        snprintf(description, MODEL_DESCRIPTION_SIZE, "the training set's only class");
        return 0;
    }
    const int rc = training_standardise(training, err);
    if (rc)
        return rc;
    return self->solver == SOLVER_RIDGE
               ? ridge_fit(training, &self->lapack, description, err)
               : logistic_fit(training, self->parameters->iterations, progress, description, err);
}

static int fit_anew(struct linear_job *self, double *share, struct error *err)
{
    int rc = choose_solver(self, err);
    rc = rc ? rc : prepare(self, err);
    if (rc)
        return rc;
    *share = fitting_work(self) / all_work(self);
    rc = self->saved.is_fitted ? 0 : fit(self, (struct progress_span){0, *share}, err);
    self->saved.is_fitted = true;
    return rc;
}

static int take_saved(struct linear_job *self, struct error *err)
{
    struct training *training = &self->training;
    struct saved_model *saved = self->task->saved;
    training->model =
        (struct coefficients){saved->classes, .columns = encoder_columns(training->encoder)};
    int rc = saved_model_check(saved, training->encoder, err);
    rc = rc ? rc : prepare(self, err);
    return rc ? rc : saved_model_restore(saved, training, err);
}

static int run(struct linear_job *self, struct error *err)
{
    const struct linear_task *task = self->task;
    double fitted = 0; /* its share of the work */
    const int rc = task->train ? fit_anew(self, &fitted, err) : take_saved(self, err);
    if (rc || (!task->test && !context_is_root(self->training.context)))
        return rc;
    if (!task->test) {
        const struct encoder_origin origin = linear_origin(task);
        return saved_model_deliver(&self->training, &origin, task->fitted, err);
    }
    const struct prediction_request request = {
        task->sink, self->parameters->wants_probabilities, &self->saved.predicted, {fitted, 1}};
    return prediction_run(&self->training, &request, err);
}

int linear_fit_predict(struct context *context, struct linear_task *task, struct encoder *encoder,
                       struct error *err)
{
    struct linear_job self = {{context, encoder, task->train, task->test,
                               .preparation = {&task->parameters->metric, .terms = 1}},
                              task->parameters,
                              .task = task};
    const int rc = team_agree(context->team, run(&self, err), err);
    memcpy(task->description, self.saved.description, MODEL_DESCRIPTION_SIZE);
    training_close(&self.training);
    return rc;
}
