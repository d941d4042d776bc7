/* subject_pass.h - one reading of part of the subject, on all threads.
 *
 * Whatever is asked for is done to a part while it is in the cache. A pass checks all samples from
 * the first to the last of its ranges; a range that is not wanted is left empty. */
#ifndef ALGO_SEARCH_SUBJECT_PASS_H
#define ALGO_SEARCH_SUBJECT_PASS_H
#include "core/exact_sum.h"
#include "core/recording.h"
#include "run/source.h"

/* Samples that are evenly spaced among the subject's first `among`. */
struct picks {
    int64_t count, among;
    double *values; /* [channel][pick] */
};

struct subject_pass {
    const struct scaling *scalings; /* for each channel */

    /* Adds to two sums for each channel: of the samples less the scaling's centre, and of their
     * squares. A block is PART_ALIGNMENT samples, counted from its record's start. Blocks are
     * summed in floating point and their sums are added exactly, so the total does not depend on
     * threads or ranks. The range must consist of whole blocks. */
    struct range summed;
    struct exact_sum *sums;

    struct range picked; /* the picks that lie here are set */
    struct picks picks;

    struct range measured;     /* joins the extremes of these samples to those of each channel */
    struct extremes *extremes; /* before scaling */

    struct range hashed; /* adds these samples to the source's checksum */

    struct recording *into; /* gets all the samples that it has room for; may be NULL */
    bool stores_unscaled;

    struct device_signal *device; /* if not NULL, it does the work, and holds what is stored */
};

/* Local. */
int subject_pass_run(const struct context *context, struct source *source,
                     const struct subject_pass *pass, struct error *err);

#endif
