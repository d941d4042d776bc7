#include "cmd/job.h"

#include <inttypes.h>
#include <stdarg.h>

#include "core/memory.h"
#include "core/metric_text.h"
#include "core/number.h"

enum { KEY_SIZE = 64, LIST_SIZE = 3000 };

bool job_writes_to_stdout(const struct job *job)
{
    return job->options.output && !job->options.is_dry &&
           path_is_standard_output(job->options.output);
}

/* Here and below, error_set_list keeps text from a file from forging a line of its own. */
void job_report(struct job *job, const char *name, const char *format, ...)
{
    if (job->is_summary_closed)
        return;
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&line, format, arguments);
    va_end(arguments);
    fprintf(job->summary, "%s: %s\n", name, line.message);
}

void job_warn(struct job *job, const char *format, ...)
{
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&line, format, arguments);
    va_end(arguments);
    warning_log_add(&job->warnings, text_of(line.message));
    job->host->warn(job, line.message);
}

void job_note(struct job *job, const char *format, ...)
{
    if (!job_leads(job) || job->options.quiet || !job->host->note)
        return;
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&line, format, arguments);
    va_end(arguments);
    job->host->note(job, line.message);
}

void job_report_metric(struct job *job, const struct metric *metric, const char *radii)
{
    char text[METRIC_TEXT_SIZE];
    job_report(job, "metric", "%s",
               job->metric_name ? job->metric_name : metric_text(metric, text));
    if (metric->slope)
        job_report(job, "slope", "%g", (double)metric->slope / SLOPE_UNIT);
    if (radii || metric->radius == NO_BAND)
        job_report(job, "radius", "%s", radii ? radii : "none");
    else
        job_report(job, "radius", "%" PRId64, metric->radius);
    job_report(job, "znorm", metric->znorm ? "yes" : "no");
    job_report(job, "squared", metric->squared ? "yes" : "no");
    job_report(job, "sum_roots", metric->sum_roots ? "yes" : "no");
    job_report(job, "rotate", metric->rotate ? "yes" : "no");
    job_report(job, "precision", "%s", precision_names[metric->precision]);
}

void job_report_pruning(struct job *job, const struct pruning_figures *figures)
{
    static const char *const names[STAGES] = {"settled_by_bounds", "settled_by_screen",
                                              "settled_by_abandoning", "settled_exactly"};
    uint64_t total = 0;
    for (int stage = 0; stage < STAGES; stage++)
        total += figures->settled[stage];
    job_report(job, "strategy", "%s", *figures->strategy ? figures->strategy : "every cell");
    for (int stage = 0; stage < STAGES && total > 0; stage++)
        job_report(job, names[stage], "%.6f", (double)figures->settled[stage] / (double)total);
}

int job_flush_summary(struct job *job, struct error *err)
{
    return !job->summary || fflush(job->summary) || ferror(job->summary)
               ? fail(err, ERR_RESOURCE, "out of memory for the summary; ask for more memory")
               : 0;
}

static const char *key_for(const char *role, const char *suffix, char key[KEY_SIZE])
{
    snprintf(key, KEY_SIZE, "%s%s", role, suffix);
    return key;
}

void job_report_names(struct job *job, const char *prefix, const struct dataset *dataset)
{
    const struct class_names *classes = &dataset->class_names;
    char key[KEY_SIZE], list[LIST_SIZE] = "", item[256];
    if (*dataset->processing)
        job_report(job, key_for(prefix, "processing", key), "%s", dataset->processing);
    if (dataset->rate > 0)
        job_report(job, key_for(prefix, "rate", key), "%s", number_text(dataset->rate, item));
    for (int64_t c = 0; c < min64(dataset->channel_names.count, LIST_SIZE); c++)
        text_append(list, sizeof list, ", ", labels_name_of(&dataset->channel_names, c));
    if (*list)
        job_report(job, key_for(prefix, "channel_names", key), "%s", list);
    *list = '\0';
    for (int64_t i = 0; i < min64(classes->labels.count, LIST_SIZE); i++) {
        snprintf(item, sizeof item, "%.100s = %.100s", labels_name_of(&classes->labels, i),
                 labels_name_of(&classes->names, i));
        text_append(list, sizeof list, ", ", item);
    }
    if (*list)
        job_report(job, key_for(prefix, "class_names", key), "%s", list);
}

int job_open_source(struct job *job, const char *role, struct names files,
                    const struct read_options *options, struct source *source, struct error *err)
{
    const int rc = job->host->open_source(job, files, options, source, err);
    /* Checksums identify the inputs of a checkpoint, and of an HDF5 result. */
    const char *output = job->options.output;
    source->skips_checksum = !job->options.checkpoint && !(output && path_is_hdf5(output));
    if (rc || !role)
        return rc;
    char key[KEY_SIZE], shape[SHAPE_TEXT_SIZE];
    job_report(job, role, "%s", source->dataset.name);
    job_report(job, key_for(role, "_format", key), "%s", source->dataset.layout);
    job_report(job, key_for(role, "_shape", key), "%s", shape_text(source_shape(source), shape));
    if (source->dataset.files.hashed_bytes > 0)
        job_report(job, key_for(role, "_hashed_mb", key), "%.3f",
                   source->dataset.files.hashed_bytes / 1e6);
    job_report_names(job, key_for(role, "_", key), &source->dataset);
    return 0;
}

int job_start_result(struct job *job, struct error *err)
{
    if (!job->result)
        return 0;
    job->result->should_stop = job->host->should_stop_commit;
    job->result->warnings = &job->warnings;
    const int rc = job->command_line
                       ? result_describe(job->result, "command_line", job->command_line, err)
                       : 0;
    return rc || job->context.checkpoint ? rc : result_start(job->result, err);
}

int job_open_result(struct job *job, const struct column *columns, int count, struct error *err)
{
    int rc = job_leads(job) ? job->host->open_table(job, columns, count, &job->result, err) : 0;
    rc = rc || !job->options.is_dry ? rc : result_mute(job->result, err);
    return rc ? rc : job_start_result(job, err);
}

/* One name on each line; error_set replaces any line break within a name. */
static void print_names(const void *names, FILE *stream)
{
    const struct labels *list = names;
    struct error line;
    for (int64_t i = 0; i < list->count; i++) {
        error_set(&line, "%s", labels_name_of(list, i));
        fprintf(stream, "%s%s", i ? "\n" : "", line.message);
    }
}

static int describe_names(struct result *result, const char *role, const struct dataset *dataset,
                          struct error *err)
{
    const struct {
        const char *suffix;
        const struct labels *list;
    } lists[] = {{"_channel_names", &dataset->channel_names},
                 {"_class_labels", &dataset->class_names.labels},
                 {"_class_names", &dataset->class_names.names}};
    char key[KEY_SIZE], rate[NUMBER_TEXT_SIZE];
    int rc = dataset->rate > 0 ? result_describe(result, key_for(role, "_rate", key),
                                                 number_text(dataset->rate, rate), err)
                               : 0;
    for (int i = 0; i < COUNT_OF(lists) && !rc; i++)
        if (lists[i].list->count > 0)
            rc = result_describe_printed(result, key_for(role, lists[i].suffix, key), print_names,
                                         lists[i].list, err);
    return rc;
}

int job_describe_source(struct job *job, const char *role, const struct source *source,
                        struct error *err)
{
    struct result *result = job->result;
    char key[KEY_SIZE], shape[SHAPE_TEXT_SIZE], checksum[17];
    snprintf(checksum, sizeof checksum, "%016" PRIx64, source->checksum);
    shape_text(source_shape(source), shape);
    int rc = result_describe(result, key_for(role, "_file", key), source->dataset.name, err);
    rc = rc ? rc : result_describe(result, key_for(role, "_shape", key), shape, err);
    rc = rc ? rc : describe_names(result, role, &source->dataset, err);
    return rc ? rc : result_describe(result, key_for(role, "_checksum", key), checksum, err);
}

int job_describe_metric(struct job *job, const struct metric *metric, const char *definition,
                        struct error *err)
{
    char text[METRIC_TEXT_SIZE];
    const int rc =
        result_describe(job->result, "metric",
                        job->metric_name ? job->metric_name : metric_text(metric, text), err);
    return rc ? rc : result_describe(job->result, "metric_definition", definition, err);
}
