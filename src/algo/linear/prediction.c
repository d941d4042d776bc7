/* A unit is a round of test series. Each rank encodes and multiplies its share of them, and rank 0
 * turns the sums into predictions. */
#include "algo/linear/prediction.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "mpi/variable_size.h"

struct predicting {
    struct training *training;
    const struct prediction_request *request;
    double work_per_second;
    struct partition ranks; /* those that run; in a dry run, only one */
    int64_t most_in_a_share;
    int64_t next;   /* it may be ahead of the finished series */
    double *scores; /* of one series */
};

struct round {
    struct unit unit;
    struct range ids, own;
    struct series_set series;
    int64_t *own_sums;
    void *sums; /* of the whole round, on rank 0 */
};

static struct workload workload_of(const struct training *training, double own, double all)
{
    return (struct workload){
        .values = own, .work = own * training_series_work(training), .rows = all};
}

static int next_round(void *state, double work, void *unit, struct error *err)
{
    struct predicting *self = state;
    struct round *round = unit;
    const struct training *training = self->training;
    const struct shape *shape = source_shape(training->test);
    (void)err;
    const double share =
        fmin(fmax(work / training_series_work(training), 1), (double)self->most_in_a_share);
    round->ids = range_from(self->next, (int64_t)share * self->ranks.shards, shape->count);
    round->own = shape_share_of(shape, round->ids, self->ranks.shard, self->ranks.shards);
    const int64_t count = range_size(round->ids);
    round->unit = (struct unit){
        count > 0, workload_of(training, (double)range_size(round->own), (double)count)};
    self->next = round->ids.end;
    return 0;
}

static int read_share(void *state, void *unit, struct error *err)
{
    const struct training *training = ((const struct predicting *)state)->training;
    struct round *round = unit;
    return source_read(training->context, training->test, round->own, &training->preparation,
                       &round->series, err);
}

static int multiply_share(void *state, void *unit, struct error *err)
{
    const struct training *training = ((const struct predicting *)state)->training;
    const struct coefficients *model = &training->model;
    struct features *matrix = training->matrix;
    struct round *round = unit;
    const int64_t rows = range_size(round->own);
    round->own_sums = allocate(rows * model->classes, sizeof *round->own_sums, "scores", err);
    if (!round->own_sums)
        return ERR_RESOURCE;
    if (rows == 0)
        return 0;
    const struct feature_product product = {rows, model->classes, model->factors, round->own_sums};
    const int rc = training->encoder->encode(training->encoder, &round->series, matrix, 0, err);
    return rc ? rc : matrix->multiply(matrix, &product, err);
}

static int gather_sums(void *state, void *unit, struct error *err)
{
    const struct predicting *self = state;
    const struct training *training = self->training;
    struct round *round = unit;
    int64_t total = 0;
    *self->request->finished = round->ids.end;
    return team_gatherv(training->context->team, 0, round->own_sums,
                        range_size(round->own) * training->model.classes, sizeof *round->own_sums,
                        &round->sums, &total, err);
}

static int write_round(void *state, void *unit, struct error *err)
{
    const struct predicting *self = state;
    const struct coefficients *model = &self->training->model;
    const struct model_sink *sink = self->request->sink;
    const struct round *round = unit;
    const int64_t *sums = round->sums;
    int rc = 0;
    for (int64_t id = round->ids.begin; id < round->ids.end && !rc; id++, sums += model->classes) {
        struct model_prediction prediction = {.query = id,
                                              .predicted =
                                                  coefficients_score(model, sums, self->scores),
                                              .distance = NAN};
        if (self->request->wants_probabilities) {
            softmax_in_place(self->scores, model->classes);
            prediction.probabilities = self->scores;
        }
        rc = sink->add(sink->base.state, &prediction, err);
    }
    return rc;
}

static void release_round(void *unit)
{
    struct round *round = unit;
    series_set_free(&round->series);
    free(round->own_sums);
    free(round->sums);
}

static double share_done(void *state)
{
    const struct predicting *self = state;
    return (double)*self->request->finished / (double)source_shape(self->training->test)->count;
}

/* Collective. A share must fit every rank's matrix and batch, and a round's sums one batch. */
static int limit_share(struct predicting *self, struct error *err)
{
    const struct training *training = self->training;
    struct context *context = training->context;
    const int64_t sums = context_scaled(context, LINEAR_BATCH_BYTES) / (int64_t)sizeof(int64_t);
    double most = (double)clamp64(sums / training->model.classes / self->ranks.shards, 1,
                                  min64(training->capacity, training->batch));
    const int rc = team_min(context->team, 0, &most, 1, err);
    self->most_in_a_share = (int64_t)most;
    return rc;
}

int prediction_run(struct training *training, const struct prediction_request *request,
                   struct error *err)
{
    struct context *context = training->context;
    struct predicting self = {
        training,
        request,
        pass_first_speed(context, training->engine->work_per_second),
        context_is_dry(context) ? partition_of(0, 1) : context->partition,
        .next = *request->finished,
        .scores = allocate(training->model.classes, sizeof *self.scores, "scores", err)};
    const double tests = (double)source_shape(training->test)->count;
    const struct pass pass = {.mode = PASS_LOCKSTEP,
                              .overlaps_io = training->engine->device_bytes > 0,
                              .unit_size = sizeof(struct round),
                              .work_per_second = &self.work_per_second,
                              .next = next_round,
                              .read = read_share,
                              .compute = multiply_share,
                              .reduce = gather_sums,
                              .write = write_round,
                              .release = release_round,
                              .share_done = share_done,
                              .progress = request->progress,
                              .whole = workload_of(training, tests / context_ranks(context), tests),
                              .sink = &request->sink->base};
    coefficients_round(&training->model, training->model.weights);
    int rc = self.scores ? limit_share(&self, err) : ERR_RESOURCE;
    rc = rc ? rc : pass_run(context, &pass, &self, err);
    free(self.scores);
    return rc;
}
