/* request.h - the options of a search. A choice that was not made is 0, and a number NaN. */
#ifndef CMD_SEARCH_REQUEST_H
#define CMD_SEARCH_REQUEST_H
#include <math.h>

#include "core/matching.h"
#include "io/dataset.h"

enum method { METHOD_FREE, METHOD_WINDOW, METHOD_SEEDED };
enum query_norm {
    QUERY_NORM_AUTO,
    QUERY_NORM_NONE,
    QUERY_NORM_EACH,
    QUERY_NORM_ALL,
    QUERY_NORM_RUNNING,
    QUERY_NORM_PERCENTILE
};
enum subject_norm {
    SUBJECT_NORM_AUTO,
    SUBJECT_NORM_NONE,
    SUBJECT_NORM_WHOLE,
    SUBJECT_NORM_PERCENTILE
};
enum seeds { SEEDS_AUTO, SEEDS_BLOCK, SEEDS_COARSE };
enum decoys { DECOYS_AUTO, DECOYS_REVERSED, DECOYS_SURROGATE, DECOYS_SUBJECT };

/* In the order of their enums, and ended by NULL. */
extern const char *const method_names[], *const steps_names[], *const query_norm_names[],
                                                                   *const subject_norm_names[],
                                                                       *const seeds_names[],
                                                                           *const decoys_names[];

enum { MOST_WEIGHTS = 256 };

/* Of each channel's squared differences. */
struct weights {
    double each[MOST_WEIGHTS];
    int count; /* 0 if all are 1 */
};

/* What a channel's samples are multiplied by. */
static inline double weights_factor(const struct weights *weights, int64_t channel)
{
    return weights->count ? sqrt(weights->each[channel]) : 1;
}

struct search_request {
    struct names subject, query;
    char subject_axes[AXES_SIZE], query_axes[AXES_SIZE];
    const char *subject_ignored, *query_ignored;
    enum method method;
    enum steps steps;
    double stay, skip;
    enum query_norm query_norm;
    enum subject_norm subject_norm;
    double percentile;
    struct weights weights;
    enum seeds seeds;
    double seed_share;
    int64_t top;
    double max_distance, fdr, max_p;
    enum decoys decoys;
    int64_t surrogates;
};

#define UNSET_SEARCH_REQUEST                                                                       \
    {                                                                                              \
        .stay = NAN, .skip = NAN, .percentile = NAN, .seed_share = NAN, .max_distance = NAN,       \
        .fdr = NAN, .max_p = NAN                                                                   \
    }

static inline bool request_tests(const struct search_request *request)
{
    return !isnan(request->fdr) || !isnan(request->max_p);
}

struct options;

/* Refuses options that do not go together, and fills in the defaults that do not depend on the
 * data. Without a limit, `top` is INT64_MAX and `max_distance` infinite. */
int request_settle(struct options *options, struct matching *matching, struct error *err);

#endif
