/* check.h - puts one seeded problem to a back end and to the reference, and compares every bit. */
#ifndef TESTS_CONFORMANCE_CHECK_H
#define TESTS_CONFORMANCE_CHECK_H
#include "core/random.h"
#include "kernels/backend.h"

struct sizes {
    int64_t count, shortest, longest;
};

/* What the samples are like. NEAR_COPIES are copies of a few series, some a rounding step apart. */
enum texture {
    SMOOTH,
    NEAR_COPIES,
    OFFSET,
    MICROVOLTS,
    ONE_SPIKE,
    UNEVEN_CHANNELS,
    FAINT,
    HUGE_VALUES,
    SERIES_TEXTURES,
    /* Only f64 holds these. */
    ABOVE_FLOAT = SERIES_TEXTURES,
    BELOW_FLOAT,
    UNDERFLOWING_SQUARES,
    OFFSET_BEYOND_FLOAT,
    SPIKE_ABOVE_FLOAT,
    COPIES_IN_FLOAT, /* as NEAR_COPIES, but too near for float to tell them apart */
    ALL_TEXTURES
};

struct problem {
    struct sizes training, queries;
    int64_t channels, radius;
    int64_t k;      /* 0 for every training series, which checks every distance */
    int64_t levels; /* how many values a sample can take, so as to make ties; 0 for any */
    enum precision precision;
    bool independent, sum_roots;
    double noise; /* added to every sample */
    /* If above 0, the channels are copies of the first so many, apart from sign and noise. */
    int64_t sources;
    bool repeats_samples; /* each second sample of a channel is the one before it */
    enum pruning pruning;
    enum texture texture;
    int64_t most_held_pairs;   /* for EVERY_RADIUS */
    bool wants_only_order;     /* for EVERY_RADIUS */
    bool queries_are_training; /* they are the first training series; `queries` gives their count */
    bool has_exclusion_zone;   /* the folds are positions, with a margin; not for ONLY_LISTS */
    enum { ONLY_LISTS, EVERY_OUTPUT, LISTED_PAIRS, EVERY_RADIUS, LIMITED_LISTS, LOWER_BOUNDS } mode;
    const struct metric_traits *traits; /* in place of the row in the table of metrics, or NULL */
    const char *metric;                 /* as for --metric, in place of DTW; or NULL */
    int slope;
};

extern struct engine *tested, *reference;
extern struct random generator;
extern struct error err;
extern int64_t stride, problems_seen; /* only every stride-th problem is checked */

static inline int64_t between(int64_t low, int64_t high)
{
    return random_between(&generator, low, high);
}

/* Whether the back end under test is CUDA, on a card or on the emulator. */
bool tests_cuda(void);

/* DTW as a new metric would begin: with only the traits that the tuned back ends insist on. */
struct metric_traits plain_traits(void);

/* The problem's series, which the caller frees even on failure. */
int make_set(const struct problem *problem, struct sizes sizes, struct series_set *set);

/* On failure, `err` names the problem and the first difference. */
int check(struct problem problem);

#endif
