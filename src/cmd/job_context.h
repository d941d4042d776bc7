/* job_context.h - the start and the end of a job, as far as the program and the library share them.
 */
#ifndef CMD_JOB_CONTEXT_H
#define CMD_JOB_CONTEXT_H
#include "cmd/job.h"

/* What a rank has of its node, unless the options say otherwise. */
struct job_share {
    struct cores cores;
    double memory; /* in bytes; 0 for no limit */
    int local_job; /* as in struct resources */
};

/* Local. Makes the context and the summary of a job whose command, host, starting time and team
 * are set. Returns `rc`, unless that is 0. Close the job even on failure. */
int job_open(struct job *job, int rc, struct error *err);

/* Collective, once the options are parsed. Sets the context's resources, and makes the ranks agree
 * on those and on its unit_seconds. */
int job_take_resources(struct job *job, int rc, const struct job_share *share, struct error *err);

/* Frees all but the team. */
void job_close(struct job *job);

#endif
