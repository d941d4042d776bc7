/* pass.h - the one driver of long work.
 *
 * An algorithm describes a pass over its data as steps on a unit of work, such as a batch of
 * queries. The driver runs the loop. It sizes the units by timing them, accounts for the phases,
 * shows progress, takes checkpoints, stops on request, and makes the ranks agree on a failure. In a
 * dry run it runs only the first units, and adds the pass to the forecast.
 *
 * Steps may return early like ordinary C; see mpi/collectives.h. */
#ifndef RUN_PASS_H
#define RUN_PASS_H
#include "run/forecast.h"
#include "run/pass_stream.h"
#include "run/sink.h"

/* Each pass's own unit starts with this. The driver allocates it, and zeroes it before `next`. */
struct unit {
    bool exists;          /* `next` leaves this false when this rank has nothing left to do */
    struct workload size; /* set by `next`; a later step may correct it */
};

enum pass_mode {
    /* The ranks meet after computing each unit, and then all reduce, even those without a unit. If
     * they all have the same units, `read` and `compute` may call collectives, or run inner
     * passes. */
    PASS_LOCKSTEP,
    /* Each rank goes through its own units, and all its steps are local. The ranks meet only to
     * take a checkpoint, when one has failed, and at the end. */
    PASS_INDEPENDENT,
    /* Each rank goes through its own units, whose local steps put their results into `stream`. Rank
     * 0 writes those in rank order, and takes checkpoints alone, without `save`. */
    PASS_STREAMED,
};

/* A part of the run's progress, which goes from 0 to 1. */
struct progress_span {
    double from, to;
};

/* Every step except `next` may be NULL. `unit` points to the pass's own type. */
struct pass {
    enum pass_mode mode;
    /* No checkpoint is taken and no stop is honoured during the pass, and `next` is offered
     * infinite work. Independent ranks then never meet, and the status is this rank's own. */
    bool is_uninterrupted;
    /* In lockstep: while a unit is computed, a second thread writes and releases the one before it,
     * and chooses and reads the one after it. So `read` must be local, `next` must not depend on
     * `reduce`, and `compute` must not use files. All ranks must have the same number of units. It
     * takes effect only if every rank asks for it, in a pass with `work_per_second`. */
    bool overlaps_io;
    size_t unit_size;

    /* The speed from which units are sized, in the units of `work`; NULL to offer infinite work.
     * Start it at pass_first_speed. The driver corrects it, so it may serve the next pass too. */
    double *work_per_second;
    bool times_reading; /* a unit's `work` includes its reading, so its whole time counts */

    /* Chooses the next unit, of about `work`, or the least that makes sense. Local, and no I/O. In
     * lockstep `work` is the same on every rank. */
    int (*next)(void *state, double work, void *unit, struct error *);
    int (*read)(void *state, void *unit, struct error *);
    /* Collective; lockstep only. The ranks exchange what they have read. */
    int (*exchange)(void *state, void *unit, struct error *);
    int (*compute)(void *state, void *unit, struct error *);
    /* Collective; lockstep only. It also advances whatever records the work as done. */
    int (*reduce)(void *state, void *unit, struct error *);
    /* On rank 0; lockstep only. Feeds the sink. */
    int (*write)(void *state, void *unit, struct error *);
    /* Frees what the other steps put into the unit, however far they came. */
    void (*release)(void *unit);
    struct pass_stream *stream; /* for PASS_STREAMED, in place of `reduce` and `write` */

    /* Collective. `save` puts into a checkpoint whatever is not tracked, between two units.
     * `restore` reads it back before the first unit, and is called only in a resumed run. */
    int (*save)(void *state, struct error *);
    int (*restore)(void *state, struct error *);

    /* How much of this rank's part of the pass is done, from 0 to 1, earlier runs included. */
    double (*share_done)(void *state);
    struct progress_span progress;

    /* For a dry run: the workload of the whole pass, and the sink that it writes to, if any. A pass
     * without `whole.work`, such as an inner one, is run in full. */
    struct workload whole;
    const struct sink *sink;
};

/* The speed to size a pass's first unit by, given the back end's guess. A card can be 64 times
 * slower than that, as with f64, and a run that may stop must still do so in time. So its first
 * unit is short, and the driver lengthens the next ones as it times them. */
double pass_first_speed(const struct context *context, double guess);

/* Collective. Returns the same status on every rank. */
int pass_run(struct context *context, const struct pass *pass, void *state, struct error *err);

#endif
