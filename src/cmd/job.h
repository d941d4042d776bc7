/* job.h - one run of one command: its options, its ranks, its clock and its summary. */
#ifndef CMD_JOB_H
#define CMD_JOB_H
#include <stdio.h>

#include "cmd/options.h"
#include "cmd/progress.h"
#include "io/output/result.h"
#include "mpi/cores.h"
#include "mpi/team.h"

enum phase {
    PHASE_START,
    PHASE_READ,
    PHASE_LOAD,
    PHASE_COMPUTE,
    PHASE_REDUCE,
    PHASE_WRITE,
    PHASES
};

struct job {
    const struct command *command;
    struct options options;
    struct team team;
    struct cores cores;
    int threads;
    char *command_line;
    struct checkpoint *checkpoint; /* NULL without --checkpoint */

    double started, phase_started, phase_seconds[PHASES];
    enum phase phase;

    FILE *summary; /* collects lines until the job has succeeded */
    char *summary_text;
    size_t summary_size;
    bool is_summary_closed; /* it takes no more lines, and is printed even after a failure */
};

/* Collective. Starts MPI if the command uses it, reads the options, and checks that the output can
 * be written. Call job_stop even on failure. */
int job_start(struct job *job, const struct command *command, char *const *argv, struct error *err);

/* Rank 0 speaks and writes for the team. */
static inline bool job_leads(const struct job *job)
{
    return job->team.rank == 0;
}

/* Time from now on counts toward `phase`. Among threads it does nothing. */
void job_enter(struct job *job, enum phase phase);

/* Adds "name: value" to the summary. */
void job_report(struct job *job, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* `radii` may be NULL, for the metric's own. */
void job_report_metric(struct job *job, const struct metric *metric, const char *radii);

/* Printed at once, by the rank that calls it. */
void job_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Shows nothing with --quiet, or on other ranks than 0. */
struct progress job_start_progress(const struct job *job);

/* Opens the table that -o names, on rank 0. Elsewhere, and without -o, *result is NULL. */
int job_open_result(struct job *job, const struct column *columns, int count,
                    struct result **result, struct error *err);

/* The same for one that is open. With --checkpoint it starts only in checkpoint_resume. */
int job_begin_result(struct job *job, struct result *result, struct error *err);

/* Collective. Publishes the result, then reports the most time and memory that any rank took. */
int job_finish(struct job *job, int rc, struct result *result, struct error *err);

int job_print_summary(struct job *job, struct error *err);

void job_stop(struct job *job, int status);

#endif
