/* Lloyd's algorithm, with DBA in place of the mean. Each unit of its pass is one sweep. A
 * checkpoint holds only centres and counters; a resumed run finds their members again. */
#include "algo/cluster/cluster.h"

#include "algo/cluster/dba.h"
#include "algo/cluster/seeding.h"
#include "run/checkpoint.h"

/* On the mean cost of all series, as in tslearn. */
static const double TOLERANCE = 1e-6;

enum kmeans_stage { SEEDING, ASSIGNING, AVERAGING };

struct kmeans {
    struct members members;
    const struct cluster_parameters *parameters;
    struct source *init;
    struct clustering *best; /* so far: only its centres and its history */
    int64_t dba_steps;
    bool has_best_members; /* the members are assigned to those centres */

    /* The current restart. */
    struct dba dba;
    struct centers assigned; /* those that the members belong to, while they are averaged */
    struct history *history;
    struct kmeans_cursor {
        int64_t restart, stage;
        int64_t seeded; /* centres that seeding has chosen and assigned, until they first move */
    } cursor;
};

static struct members_plan plan_of(const struct kmeans *self)
{
    const struct cluster_parameters *with = self->parameters;
    const double k = (double)with->k, seeded = self->init ? 0 : k, trials = seeding_trials(with->k);
    const double rounds = (double)with->iterations, steps = rounds * (double)self->dba_steps;
    return (struct members_plan){
        with->k, true, (double)with->restarts * (seeded + rounds + 1 + steps),
        (double)with->restarts * (seeded * trials + (rounds + 1) * k + steps * ALIGNMENT_WORK),
        .series_bytes = (int64_t)trials * (int64_t)sizeof(double)};
}

static int next_sweep(void *state, double work, void *unit, struct error *err)
{
    (void)work;
    (void)err;
    const struct kmeans *self = state;
    const int64_t k = self->parameters->k;
    const double comparisons[] = {
        [SEEDING] = seeding_trials(k), [ASSIGNING] = (double)k, [AVERAGING] = ALIGNMENT_WORK};
    *(struct unit *)unit =
        (struct unit){self->cursor.restart < self->parameters->restarts,
                      members_sweep(&self->members, comparisons[self->cursor.stage])};
    return 0;
}

static int seed(struct kmeans *self, struct error *err)
{
    struct kmeans_cursor *cursor = &self->cursor;
    const int64_t k = self->parameters->k, center = cursor->seeded++;
    if (center == 0)
        centers_clear(&self->dba.centers);
    cursor->stage = cursor->seeded < k ? SEEDING : ASSIGNING;
    const struct random random =
        random_start(self->parameters->seed, (uint64_t)(cursor->restart * k + center));
    return seeding_add_center(&self->members, random, &self->dba.centers, center, err);
}

static void end_restart(struct kmeans *self)
{
    self->has_best_members =
        history_keep_best(self->best->history, self->history, self->cursor.restart);
    if (self->has_best_members)
        centers_copy(&self->best->centers, &self->dba.centers);
    self->history->iterations = self->history->has_converged = 0;
    self->cursor = (struct kmeans_cursor){self->cursor.restart + 1, SEEDING, 0};
}

static int assign(struct kmeans *self, struct error *err)
{
    struct members *members = &self->members;
    struct history *history = self->history;
    int rc = self->cursor.seeded > 0 ? 0 : members_assign(members, &self->dba.centers.set, err);
    rc = rc ? rc : members_total(members, err);
    if (!rc && !self->parameters->only_assigns)
        rc = seeding_fill_empty(members, &self->dba.centers, err);
    if (rc)
        return rc;
    double *inertia = &history->inertia[history->iterations];
    *inertia = members->inertia;
    const double count = (double)members_shape(members)->count;
    history->has_converged = history->iterations > 0 && !context_is_dry(members_context(members)) &&
                             dba_has_converged(inertia[-1] / count, *inertia / count, TOLERANCE);
    if (history->has_converged || history->iterations == self->parameters->iterations) {
        end_restart(self);
        return 0;
    }
    centers_copy(&self->assigned, &self->dba.centers);
    dba_begin(&self->dba);
    self->cursor = (struct kmeans_cursor){self->cursor.restart, AVERAGING, 0};
    return 0;
}

static int average(struct kmeans *self, struct error *err)
{
    const int rc = dba_step(&self->dba, err);
    if (self->dba.steps == self->dba_steps || dba_is_settled(&self->dba)) {
        self->history->iterations++;
        self->cursor.stage = ASSIGNING;
    }
    return rc;
}

static int sweep(void *state, void *unit, struct error *err)
{
    (void)unit;
    struct kmeans *self = state;
    self->has_best_members = false;
    return self->cursor.stage == SEEDING     ? seed(self, err)
           : self->cursor.stage == ASSIGNING ? assign(self, err)
                                             : average(self, err);
}

static int find_members_again(void *state, struct error *err)
{
    struct kmeans *self = state;
    const struct kmeans_cursor *cursor = &self->cursor;
    if (cursor->stage == AVERAGING) {
        const int rc = members_assign(&self->members, &self->assigned.set, err);
        return rc ? rc : members_total(&self->members, err);
    }
    if (cursor->seeded == 0)
        return 0;
    struct series_set seeded = {0};
    int rc =
        series_set_view(&seeded, &self->dba.centers.set, (struct range){0, cursor->seeded}, err);
    rc = rc ? rc : members_assign(&self->members, &seeded, err);
    series_set_free(&seeded);
    return rc;
}

static double share_done(void *state)
{
    const struct kmeans *self = state;
    const struct cluster_parameters *with = self->parameters;
    const double own = (double)self->history->iterations / (double)(with->iterations + 1);
    return ((double)self->cursor.restart + own) / (double)with->restarts;
}

/* Collective. Makes the state, which in a resumed run is the saved one. */
static int open_state(struct kmeans *self, struct error *err)
{
    struct members *members = &self->members;
    struct context *context = members_context(members);
    self->cursor.stage = self->init ? ASSIGNING : SEEDING;
    int rc = dba_open(&self->dba, members, err);
    rc = rc ? rc : members_create_centers(members, &self->assigned, err);
    rc = rc ? rc : members_create_centers(members, &self->best->centers, err);
    rc = rc ? rc : centers_track(&self->assigned, context, err);
    rc = rc ? rc : centers_track(&self->best->centers, context, err);
    rc = rc ? rc : history_open(&self->history, context, self->parameters, err);
    rc = rc ? rc : history_open(&self->best->history, context, self->parameters, err);
    rc = rc ? rc : checkpoint_track_shared(context, &self->cursor, sizeof self->cursor, err);
    return rc || !self->init || checkpoint_has_resumed(context)
               ? rc
               : members_take_init(members, self->init, &self->dba.centers, err);
}

static int iterate(struct kmeans *self, const struct members_plan *plan, struct error *err)
{
    struct members *members = &self->members;
    struct context *context = members_context(members);
    const struct pass pass = {.unit_size = sizeof(struct unit),
                              .next = next_sweep,
                              .compute = sweep,
                              .restore = find_members_again,
                              .share_done = share_done,
                              .progress = {0, 1},
                              .whole = members_workload(members, plan)};
    const int rc = pass_run(context, &pass, self, err);
    /* A dry run delivers whatever members its last sweep left. */
    return rc || self->has_best_members || context_is_dry(context)
               ? rc
               : members_assign(members, &self->best->centers.set, err);
}

int kmeans_run(struct context *context, const struct cluster_parameters *parameters,
               struct source *series, struct source *init, const struct cluster_sink *sink,
               struct clustering *clustering, struct error *err)
{
    const struct metric *metric = &parameters->metric;
    struct kmeans self = {
        .parameters = parameters,
        init,
        clustering,
        dba_is_diagonal(metric, source_shape(series), init) ? 1 : parameters->dba_steps};
    const struct members_plan plan = plan_of(&self);
    struct members *members = &self.members;
    *clustering = (struct clustering){0};
    int rc = clustering_open(members, context, parameters, series, init, sink, err);
    rc = rc ? rc : dba_check_metric(metric, "use --method kmedoids", err);
    rc = rc ? rc : members_plan(members, &plan, init, err);
    rc = rc ? rc : members_load(members, &plan, err);
    rc = rc ? rc : open_state(&self, err);
    rc = rc ? rc : iterate(&self, &plan, err);
    rc = rc ? rc : clustering_deliver(clustering, members, NULL, sink, err);
    rc = comparison_finish(&members->comparison, rc, &clustering->figures, err);
    members_close(members);
    dba_close(&self.dba);
    centers_free(&self.assigned);
    free(self.history);
    return rc;
}
