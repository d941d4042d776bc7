/* device.h - choosing and opening each rank's back end. */
#ifndef CMD_DEVICE_H
#define CMD_DEVICE_H
#include "cmd/job.h"
#include "kernels/backend.h"

/* Collective. Opens the back end that the options name; `auto` decides from `work`, this rank's
 * part in the units of metric_pair_work. Close the engine even on failure. */
int device_open(struct job *job, int rc, double work, struct engine **engine, struct error *err);

static inline enum pruning device_pruning(const struct job *job)
{
    return job->options.no_prune ? PRUNING_NONE : (enum pruning)job->options.pruning;
}

/* Collective. Reports what share of all ranks' pairs each stage settled. The engine may be NULL. */
int device_report_pruning(struct job *job, int rc, const struct engine *engine, struct error *err);

/* Accepts NULL. */
void device_close(struct engine *engine);

#endif
