/* device.h - choosing and opening each rank's back end. */
#ifndef RUN_DEVICE_H
#define RUN_DEVICE_H
#include "core/background.h"
#include "run/budget.h"

/* What a rank tells rank 0 about its device. */
struct device_report {
    char backend[16];
    char reason[400];                                   /* for an automatic choice */
    char device[sizeof((struct engine *)NULL)->device]; /* empty if none opened */
    bool gpu_failed; /* there is a GPU, but it did not open, so the rank uses its CPU */
    int gpu_sharers; /* ranks on this GPU, this one included */
    int threads;
    struct cores cores;
};

/* Collective. Opens the context's back end. If that is NULL, a GPU is taken only if `work` repays
 * starting it; `work` is this rank's, in the units of metric_pair_work. Close the engine even on
 * failure. */
int device_open(struct context *context, double work, struct engine **engine, struct error *err);

/* device_open in steps, for an algorithm that reads its shard while the GPU starts. It starts
 * zeroed, and must not be moved once it has begun. */
struct device_opening {
    struct context *context;
    double work;
    struct engine **engine; /* the caller's, which is NULL until the back end is open */
    struct device_report report;
    struct background start; /* of a GPU */
    bool is_finished;
    bool is_repeated; /* an earlier run opened the engine */
};

/* Local, except in a dry run. Call device_abandon even on failure. */
int device_begin(struct device_opening *self, struct context *context, double work,
                 struct engine **engine, struct error *err);

/* Local. Begins with *engine, which an earlier run opened and reported. */
void device_begin_again(struct device_opening *self, struct context *context,
                        struct engine **engine, const struct device_report *report);

/* Collective, after beginning; it may finish the opening. Says whether to hold the whole shard as
 * it is first read, and sizes the work space for that reading. The plan that is made once the
 * device is open may still cut the shard into tiles. */
int device_plan_reading(struct device_opening *self, const struct demand *demand, bool *holds_all,
                        struct error *err);

/* Local, after beginning. Opens this rank's back end, without telling the other ranks yet. */
int device_await(struct device_opening *self, struct error *err);

/* Collective. Afterwards the back end is open. A second call does nothing. */
int device_finish(struct device_opening *self, struct error *err);

/* Waits for a GPU that is still starting. */
void device_abandon(struct device_opening *self);

/* The local and the collective part of device_open, for a caller that goes on when one rank's
 * device fails. Opening is local. The survey is collective, and accepts a NULL engine. */
int device_open_locally(struct context *context, double work, struct engine **engine,
                        struct device_report *report, struct error *err);
int device_survey(struct context *context, int rc, const struct engine *engine,
                  struct device_report *report, struct error *err);

/* Collective. In a dry run only rank 0 runs the algorithm. The other launched ranks call this in
 * its place, so that their devices are tried too, and shared GPUs are known. */
int device_try_for_dry_run(struct context *context, struct error *err);

/* How the pairs of all ranks were settled. */
struct pruning_figures {
    char strategy[sizeof((struct engine *)NULL)->strategy]; /* rank 0's; empty for every cell */
    uint64_t settled[STAGES];
};

/* Collective. As team_total, and sums the figures of pruning in the last STAGES of the sums. */
int device_total_pruning(struct context *context, int rc, const struct engine *engine,
                         struct totals *totals, struct pruning_figures *figures, struct error *err);

/* Accepts NULL. */
void device_close(struct engine *engine);

#endif
