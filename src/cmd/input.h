/* input.h - a data set as a command uses it: opened on every rank, checked, and made ready for the
 * kernels. */
#ifndef CMD_INPUT_H
#define CMD_INPUT_H
#include "cmd/job.h"
#include "io/dataset.h"

struct input {
    const char *role; /* "train" or "test": its name in the summary; NULL to leave it out */
    struct dataset dataset;
    /* Of the series that were surveyed; of the whole set after input_combine. */
    uint64_t checksum;
    uint64_t faint;   /* series that are not zero, but too small to square */
    double magnitude; /* the largest sample, after any normalisation */
};

/* Collective. Only rank 0 gets the labels, if they are wanted. Close the data set
 * even on failure. */
int input_open(struct job *job, int rc, const char *role, struct names files,
               const struct read_options *options, struct input *input, struct error *err);

/* How samples are prepared. */
struct preparation {
    const struct metric *metric;
    double terms; /* the most squared differences that one cost sums */
    bool surveys; /* add to the input's checksum and magnitude: once for each series */
};

/* Reads, checks and normalises `rows`. With a NULL `set` they are not kept; otherwise free it even
 * on failure. */
int input_read(struct job *job, struct input *input, struct range rows,
               const struct preparation *preparation, struct series_set *set, struct error *err);

/* The same into a set that has room already: series `id` goes to index id - first_id. */
int input_fill(struct job *job, struct input *input, struct range rows,
               const struct preparation *preparation, struct series_set *set, struct error *err);

/* Collective. Joins the ranks' surveys. */
int input_combine(struct job *job, int rc, struct input *input, struct error *err);

/* Records the set's name, shape and checksum. */
int input_describe(const struct input *input, struct result *result, struct error *err);

#endif
