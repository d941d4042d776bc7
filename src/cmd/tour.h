/* tour.h - a rank's way through its blocks of pairs, a slice of rows at a time, past whatever
 * earlier runs have done. Within one set the blocks are those of core/triangle.h. */
#ifndef CMD_TOUR_H
#define CMD_TOUR_H
#include "cmd/experiment.h"
#include "core/areas.h"
#include "core/triangle.h"

struct tour {
    struct experiment *experiment;
    int64_t batch_size;
    struct block block;
    struct range rows;   /* of the slice */
    struct areas pieces; /* what is to do in it */

    struct areas earlier, own; /* done in other runs; by this rank in this one */
    double share, left;        /* of this rank's pairs */
};

/* Collective. Slices have at most `most_rows`. Close the tour even on failure. */
int tour_start(struct tour *self, struct experiment *experiment, int rc, int64_t most_rows,
               bool resumes, struct error *err);

int tour_blocks(const struct tour *self);

void tour_enter(struct tour *self, int block);

/* Counts the slice as done, and moves to the block's next. It leaves no pieces after the last. */
int tour_advance(struct tour *self, struct error *err);

/* Counts some of the slice as done, and shows the progress. */
int tour_cover(struct tour *self, struct area done, struct error *err);

/* Collective. Puts what all ranks have done into the checkpoint. */
int tour_save(struct tour *self, int rc, struct error *err);

void tour_close(struct tour *self);

#endif
