#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/input.h"
#include "core/samples.h"

struct survey {
    const struct shape *shape;
    double least, greatest;
    uint64_t checksum;
};

static int survey_piece(void *context, struct range rows, double *values, struct error *err)
{
    (void)err;
    struct survey *survey = context;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        int64_t count = shape_length(survey->shape, i) * survey->shape->channels;
        survey->checksum += samples_checksum(values, count, i);
        for (const double *end = values + count; values < end; values++) {
            survey->least = *values < survey->least ? *values : survey->least;
            survey->greatest = *values > survey->greatest ? *values : survey->greatest;
        }
    }
    return 0;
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
    job_report(job, "minimum", "%.9g", survey->least);
    job_report(job, "maximum", "%.9g", survey->greatest);
    job_report(job, "checksum", "%016" PRIx64, survey->checksum);
    job_report(job, "groups", "%" PRId64, dataset->groups.class_count);
    return report_classes(job, &dataset->labels, err);
}

static int run_info(struct job *job, struct error *err)
{
    struct input input;
    struct dataset *dataset = &input.dataset;
    struct survey survey = {&dataset->shape, INFINITY, -INFINITY, 0};
    int rc = input_open(job, 0, NULL, job->options.operands, &job->options.reading, &input, err);
    if (!rc)
        rc = dataset_visit(dataset, (struct range){0, dataset->shape.count}, survey_piece, &survey,
                           err);
    rc = rc ? rc : report_dataset(job, dataset, &survey, err);
    dataset_close(dataset);
    return rc;
}

const struct command command_info = {
    .name = "info",
    .usage = "FILE... [options]",
    .purpose = "Read a data set through, and say what it holds",
    .details = "Formats: HDF5, MATLAB, .npy, .npz, .ts, .arff, tables (UCR .tsv and .txt, CSV), "
               "the UCI HAR\n"
               "folder, MNIST's IDX and CIFAR-10's binary batches. Text may be gzipped.\n",
    .groups = TAKES_READING | TAKES_ONE_SET | TAKES_GROUPS | TAKES_THREADS,
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .uses_labels = true,
    .run = run_info,
};
