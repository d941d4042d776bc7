/* device_signal.h - a subject that a device checks, normalises and holds, with no copy on the host.
 *
 * It gives the same bits as the host's functions in core/samples.h. */
#ifndef KERNELS_DEVICE_SIGNAL_H
#define KERNELS_DEVICE_SIGNAL_H
#include "core/copy_finder.h"
#include "core/exact_sum.h"
#include "core/feed.h"
#include "core/samples.h"

/* What a pass has found in one channel. */
struct channel_tally {
    struct extremes extremes;
    uint64_t checksum;
    struct exact_sum sums[2]; /* of the samples less the scaling's centre, and of their squares */
};

/* Adds one block's sums. If they are not finite, the subject is refused once it has been read. */
static inline void channel_tally_add(struct channel_tally *tally, double sum, double squares)
{
    if (isfinite(squares)) {
        exact_sum_add(&tally->sums[0], sum);
        exact_sum_add(&tally->sums[1], squares);
    }
}

/* What to do with a feed's samples; algo/search/subject_pass.h defines these ranges. */
struct signal_work {
    const struct scaling *scalings; /* for each channel */
    struct range summed, measured, hashed, stored;
    bool stores_unscaled;
};

/* Each back end's own state starts with this struct. */
struct device_signal {
    /* Adds to the tally of each channel. Fails with ERR_INPUT if a sample is not finite, but does
     * not say which. */
    int (*take)(struct device_signal *, const struct feed *, const struct signal_work *,
                struct channel_tally *tallies, struct error *);
    int (*rescale)(struct device_signal *, const struct scaling *scalings, struct error *);
    /* Sets marks[i] if a probe fits where its key ends in the i-th COPY_REGION of the samples. */
    int (*mark_copies)(struct device_signal *, const struct copy_probes *, bool *marks,
                       struct error *);
    void (*close)(struct device_signal *);
};

#endif
