/* checkpoint.h - saving progress, stopping on a signal, and resuming.
 *
 * Nothing that is saved depends on the ranks or the back end. Only rank 0 touches the folder.
 * Without --checkpoint all of this does nothing. Functions that take `rc` are collective. */
#ifndef CMD_CHECKPOINT_H
#define CMD_CHECKPOINT_H
#include "cmd/input.h"

/* Keeps a signal that comes while MPI starts for later, if the arguments ask for checkpoints. */
void checkpoint_expect(char *const *arguments);

/* Not collective. Starts to heed the signals. Close it even on failure. */
int checkpoint_open(struct job *job, int rc, struct error *err);

/* Once both inputs are surveyed: takes up the latest checkpoint. The result goes on from there,
 * in the folder, and takes no rows before. */
int checkpoint_resume(struct job *job, int rc, const struct input *first,
                      const struct input *second, struct result *result, struct error *err);

/* The same on every rank, once that has succeeded. */
bool checkpoint_has_resumed(const struct job *job);

/* Rank 0's bytes get their saved value now, and are saved from now on, so they must last. Calls
 * come in the same order in every run. */
int checkpoint_track(struct job *job, void *bytes, int64_t size, struct error *err);

/* The same, and every rank gets them. */
int checkpoint_track_shared(struct job *job, int rc, void *bytes, int64_t size, struct error *err);

/* Every rank gets the next bytes of a part: `*size` of them, or as many as are left. */
int checkpoint_read(struct job *job, int rc, const char *part, void *bytes, int64_t *size,
                    struct error *err);

/* The same for rank 0 alone; elsewhere nothing is unread. */
int64_t checkpoint_unread(const struct job *job, const char *part);
int checkpoint_read_alone(struct job *job, const char *part, void *bytes, int64_t size,
                          struct error *err);

/* Saves rank 0's bytes as a part, in one piece or in several. */
int checkpoint_put(struct job *job, const char *part, const void *bytes, int64_t size,
                   struct error *err);

/* Collective. Puts whatever is not tracked. Its status need not be the same on every rank. */
typedef int progress_saver(void *context, struct error *);

/* A place to stop at. Saves if it is time, and after a signal returns ERR_STOPPED. `save` may be
 * NULL. Without --checkpoint it returns `rc` as it is. */
int checkpoint_offer(struct job *job, int rc, progress_saver *save, void *context,
                     struct error *err);

/* Its parts, for rank 0 alone, where only its rows and tracked bytes change. */
int checkpoint_save_alone(struct job *job, bool only_if_due, struct error *err);
int checkpoint_stop(const struct job *job, struct error *err);

/* Ranks that work at their own pace take steps, each of which does a little or finds nothing
 * left. They meet only to save, to stop, when one has failed, and at the end. */
typedef int work_step(void *context, bool *found_work, struct error *);
int checkpoint_run(struct job *job, int rc, work_step *step, progress_saver *save, void *context,
                   struct error *err);

/* About how long the work between two offers should take. */
double checkpoint_batch_seconds(const struct job *job);

/* After the result is published: removes the checkpoints, and reports on them. */
void checkpoint_conclude(struct job *job);

void checkpoint_close(struct job *job);

#endif
