/* There are fewer series than features, so this solves the dual problem. With the Gram matrix
 * K = Q diag(e) Q', the dual weights are G y for G = Q diag(1 / (e + alpha)) Q', and leaving series
 * i out gives it the error (G y)_i / G_ii (Rifkin and Lippert, 2007). */
#include "algo/linear/ridge.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/stop.h"
#include "mpi/variable_size.h"
#include "run/forecast.h"

/* Ten values from 1e-3 to 1e3, evenly spaced in their logarithms. */
static const double ALPHAS[] = {
    1e-3, 0.004641588833612777, 0.021544346900318832, 0.1, 0.46415888336127775, 2.154434690031882,
    10,   46.41588833612773,    215.44346900318823,   1e3};

/* Features are standardised so many columns at a time. */
enum { PANEL = 256 };

/* What a loaded OpenBLAS keeps in memory. */
static const double LIBRARY_BYTES = 24e6;

struct ridge {
    const struct lapack *lapack;
    const struct coefficients *model;
    int series, classes;
    const uint16_t *features; /* [series][column] */
    const int32_t *labels;

    double *panel;
    struct block vectors; /* the Gram matrix, and then Q */
    double *eigenvalues, *diagonal;
    /* With a row for each series, or for each eigenvector, and a column for each class. */
    struct block targets, rotated, shrunk, dual;
    double *scores; /* of one series */
};

static int64_t doubles_for(int64_t series, int64_t classes)
{
    return series * (PANEL + series + 2 + 4 * classes) + classes;
}

double ridge_bytes(const struct training *training)
{
    const int64_t series = source_shape(training->train)->count;
    const double row = (double)training->model.columns * sizeof(uint16_t);
    const double own = row * (double)training_shard_size(training);
    const int64_t doubles = doubles_for(series, training->model.classes) + 2 * series * series;
    return context_is_root(training->context)
               ? fmax(own, (double)doubles * sizeof(double)) + row * (double)series + LIBRARY_BYTES
               : own;
}

/* The standardised features from `first` on, with a column for each series. */
static struct block fill_panel(const struct ridge *self, int64_t first)
{
    const struct coefficients *model = self->model;
    const int width = (int)min64(PANEL, model->columns - first);
    for (int64_t s = 0; s < self->series; s++)
        for (int64_t i = first; i < first + width; i++)
            self->panel[s * PANEL + i - first] =
                (self->features[s * model->columns + i] - model->means[i]) * model->scales[i];
    return (struct block){self->panel, width, self->series, PANEL};
}

/* The features are centred, so the constant vector is an eigenvector, and belongs to the intercept,
 * which has no penalty. Adding a large constant to K makes it the last one, which is dropped. */
static int diagonalise_gram(struct ridge *self, struct error *err)
{
    const int64_t series = self->series;
    for (int64_t i = 0; i < series * series; i++)
        self->vectors.values[i] = 2 * (double)self->model->columns;
    for (int64_t first = 0; first < self->model->columns && !stop_is_wanted(); first += PANEL)
        lapack_add_gram(self->lapack, fill_panel(self, first), self->vectors);
    int rc = stop_check(err);
    rc = rc ? rc : lapack_diagonalise(self->lapack, self->vectors, self->eigenvalues, err);
    self->vectors.columns--;
    return rc;
}

static double left_out_error(const struct ridge *self, int64_t series, int64_t class)
{
    return self->dual.values[class * self->series + series] / self->diagonal[series];
}

/* Sets the dual weights and G's diagonal, and returns the summed squared error. */
static double solve_with(const struct ridge *self, double alpha)
{
    const int64_t series = self->series;
    for (int64_t s = 0; s < series; s++)
        self->diagonal[s] = 0;
    for (int64_t k = 0; k < self->vectors.columns; k++) {
        const double factor = 1 / (fmax(self->eigenvalues[k], 0) + alpha);
        const double *vector = self->vectors.values + k * series;
        for (int64_t s = 0; s < series; s++)
            self->diagonal[s] += factor * vector[s] * vector[s];
        for (int64_t c = 0; c < self->classes; c++)
            self->shrunk.values[c * series + k] = factor * self->rotated.values[c * series + k];
    }
    lapack_multiply(self->lapack, self->vectors, false, self->shrunk, self->dual);
    double total = 0;
    for (int64_t c = 0; c < self->classes; c++)
        for (int64_t s = 0; s < series; s++)
            total += left_out_error(self, s, c) * left_out_error(self, s, c);
    return total;
}

static double choose_alpha(const struct ridge *self)
{
    double best = ALPHAS[0], least = INFINITY;
    for (int i = 0; i < COUNT_OF(ALPHAS); i++) {
        const double error = solve_with(self, ALPHAS[i]);
        best = error < least ? ALPHAS[i] : best;
        least = fmin(error, least);
    }
    return best;
}

/* The cross-entropy of the left-out scores times `gain`. As in Platt scaling, the labels are
 * smoothed, so that a set without errors does not ask for an infinite gain. */
static double cross_entropy(const struct ridge *self, double gain)
{
    const double doubt = 1.0 / (self->series + 1);
    double total = 0;
    for (int64_t s = 0; s < self->series; s++) {
        for (int64_t c = 0; c < self->classes; c++) {
            const double target = self->targets.values[c * self->series + s];
            self->scores[c] = gain * (target - left_out_error(self, s, c));
            total -=
                ((c == self->labels[s]) * (1 - doubt) + doubt / self->classes) * self->scores[c];
        }
        total += softmax_in_place(self->scores, self->classes);
    }
    return total;
}

/* From 1/8 to about 64, in steps of 10%. The cross-entropy is convex in the gain. */
static double choose_gain(const struct ridge *self)
{
    const double growth = 1.1, most = 64;
    double gain = 0.125;
    while (gain < most && cross_entropy(self, gain * growth) < cross_entropy(self, gain))
        gain *= growth;
    return gain;
}

static void set_weights(const struct ridge *self, double gain)
{
    const struct coefficients *model = self->model;
    for (int64_t first = 0; first < model->columns; first += PANEL) {
        const struct block panel = fill_panel(self, first);
        lapack_multiply(
            self->lapack, panel, false, self->dual,
            (struct block){model->weights + first, panel.rows, self->classes, (int)model->columns});
    }
    double *intercepts = model->weights + model->classes * model->columns;
    for (int64_t c = 0; c < self->classes; c++) {
        for (int64_t s = 0; s < self->series; s++)
            intercepts[c] += self->targets.values[c * self->series + s];
        intercepts[c] /= self->series;
    }
    for (int64_t i = 0; i < coefficients_count(model); i++)
        model->weights[i] *= gain;
}

static int solve(struct ridge *self, double *alpha, struct error *err)
{
    const int rc = diagonalise_gram(self, err);
    if (rc)
        return rc;
    for (int64_t c = 0; c < self->classes; c++)
        for (int64_t s = 0; s < self->series; s++)
            self->targets.values[c * self->series + s] = self->labels[s] == c ? 1 : -1;
    self->rotated.rows = self->shrunk.rows = self->vectors.columns;
    lapack_multiply(self->lapack, self->vectors, true, self->targets, self->rotated);
    *alpha = choose_alpha(self);
    solve_with(self, *alpha);
    set_weights(self, choose_gain(self));
    return 0;
}

/* Cuts a matrix from the start of `*memory`. */
static struct block take(double **memory, int rows, int columns)
{
    const struct block block = {*memory, rows, columns, rows};
    *memory += (int64_t)rows * columns;
    return block;
}

static int solve_on_root(const struct training *training, const struct lapack *lapack,
                         const uint16_t *features, int series, double *alpha, struct error *err)
{
    const int classes = (int)training->model.classes;
    double *memory =
        allocate(doubles_for(series, classes), sizeof *memory, "ridge regression", err);
    if (!memory)
        return ERR_RESOURCE;
    struct ridge self = {lapack,  &training->model, series,
                         classes, features,         .labels = training->labels};
    double *left = memory;
    self.panel = take(&left, PANEL, series).values;
    self.vectors = take(&left, series, series);
    self.eigenvalues = take(&left, series, 1).values;
    self.diagonal = take(&left, series, 1).values;
    self.targets = take(&left, series, classes);
    self.rotated = take(&left, series, classes);
    self.shrunk = take(&left, series, classes);
    self.dual = take(&left, series, classes);
    self.scores = take(&left, classes, 1).values;
    int rc = 0;
    /* LAPACK's threads are a setting of the whole process, in which other fits may be running. */
#pragma omp critical(lapack)
    {
        const int threads = lapack_set_threads(lapack, 1);
        rc = solve(&self, alpha, err);
        lapack_set_threads(lapack, threads);
    }
    free(memory);
    return rc;
}

static int fetch_tile(struct training *training, struct range ids, void *shard, struct error *err)
{
    const int64_t before = (ids.begin - training->ids.begin) * training->model.columns;
    return training->matrix->fetch(training->matrix, (struct range){0, range_size(ids)},
                                   (uint16_t *)shard + before, err);
}

/* Collective. Rank 0 gets every series' features, which it frees. */
static int gather_features(struct training *training, void **all, struct error *err)
{
    const int64_t rows = range_size(training->ids);
    const size_t row_bytes = (size_t)training->model.columns * sizeof(uint16_t);
    void *shard = allocate(rows, row_bytes, "features", err);
    int64_t total = 0;
    int rc = shard ? training_visit(training, fetch_tile, shard, err) : ERR_RESOURCE;
    context_enter(training->context, PHASE_REDUCE);
    rc = team_gatherv(training->context->team, rc, shard, rows, (int)row_bytes, all, &total, err);
    free(shard);
    return rc;
}

/* For a dry run: the time of the Gram matrix and of its eigenvectors, in any unit. */
static struct workload workload_of(int64_t series, int64_t columns)
{
    const double n = (double)series;
    return (struct workload){.work = n * n * ((double)columns + 6 * n)};
}

int ridge_fit(struct training *training, const struct lapack *lapack,
              char description[MODEL_DESCRIPTION_SIZE], struct error *err)
{
    struct context *context = training->context;
    const struct coefficients *model = &training->model;
    void *features = NULL;
    double alpha = 0;
    int rc = gather_features(training, &features, err);
    context_enter(context, PHASE_COMPUTE);
    const struct phase_times before = context_times(context);
    /* A dry run's sample may be a single series, of which none can be left out. */
    if (!rc && context_is_root(context) && training->count > 1)
        rc = solve_on_root(training, lapack, features, (int)training->count, &alpha, err);
    free(features);
    if (context_is_dry(context))
        forecast_add(context->forecast, context_times_since(context, before),
                     workload_of(training->count, model->columns),
                     workload_of(source_shape(training->train)->count, model->columns));
    snprintf(description, MODEL_DESCRIPTION_SIZE,
             "ridge regression on %" PRId64 " features, with alpha %.3g",
             training->encoder->features, alpha);
    context_enter(context, PHASE_REDUCE);
    return team_broadcast(context->team, rc, model->weights,
                          coefficients_count(model) * (int64_t)sizeof *model->weights, err);
}
