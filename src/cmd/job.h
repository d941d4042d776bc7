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

struct dataset_writer;

/* What differs between the program and the library, which both run commands as jobs. */
struct job_host {
    /* As source_from_files, result_open and dataset_writer_open. */
    int (*open_source)(struct job *, struct names files, const struct read_options *,
                       struct source *, struct error *);
    int (*open_table)(struct job *, const struct column *, int count, struct result **,
                      struct error *);
    int (*open_dataset)(struct job *, const char *path, const struct shape *, enum precision,
                        struct dataset_writer **, struct error *);
    /* These get one line. `warn` may be called on any thread, and `note` may be NULL. */
    void (*warn)(struct job *, const char *message);
    void (*note)(struct job *, const char *message);
    /* As in struct hooks; their state is the job. */
    void (*progress)(void *job, double done);
    bool (*should_stop)(void *job);
    bool (*should_stop_commit)(void); /* as in struct result */
    /* Outputs are not files, and the process holds more than the job, so its peak memory says
     * nothing. */
    bool is_library;
};

struct job {
    const struct command *command;
    const struct job_host *host;
    struct options options;
    char *command_line;      /* quoted for a shell; NULL in the library */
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

    struct warning_log warnings;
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

/* For rank 0, before the commit. Gives the host a warning at once, and keeps it for the result. */
void job_warn(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Gives the host a line at once, unless --quiet is given or this is not rank 0. */
void job_note(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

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
