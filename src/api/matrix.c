/* warpkin_matrix and warpkin_distance: the matrix command, with an array in place of its file. */
#include "algo/pairs/matrix.h"

#include <inttypes.h>

#include "api/call.h"
#include "api/status.h"
#include "cmd/job_run.h"
#include "cmd/pair_inputs.h"

struct filling {
    struct job *job;
    struct pair_inputs inputs;
    struct pair_figures figures;
    enum precision stored;
    void *cells; /* on rank 0 */
};

static int add_rectangle(void *state, struct area area, const double *distances, bool is_mirrored,
                         struct error *err)
{
    const struct filling *self = state;
    const int64_t width = source_shape(&self->inputs.train)->count;
    (void)err;
    for (int64_t row = area.rows.begin; row < area.rows.end; row++)
        for (int64_t column = area.columns.begin; column < area.columns.end; column++) {
            sample_store(self->stored, self->cells, row * width + column, *distances);
            if (is_mirrored)
                sample_store(self->stored, self->cells, column * width + row, *distances);
            distances++;
        }
    return 0;
}

static int compute(void *state, struct error *err)
{
    struct filling *self = state;
    struct pair_inputs *inputs = &self->inputs;
    const struct matrix_sink sink = {job_sink(self->job, self), add_rectangle,
                                     .takes_no_chunks = true};
    return matrix_run(&self->job->context, &inputs->metric, &inputs->train, inputs->test, &sink,
                      &self->figures, err);
}

static int make_room(struct filling *self, struct error *err)
{
    struct job *job = self->job;
    const int64_t shape[] = {source_shape(pair_inputs_queries(&self->inputs))->count,
                             source_shape(&self->inputs.train)->count};
    job_report_metric(job, &self->inputs.metric, NULL);
    job_report(job, "rows", "%" PRId64, shape[0]);
    job_report(job, "columns", "%" PRId64, shape[1]);
    job_report(job, "store", "%s", precision_names[self->stored]);
    if (!job_leads(job))
        return 0;
    const struct entry *matrix = entries_add(
        call_result(job), "distances",
        self->stored == PRECISION_F32 ? WARPKIN_FLOAT32 : WARPKIN_FLOAT64, 2, shape, err);
    if (!matrix)
        return ERR_RESOURCE;
    self->cells = matrix->bytes;
    return job_open_result(job, NULL, 0, err); /* for the attributes */
}

static int run_matrix(struct job *job, struct error *err)
{
    if (job->options.with_labels)
        return fail(err, ERR_USAGE, "--with-labels cannot apply to an array; drop it");
    struct filling self = {job, .stored = job->options.store == STORE_F32 ? PRECISION_F32
                                                                          : PRECISION_F64};
    int rc = pair_inputs_open_operands(&self.inputs, job, err);
    rc = job_run(job, rc ? rc : make_room(&self, err), compute, &self, err);
    pair_figures_report(&self.figures, job);
    rc = job_finish(job, rc ? rc : pair_inputs_describe(&self.inputs, job, err), err);
    pair_inputs_close(&self.inputs);
    return rc;
}

int warpkin_matrix(const warpkin_context *context, const char *const *options, warpkin_data *a,
                   warpkin_data *b, warpkin_result **result)
{
    static const struct command command = {.name = "matrix",
                                           .groups = TAKES_PAIRS | TAKES_RADIUS | TAKES_MATRIX,
                                           .uses_ranks = true,
                                           .run = run_matrix};
    const struct request request = {&command, AS_OPERANDS, {a, b}, .needed = {"a"}};
    return call_run(context, options, &request, result);
}

static int check_one_series(const struct source *source, struct error *err)
{
    const int64_t count = source_shape(source)->count;
    return count == 1
               ? 0
               : fail(err, ERR_INPUT,
                      "%s has %" PRId64 " series, but a distance is between two; give one as "
                      "(1, channel, time) or (time), or ask for a matrix",
                      source->dataset.name, count);
}

static int run_distance(struct job *job, struct error *err)
{
    /* Below this work, waking other threads takes longer than they could save. */
    const double work_for_threads = 1e6;
    struct filling self = {job, .stored = PRECISION_F64, .cells = call_state(job)};
    int rc = pair_inputs_open_operands(&self.inputs, job, err);
    rc = rc ? rc : check_one_series(self.inputs.test, err);
    rc = rc ? rc : check_one_series(&self.inputs.train, err);
    if (!rc && metric_pair_work(&self.inputs.metric, source_shape(&self.inputs.train),
                                source_shape(self.inputs.test)) < work_for_threads)
        job->context.resources.threads = 1;
    rc = job_run(job, rc, compute, &self, err);
    pair_inputs_close(&self.inputs);
    return rc;
}

int warpkin_distance(const warpkin_context *context, const char *const *options,
                     const warpkin_array *a, const warpkin_array *b, double *distance)
{
    static const struct command command = {
        .name = "matrix", .groups = TAKES_PAIRS | TAKES_RADIUS, .run = run_distance};
    struct error err;
    struct request request = {&command, AS_OPERANDS, .state = distance, .is_bare = true};
    int rc = status_publish(status_need(distance, "distance", &err), &err);
    rc = rc ? rc : warpkin_data_from_arrays("a", a, 1, &request.inputs[0]);
    rc = rc ? rc : warpkin_data_from_arrays("b", b, 1, &request.inputs[1]);
    rc = rc ? rc : call_run(context, options, &request, NULL);
    warpkin_data_free(request.inputs[0]);
    warpkin_data_free(request.inputs[1]);
    return rc;
}
