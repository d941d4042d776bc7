/* A unit of the pass is one evaluation of the loss and its gradient. The ranks add up their parts
 * exactly, and then each takes the same step of L-BFGS. */
#include "algo/linear/logistic.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/exact_sum.h"
#include "core/lbfgs.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "run/checkpoint.h"

/* The penalty is that of scikit-learn's default, C = 1, on rows of this mean squared length, which
 * is about that of MNIST's pixels / 255. So it does not weaken as series get longer. */
static const double SQUARED_LENGTH = 50;

static const double TOLERANCE = 1e-4;

/* Fewer scores than this do not repay waking the threads. */
enum { THREADED_SCORES = 1 << 13 };

static const char SOLVER_PART[] = "solver";

struct logistic {
    struct training *training;
    struct lbfgs *solver;
    double residual_scale; /* a residual, from -1 to 1, is rounded to a multiple of its inverse */

    /* For each row of a tile. */
    int64_t *sums;
    int32_t *residuals;
    double *losses;

    double *scores; /* for each thread */
    /* What the ranks add up: the features times the residuals, laid out as the weights, with the
     * bare residuals in the intercepts' place; and then the loss, as an exact_sum. */
    int64_t *totals;
    double *gradient;
};

static int64_t total_count(const struct coefficients *model)
{
    return coefficients_count(model) + EXACT_SUM_WORDS;
}

static struct exact_sum *total_loss(const struct logistic *self)
{
    return (struct exact_sum *)(self->totals + coefficients_count(&self->training->model));
}

/* Threads' scores lie a cache line apart. */
static int64_t score_stride(const struct coefficients *model)
{
    return model->classes + 8;
}

double logistic_bytes(const struct coefficients *model)
{
    /* The totals, MPI's copy of them, and the gradient. */
    return (double)lbfgs_bytes(coefficients_count(model)) +
           3 * (double)total_count(model) * sizeof(double);
}

static void compute_residuals(const struct logistic *self, int64_t row, int32_t label)
{
    const struct coefficients *model = &self->training->model;
    double *scores = self->scores + parallel_thread() * score_stride(model);
    coefficients_score(model, self->sums + row * model->classes, scores);
    const double own_score = scores[label];
    self->losses[row] = softmax_in_place(scores, model->classes) - own_score;
    for (int64_t c = 0; c < model->classes; c++)
        self->residuals[row * model->classes + c] =
            (int32_t)lrint((scores[c] - (c == label)) * self->residual_scale);
}

static int add_tile(struct training *training, struct range ids, void *state, struct error *err)
{
    const struct logistic *self = state;
    const struct coefficients *model = &training->model;
    struct features *matrix = training->matrix;
    const int64_t rows = range_size(ids), classes = model->classes;
    const int32_t *labels = training->labels + ids.begin;
    const int rc = matrix->multiply(
        matrix, &(struct feature_product){rows, classes, model->factors, self->sums}, err);
    if (rc)
        return rc;
#pragma omp parallel for num_threads(training->context->resources.threads) if (rows * classes >=   \
                                                                               THREADED_SCORES)
    for (int64_t row = 0; row < rows; row++)
        compute_residuals(self, row, labels[row]);
    int64_t *residual_totals = self->totals + classes * model->columns;
    for (int64_t row = 0; row < rows; row++) {
        exact_sum_add(total_loss(self), self->losses[row]);
        for (int64_t c = 0; c < classes; c++)
            residual_totals[c] += self->residuals[row * classes + c];
    }
    return matrix->add_transposed(
        matrix, &(struct feature_product){rows, classes, self->residuals, self->totals}, err);
}

/* In a dry run, `work` and `values` count series, and `rows` the steps of the solver. */
static struct workload workload_of(int64_t series, int64_t evaluations)
{
    const double all = (double)series * (double)evaluations;
    return (struct workload){.values = all, .work = all, .rows = (double)evaluations};
}

static int next_evaluation(void *state, double work, void *unit, struct error *err)
{
    const struct logistic *self = state;
    (void)work;
    (void)err;
    *(struct unit *)unit = (struct unit){self->solver->status == LBFGS_RUNNING,
                                         workload_of(range_size(self->training->ids), 1)};
    return 0;
}

static int evaluate_shard(void *state, void *unit, struct error *err)
{
    struct logistic *self = state;
    struct training *training = self->training;
    (void)unit;
    context_enter(training->context, PHASE_REDUCE); /* its time does not grow with the shard */
    coefficients_round(&training->model, lbfgs_point(self->solver));
    memset(self->totals, 0, (size_t)total_count(&training->model) * sizeof *self->totals);
    return training_visit(training, add_tile, self, err);
}

/* Sets the gradient, and returns the mean loss with the penalty. Intercepts are not penalised. */
static double objective(const struct logistic *self)
{
    const struct training *training = self->training;
    const struct coefficients *model = &training->model;
    const int64_t columns = model->columns, intercepts = model->classes * columns;
    const double *weights = lbfgs_point(self->solver), count = (double)training->count;
    const double penalty = (double)training->encoder->features / SQUARED_LENGTH / count;
    const double unit = 1 / (self->residual_scale * count);
    double squares = 0;
    for (int64_t c = 0; c < model->classes; c++) {
        const double residuals = (double)self->totals[intercepts + c];
        for (int64_t i = 0, at = c * columns; i < columns; i++, at++) {
            const double centred = (double)self->totals[at] - model->means[i] * residuals;
            self->gradient[at] = centred * model->scales[i] * unit + penalty * weights[at];
            squares += weights[at] * weights[at];
        }
        self->gradient[intercepts + c] = residuals * unit;
    }
    return exact_sum_value(total_loss(self)) / count + penalty * squares / 2;
}

static int take_step(void *state, void *unit, struct error *err)
{
    const struct logistic *self = state;
    (void)unit;
    const int rc = team_sum(self->training->context->team, 0, (uint64_t *)self->totals,
                            (int)total_count(&self->training->model), err);
    if (!rc)
        lbfgs_advance(self->solver, objective(self), self->gradient);
    return rc;
}

static int save_solver(void *state, struct error *err)
{
    const struct logistic *self = state;
    return checkpoint_put(self->training->context, SOLVER_PART, self->solver,
                          lbfgs_bytes(self->solver->size), err);
}

static int restore_solver(void *state, struct error *err)
{
    const struct logistic *self = state;
    int64_t bytes = lbfgs_bytes(self->solver->size);
    return checkpoint_read(self->training->context, SOLVER_PART, self->solver, &bytes, err);
}

static double share_done(void *state)
{
    const struct lbfgs *solver = ((const struct logistic *)state)->solver;
    return (double)solver->iterations / (double)solver->most_iterations;
}

static int run_solver(struct logistic *self, struct progress_span progress, struct error *err)
{
    struct training *training = self->training;
    struct context *context = training->context;
    const struct pass pass = {
        .mode = PASS_LOCKSTEP,
        .unit_size = sizeof(struct unit),
        .next = next_evaluation,
        .compute = evaluate_shard,
        .reduce = take_step,
        .save = save_solver,
        .restore = restore_solver,
        .share_done = share_done,
        .progress = progress,
        .whole = workload_of(training_shard_size(training), self->solver->most_iterations)};
    if (context_is_dry(context)) /* the solver may converge sooner */
        context->forecast->is_upper_bound = true;
    return pass_run(context, &pass, self, err);
}

static void describe(const struct logistic *self, bool has_default_limit,
                     char description[MODEL_DESCRIPTION_SIZE])
{
    static const char *const endings[] = {[LBFGS_RUNNING] = "was still running",
                                          [LBFGS_CONVERGED] = "converged",
                                          [LBFGS_OUT_OF_ITERATIONS] = "had not converged",
                                          [LBFGS_STALLED] = "stopped improving"};
    const struct lbfgs *solver = self->solver;
    const struct context *context = self->training->context;
    snprintf(description, MODEL_DESCRIPTION_SIZE,
             "logistic regression on %" PRId64 " features, which %s after %" PRId64 " iteration%s",
             self->training->encoder->features, endings[solver->status], solver->iterations,
             solver->iterations == 1 ? "" : "s");
    if (solver->status == LBFGS_OUT_OF_ITERATIONS && has_default_limit && !context_is_dry(context))
        context_warn(context,
                     "logistic regression had not converged after %" PRId64
                     " iterations; --iterations allows more",
                     solver->iterations);
}

int logistic_fit(struct training *training, int64_t iterations, struct progress_span progress,
                 char description[MODEL_DESCRIPTION_SIZE], struct error *err)
{
    const struct coefficients *model = &training->model;
    const int64_t count = coefficients_count(model);
    const int64_t rows = min64(training->capacity, range_size(training->ids));
    const char *what = "logistic regression";
    struct logistic self = {training,
                            lbfgs_create(count, logistic_iterations(iterations), TOLERANCE, err),
                            largest_factor(training->count),
                            allocate(rows * model->classes, sizeof *self.sums, what, err),
                            allocate(rows * model->classes, sizeof *self.residuals, what, err),
                            allocate(rows, sizeof *self.losses, what, err),
                            allocate(training->context->resources.threads * score_stride(model),
                                     sizeof *self.scores, what, err),
                            allocate(total_count(model), sizeof *self.totals, what, err),
                            allocate(count, sizeof *self.gradient, what, err)};
    const bool has_memory = self.solver && self.sums && self.residuals && self.losses &&
                            self.scores && self.totals && self.gradient;
    const int rc = has_memory ? run_solver(&self, progress, err) : ERR_RESOURCE;
    if (!rc) {
        memcpy(model->weights, lbfgs_point(self.solver), (size_t)count * sizeof *model->weights);
        describe(&self, iterations == 0, description);
    }
    free(self.solver);
    free(self.sums);
    free(self.residuals);
    free(self.losses);
    free(self.scores);
    free(self.totals);
    free(self.gradient);
    return rc;
}
