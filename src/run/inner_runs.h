/* inner_runs.h - running an algorithm many times within another, as for each fold of a
 * cross-validation.
 *
 * The outer algorithm surveys the sources, calls checkpoint_resume, and tracks its own variables.
 * An inner run then behaves as if it were alone, and the caller sees one job: one report of the
 * devices, each warning once, progress from 0 to 1, and checkpoints that resume within a run. */
#ifndef RUN_INNER_RUNS_H
#define RUN_INNER_RUNS_H
#include "run/context.h"

/* Collective, and returns the same on every rank. */
typedef int inner_run(void *state, int64_t index, struct error *);

/* Collective. Runs those of the `count` runs that an earlier job has not finished. A dry run times
 * only the first, and takes the others to be like it. */
int inner_runs(struct context *context, int64_t count, inner_run *run, void *state,
               struct error *err);

#endif
