#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/conditions.h"
#include "cmd/series_table.h"
#include "core/memory.h"
#include "core/samples.h"

struct survey {
    const struct shape *shape;
    struct extremes extremes;
    uint64_t checksum;
    char padding[96]; /* keeps each thread's survey in a cache line of its own */
};

/* `context` holds a survey for each thread. */
static int survey_part(void *context, const struct part *part, struct error *err)
{
    (void)err;
    struct survey *survey = (struct survey *)context + part->thread;
    survey->checksum += part_checksum(survey->shape, part);
    for (int64_t c = 0; c < survey->shape->channels; c++)
        survey->extremes =
            extremes_join(survey->extremes, samples_extremes(part->values + c * part->stride,
                                                             range_size(part->time)));
    return 0;
}

static int survey_source(const struct context *context, struct source *source, struct survey *whole,
                         struct error *err)
{
    const struct shape *shape = source_shape(source);
    const int threads = context->resources.threads;
    struct survey *each = allocate(threads, sizeof *each, "statistics", err);
    if (!each)
        return ERR_RESOURCE;
    *whole = (struct survey){shape, NO_EXTREMES, .checksum = 0};
    for (int i = 0; i < threads; i++)
        each[i] = *whole;
    const struct range all = {0, shape_start(shape, shape->count)};
    const int rc = source_visit_samples(context, source, all, survey_part, each, err);
    for (int i = 0; i < threads; i++) {
        whole->checksum += each[i].checksum;
        whole->extremes = extremes_join(whole->extremes, each[i].extremes);
    }
    free(each);
    return rc;
}

static int report_classes(struct job *job, const struct labels *labels, struct error *err)
{
    int64_t *sizes = labels_class_sizes(labels, err);
    if (!sizes)
        return ERR_RESOURCE;
    char list[1024] = "", item[256];
    for (int64_t i = 0; i < labels->class_count; i++) {
        snprintf(item, sizeof item, "%.200s (%" PRId64 ")", labels->names[i], sizes[i]);
        text_append(list, sizeof list, ", ", item);
    }
    job_report(job, "classes", "%" PRId64, labels->class_count);
    job_report(job, "labels", "%s", *list ? list : "none");
    free(sizes);
    return 0;
}

static int report_dataset(struct job *job, const struct dataset *dataset,
                          const struct survey *survey, struct error *err)
{
    const struct shape *shape = &dataset->shape;
    job_report(job, "file", "%s", dataset->name);
    job_report(job, "format", "%s", dataset->layout);
    job_report(job, "series", "%" PRId64, shape->count);
    job_report(job, "channels", "%" PRId64, shape->channels);
    if (shape->starts)
        job_report(job, "length", "%" PRId64 "..%" PRId64, shape->min_length, shape->max_length);
    else
        job_report(job, "length", "%" PRId64, shape->max_length);
    job_report_names(job, "", dataset);
    /* Adding 0 drops the sign of a zero, which would depend on the threads. */
    job_report(job, "minimum", "%.9g", survey->extremes.least + 0.0);
    job_report(job, "maximum", "%.9g", survey->extremes.greatest + 0.0);
    job_report(job, "checksum", "%016" PRIx64, survey->checksum);
    job_report(job, "groups", "%" PRId64, dataset->groups.class_count);
    return report_classes(job, &dataset->labels, err);
}

static int run_info(struct job *job, struct error *err)
{
    struct source input;
    struct dataset *dataset = &input.dataset;
    struct survey survey = {0};
    struct read_options reading = job->options.reading;
    reading.reads_in_parts = true;
    int rc = job_open_source(job, NULL, job->options.operands, &reading, &input, err);
    rc = rc ? rc : conditions_check_input(job, dataset, err);
    rc = rc ? rc : survey_source(&job->context, &input, &survey, err);
    rc = rc ? rc : input_files_check_unchanged(&job->inputs, err);
    rc = rc ? rc : report_dataset(job, dataset, &survey, err);
    rc = rc ? rc : series_table_write(job, dataset, err);
    dataset_close(dataset);
    return rc;
}

const struct command command_info = {
    .name = "info",
    .usage = "FILE... [options]",
    .purpose = "Read a data set through, and say what it holds",
    .details = "Formats: HDF5, MATLAB, .npy, .npz, .ts, .arff, tables (UCR .tsv and .txt, CSV), "
               "the UCI HAR\n"
               "folder, MNIST's IDX and CIFAR-10's binary batches; raw binary (.i16, .f32 and so "
               "on), EDF,\n"
               "BDF, BrainVision (.vhdr) and WFDB (.hea); fast5, SLOW5, BLOW5, a folder of those, "
               "and FASTA.\nText may be gzipped.\n"
               "With -o, lists each series with its file, its place in that file, its label and "
               "its group.\n",
    .example = "train.ts",
    .groups = TAKES_READING | TAKES_ONE_SET | TAKES_GROUPS | TAKES_THREADS | TAKES_RESULT,
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .uses_labels = true,
    .run = run_info,
};
