/* job.h - one run of one command: its options, the context that its algorithm runs in, its result
 * file and its summary. */
#ifndef CMD_JOB_H
#define CMD_JOB_H
#include <stdio.h>

#include "cmd/options.h"
#include "cmd/progress.h"
#include "io/output/result.h"
#include "run/device.h"
#include "run/sink.h"
#include "run/source.h"

struct job {
    const struct command *command;
    struct options options;
    char *command_line;      /* quoted for a shell */
    char *settings;          /* the options that a checkpoint must match */
    const char *metric_name; /* in place of the metric's own, if its parameters vary by row */
    double started;          /* by clock_seconds */

    struct input_files inputs;
    char *output; /* holds rank 0's -o, if there are several ranks */

    struct team team;
    struct context context;
    struct result *result;    /* the file that -o names, on rank 0; or NULL */
    struct progress progress; /* of the algorithm */
    bool shows_progress;
    bool stores_labels;                 /* see series_labels.h */
    unsigned heeded, failed_conditions; /* see conditions.h */

    FILE *summary; /* collects lines until the job has succeeded */
    char *summary_text;
    size_t summary_size;
    bool is_summary_closed; /* it takes no more lines, and is printed even after a failure */
};

/* Rank 0 prints and writes for the team. */
static inline bool job_leads(const struct job *job)
{
    return job->team.rank == 0;
}

/* Adds "name: value" to the summary. */
void job_report(struct job *job, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds the lines that define the metric. `radii` is NULL for the metric's own radius. */
void job_report_metric(struct job *job, const struct metric *metric, const char *radii);

/* Adds the strategy, and the share of pairs that each stage settled. */
void job_report_pruning(struct job *job, const struct pruning_figures *figures);

/* Adds whichever an input has of its processing, rate, channel names and class names, in lines
 * whose names start with `prefix`. */
void job_report_names(struct job *job, const char *prefix, const struct dataset *dataset);

/* Makes summary_text hold every line so far. */
int job_flush_summary(struct job *job, struct error *err);

/* Once it is flushed. The command's answers come last, where a reader of a log looks first. */
void job_print_summary(const struct job *job, FILE *stream);

/* For rank 0, before the commit. Prints a warning at once, and keeps it for the result. */
void job_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints a line on standard error at once, unless --quiet is given or this is not rank 0. */
void job_note(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A progress display. It shows nothing with --quiet, or on ranks other than 0. */
struct progress job_start_progress(const struct job *job);

bool job_writes_to_stdout(const struct job *job);

/* Collective, and returns the same on every rank. Opens a source, and describes it in the summary
 * under the name `role`, unless that is NULL. Close the source even on failure. */
int job_open_source(struct job *job, const char *role, struct names files,
                    const struct read_options *options, struct source *source, struct error *err);

/* Opens job->result as a table with these columns. */
int job_open_result(struct job *job, const struct column *columns, int count, struct error *err);

/* Starts a job->result that the command has opened itself. With --checkpoint its file is made
 * later, when the algorithm resumes. */
int job_start_result(struct job *job, struct error *err);

/* The start of any algorithm's sink, for callbacks that write to job->result. */
static inline struct sink job_sink(const struct job *job, void *state)
{
    return (struct sink){state, job->result};
}

/* These record in the result what was compared, and how. A source's checksum is known only once the
 * algorithm has run. */
int job_describe_source(struct job *job, const char *role, const struct source *source,
                        struct error *err);
int job_describe_metric(struct job *job, const struct metric *metric, const char *definition,
                        struct error *err);

#endif
