/* resident.h - a rank's part of a source that stays on its back end from one run to the next.
 *
 * A source with a `resident` slot asks for that. Its owner must empty the slot before a run that
 * reads, prepares or prunes it in another way. An algorithm's own kind of resident starts with
 * `struct resident`, and the algorithm checks what depends on the queries. */
#ifndef RUN_RESIDENT_H
#define RUN_RESIDENT_H
#include "run/device.h"
#include "run/source.h"

struct resident {
    /* Frees what the algorithm has added, before the engine closes. It also tells the kinds apart.
     */
    void (*release)(struct resident *);
    struct engine *engine;
    struct device_report report;
    void *gpu_context; /* see kernels/shared_gpu.h */
    int rank, ranks;
    double work; /* of the run that loaded it, in the units of metric_pair_work */

    /* The source's survey, as it stood when the resident was published. */
    uint64_t checksum, tiny_series;
    double magnitude;
};

/* The work by which to choose the device for a source that stays, when this run has `work` for
 * `queries`. Later runs will help to repay starting a GPU. */
double resident_lasting_work(double work, int64_t queries);

/* Collective, in place of device_begin, for a source with a slot. `suits` is the algorithm's check
 * of the resident that is there. If all ranks can use theirs, this sets *engine, begins the opening
 * and restores the survey. Otherwise it empties the slot. Either way, the run gets one query group
 * unless it asks for more, so that a rank's part does not depend on the queries. */
int resident_resume(struct context *context, struct source *source, bool suits, double work,
                    struct device_opening *opening, struct engine **engine, struct error *err);

/* Local. Fills the slot with `resident`, whose `release` is set, and which now owns the opening's
 * engine. */
void resident_publish(struct resident *resident, struct source *source,
                      const struct device_opening *opening, double work);

/* Closes and frees the slot's resident, if it has one. */
void resident_drop(struct resident **slot);

#endif
