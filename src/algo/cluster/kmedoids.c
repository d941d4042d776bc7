/* FasterPAM, in three passes: the matrix, the swaps, and the result. An iteration tries every point
 * in turn as a candidate, and a restart has converged once all have been tried since the last swap.
 */
#include "algo/cluster/cluster.h"

#include <inttypes.h>
#include <math.h>

#include "algo/cluster/swaps.h"
#include "core/memory.h"
#include "run/checkpoint.h"

/* The matrix takes about this share of the time. */
static const double MATRIX_SHARE = 0.9;

struct kmedoids {
    struct members members;
    const struct cluster_parameters *parameters;
    struct source *init;
    struct clustering *clustering;
    struct medoid_matrix matrix;
    struct swaps swaps;
    int64_t *medoids; /* k of the current restart, and then k of the best */
    struct history *history;
    struct kmedoids_cursor {
        int64_t restart, has_medoids;
        int64_t candidate;  /* the next */
        int64_t since_swap; /* candidates that have been tried, the swapped one included */
    } cursor;
};

struct candidates {
    struct unit base;
    struct range points; /* empty for the unit that starts a restart */
};

static bool is_among(int64_t point, const int64_t *points, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (points[i] == point)
            return true;
    return false;
}

/* Collective. Each series of `init` in turn takes the nearest point that is still free. */
static int take_init(struct kmedoids *self, struct error *err)
{
    const int64_t k = self->parameters->k;
    struct centers *given = &self->clustering->centers;
    struct neighbor *lists = allocate(k * k, sizeof *lists, "lists of neighbours", err);
    int rc = lists ? members_take_init(&self->members, self->init, given, err) : ERR_RESOURCE;
    rc = rc ? rc : medoid_matrix_find_nearest(&self->matrix, &given->set, lists, err);
    for (int64_t slot = 0; slot < k && !rc; slot++) {
        const struct neighbor *nearest = lists + slot * k;
        while (is_among(nearest->id, self->medoids, slot))
            nearest++;
        self->medoids[slot] = nearest->id;
    }
    free(lists);
    return rc;
}

/* Collective. For a sample, the inertia is scaled up to all series. */
static int record_inertia(struct kmedoids *self, struct error *err)
{
    double *inertia = &self->history->inertia[self->history->iterations];
    const int rc = swaps_total(&self->swaps, inertia, err);
    *inertia *= (double)members_shape(&self->members)->count / (double)self->matrix.cursor.points;
    return rc;
}

static int begin_restart(struct kmedoids *self, struct error *err)
{
    const int64_t k = self->parameters->k, points = medoid_matrix_height(&self->matrix);
    const bool is_dry = context_is_dry(members_context(&self->members));
    struct random random = random_start(self->parameters->seed, (uint64_t)self->cursor.restart);
    for (int64_t slot = 0; slot < k; slot++) /* a dry run may have fewer points than medoids */
        self->medoids[slot] = is_dry ? slot % points : stratified_draw(&random, slot, k, points);
    const int rc = self->init && !is_dry ? take_init(self, err) : 0;
    if (rc)
        return rc;
    swaps_begin(&self->swaps);
    self->cursor.has_medoids = true;
    return record_inertia(self, err);
}

static void end_restart(struct kmedoids *self)
{
    const int64_t k = self->parameters->k;
    if (history_keep_best(self->clustering->history, self->history, self->cursor.restart))
        memcpy(self->medoids + k, self->medoids, (size_t)k * sizeof *self->medoids);
    self->history->iterations = self->history->has_converged = 0;
    self->cursor = (struct kmedoids_cursor){.restart = self->cursor.restart + 1};
}

/* The longer no candidate has gained, the more are tried at once. */
static int next_candidates(void *state, double work, void *unit, struct error *err)
{
    (void)work;
    (void)err;
    const struct kmedoids *self = state;
    const struct kmedoids_cursor *cursor = &self->cursor;
    const int64_t points = medoid_matrix_height(&self->matrix);
    const int64_t wanted =
        max64(cursor->since_swap / 2, members_context(&self->members)->work_space.threads);
    const int64_t most = min64(self->swaps.most_candidates, points - cursor->since_swap);
    const struct range taken =
        range_from(cursor->candidate, cursor->has_medoids ? min64(wanted, most) : 0, points);
    const double cells = (double)(max64(range_size(taken), 1) * range_size(self->matrix.own));
    *(struct candidates *)unit =
        (struct candidates){{cursor->restart < self->parameters->restarts, {.work = cells}}, taken};
    return 0;
}

static int try_swaps(struct kmedoids *self, struct range candidates, struct error *err)
{
    struct kmedoids_cursor *cursor = &self->cursor;
    const int64_t points = medoid_matrix_height(&self->matrix);
    int64_t swapped = 0;
    const int rc = swaps_try(&self->swaps, candidates, &swapped, err);
    if (rc)
        return rc;
    cursor->since_swap = swapped < candidates.end ? 1 : cursor->since_swap + range_size(candidates);
    cursor->candidate = min64(swapped + 1, candidates.end) % points;
    self->history->has_converged = cursor->since_swap == points;
    if (cursor->candidate > 0 && !self->history->has_converged)
        return 0;
    self->history->iterations++;
    return record_inertia(self, err);
}

static int advance(void *state, void *unit, struct error *err)
{
    struct kmedoids *self = state;
    const int rc = self->cursor.has_medoids
                       ? try_swaps(self, ((const struct candidates *)unit)->points, err)
                       : begin_restart(self, err);
    if (self->history->has_converged || self->history->iterations == self->parameters->iterations)
        end_restart(self);
    return rc;
}

static int save(void *state, struct error *err)
{
    return medoid_matrix_save(&((struct kmedoids *)state)->matrix, err);
}

static int restore(void *state, struct error *err)
{
    (void)err;
    struct kmedoids *self = state;
    if (self->cursor.has_medoids)
        swaps_begin(&self->swaps);
    return 0;
}

static double share_done(void *state)
{
    const struct kmedoids *self = state;
    return (double)self->cursor.restart / (double)self->parameters->restarts;
}

static int swap_medoids(struct kmedoids *self, struct error *err)
{
    /* A dry run cannot know how many there will be. */
    enum { USUAL_ITERATIONS = 5 };
    const struct cluster_parameters *with = self->parameters;
    struct context *context = members_context(&self->members);
    const double points = (double)self->matrix.cursor.points;
    const double iterations = (double)clamp64(with->iterations, 1, USUAL_ITERATIONS);
    const struct pass pass = {.unit_size = sizeof(struct candidates),
                              .next = next_candidates,
                              .compute = advance,
                              .save = save,
                              .restore = restore,
                              .share_done = share_done,
                              .progress = {MATRIX_SHARE, 1},
                              .whole.work = (double)with->restarts * iterations * points * points /
                                            context->partition.shards};
    const int rc = swaps_open(&self->swaps, &self->matrix, self->medoids, with->k, err);
    return rc ? rc : pass_run(context, &pass, self, err);
}

static int by_value(const void *a, const void *b)
{
    return compare64(*(const int64_t *)a, *(const int64_t *)b);
}

/* Local. Numbers the clusters in the order of their medoids, and turns those into series. A medoid
 * belongs to its own cluster, even if an earlier one equals it. */
static int assign(struct kmedoids *self, int64_t *medoids, struct error *err)
{
    struct members *members = &self->members;
    struct centers *centers = &self->clustering->centers;
    const struct range shard = members->comparison.shard.ids;
    const int64_t k = self->parameters->k;
    qsort(medoids, (size_t)k, sizeof *medoids, by_value);
    int rc = medoid_matrix_give_back_engine(&self->matrix, err);
    for (int64_t slot = 0; slot < k && !rc; slot++) {
        medoids[slot] = medoid_matrix_series(&self->matrix, medoids[slot]);
        rc = members_take_series(members, medoids[slot], centers, slot, err);
    }
    rc = rc ? rc : members_assign(members, &centers->set, err);
    for (int64_t slot = 0; slot < k && !rc; slot++)
        if (range_holds(shard, medoids[slot]))
            members->nearest[medoids[slot] - shard.begin].id = slot;
    for (int64_t i = 0; i < range_size(shard) && !rc; i++)
        members->nearest[i].cost =
            metric_distance(&members->comparison.metric, members->nearest[i].cost);
    return rc;
}

static int conclude(struct kmedoids *self, const struct cluster_sink *sink, struct error *err)
{
    struct members *members = &self->members;
    struct context *context = members_context(members);
    const int64_t k = self->parameters->k;
    const struct phase_times before = context_times(context);
    const int rc = assign(self, self->medoids + k, err);
    if (context_is_dry(context))
        forecast_add(context->forecast, context_times_since(context, before),
                     members_sweep(members, 1),
                     members_workload(members, &(struct members_plan){.comparisons = 1}));
    return rc ? rc : clustering_deliver(self->clustering, members, self->medoids + k, sink, err);
}

/* Collective. Makes the state, which in a resumed run is the saved one. */
static int open_state(struct kmedoids *self, struct error *err)
{
    struct context *context = members_context(&self->members);
    const int64_t bytes = 2 * self->parameters->k * (int64_t)sizeof *self->medoids;
    if (!(self->medoids = allocate(bytes, 1, "medoids", err)))
        return ERR_RESOURCE;
    int rc = members_create_centers(&self->members, &self->clustering->centers, err);
    rc = rc ? rc : checkpoint_track_shared(context, self->medoids, bytes, err);
    rc = rc ? rc : history_open(&self->history, context, self->parameters, err);
    rc = rc ? rc : history_open(&self->clustering->history, context, self->parameters, err);
    return rc ? rc : checkpoint_track_shared(context, &self->cursor, sizeof self->cursor, err);
}

static int start(struct kmedoids *self, struct error *err)
{
    const struct cluster_parameters *with = self->parameters;
    struct members *members = &self->members;
    const double k = (double)with->k, count = (double)members_shape(members)->count;
    const double points = with->sample ? fmin((double)with->sample, count) : count;
    const struct members_plan plan = {with->k, false, 1, k + points * points / count / 2,
                                      .fixed_bytes =
                                          self->init ? 2 * k * k * sizeof(struct neighbor) : 0};
    if (with->sample && with->sample < with->k)
        return fail(err, ERR_USAGE, "--sample has too few series for %" PRId64 " medoids; raise it",
                    with->k);
    int rc = members_plan(members, &plan, self->init, err);
    rc = rc ? rc : medoid_matrix_plan(&self->matrix, members, with->sample, SWAPS_POINT_BYTES, err);
    rc = rc ? rc : members_load(members, &plan, err);
    if (!rc && context_is_dry(members_context(members)))
        members_context(members)->forecast->is_upper_bound = false;
    return rc ? rc : open_state(self, err);
}

static void note_sample(const struct kmedoids *self)
{
    const int64_t points = self->matrix.cursor.points, count = members_shape(&self->members)->count;
    self->clustering->sample = points < count ? points : 0;
    if (points < count && !self->parameters->sample)
        context_warn(members_context(&self->members),
                     "the matrix of %" PRId64 " series does not fit in the ranks' memory, so the "
                     "medoids come from a sample of %" PRId64
                     " and are not exact; give it more memory or ranks, or choose with --sample",
                     count, points);
}

int kmedoids_run(struct context *context, const struct cluster_parameters *parameters,
                 struct source *series, struct source *init, const struct cluster_sink *sink,
                 struct clustering *clustering, struct error *err)
{
    struct kmedoids self = {.parameters = parameters, init, clustering};
    *clustering = (struct clustering){0};
    int rc = clustering_open(&self.members, context, parameters, series, init, sink, err);
    rc = rc ? rc : start(&self, err);
    rc = rc ? rc : medoid_matrix_open(&self.matrix, parameters->seed, err);
    if (!rc)
        note_sample(&self);
    rc =
        rc ? rc : medoid_matrix_compute(&self.matrix, (struct progress_span){0, MATRIX_SHARE}, err);
    rc = rc ? rc : swap_medoids(&self, err);
    rc = rc ? rc : conclude(&self, sink, err);
    rc = comparison_finish(&self.members.comparison, rc, &clustering->figures, err);
    members_close(&self.members);
    medoid_matrix_close(&self.matrix);
    swaps_close(&self.swaps);
    free(self.medoids);
    free(self.history);
    return rc;
}
