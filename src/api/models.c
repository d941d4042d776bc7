/* warpkin_fit and warpkin_predict: the classify command, in two halves. */
#include "algo/cluster/centroid.h"
#include "algo/linear/linear.h"
#include "api/call.h"
#include "cmd/classify_request.h"
#include "cmd/cluster/files.h"
#include "cmd/commands.h"
#include "cmd/conditions.h"
#include "core/memory.h"

static const struct halves {
    model_runner *whole;
    model_fitter *fit;
    model_applier *apply;
} models[] = {
    {centroid_run, centroid_fit, centroid_apply},
    {softmax_run, softmax_fit, softmax_apply},
    {minirocket_run, minirocket_fit, minirocket_apply},
};

struct half_run {
    struct job *job;
    const struct halves *halves;
    bool has_distances;
    struct model_parameters parameters;
    struct source first, test; /* the first is the training set or the model */
    int64_t classes;
    struct entry *probabilities;
};

/* Checks the options as classify would, if it had a test set. */
static int read_request(struct half_run *self, struct error *err)
{
    struct options *options = &self->job->options;
    if (options->split.folds || options->resamples || options->test_labels)
        return fail(err, ERR_USAGE,
                    "--folds, --resamples and --test-labels serve to score, which only classify "
                    "does; drop them");
    struct classify_parameters asked;
    int rc = options->test.count ? 0 : names_add(&options->test, *options->train.items, err);
    rc = rc ? rc : classify_request_read(self->job, &asked, err);
    if (rc)
        return rc;
    self->has_distances = asked.model_has_distances;
    self->parameters = (struct model_parameters){.seed = asked.seed,
                                                 .iterations = asked.iterations,
                                                 .wants_probabilities = asked.wants_probabilities};
    for (int i = 0; i < COUNT_OF(models); i++)
        if (models[i].whole == asked.model)
            self->halves = &models[i];
    return self->halves ? 0
                        : fail(err, ERR_USAGE,
                               "k-NN fits no model; give --classifier centroid, softmax or "
                               "minirocket, or keep the training set and classify");
}

/* Once the sources are open. `last` is the one that the options for reading applied to. */
static int settle_metric(struct half_run *self, const struct source *last, struct error *err)
{
    struct job *job = self->job;
    struct metric *metric = &self->parameters.metric;
    const int64_t longest = source_shape(&self->first)->max_length;
    *metric = options_metric(&job->options, 0, longest);
    metric->precision =
        options_precision(&job->options, max64(longest, source_shape(last)->max_length));
    job_report(job, "classifier", "%s", job->options.classifier);
    if (self->has_distances)
        job_report_metric(job, metric, NULL);
    return conditions_check_input(job, &last->dataset, err);
}

static int finish(struct half_run *self, int rc, struct error *err)
{
    rc = job_finish(self->job, rc, err);
    source_close(&self->first);
    source_close(&self->test);
    return rc;
}

static int take_model(void *state, const struct series_set *model, const int64_t *classes,
                      struct error *err)
{
    const struct half_run *self = state;
    const struct dataset *train = &self->first.dataset;
    struct labels names = {0};
    int rc = 0;
    for (int64_t i = 0; i < train->labels.class_count && !rc; i++)
        rc = labels_append_name(&names, text_of(train->labels.names[classes[i]]), err);
    rc = rc ? rc : centers_file_write(self->job, NULL, model, &names, &(struct dataset){0}, err);
    labels_free(&names);
    return rc;
}

static int fit(void *state, struct error *err)
{
    struct half_run *self = state;
    return self->halves->fit(&self->job->context, &self->parameters, &self->first,
                             &(struct fitted_sink){self, take_model}, err);
}

static int run_fit(struct job *job, struct error *err)
{
    struct half_run self = {.job = job};
    struct read_options reading = job->options.reading;
    reading.label_file = job->options.train_labels;
    int rc = read_request(&self, err);
    rc = rc ? rc : job_open_source(job, "train", job->options.train, &reading, &self.first, err);
    rc = rc ? rc : settle_metric(&self, &self.first, err);
    if (!rc && !self.first.dataset.has_labels)
        rc = fail(err, ERR_INPUT, "%s: has no labels; give it some to fit a model",
                  self.first.dataset.name);
    return finish(&self, job_run(job, rc, fit, &self, err), err);
}

static int add_prediction(void *state, const struct model_prediction *made, struct error *err)
{
    struct half_run *self = state;
    const int64_t shape[] = {source_shape(&self->test)->count, self->classes};
    if (made->probabilities && !self->probabilities &&
        !(self->probabilities =
              entries_add(call_result(self->job), "probabilities", WARPKIN_FLOAT64, 2, shape, err)))
        return ERR_RESOURCE;
    for (int64_t i = 0; i < self->classes && made->probabilities; i++)
        ((double *)self->probabilities->bytes)[made->query * self->classes + i] =
            made->probabilities[i];
    const union cell row[] = {{.integer = made->predicted}, {.real = made->distance}};
    return result_add_row(self->job->result, row, err);
}

static int apply(void *state, struct error *err)
{
    struct half_run *self = state;
    const struct model_sink sink = {job_sink(self->job, self), add_prediction};
    return self->halves->apply(&self->job->context, &self->parameters, &self->first, &self->test,
                               &sink, &self->classes, err);
}

static int run_predict(struct job *job, struct error *err)
{
    static const struct column columns[] = {{"prediction", .type = COLUMN_INTEGER},
                                            {"distance", .type = COLUMN_REAL}};
    struct half_run self = {.job = job};
    const struct options *options = &job->options;
    /* The options that choose and cut series applied before fitting, and not to the model. */
    const struct read_options as_it_is = {0};
    int rc = read_request(&self, err);
    rc = rc ? rc : job_open_source(job, "model", options->train, &as_it_is, &self.first, err);
    rc = rc ? rc : job_open_source(job, "test", options->test, &options->reading, &self.test, err);
    rc = rc ? rc : settle_metric(&self, &self.test, err);
    rc = rc ? rc : job_open_result(job, columns, 1 + self.has_distances, err);
    return finish(&self, job_run(job, rc, apply, &self, err), err);
}

/* The classify command with another way to run. */
static struct command half_of_classify(int (*run)(struct job *, struct error *))
{
    struct command command = command_classify;
    command.run = run;
    return command;
}

int warpkin_fit(const warpkin_context *context, const char *const *options, warpkin_data *train,
                warpkin_result **result)
{
    const struct command command = half_of_classify(run_fit);
    const struct request request = {&command, AS_TRAIN_AND_TEST, {train}, .needed = {"train"}};
    return call_run(context, options, &request, result);
}

int warpkin_predict(const warpkin_context *context, const char *const *options, warpkin_data *model,
                    warpkin_data *test, warpkin_result **result)
{
    const struct command command = half_of_classify(run_predict);
    const struct request request = {
        &command, AS_TRAIN_AND_TEST, {model, test}, .needed = {"model", "test"}};
    return call_run(context, options, &request, result);
}
