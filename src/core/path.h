/* path.h - the warping path of one pair, in float64 and in little memory. */
#ifndef CORE_PATH_H
#define CORE_PATH_H
#include "core/matching.h"

/* What a step advances. A skip advances the query by one and the other series by two. */
enum step { STEP_NONE, STEP_BOTH, STEP_QUERY, STEP_NEIGHBOR, STEP_SKIP };

/* Some channels of one series, shifted as by --rotate. */
struct path_side {
    const struct series_set *set;
    int64_t index, first_channel, shift;
};

/* About the most memory that path_find takes for one path of any pair from these two sets. */
int64_t path_bytes(const struct metric *metric, const struct shape *queries,
                   const struct shape *neighbors);

/* The same for path_find_bounded. */
int64_t path_bounded_bytes(int64_t query_length, int64_t subject_length);

/* Why the metric has no warping path, as words that follow its name; or NULL if it has one. */
const char *path_obstacle(const struct metric *metric);

/* Refuses, by name, a metric that has no warping path. */
int path_check_metric(const struct metric *metric, struct error *err);

/* Writes the steps after cell (0, 0) to `steps`, which has room for the sum of the lengths and is
 * zeroed. Of equally good paths it takes, going backwards, the diagonal and then the query's
 * step. A path of derivatives gets a diagonal step at each end, so that it too joins the series'
 * ends. */
int path_find(const struct metric *metric, struct path_side query, struct path_side neighbor,
              int64_t channels, unsigned char *steps, struct error *err);

/* As path_find, but under bounded steps, for all channels and without shifts. A path must exist. */
int path_find_bounded(const struct matching *matching, struct path_side query,
                      struct path_side subject, unsigned char *steps, struct error *err);

#endif
