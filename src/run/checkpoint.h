/* checkpoint.h - saving a run's progress, and resuming from it.
 *
 * Nothing that is saved depends on the ranks or the back end. Only rank 0 touches the folder. A
 * checkpoint holds the sink's file, the tracked variables, and any named parts that a pass puts
 * into it; pass.h decides when one is taken. In a context without checkpoints all of this does
 * nothing.
 */
#ifndef RUN_CHECKPOINT_H
#define RUN_CHECKPOINT_H
#include "run/sink.h"
#include "run/source.h"

/* The strings are borrowed until checkpoint_close. */
struct checkpoint_settings {
    const char *folder;
    double every; /* seconds between checkpoints; NaN for the default */
    /* A checkpoint resumes only with the same command, and the same lines of `settings`, which name
     * everything besides the inputs that may change the result. */
    const char *command, *settings;
};

/* Local. Gives the context checkpoints. Close them even on failure. */
int checkpoint_open(struct context *context, const struct checkpoint_settings *settings,
                    struct error *err);

struct checkpoint_figures {
    bool has_resumed;
    int64_t saved;  /* checkpoints taken in this run */
    double seconds; /* spent on them */
};

/* Local. Once the result is published, this removes the checkpoints. */
struct checkpoint_figures checkpoint_discard(struct context *context);

void checkpoint_close(struct context *context);

/* Resuming. */

/* Collective. Takes up the latest checkpoint, if the sources' surveys, which must be combined,
 * match it. `second` may be NULL. The sink's file starts here, and takes no rows before. Groups
 * that are named after files get the names that they had in the first run. */
int checkpoint_resume(struct context *context, struct source *first, struct source *second,
                      const struct sink *sink, struct error *err);

/* The same on every rank, once checkpoint_resume has succeeded. */
bool checkpoint_has_resumed(const struct context *context);

/* Local. Tracks a variable of rank 0: it gets its saved value now, and goes into every later
 * checkpoint, so it must outlive the last pass. Variables are stored in the order of these
 * calls. */
int checkpoint_track(struct context *context, void *bytes, int64_t size, struct error *err);

/* Collective. Tracks a variable, and gives every rank its saved value. */
int checkpoint_track_shared(struct context *context, void *bytes, int64_t size, struct error *err);

/* Collective. Every rank gets the next bytes of a part: `*size` of them, or as many as are left. */
int checkpoint_read(struct context *context, const char *part, void *bytes, int64_t *size,
                    struct error *err);

/* Local. Only rank 0 gets the next `size` bytes of a part. */
int checkpoint_read_on_root(struct context *context, const char *part, void *bytes, int64_t size,
                            struct error *err);

/* Local. These enclose an inner run (inner_runs.h). Its checkpoint_resume does nothing, and its
 * tracked variables are forgotten at its end. Only the first inner run of a resumed job has
 * resumed, so no checkpoint may be taken between two of them. */
void checkpoint_begin_inner(struct context *context);
void checkpoint_end_inner(struct context *context);

/* Saving. */

/* Local. Adds rank 0's bytes to a part of the next checkpoint. The first call after a commit starts
 * the part anew; a part that gets no call keeps its earlier bytes. */
int checkpoint_put(struct context *context, const char *part, const void *bytes, int64_t size,
                   struct error *err);

/* The rest is for the driver. */

/* Whether this rank's clock says that it is time for a checkpoint. */
bool checkpoint_is_due(const struct context *context);

/* Local. Fails if an input of this rank has changed. A checkpoint must hold no work from such a
 * file, since it would resume once the file was put back. */
int checkpoint_check_inputs(const struct context *context, struct error *err);

/* Local. Rank 0 makes the parts, the tracked variables and the sink's rows one checkpoint; every
 * rank restarts its clock. Saving began at `started`, by clock_seconds. */
int checkpoint_commit(struct context *context, double started, struct error *err);

/* Returns ERR_STOPPED, with a message that says how to resume, if there are checkpoints. */
int checkpoint_stopped(const struct context *context, struct error *err);

#endif
