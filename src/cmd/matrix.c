/* The matrix command: all distances, as an HDF5 dataset or as CSV. */
#include "algo/pairs/matrix.h"

#include <inttypes.h>

#include "cmd/commands.h"
#include "cmd/conditions.h"
#include "cmd/series_labels.h"
#include "core/memory.h"
#include "run/matrix_output.h"

struct matrix_command {
    struct job *job;
    struct pair_inputs inputs;
    struct pair_figures figures;
    struct series_labels labels;
    enum precision stored;
    struct matrix_output output; /* its file is the job's result */
};

static void add_labels(const struct matrix_command *self)
{
    static const char *const names[TAGS][SIDES] = {{"row_label", "column_label"},
                                                   {"row_group", "column_group"}};
    for (int tag = 0; tag < TAGS; tag++)
        for (int side = 0; side < SIDES; side++) {
            struct label_list list = self->labels.lists[tag][side];
            list.name = names[tag][side];
            if (list.labels)
                matrix_file_add_labels(self->output.file, list, side == SIDE_QUERIES);
        }
}

static int open_file(struct matrix_command *self, struct error *err)
{
    struct job *job = self->job;
    const int64_t rows = source_shape(pair_inputs_queries(&self->inputs))->count,
                  columns = source_shape(&self->inputs.train)->count;
    const double bytes = matrix_file_bytes(job->options.output, rows, columns, self->stored);
    job_report_metric(job, &self->inputs.metric, NULL);
    job_report(job, "rows", "%" PRId64, rows);
    job_report(job, "columns", "%" PRId64, columns);
    job_report(job, "store", "%s", precision_names[self->stored]);
    job_report(job, "disk_mb", "%.0f", bytes / 1e6);
    job_note(job, "the matrix of %" PRId64 " x %" PRId64 " takes about %s of disk", rows, columns,
             size_text(bytes, (char[SIZE_TEXT_SIZE]){0}));
    if (!job_leads(job))
        return 0;
    const int rc =
        matrix_file_open(job->options.output, rows, columns, self->stored, &self->output.file, err);
    job->result = matrix_file_result(self->output.file);
    if (rc)
        return rc;
    add_labels(self);
    return job_start_result(job, err);
}

static int start_output(void *state, struct matrix_plan *plan, struct error *err)
{
    struct matrix_output *output = &((struct matrix_command *)state)->output;
    const struct matrix_layout *layout = &output->layout;
    const int rc = matrix_output_start(output, plan->alignment.rows, plan->alignment.columns,
                                       plan->most_cells, err);
    if (!rc && layout->chunk_columns < layout->columns)
        plan->alignment = (struct alignment){layout->chunk_rows, layout->chunk_columns};
    plan->adds_on_every_rank = output->is_shared;
    return rc;
}

static int add_rectangle(void *state, struct area area, const double *distances, bool is_mirrored,
                         struct error *err)
{
    struct matrix_command *self = state;
    /* CSV is printed only when the result is published, which a dry run never does. So that its
     * time is counted, the sample's distances are turned into text here. */
    const bool formats = self->job->options.is_dry && self->job->result->is_printed;
    const int64_t cells = (int64_t)area_size(area);
    char text[NUMBER_TEXT_SIZE];
    for (int64_t i = 0; formats && i < (is_mirrored ? 2 : 1) * cells; i++)
        (void)matrix_file_text(distances[i % cells], self->stored, text);
    return matrix_output_add(&self->output, area, distances, is_mirrored, err);
}

static int flush_output(void *state, struct error *err)
{
    return matrix_output_flush(&((struct matrix_command *)state)->output, err);
}

static int compute(void *state, struct error *err)
{
    struct matrix_command *self = state;
    struct pair_inputs *inputs = &self->inputs;
    const struct matrix_sink sink = {job_sink(self->job, self),
                                     add_rectangle,
                                     start_output,
                                     flush_output,
                                     MATRIX_WRITER_BUFFERS * precision_size(self->stored),
                                     self->job->options.is_contiguous};
    return matrix_run(&self->job->context, &inputs->metric, &inputs->train, inputs->test, &sink,
                      &self->figures, err);
}

static int run_matrix(struct job *job, struct error *err)
{
    if (!job->options.output)
        return fail(err, ERR_USAGE,
                    "matrix needs somewhere to write; add -o FILE.h5, -o FILE.csv or -o -");
    struct matrix_command self = {.job = job,
                                  .output = {.context = &job->context},
                                  .stored = job->options.store == STORE_F32 ? PRECISION_F32
                                                                            : PRECISION_F64};
    conditions_learn(job, WRITES_HDF5, !job_leads(job) || path_is_hdf5(job->options.output));
    const struct names *files = &job->options.operands;
    int rc = series_labels_open(&self.labels, &self.inputs, job,
                                (struct names){files->items + files->count - 1, 1},
                                (struct names){files->items, files->count - 1}, err);
    rc = rc ? rc : open_file(&self, err);
    rc = job_run(job, rc, compute, &self, err);
    matrix_output_close(&self.output);
    if (!job->options.is_dry)
        job_report(job, "writing_ranks", "%d", self.output.is_shared ? job->team.size : 1);
    pair_figures_report(&self.figures, job);
    rc = job_finish(job, rc ? rc : pair_inputs_describe(&self.inputs, job, err), err);
    pair_inputs_close(&self.inputs);
    series_labels_free(&self.labels);
    return rc;
}

const struct command command_matrix = {
    .name = "matrix",
    .usage = "A [B] -o FILE [options]",
    .purpose = "Compute all distances between two sets, or within one",
    .details = "There is a row for each series of A, and a column for each of B. With --rotate, B "
               "is shifted.\n"
               "HDF5 also gets the labels and groups of the rows and columns.\n",
    .example = "train.ts --znorm -o distances.h5",
    .groups = TAKES_PAIRS | TAKES_RADIUS | TAKES_MATRIX,
    .fewest_operands = 1,
    .most_operands = 2,
    .uses_ranks = true,
    .run = run_matrix,
};
