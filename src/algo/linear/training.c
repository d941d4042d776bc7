#include "algo/linear/training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "run/device.h"
#include "run/forecast.h"
#include "run/reading_space.h"

/* Rows that keep a device busy. A dry run's sample has at most so many. */
enum { FILLING_ROWS_ON_CPU = 256, FILLING_ROWS_ON_GPU = 1 << 15 };

static bool has_gpu(const struct training *self)
{
    return self->engine->device_bytes > 0;
}

static int64_t filling_rows(const struct training *self)
{
    return has_gpu(self) ? FILLING_ROWS_ON_GPU
                         : (int64_t)FILLING_ROWS_ON_CPU * self->context->work_space.threads;
}

/* Either set, since their series are alike. */
static const struct source *any_set(const struct training *self)
{
    return self->train ? self->train : self->test;
}

static int64_t series_bytes(const struct training *self)
{
    const struct shape *shape = source_shape(any_set(self));
    return shape->channels * shape->max_length *
           (int64_t)precision_size(self->preparation.metric->precision);
}

static void declare_work_space(const struct training *self)
{
    struct context *context = self->context;
    const struct encoder *encoder = self->encoder;
    const double tests = (double)training_count_of(self->test);
    reading_space_declare(context, &any_set(self)->dataset, false,
                          &(self->test ? self->test : self->train)->dataset);
    /* One batch is read while another is encoded, into as many bytes again. */
    const double batches = 3, series = batches * (double)series_bytes(self);
    context_declare(context, WORK_QUERIES,
                    (struct work_size){series,
                                       series * fmax((double)training_shard_size(self), tests),
                                       batches * LINEAR_BATCH_BYTES});
    context_declare(context, WORK_SCRATCH,
                    (struct work_size){.fixed = encoder->bytes + encoder->thread_bytes *
                                                                     context->work_space.threads});
    /* The sums of two rounds of test series, as computed and as gathered. */
    const double sums = 4 * (double)self->model.classes * sizeof(int64_t);
    context_declare(
        context, WORK_RESULTS,
        (struct work_size){sums * context_ranks(context), sums * tests, 4.0 * LINEAR_BATCH_BYTES});
}

/* A value of the demand is one feature. */
static struct demand demand_of(const struct training *self, double solver_bytes)
{
    const struct coefficients *model = &self->model;
    const int64_t tests = ceil_div(training_count_of(self->test), context_ranks(self->context));
    const int64_t rows =
        max64(training_shard_size(self),
              min64(min64(tests, filling_rows(self)), LINEAR_BATCH_BYTES / series_bytes(self)));
    /* A row also has a sum and a residual for each class, and a loss. */
    const double beside =
        (double)(model->classes + 1) * (sizeof(int64_t) + sizeof(int32_t)) / (double)model->columns;
    const double model_bytes = 2 * (double)coefficients_block_bytes(model);
    const double label_bytes = (double)training_count_of(self->train) * sizeof *self->labels;
    return (struct demand){rows * model->columns,
                           model->columns,
                           beside + (has_gpu(self) ? 0 : (double)sizeof(uint16_t)),
                           beside + sizeof(uint16_t),
                           solver_bytes + model_bytes + label_bytes,
                           .remedy = ""};
}

int training_plan(struct training *self, double solver_bytes, struct error *err)
{
    struct context *context = self->context;
    const struct demand demand = demand_of(self, solver_bytes);
    struct budget budget = {0};
    declare_work_space(self);
    int rc = budget_plan(context, self->engine, &demand, &budget, err);
    if (rc)
        return rc;
    if (self->train)
        self->ids = context_shard(context, source_shape(self->train));
    self->count = training_count_of(self->train);
    self->capacity = budget.values / self->model.columns;
    self->has_tiles = self->capacity < range_size(self->ids);
    rc = budget_record(context, budget, ceil_div(range_size(self->ids), self->capacity), err);
    self->batch = max64(context_scaled(context, LINEAR_BATCH_BYTES) / series_bytes(self), 1);
    if (context_is_dry(context)) {
        self->capacity = min64(self->capacity, filling_rows(self));
        self->count = min64(self->count, min64(self->capacity, self->batch));
        self->ids = (struct range){0, self->count};
    }
    context_enter(context, PHASE_LOAD);
    return rc ? rc
              : self->engine->backend->open_features(self->engine, self->capacity,
                                                     self->model.columns, &self->matrix, err);
}

/* In a dry run, adds the time since `before` to the forecast, as if the sample had been `series`.
 */
static void forecast_since(const struct training *self, struct phase_times before, double series)
{
    const double sample = (double)self->count;
    if (context_is_dry(self->context))
        forecast_add(self->context->forecast, context_times_since(self->context, before),
                     (struct workload){.values = sample, .work = sample},
                     (struct workload){.values = series, .work = series});
}

static int observe_shard(struct training *self, const struct preparation *survey, struct error *err)
{
    int rc = 0;
    for (int64_t first = self->ids.begin; first < self->ids.end && !rc; first += self->batch) {
        struct series_set set = {0};
        rc = source_read(self->context, self->train, range_from(first, self->batch, self->ids.end),
                         survey, &set, err);
        context_enter(self->context, PHASE_LOAD);
        rc = rc ? rc : self->encoder->observe(self->encoder, &set, err);
        series_set_free(&set);
    }
    return rc;
}

static int share_labels(struct training *self, struct error *err)
{
    const int64_t bytes = self->count * (int64_t)sizeof *self->labels;
    self->labels = allocate(bytes, 1, "labels", err);
    if (self->labels && context_is_root(self->context))
        memcpy(self->labels, self->train->dataset.labels.classes, (size_t)bytes);
    return team_broadcast(self->context->team, self->labels ? 0 : ERR_RESOURCE, self->labels, bytes,
                          err);
}

int training_survey(struct training *self, struct error *err)
{
    struct context *context = self->context;
    const struct range tests =
        self->test ? context_rank_share(context, source_shape(self->test)) : (struct range){0, 0};
    const struct phase_times before = context_times(context);
    struct preparation survey = self->preparation;
    survey.surveys = true;
    /* Agreeing first makes a fault in the training set the one reported, whatever the ranks. */
    int rc = team_agree(context->team, observe_shard(self, &survey, err), err);
    forecast_since(self, before, (double)(training_shard_size(self) + range_size(tests)));
    if (!rc && self->test && !context_is_dry(context))
        rc = source_read(context, self->test, tests, &survey, NULL, err);
    context_enter(context, PHASE_REDUCE);
    if (!self->train)
        return source_combine_surveys(context, rc, self->test, NULL, err);
    rc = source_combine_surveys(context, rc, self->train, self->test, err);
    rc = rc ? rc : self->encoder->combine(self->encoder, context->team, err);
    return rc ? rc : share_labels(self, err);
}

static int load_tile(struct training *self, struct range ids, struct error *err)
{
    int rc = 0;
    for (int64_t first = ids.begin; first < ids.end && !rc; first += self->batch) {
        struct series_set set = {0};
        rc = source_read(self->context, self->train, range_from(first, self->batch, ids.end),
                         &self->preparation, &set, err);
        context_enter(self->context, PHASE_COMPUTE);
        rc = rc ? rc
                : self->encoder->encode(self->encoder, &set, self->matrix, first - ids.begin, err);
        series_set_free(&set);
    }
    return rc;
}

static int visit_tiles(struct training *self, bool loads, tile_visitor *visit, void *state,
                       struct error *err)
{
    int rc = 0;
    for (int64_t first = self->ids.begin; first < self->ids.end && !rc; first += self->capacity) {
        const struct range ids = range_from(first, self->capacity, self->ids.end);
        rc = loads ? load_tile(self, ids, err) : 0;
        context_enter(self->context, PHASE_COMPUTE);
        rc = rc ? rc : visit(self, ids, state, err);
    }
    return rc;
}

int training_visit(struct training *self, tile_visitor *visit, void *state, struct error *err)
{
    return visit_tiles(self, self->has_tiles, visit, state, err);
}

static int add_moments(struct training *self, struct range ids, void *moments, struct error *err)
{
    return self->matrix->add_moments(self->matrix, range_size(ids), moments, err);
}

/* The subtraction is exact, so a constant feature gets exactly 0. */
static double variance_of(int64_t count, int64_t sum, int64_t squares)
{
    return (double)((__int128)count * squares - (__int128)sum * sum) / (double)count /
           (double)count;
}

static void set_scales(struct training *self, const int64_t *sums, const int64_t *squares)
{
    const int64_t pooled = self->encoder->pooled;
    for (int64_t first = 0; first < self->encoder->features; first += pooled) {
        double total = 0;
        for (int64_t i = first; i < first + pooled; i++)
            total += variance_of(self->count, sums[i], squares[i]);
        for (int64_t i = first; i < first + pooled; i++) {
            const bool varies = variance_of(self->count, sums[i], squares[i]) > 0;
            self->model.means[i] = (double)sums[i] / (double)self->count;
            self->model.scales[i] = varies ? 1 / sqrt(total / (double)pooled) : 0;
        }
    }
}

int training_standardise(struct training *self, struct error *err)
{
    struct context *context = self->context;
    const int64_t columns = self->model.columns;
    int64_t *moments = allocate(2 * columns, sizeof *moments, "a linear model", err);
    if (!moments)
        return ERR_RESOURCE;
    const struct phase_times before = context_times(context);
    int rc = visit_tiles(self, true, add_moments, moments, err);
    forecast_since(self, before, (double)training_shard_size(self));
    context_enter(context, PHASE_REDUCE);
    rc = team_sum(context->team, rc, (uint64_t *)moments, (int)(2 * columns), err);
    if (!rc)
        set_scales(self, moments, moments + columns);
    free(moments);
    return rc;
}

void training_close(struct training *self)
{
    context_enter(self->context, PHASE_START);
    features_close(self->matrix);
    device_close(self->engine);
    coefficients_free(&self->model);
    free(self->labels);
}
