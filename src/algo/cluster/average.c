#include "algo/cluster/average.h"

#include "core/memory.h"
#include "run/checkpoint.h"

void averages_free(struct averages *self)
{
    centers_free(&self->centers);
    free(self->classes);
}

static const struct labels *labels_of(const struct averaging *self)
{
    return &self->members.comparison.train->dataset.labels;
}

/* Collective. Rank 0 tells the others the centres of their series, a piece at a time. */
static int assign_by_label(struct averaging *self, struct error *err)
{
    enum { PIECE = 1 << 14 };
    struct members *members = &self->members;
    struct context *context = members_context(members);
    const struct range shard = members->comparison.shard.ids;
    const int64_t count = members_shape(members)->count;
    int32_t centers[PIECE];
    int rc = 0;
    if (context_is_root(context) &&
        !(self->averages->classes = labels_in_order(labels_of(self), err)))
        rc = ERR_RESOURCE;
    for (struct range ids = {0, 0}; ids.end < count && !rc;) {
        ids = range_from(ids.end, PIECE, count);
        for (int64_t id = ids.begin; id < ids.end && context_is_root(context); id++)
            centers[id - ids.begin] =
                (int32_t)
                    self->averages->classes[members->room.count + labels_of(self)->classes[id]];
        rc = team_broadcast(context->team, 0, centers, range_size(ids) * (int64_t)sizeof *centers,
                            err);
        const struct range own = range_overlap(shard, ids);
        for (int64_t id = own.begin; id < own.end && !rc; id++)
            members->nearest[id - shard.begin].id = centers[id - ids.begin];
    }
    return rc;
}

static int next_sweep(void *state, double work, void *unit, struct error *err)
{
    (void)work;
    (void)err;
    const struct averaging *self = state;
    *(struct unit *)unit =
        (struct unit){!self->cursor.has_ended, members_sweep(&self->members, ALIGNMENT_WORK)};
    return 0;
}

static int sweep(void *state, void *unit, struct error *err)
{
    (void)unit;
    struct averaging *self = state;
    struct dba *dba = &self->dba;
    if (!self->cursor.has_started) {
        const int rc = self->init
                           ? members_take_init(&self->members, self->init, &dba->centers, err)
                           : dba_take_means(dba, err);
        self->cursor.has_started = true;
        dba_begin(dba);
        return rc;
    }
    if (dba->steps < self->steps && !dba_is_settled(dba))
        return dba_step(dba, err);
    self->cursor.has_converged |= dba_is_settled(dba);
    self->cursor.has_ended = true;
    return dba_measure(dba, err);
}

static double share_done(void *state)
{
    const struct averaging *self = state;
    return self->cursor.has_ended ? 1 : (double)self->dba.steps / (double)(self->steps + 1);
}

static int keep_averages(const struct averaging *self, struct error *err)
{
    struct averages *averages = self->averages;
    const int rc = members_create_centers(&self->members, &averages->centers, err);
    if (rc)
        return rc;
    centers_copy(&averages->centers, &self->dba.centers);
    for (int64_t center = 0; center < self->members.room.count; center++)
        averages->inertia += self->dba.costs[center];
    averages->iterations = self->dba.steps;
    averages->has_converged = self->cursor.has_converged;
    return 0;
}

/* Where every pair has only the diagonal path, the mean is the barycentre, and one step finds it
 * from any start. */
static void choose_steps(struct averaging *self)
{
    const struct average_parameters *with = self->parameters;
    const struct shape *shape = members_shape(&self->members);
    const bool is_diagonal = dba_is_diagonal(&with->metric, shape, self->init);
    self->steps = is_diagonal ? min64(with->iterations, self->init ? 1 : 0) : with->iterations;
    self->cursor.has_converged = is_diagonal && (!self->init || self->steps > 0);
}

int averaging_run(struct averaging *self, struct error *err)
{
    struct members *members = &self->members;
    struct context *context = members_context(members);
    const bool by_label = self->parameters->by_label;
    choose_steps(self);
    const double sweeps = (double)self->steps + 2;
    struct members_plan plan = {by_label ? labels_of(self)->class_count : 1, true, sweeps,
                                .comparisons = sweeps * ALIGNMENT_WORK};
    int rc = dba_check_metric(&self->parameters->metric, "choose another", err);
    rc = team_broadcast(context->team, rc, &plan.centers, sizeof plan.centers, err);
    rc = rc ? rc : members_plan(members, &plan, self->init, err);
    rc = rc ? rc : members_load(members, &plan, err);
    rc = rc || !by_label ? rc : assign_by_label(self, err);
    rc = rc ? rc : members_total(members, err);
    rc = rc ? rc : dba_open(&self->dba, members, err);
    rc = rc ? rc : checkpoint_track_shared(context, &self->cursor, sizeof self->cursor, err);
    const struct pass pass = {.unit_size = sizeof(struct unit),
                              .next = next_sweep,
                              .compute = sweep,
                              .share_done = share_done,
                              .progress = self->progress,
                              .whole = members_workload(members, &plan)};
    rc = rc ? rc : pass_run(context, &pass, self, err);
    return rc ? rc : keep_averages(self, err);
}

void averaging_close(struct averaging *self)
{
    members_close(&self->members);
    dba_close(&self->dba);
}

int average_run(struct context *context, const struct average_parameters *parameters,
                struct source *series, struct source *init, struct averages *averages,
                struct error *err)
{
    static const struct sink no_sink;
    struct averaging self = {.parameters = parameters, init, averages, {0, 1}};
    *averages = (struct averages){0};
    int rc = members_open(&self.members, context, &parameters->metric, series, init, &no_sink, err);
    rc = team_agree(context->team, rc ? rc : averaging_run(&self, err), err);
    averaging_close(&self);
    return rc;
}
