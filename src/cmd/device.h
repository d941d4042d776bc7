/* device.h - choosing and opening each rank's back end. */
#ifndef CMD_DEVICE_H
#define CMD_DEVICE_H
#include "cmd/job.h"
#include "kernels/backend.h"

/* What a rank tells rank 0. */
struct device_report {
    char backend[16], reason[400];
    char device[sizeof((struct engine *)NULL)->device]; /* empty if none opened */
    bool gpu_failed;                                    /* so `auto` took the CPU */
    int gpu_sharers, threads;
    struct cores cores;
};

/* Collective. Opens the back end that the options name; `auto` decides from `work`, this rank's
 * part in the units of metric_pair_work. Close the engine even on failure. */
int device_open(struct job *job, int rc, double work, struct engine **engine, struct error *err);

/* The two halves of device_open, for a caller that goes on when a rank's device fails. The first is
 * not collective. The second is: it warns of waste and reports the devices; the engine may be NULL.
 */
int device_open_alone(struct job *job, double work, struct engine **engine,
                      struct device_report *report, struct error *err);
int device_survey(struct job *job, int rc, const struct engine *engine,
                  struct device_report *report, struct error *err);

static inline enum pruning device_pruning(const struct job *job)
{
    return job->options.no_prune ? PRUNING_NONE : (enum pruning)job->options.pruning;
}

/* Collective. Reports what share of all ranks' pairs each stage settled. The engine may be NULL. */
int device_report_pruning(struct job *job, int rc, const struct engine *engine, struct error *err);

/* Accepts NULL. */
void device_close(struct engine *engine);

#endif
