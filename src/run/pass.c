#include "run/pass.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/background.h"
#include "core/clock.h"
#include "core/memory.h"
#include "mpi/interrupt.h"
#include "run/checkpoint.h"

/* A unit that pruning made quick says little about a far larger one, so each is at most this many
 * times the work of the one before. */
static const double MOST_GROWTH = 8;

/* A dry run samples a pass in units of about SAMPLE_UNIT_SECONDS, for SAMPLE_SECONDS in all. */
static const double SAMPLE_UNIT_SECONDS = 0.2, SAMPLE_SECONDS = 0.4;

/* How long the first unit of a run that may stop takes, if the back end's guess is right. */
static const double FIRST_UNIT_SECONDS = 1.0 / 64;

double pass_first_speed(const struct context *context, double guess)
{
    return context_may_stop(context) && context->unit_seconds > FIRST_UNIT_SECONDS
               ? guess * FIRST_UNIT_SECONDS / context->unit_seconds
               : guess;
}

struct driver {
    struct context *context;
    const struct pass *pass;
    void *state;
    struct unit *unit;
    struct unit *spare; /* with overlapped I/O, the unit before or after that one */
};

typedef int unit_step(void *state, void *unit, struct error *);

static int take_step(const struct driver *self, enum phase phase, unit_step *step,
                     struct error *err)
{
    if (!step)
        return 0;
    context_enter(self->context, phase);
    return step(self->state, self->unit, err);
}

static void release_unit(const struct driver *self)
{
    if (self->pass->release)
        self->pass->release(self->unit);
    memset(self->unit, 0, self->pass->unit_size);
}

static void show_progress(const struct driver *self)
{
    const struct pass *pass = self->pass;
    if (pass->share_done)
        context_show_progress(self->context,
                              pass->progress.from + (pass->progress.to - pass->progress.from) *
                                                        fmin(pass->share_done(self->state), 1));
}

/* The speed to size the next unit by, after one was offered `wanted` work and took `seconds`.
 * Returns infinity if the unit is no fair measure: a small remainder leaves the device idle, so its
 * speed is not the back end's. */
static double speed_of(const struct unit *unit, double wanted, double seconds, double aim_seconds)
{
    const double work = unit->size.work;
    if (work <= 0 || (seconds <= aim_seconds && work <= wanted / 2))
        return INFINITY;
    return work / fmax(fmax(seconds, aim_seconds / MOST_GROWTH), 1e-9);
}

/* Chooses and reads this rank's next unit, if it has one. */
static int read_next_unit(const struct driver *self, double wanted, struct error *err)
{
    context_enter(self->context, PHASE_COMPUTE);
    const int rc = self->pass->next(self->state, wanted, self->unit, err);
    return rc || !self->unit->exists ? rc : take_step(self, PHASE_READ, self->pass->read, err);
}

static int compute_unit(const struct driver *self, struct error *err)
{
    if (!self->unit->exists)
        return 0;
    const int rc = take_step(self, PHASE_REDUCE, self->pass->exchange, err);
    return rc ? rc : take_step(self, PHASE_COMPUTE, self->pass->compute, err);
}

static int compute_next_unit(const struct driver *self, double wanted, struct error *err)
{
    const int rc = read_next_unit(self, wanted, err);
    return rc ? rc : compute_unit(self, err);
}

static double wanted_work(const struct driver *self)
{
    const struct pass *pass = self->pass;
    return pass->work_per_second && !pass->is_uninterrupted
               ? *pass->work_per_second * self->context->unit_seconds
               : INFINITY;
}

/* What speed_of returns for the unit that has been computed since `before`. */
static double speed_since(const struct driver *self, double wanted, struct phase_times before)
{
    const struct phase_times spent = context_times_since(self->context, before);
    return isfinite(wanted) && self->unit->exists
               ? speed_of(self->unit, wanted,
                          self->pass->times_reading ? phase_times_sum(spent)
                                                    : spent.seconds[PHASE_COMPUTE],
                          self->context->unit_seconds)
               : INFINITY;
}

/* Computes the next unit, sized by the pass's speed, and times it. */
static int compute_timed_unit(const struct driver *self, double *speed, struct error *err)
{
    const double wanted = wanted_work(self);
    const struct phase_times before = context_times(self->context);
    const int rc = compute_next_unit(self, wanted, err);
    *speed = speed_since(self, wanted, before);
    return rc;
}

static void adopt_speed(const struct driver *self, double speed)
{
    if (self->pass->work_per_second && isfinite(speed))
        *self->pass->work_per_second = speed;
}

static int write_unit(const struct driver *self, struct error *err)
{
    return context_is_root(self->context) ? take_step(self, PHASE_WRITE, self->pass->write, err)
                                          : 0;
}

static int deliver_unit(const struct driver *self, struct error *err)
{
    if (self->pass->mode == PASS_STREAMED)
        return pass_stream_end_unit(self->pass->stream, err);
    const int rc = take_step(self, PHASE_REDUCE, self->pass->reduce, err);
    return rc ? rc : write_unit(self, err);
}

/* The driver as it works on its spare unit. */
static struct driver with_spare(const struct driver *self)
{
    return (struct driver){self->context, self->pass, self->state, self->spare, self->unit};
}

/* Writes and releases the spare unit, if it holds one that has been reduced. */
static int write_spare(const struct driver *self, struct error *err)
{
    if (!self->spare->exists)
        return 0;
    const struct driver spare = with_spare(self);
    const int rc = write_unit(&spare, err);
    release_unit(&spare);
    return rc;
}

/* Collective. Takes a checkpoint if any rank finds one due, or has been asked to stop. */
static int offer_checkpoint(const struct driver *self, struct error *err)
{
    struct context *context = self->context;
    if (!context_may_stop(context) || self->pass->is_uninterrupted)
        return 0;
    enum { SAVES, STOPS };
    double wishes[] = {
        [SAVES] = checkpoint_is_due(context), [STOPS] = context_should_stop(context)};
    context_enter(context, PHASE_REDUCE);
    int rc = team_max(context->team, 0, wishes, COUNT_OF(wishes), err);
    if (rc || wishes[SAVES] + wishes[STOPS] == 0)
        return rc;
    if (!context->checkpoint)
        return checkpoint_stopped(context, err);
    const double started = clock_seconds();
    context_enter(context, PHASE_WRITE);
    rc = write_spare(self, err);
    rc = rc || !self->pass->save ? rc : self->pass->save(self->state, err);
    rc = team_agree(context->team, rc ? rc : checkpoint_check_inputs(context, err), err);
    rc = rc ? rc : team_agree(context->team, checkpoint_commit(context, started, err), err);
    return rc || wishes[STOPS] == 0 ? rc : checkpoint_stopped(context, err);
}

/* Collective, after each rank has computed its unit at `speed`. Says whether any had one. */
static int meet_after_unit(const struct driver *self, int rc, double speed, bool *any_had_unit,
                           struct error *err)
{
    /* The slowest rank sizes the next unit, so that none keeps the others waiting. */
    enum { SPEED, IS_FINISHED };
    double least[] = {[SPEED] = speed, [IS_FINISHED] = !self->unit->exists};
    context_enter(self->context, PHASE_REDUCE);
    rc = team_min(self->context->team, rc, least, COUNT_OF(least), err);
    *any_had_unit = !rc && least[IS_FINISHED] == 0;
    self->context->rounds += *any_had_unit;
    if (*any_had_unit)
        adopt_speed(self, least[SPEED]);
    return rc;
}

/* The ranks do not meet after rank 0 has written, so the others start their next unit meanwhile. */
static int run_steps_in_turn(const struct driver *self, struct error *err)
{
    int rc = 0;
    while (!rc) {
        double speed = INFINITY;
        bool any_had_unit = false;
        rc = compute_timed_unit(self, &speed, err);
        rc = meet_after_unit(self, rc, speed, &any_had_unit, err);
        if (!any_had_unit)
            break;
        rc = deliver_unit(self, err);
        release_unit(self);
        show_progress(self);
        rc = rc ? rc : offer_checkpoint(self, err);
    }
    return rc;
}

/* What the second thread does while a unit is computed. */
struct overlapped_io {
    const struct driver *driver;
    bool reads;
    double wanted;          /* work, for the unit that it reads */
    enum phase slower_step; /* PHASE_READ or PHASE_WRITE */
};

static int write_and_read(void *state, struct error *err)
{
    struct overlapped_io *self = state;
    const struct driver spare = with_spare(self->driver);
    const double began = clock_seconds();
    int rc = write_spare(self->driver, err);
    const double written = clock_seconds();
    rc = rc || !self->reads ? rc : read_next_unit(&spare, self->wanted, err);
    self->slower_step = written - began > clock_seconds() - written ? PHASE_WRITE : PHASE_READ;
    return rc;
}

/* The two units change roles in each turn. A unit is chosen before the one ahead of it has been
 * timed, so sizes follow the speed one unit late. */
static int run_steps_overlapped(struct driver self, struct error *err)
{
    double wanted = wanted_work(&self);
    int rc = read_next_unit(&self, wanted, err);
    while (!rc) {
        struct overlapped_io io = {&self, self.unit->exists, .wanted = wanted_work(&self)};
        struct background thread = {0};
        struct error second;
        background_start(&thread, write_and_read, &io);
        const struct phase_times before = context_times(self.context);
        rc = compute_unit(&self, err);
        const double speed = speed_since(&self, wanted, before);
        const int io_rc = background_wait(&thread, rc ? &second : err);
        self.context->phase = io.slower_step; /* in hindsight, the wait belongs to that phase */
        bool any_had_unit = false;
        rc = meet_after_unit(&self, rc ? rc : io_rc, speed, &any_had_unit, err);
        if (!any_had_unit)
            break;
        rc = take_step(&self, PHASE_REDUCE, self.pass->reduce, err);
        self = with_spare(&self);
        wanted = io.wanted;
        show_progress(&self);
        rc = rc ? rc : offer_checkpoint(&self, err);
    }
    return rc;
}

static int run_in_lockstep(const struct driver *self, struct error *err)
{
    const struct pass *pass = self->pass;
    if (!pass->work_per_second)
        return run_steps_in_turn(self, err);
    enum { SPEED, OVERLAPS };
    double least[] = {[SPEED] = *pass->work_per_second, [OVERLAPS] = pass->overlaps_io};
    const int rc = team_min(self->context->team, 0, least, COUNT_OF(least), err);
    if (rc)
        return rc;
    *pass->work_per_second = least[SPEED];
    return least[OVERLAPS] > 0 ? run_steps_overlapped(*self, err) : run_steps_in_turn(self, err);
}

static bool must_meet_other_ranks(const struct driver *self)
{
    struct context *context = self->context;
    return !self->pass->is_uninterrupted &&
           (checkpoint_is_due(context) || context_should_stop(context) ||
            interrupt_is_raised(context->team));
}

/* Local. Does units until none is left or the ranks must meet. It does at least one, so that a run
 * that is stopped again and again still advances. */
static int work_alone(const struct driver *self, bool *has_more, bool *has_worked,
                      struct error *err)
{
    int rc = 0;
    while (!rc && *has_more && !(*has_worked && must_meet_other_ranks(self))) {
        double speed = INFINITY;
        rc = compute_timed_unit(self, &speed, err);
        adopt_speed(self, speed);
        *has_more = self->unit->exists;
        *has_worked |= *has_more;
        release_unit(self);
        show_progress(self);
    }
    return rc;
}

static int run_independently(const struct driver *self, struct error *err)
{
    struct context *context = self->context;
    /* A rank that failed before the pass must not wait for the others to finish it. */
    int rc = team_agree(context->team, 0, err);
    for (bool has_more = true; !rc;) {
        bool has_worked = false;
        rc = work_alone(self, &has_more, &has_worked, err);
        enum { HAS_MORE, HAS_WORKED };
        double any[] = {[HAS_MORE] = has_more, [HAS_WORKED] = has_worked};
        context_enter(context, PHASE_REDUCE);
        rc = interrupt_meet(context->team, rc, context_should_stop(context), err);
        rc = team_max(context->team, rc, any, COUNT_OF(any), err);
        if (!rc && any[HAS_WORKED] > 0)
            rc = offer_checkpoint(self, err);
        if (any[HAS_MORE] == 0)
            break;
    }
    return rc;
}

static void show_stream_progress(const void *driver)
{
    show_progress(driver);
}

static void attach_stream(const struct driver *self, struct pass_stream *stream)
{
    stream->context = self->context;
    stream->state = self->state;
    stream->show_progress = show_stream_progress;
    stream->driver = self;
}

static int run_streamed(const struct driver *self, struct error *err)
{
    int rc = team_agree(self->context->team, 0, err); /* as mpi/stream.h requires */
    if (rc)
        return rc;
    for (bool has_more = true; has_more && !rc; release_unit(self)) {
        double speed = INFINITY;
        rc = compute_timed_unit(self, &speed, err);
        adopt_speed(self, speed);
        has_more = self->unit->exists;
        rc = rc || !has_more ? rc : deliver_unit(self, err);
    }
    return pass_stream_finish(self->pass->stream, rc, err);
}

/* What a dry run has timed of a pass. */
struct sample {
    struct phase_times spent;
    struct workload size;
};

/* Runs one unit through all its steps, and adds it to the sample. */
static int sample_unit(const struct driver *self, double wanted, struct sample *sample,
                       struct error *err)
{
    struct context *context = self->context;
    release_unit(self);
    const struct phase_times before = context_times(context);
    int rc = compute_next_unit(self, wanted, err);
    if (rc || !self->unit->exists)
        return rc;
    rc = deliver_unit(self, err);
    const struct phase_times spent = context_times_since(context, before);
    for (int phase = 0; phase < PHASES; phase++)
        sample->spent.seconds[phase] += spent.seconds[phase];
    const struct workload *size = &self->unit->size;
    sample->size.values += size->values;
    sample->size.work += size->work;
    sample->size.refined += size->refined;
    sample->size.rows += size->rows;
    return rc;
}

static int estimate(const struct driver *self, struct error *err)
{
    /* The first unit is the smallest. It pays for the first use of each kernel and buffer, so it
     * counts only if there is no other, or if it is too slow to run another. */
    const double too_slow_seconds = 2;
    struct sample first = {0}, rest = {0};
    double latency = 0, flushing = 0;
    int rc = sample_unit(self, 0, &first, err);
    rc = rc ? rc : forecast_time_flush(self->pass->sink, &latency, err);
    const double *speed = self->pass->work_per_second;
    double wanted = speed ? *speed * SAMPLE_UNIT_SECONDS / MOST_GROWTH : INFINITY;
    while (!rc && self->unit->exists && phase_times_sum(first.spent) < too_slow_seconds &&
           phase_times_sum(rest.spent) < SAMPLE_SECONDS) {
        const double before = phase_times_sum(rest.spent);
        rc = sample_unit(self, wanted, &rest, err);
        const double seconds = phase_times_sum(rest.spent) - before;
        wanted =
            fmax(wanted, self->unit->size.work) * fmin(SAMPLE_UNIT_SECONDS / seconds, MOST_GROWTH);
    }
    rc = rc ? rc : forecast_time_flush(self->pass->sink, &flushing, err);
    struct sample *sample = rest.size.work > 0 ? &rest : &first;
    struct forecast *forecast = self->context->forecast;
    forecast_add_flush(forecast, self->pass->sink, flushing, latency, &sample->spent);
    forecast_add(forecast, sample->spent, sample->size, self->pass->whole);
    return rc;
}

static int drive(const struct driver *self, struct error *err)
{
    const struct pass *pass = self->pass;
    if (pass->mode == PASS_STREAMED)
        attach_stream(self, pass->stream);
    if (context_is_dry(self->context) && pass->whole.work > 0)
        return estimate(self, err);
    const int rc = pass->restore && checkpoint_has_resumed(self->context)
                       ? pass->restore(self->state, err)
                       : 0;
    if (rc)
        return rc;
    show_progress(self);
    if (pass->mode == PASS_LOCKSTEP)
        return run_in_lockstep(self, err);
    if (pass->mode == PASS_STREAMED)
        return run_streamed(self, err);
    return pass->is_uninterrupted ? work_alone(self, &(bool){true}, &(bool){false}, err)
                                  : run_independently(self, err);
}

int pass_run(struct context *context, const struct pass *pass, void *state, struct error *err)
{
    const enum phase outer_phase = context->phase;
    const char *what = "a unit of work";
    const struct driver self = {context, pass, state, allocate(1, pass->unit_size, what, err),
                                allocate(1, pass->unit_size, what, err)};
    int rc = self.unit && self.spare ? drive(&self, err) : ERR_RESOURCE;
    const struct driver spare = with_spare(&self);
    if (self.unit && self.spare) {
        release_unit(&self);
        release_unit(&spare);
    }
    free(self.unit);
    free(self.spare);
    const bool is_local = pass->mode == PASS_INDEPENDENT && pass->is_uninterrupted;
    rc = rc && !is_local ? team_agree(context->team, rc, err) : rc;
    context_enter(context, outer_phase);
    return rc;
}
