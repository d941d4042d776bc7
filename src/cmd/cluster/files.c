#include "cmd/cluster/files.h"

#include <string.h>

#include "cmd/conditions.h"
#include "core/memory.h"
#include "io/output/dataset_writer.h"

/* Centres have the form of the series as they were compared, so the options that choose, cut or
 * combine those do not apply to them. A table of centres still has its labels in the same place. */
static struct read_options reading_of_init(const struct read_options *of_series)
{
    const char *labels = of_series->labels;
    const bool is_place = labels && (!strcmp(labels, "none") || !strcmp(labels, "last"));
    return (struct read_options){
        .labels = is_place ? labels : NULL, .wants_labels = true, .events = of_series->events};
}

int cluster_inputs_open(struct cluster_inputs *self, struct job *job, struct error *err)
{
    const struct options *options = &job->options;
    *self = (struct cluster_inputs){.init = options->cluster.init ? &self->init_source : NULL};
    const struct read_options as_centers = reading_of_init(&options->reading);
    int rc =
        job_open_source(job, "train", options->operands, &options->reading, &self->series, err);
    if (!rc && self->init)
        rc = job_open_source(job, "init", (struct names){&options->cluster.init, 1}, &as_centers,
                             self->init, err);
    if (rc)
        return rc;
    const int64_t longest = source_shape(&self->series)->max_length;
    self->metric = options_metric(options, 0, longest);
    self->metric.precision =
        options_precision(options, max64(longest, source_shape(&self->init_source)->max_length));
    job_report_metric(job, &self->metric, NULL);
    return conditions_check_input(job, &self->series.dataset, err);
}

void cluster_inputs_close(struct cluster_inputs *self)
{
    source_close(&self->series);
    source_close(&self->init_source);
}

static int write_series(struct dataset_writer *writer, const struct series_set *set,
                        struct error *err)
{
    const int64_t count = shape_all_values(&set->shape);
    double *values = allocate(count, sizeof *values, "centres", err);
    if (!values)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < count; i++)
        values[i] = series_sample(set, set->values, i);
    const int rc = writer->write(writer, (struct range){0, set->shape.count}, values, err);
    free(values);
    return rc;
}

int centers_file_write(struct job *job, const char *path, const struct series_set *centers,
                       const struct labels *labels, const struct dataset *series, struct error *err)
{
    struct dataset_writer *writer = NULL;
    context_enter(&job->context, PHASE_WRITE);
    int rc = job->host->open_dataset(job, path, &centers->shape, centers->precision, &writer, err);
    rc = rc ? rc : write_series(writer, centers, err);
    rc = rc || labels->count == 0 ? rc : writer->write_labels(writer, "y", labels, err);
    if (!rc && series->channel_names.count > 0)
        rc = writer->write_labels(writer, "channel_names", &series->channel_names, err);
    rc = rc || series->rate == 0 ? rc : writer->write_rate(writer, series->rate, err);
    rc = rc ? rc : writer->commit(writer, err);
    dataset_writer_close(writer);
    return rc;
}
