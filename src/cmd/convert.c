#include <float.h>
#include <inttypes.h>
#include <limits.h>

#include "cmd/commands.h"
#include "cmd/conditions.h"
#include "core/memory.h"
#include "core/samples.h"
#include "io/output/dataset_writer.h"

struct conversion {
    struct job *job;
    const struct dataset *dataset;
    enum precision precision;
    struct dataset_writer *writer;
};

static int check_fits_f32(const struct dataset *dataset, struct range rows, const double *values,
                          struct error *err)
{
    for (int64_t i = rows.begin; i < rows.end; i++) {
        int64_t count = shape_length(&dataset->shape, i) * dataset->shape.channels;
        double magnitude = samples_magnitude(values, count);
        if (magnitude > FLT_MAX || (magnitude > 0 && magnitude < FLT_MIN))
            return fail(err, ERR_INPUT,
                        "%s: series %" PRId64 " is out of the range of f32; use --precision f64",
                        dataset->name, i);
        values += count;
    }
    return 0;
}

static int store_piece(void *state, struct range rows, double *values, struct error *err)
{
    struct conversion *self = state;
    bool rounds = self->precision == PRECISION_F32 && !self->dataset->fits_f32;
    context_enter(&self->job->context, PHASE_WRITE);
    int rc = rounds ? check_fits_f32(self->dataset, rows, values, err) : 0;
    rc = rc ? rc : self->writer->write(self->writer, rows, values, err);
    struct context *context = &self->job->context;
    context_show_progress(context, (double)rows.end / (double)self->dataset->shape.count);
    context_enter(context, PHASE_READ);
    return rc;
}

static int store_descriptions(const struct dataset *dataset, struct dataset_writer *writer,
                              struct error *err)
{
    const struct {
        const char *name;
        const struct labels *list;
    } lists[] = {{"y", &dataset->labels},
                 {"groups", &dataset->groups},
                 {"channel_names", &dataset->channel_names},
                 {"class_labels", &dataset->class_names.labels},
                 {"class_names", &dataset->class_names.names}};
    int rc = dataset->rate > 0 ? writer->write_rate(writer, dataset->rate, err) : 0;
    for (int i = 0; i < COUNT_OF(lists) && !rc; i++)
        if (lists[i].list->count > 0)
            rc = writer->write_labels(writer, lists[i].name, lists[i].list, err);
    return rc;
}

static int convert(struct job *job, struct dataset *dataset, struct error *err)
{
    const struct options *options = &job->options;
    struct conversion self = {job, dataset,
                              .precision = dataset->fits_f32 ? PRECISION_F32 : PRECISION_F64};
    if (options->stored_precision)
        self.precision = (enum precision)(options->stored_precision - 1);
    int rc = job->host->open_dataset(job, options->output, &dataset->shape, self.precision,
                                     &self.writer, err);
    context_show_progress(&job->context, 0);
    rc = rc ? rc
            : dataset_visit(dataset, (struct range){0, dataset->shape.count}, store_piece, &self,
                            err);
    progress_clear(&job->progress);
    context_enter(&job->context, PHASE_WRITE);
    rc = rc ? rc : input_files_check_unchanged(&job->inputs, err);
    rc = rc ? rc : store_descriptions(dataset, self.writer, err);
    rc = rc ? rc : self.writer->commit(self.writer, err);
    dataset_writer_close(self.writer);
    job_report(job, "file", "%s", options->output);
    job_report(job, "precision", "%s", precision_names[self.precision]);
    job_report(job, "classes", "%" PRId64, dataset->labels.class_count);
    job_report(job, "groups", "%" PRId64, dataset->groups.class_count);
    return rc;
}

static int run_convert(struct job *job, struct error *err)
{
    if (!job->options.output)
        return fail(err, ERR_USAGE, "convert needs a file to write; add -o FILE.h5");
    struct source input;
    int rc =
        job_open_source(job, "input", job->options.operands, &job->options.reading, &input, err);
    rc = rc ? rc : conditions_check_input(job, &input.dataset, err);
    rc = rc ? rc : convert(job, &input.dataset, err);
    source_close(&input);
    return job_finish(job, rc, err);
}

const struct command command_convert = {
    .name = "convert",
    .usage = "FILE... -o FILE.h5 [options]",
    .purpose = "Store a data set as HDF5, which large runs read quickest",
    .details = "It reads whatever 'warpkin info' does, a piece at a time.\n",
    .example = "train.ts -o train.h5",
    .groups = TAKES_READING | TAKES_ONE_SET | TAKES_GROUPS | TAKES_STORED_PRECISION |
              TAKES_THREADS | TAKES_STORE | TAKES_QUIET,
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .uses_labels = true,
    .run = run_convert,
};
