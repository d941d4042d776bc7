/* work_space.h - the host memory that a rank needs besides its shard.
 *
 * Before its memory is planned (budget.h), an algorithm declares each buffer that it will use. The
 * plan then gives one scale, from LEAST_WORK_SCALE to 1, by which every buffer's usual capacity is
 * multiplied. No result depends on the scale. Everything here is local. */
#ifndef RUN_WORK_SPACE_H
#define RUN_WORK_SPACE_H

static const double LEAST_WORK_SCALE = 1.0 / 32;

enum work_buffer {
    WORK_READING, /* pieces of the inputs, and their readers' caches */
    WORK_QUERIES, /* a batch of them */
    WORK_SCRATCH, /* of the CPU back end */
    WORK_RESULTS, /* a batch's lists of neighbours, pairs, distances or best matches */
    WORK_BOUNDS,  /* of each pair, in a grid search */
    WORK_HELD,    /* what outlasts a batch: every series' list, or a search's matches */
    WORK_SCORES,  /* counts for each class, fold or score */
    WORK_PATHS,
    WORK_BUFFERS
};

/* In bytes. At scale s, a buffer takes `fixed` and the lesser of `wanted` and s x `usual`. */
struct work_size {
    double fixed;  /* whatever the scale, such as for one query or one path */
    double wanted; /* the most that this job could put into it */
    double usual;
};

struct work_space {
    double program_bytes; /* that the process held before the algorithm began; 0 if unknown */
    int threads;          /* the most of any rank, so that all ranks declare the same sizes */
    struct work_size buffers[WORK_BUFFERS];
    double scale; /* the same on every rank */
};

/* The bytes of the program and all its buffers at that scale. */
double work_space_bytes(const struct work_space *self, double scale);

/* The largest scale that takes at most `bytes`, or the least scale if none does. */
double work_space_fit(const struct work_space *self, double bytes);

#endif
