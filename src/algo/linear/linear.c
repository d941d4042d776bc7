#include "algo/linear/linear.h"

#include <stdlib.h>
#include <string.h>

#include "algo/linear/minirocket.h"
#include "algo/linear/softmax.h"
#include "core/memory.h"

struct applying {
    const char *classifier;
    task_runner *run;
    struct source *source;
    const struct model_sink *sink;
    struct saved_model model;
    double *probabilities; /* of one series, by place */
};

/* The model has its classes in the order in which the training set first had them, since that
 * decides ties and the order of sums. */
static int add_by_place(void *applying, const struct model_prediction *made, struct error *err)
{
    const struct applying *self = applying;
    const double *places = self->model.places;
    struct model_prediction placed = *made;
    placed.predicted = (int64_t)places[made->predicted];
    placed.probabilities = made->probabilities ? self->probabilities : NULL;
    for (int64_t i = 0; i < self->model.classes && made->probabilities; i++)
        self->probabilities[(int64_t)places[i]] = made->probabilities[i];
    return self->sink->add(self->sink->base.state, &placed, err);
}

static int apply(struct applying *self, struct context *context, struct linear_task task,
                 int64_t *classes, struct error *err)
{
    const struct model_sink by_place = {{self, NULL}, add_by_place};
    task.saved = &self->model;
    task.sink = &by_place;
    int rc = saved_model_read(&self->model, self->source, self->classifier,
                              &task.parameters->metric, err);
    *classes = self->model.classes;
    if (!rc && !(self->probabilities = allocate(*classes, sizeof(double), "scores", err)))
        rc = ERR_RESOURCE;
    rc = team_agree(context->team, rc, err);
    rc = rc ? rc : self->run(context, &task, err);
    free(self->model.values);
    free(self->probabilities);
    return rc;
}

int softmax_run(struct context *context, const struct model_parameters *parameters,
                struct source *train, struct source *test, const struct model_sink *sink,
                char description[MODEL_DESCRIPTION_SIZE], struct error *err)
{
    struct linear_task task = {parameters, train, .test = test, .sink = sink};
    const int rc = softmax_do(context, &task, err);
    memcpy(description, task.description, sizeof task.description);
    return rc;
}

int softmax_fit(struct context *context, const struct model_parameters *parameters,
                struct source *train, const struct fitted_sink *sink, struct error *err)
{
    return softmax_do(context, &(struct linear_task){parameters, train, .fitted = sink}, err);
}

int softmax_apply(struct context *context, const struct model_parameters *parameters,
                  struct source *model, struct source *test, const struct model_sink *sink,
                  int64_t *classes, struct error *err)
{
    struct applying self = {"softmax", softmax_do, model, .sink = sink};
    return apply(&self, context, (struct linear_task){parameters, .test = test}, classes, err);
}

int minirocket_run(struct context *context, const struct model_parameters *parameters,
                   struct source *train, struct source *test, const struct model_sink *sink,
                   char description[MODEL_DESCRIPTION_SIZE], struct error *err)
{
    struct linear_task task = {parameters, train, .test = test, .sink = sink};
    const int rc = minirocket_do(context, &task, err);
    memcpy(description, task.description, sizeof task.description);
    return rc;
}

int minirocket_fit(struct context *context, const struct model_parameters *parameters,
                   struct source *train, const struct fitted_sink *sink, struct error *err)
{
    return minirocket_do(context, &(struct linear_task){parameters, train, .fitted = sink}, err);
}

int minirocket_apply(struct context *context, const struct model_parameters *parameters,
                     struct source *model, struct source *test, const struct model_sink *sink,
                     int64_t *classes, struct error *err)
{
    struct applying self = {"minirocket", minirocket_do, model, .sink = sink};
    return apply(&self, context, (struct linear_task){parameters, .test = test}, classes, err);
}
