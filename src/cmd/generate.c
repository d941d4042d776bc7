#include <inttypes.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/terminal.h"
#include "cmd/values.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/number.h"
#include "core/synthetic.h"
#include "io/output/dataset_writer.h"

enum { PIECE_VALUES = 1 << 21 };

static int write_series(const struct synthetic *spec, const struct shape *shape,
                        const struct job *job, struct dataset_writer *writer, struct error *err)
{
    int64_t size = spec->channels * spec->length;
    int64_t step = clamp64(PIECE_VALUES / size, 1, shape->count);
    double *values = allocate(step * size, sizeof *values, "series", err);
    int rc = values ? 0 : ERR_RESOURCE;
    struct progress progress = job_start_progress(job);
    for (int64_t first = 0; first < shape->count && !rc; first += step) {
        struct range rows = range_from(first, step, shape->count);
#pragma omp parallel for num_threads(job->context.resources.threads)
        for (int64_t i = rows.begin; i < rows.end; i++)
            synthetic_series(spec, i, values + (i - first) * size);
        rc = writer->write(writer, rows, values, err);
        progress_update(&progress, (double)rows.end / (double)shape->count, clock_seconds());
    }
    progress_clear(&progress);
    free(values);
    return rc;
}

static int write_labels(const struct synthetic *spec, int64_t count, struct dataset_writer *writer,
                        struct error *err)
{
    struct labels labels = {0};
    char text[NUMBER_TEXT_SIZE];
    int rc = 0;
    for (int64_t i = 0; i < count && !rc; i++) {
        snprintf(text, sizeof text, "%" PRId64, synthetic_label(spec, i));
        rc = labels_append(&labels, text_of(text), err);
    }
    rc = rc ? rc : writer->write_labels(writer, "y", &labels, err);
    labels_free(&labels);
    return rc;
}

static int read_request(const struct options *options, struct synthetic *spec, struct shape *shape,
                        struct error *err)
{
    int kind = 0;
    if (read_choice(options->operands.items[0], synthetic_names, &kind, err)) {
        error_prefix(err, "generate '%s'", options->operands.items[0]);
        return ERR_USAGE;
    }
    *spec = (struct synthetic){(enum synthetic_kind)kind, options->channels, options->length,
                               options->classes, (uint64_t)options->seed};
    *shape = (struct shape){options->count, spec->channels, spec->length, spec->length, NULL};
    if (!options->output)
        return fail(err, ERR_USAGE, "generate needs a file to write; add -o FILE.h5");
    if (spec->kind == SYNTHETIC_CBF && spec->classes > CBF_CLASSES)
        return fail(err, ERR_USAGE,
                    "cbf has three classes; lower --classes, or generate walk or noise");
    return shape_check(shape, err) ? ERR_USAGE : 0;
}

static int run_generate(struct job *job, struct error *err)
{
    const struct options *options = &job->options;
    struct synthetic spec;
    struct shape shape;
    struct dataset_writer *writer = NULL;
    int rc = read_request(options, &spec, &shape, err);
    if (rc)
        return rc;
    rc = dataset_writer_open(options->output, &shape, options->metric.precision, job->command_line,
                             &writer, err);
    rc = rc ? rc : write_series(&spec, &shape, job, writer, err);
    rc = rc ? rc : write_labels(&spec, shape.count, writer, err);
    rc = rc ? rc : writer->commit(writer, err);
    dataset_writer_close(writer);
    char text[SHAPE_TEXT_SIZE];
    job_report(job, "file", "%s", options->output);
    job_report(job, "kind", "%s", synthetic_names[spec.kind]);
    job_report(job, "shape", "%s", shape_text(&shape, text));
    job_report(job, "seed", "%" PRId64, options->seed);
    return rc;
}

const struct command command_generate = {
    .name = "generate",
    .usage = "cbf|walk|noise|expo|uniform -o FILE.h5 [options]",
    .purpose = "Write synthetic series of any shape",
    .details =
        "cbf is cylinders (0), bells (1) and funnels (2) in noise. walk is random walks and\n"
        "noise is white noise. expo (rate 40) and uniform (0 to 1) are points for join, with "
        "--length\n"
        "dimensions. Outside cbf, labels say nothing about the series.\n",
    .example = "cbf --count 1000 --seed 1 -o train.h5",
    .groups = TAKES_SYNTHETIC | TAKES_PRECISION | TAKES_THREADS | TAKES_STORE | TAKES_QUIET,
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run_generate,
};
