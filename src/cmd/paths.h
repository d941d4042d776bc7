/* paths.h - warping paths as text, each computed by the rank that holds its samples. */
#ifndef CMD_PATHS_H
#define CMD_PATHS_H
#include "cmd/job.h"

struct path_sizes {
    int64_t paths; /* for each entry: one, or one for each channel */
    int64_t most_steps, last_position;
    int64_t work_bytes; /* to trace one */
};

/* The most bytes that an entry's paths take as text. */
size_t paths_text_size(struct path_sizes sizes);

/* How many are traced at a time on this rank. */
int paths_threads(const struct job *job, struct path_sizes sizes);

struct tracing {
    struct path_sizes sizes;
    int64_t entries;
    /* On any thread. Writes steps as core/path.h does, or nothing if another rank holds them. */
    int (*trace)(void *context, int64_t entry, int64_t path, unsigned char *steps, struct error *);
    /* Where an entry's paths start in the other series; NULL for 0. */
    int64_t (*start)(void *context, int64_t entry);
    int (*consume)(void *context, int64_t entry, const char *text, struct error *);
    void *context;
};

/* Collective. Rank 0 consumes every entry in turn. */
int paths_trace(struct job *job, int rc, const struct tracing *tracing, struct error *err);

#endif
