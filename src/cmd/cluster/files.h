/* files.h - what the cluster and average commands read, and the centres that they write. */
#ifndef CMD_CLUSTER_FILES_H
#define CMD_CLUSTER_FILES_H
#include "cmd/job.h"

/* It must not be moved while it is open. */
struct cluster_inputs {
    struct source series;
    struct source *init; /* NULL without --init */
    struct metric metric;
    struct source init_source;
};

/* Collective, and returns the same on every rank. Opens the operands and --init, and reports them
 * and the metric. Close the inputs even on failure. */
int cluster_inputs_open(struct cluster_inputs *self, struct job *job, struct error *err);

void cluster_inputs_close(struct cluster_inputs *self);

/* Writes the centres with the series' rate and channel names, and with `labels` unless that is
 * empty. */
int centers_file_write(struct job *job, const char *path, const struct series_set *centers,
                       const struct labels *labels, const struct dataset *series,
                       struct error *err);

#endif
