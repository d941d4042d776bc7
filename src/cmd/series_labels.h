/* series_labels.h - the labels and groups that knn and matrix put beside their distances.
 *
 * An HDF5 result always gets them, and CSV with --with-labels. Without that option the distances
 * must not depend on them: labels that cannot be read are left out with a warning, and a checkpoint
 * does not record them. So rank 0 reads them apart from the sources. */
#ifndef CMD_SERIES_LABELS_H
#define CMD_SERIES_LABELS_H
#include "cmd/pair_inputs.h"
#include "io/output/label_list.h"

enum series_side { SIDE_QUERIES, SIDE_TRAIN, SIDES };
enum series_tag { TAG_LABEL, TAG_GROUP, TAGS };

struct series_labels {
    struct job *job;
    /* On rank 0. `labels` is NULL for a list that the result does not get, and the caller gives
     * each of the others its name. */
    struct label_list lists[TAGS][SIDES];
    struct labels own[TAGS][SIDES];
};

/* Collective. Like pair_inputs_open, but also finds the labels. Only rank 0 may learn of a failure.
 * Close the inputs and free the labels even then. */
int series_labels_open(struct series_labels *self, struct pair_inputs *inputs, struct job *job,
                       struct names train, struct names test, struct error *err);

void series_labels_free(struct series_labels *self);

#endif
