#include "algo/cluster/dba.h"

#include <limits.h>
#include <math.h>

#include "core/memory.h"
#include "core/path.h"
#include "run/checkpoint.h"

/* On a member's mean cost, as in tslearn. */
static const double TOLERANCE = 1e-5;

int dba_check_metric(const struct metric *metric, const char *remedy, struct error *err)
{
    const char *obstacle = path_obstacle(metric);
    if (metric->rotate)
        return fail(err, ERR_USAGE, "shifted series cannot be averaged; drop --rotate");
    return obstacle ? fail(err, ERR_USAGE,
                           "--metric %s %s, so it has no warping path to average along; %s",
                           metric_traits(metric)->name, obstacle, remedy)
                    : 0;
}

bool dba_is_diagonal(const struct metric *metric, const struct shape *series,
                     const struct source *init)
{
    return metric_uses_diagonal_kernel(metric, series, init ? source_shape(init) : series);
}

bool dba_has_converged(double before, double now, double tolerance)
{
    return before == now || fabs(before - now) < tolerance * fmin(1, 100 * now);
}

static int64_t sum_words(int64_t centers, int64_t values)
{
    return centers * EXACT_SUM_WORDS +
           values * (int64_t)(sizeof(struct sample_sum) / sizeof(uint64_t));
}

int dba_open(struct dba *self, struct members *members, struct error *err)
{
    const char *what = "the sums of centres";
    struct context *context = members_context(members);
    const int64_t count = members->room.count;
    const int64_t words = sum_words(count, shape_all_values(&members->room));
    if (words > INT_MAX)
        return fail(err, ERR_RESOURCE, "the centres have too many samples in all; ask for fewer");
    self->members = members;
    self->costs = allocate(count, sizeof *self->costs, what, err);
    self->is_settled = allocate(count, sizeof *self->is_settled, what, err);
    self->cost_sums = allocate(words, sizeof(uint64_t), what, err);
    if (!self->costs || !self->is_settled || !self->cost_sums)
        return ERR_RESOURCE;
    self->sums = (struct sample_sum *)(self->cost_sums + count);
    int rc = members_create_centers(members, &self->centers, err);
    rc = rc ? rc : members_create_centers(members, &self->previous, err);
    rc = rc ? rc : centers_track(&self->centers, context, err);
    rc = rc ? rc : centers_track(&self->previous, context, err);
    rc = rc ? rc
            : checkpoint_track_shared(context, self->costs, count * (int64_t)sizeof(double), err);
    rc = rc ? rc : checkpoint_track_shared(context, self->is_settled, count, err);
    return rc ? rc : checkpoint_track_shared(context, &self->steps, sizeof self->steps, err);
}

static int words_in_use(const struct dba *self)
{
    const struct shape *shape = &self->centers.set.shape;
    return (int)sum_words(shape->count, shape_all_values(shape));
}

static void clear_sums(const struct dba *self)
{
    memset(self->cost_sums, 0, (size_t)words_in_use(self) * sizeof(uint64_t));
}

static int reduce_sums(const struct dba *self, int rc, struct error *err)
{
    struct context *context = members_context(self->members);
    context_enter(context, PHASE_REDUCE);
    return team_sum(context->team, rc, (uint64_t *)self->cost_sums, words_in_use(self), err);
}

/* Makes a centre the mean of its sums, and returns whether that changed it. */
static bool move_center(const struct dba *self, int64_t center)
{
    const struct series_set *set = &self->centers.set;
    bool has_moved = false;
    for (int64_t i = shape_values(&set->shape, (struct range){0, center}),
                 end = shape_values(&set->shape, (struct range){0, center + 1});
         i < end; i++) {
        const double before = series_sample(set, set->values, i);
        sample_store(set->precision, set->values, i,
                     self->sums[i].count ? sample_sum_mean(self->sums[i], self->members->scale)
                                         : 0);
        has_moved |= series_sample(set, set->values, i) != before;
    }
    return has_moved;
}

/* Goes back through a channel of `length` samples whose derivatives are the means of `sums`, from a
 * last sample of `last` and a straight end. Stores the samples, unless `into` is NULL, and returns
 * their mean. */
static double integrate(const struct dba *self, const struct sample_sum *sums, int64_t length,
                        double last, void *into)
{
    const int64_t count = length - DERIVATIVE_SHORTENS;
    double after = 0, sample = last, total = 0;
    for (int64_t t = length - 1; t >= 0; t--) {
        if (into)
            sample_store(self->centers.set.precision, into, t, sample);
        total += sample;
        const struct sample_sum sum = sums[clamp64(t - 1, 0, count - 1)];
        const double derivative = sum.count ? sample_sum_mean(sum, self->members->scale) : 0;
        const double before = t == length - 1 ? sample - derivative
                                              : derivative_solve_before(derivative, sample, after);
        after = sample;
        sample = before;
    }
    return total / (double)length;
}

/* As move_center, for sums of derivatives. They leave a channel's level open, so it keeps its mean.
 */
static bool move_derived_center(const struct dba *self, int64_t center)
{
    const struct series_set *set = &self->centers.set;
    const int64_t channels = set->shape.channels, length = shape_length(&set->shape, center);
    const struct sample_sum *sums =
        self->sums + (shape_start(&set->shape, center) - center * DERIVATIVE_SHORTENS) * channels;
    char *values = series_values(set, center);
    for (int64_t c = 0; c < channels; c++) {
        double total = 0;
        for (int64_t t = 0; t < length; t++)
            total += series_sample(set, values, t);
        const double last = total / (double)length - integrate(self, sums, length, 0, NULL);
        (void)integrate(self, sums, length, last, values);
        sums += length - DERIVATIVE_SHORTENS;
        values += (size_t)length * precision_size(set->precision);
    }
    return true;
}

static int take_mean_lengths(struct dba *self, struct error *err)
{
    const struct members *members = self->members;
    const struct shape *shape = members_shape(members);
    const int64_t count = members->room.count, first = members->comparison.shard.ids.begin;
    uint64_t *totals = allocate(count, sizeof *totals, "centres", err);
    if (!totals)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < members_count(members); i++)
        totals[members->nearest[i].id] += (uint64_t)shape_length(shape, first + i);
    const int rc = team_sum(members_context(members)->team, 0, totals, (int)count, err);
    for (int64_t center = 0; center < count && !rc; center++) {
        const int64_t size = members->sizes[center]; /* in a dry run's sample it may be 0 */
        centers_resize(&self->centers, center,
                       size ? ((int64_t)totals[center] + size / 2) / size : shape->max_length);
    }
    free(totals);
    return rc;
}

/* Each thread takes its own part of every channel of every centre. */
static int add_stretched(void *state, const struct series_set *set, const struct neighbor *nearest,
                         struct error *err)
{
    enum { FEWEST_SAMPLES = 16 };
    (void)err;
    const struct dba *self = state;
    const struct shape *centers = &self->centers.set.shape;
    const struct sum_scale scale = self->members->scale;
    const int parts = (int)clamp64(centers->max_length / FEWEST_SAMPLES, 1,
                                   members_context(self->members)->resources.threads);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++) {
        for (int64_t i = 0; i < set->shape.count; i++) {
            const int64_t n = shape_length(&set->shape, i),
                          m = shape_length(centers, nearest[i].id);
            const struct range own = {m * part / parts, m * (part + 1) / parts};
            const void *values = series_values(set, i);
            struct sample_sum *sums =
                self->sums + shape_start(centers, nearest[i].id) * centers->channels;
            for (int64_t c = 0; c < centers->channels; c++, sums += m)
                for (int64_t j = own.begin; j < own.end; j++) {
                    const int64_t time = n == m ? j : (2 * j + 1) * n / (2 * m);
                    sample_sum_add(&sums[j], series_sample(set, values, c * n + time), scale);
                    sums[j].count++;
                }
        }
    }
    return 0;
}

int dba_take_means(struct dba *self, struct error *err)
{
    int rc = take_mean_lengths(self, err);
    if (rc)
        return rc;
    clear_sums(self);
    rc = reduce_sums(self, members_visit(self->members, add_stretched, self, err), err);
    for (int64_t center = 0; center < self->members->room.count && !rc; center++)
        (void)move_center(self, center);
    return rc;
}

void dba_begin(struct dba *self)
{
    centers_copy(&self->previous, &self->centers);
    self->steps = 0;
    for (int64_t center = 0; center < self->members->room.count; center++) {
        self->costs[center] = INFINITY;
        self->is_settled[center] = self->members->sizes[center] == 0;
    }
}

bool dba_is_settled(const struct dba *self)
{
    return !memchr(self->is_settled, false, (size_t)self->members->room.count);
}

static int align_members(const struct dba *self, struct error *err)
{
    const struct align_batch batch = {&self->centers.set, .is_skipped = self->is_settled,
                                      .costs = self->cost_sums, .sums = self->sums};
    clear_sums(self);
    return reduce_sums(self, members_align(self->members, batch, err), err);
}

enum outcome { COST_FELL, COST_STAYED, COST_ROSE };

/* Keeps a centre that has just been aligned, or goes back to the previous one if that was better.
 */
static enum outcome judge(struct dba *self, int64_t center)
{
    const double size = (double)max64(self->members->sizes[center], 1);
    const double before = self->costs[center], cost = exact_sum_value(&self->cost_sums[center]);
    const bool has_stayed = dba_has_converged(before / size, cost / size, TOLERANCE);
    if (cost > before && !has_stayed) {
        centers_put(&self->centers, center, &self->previous.set, center);
        return COST_ROSE;
    }
    centers_put(&self->previous, center, &self->centers.set, center);
    self->costs[center] = cost;
    return has_stayed ? COST_STAYED : COST_FELL;
}

int dba_step(struct dba *self, struct error *err)
{
    const bool may_settle = !context_is_dry(members_context(self->members));
    bool (*move)(const struct dba *, int64_t) =
        metric_traits(&self->members->comparison.metric)->takes_derivative ? move_derived_center
                                                                           : move_center;
    const int rc = align_members(self, err);
    for (int64_t center = 0; center < self->members->room.count && !rc; center++) {
        if (self->is_settled[center])
            continue;
        const enum outcome outcome = judge(self, center);
        const bool has_moved = outcome != COST_ROSE && move(self, center);
        self->is_settled[center] = may_settle && (outcome != COST_FELL || !has_moved);
    }
    self->steps++;
    return rc;
}

int dba_measure(struct dba *self, struct error *err)
{
    const int64_t count = self->members->room.count;
    memset(self->is_settled, false, (size_t)count);
    const int rc = align_members(self, err);
    for (int64_t center = 0; center < count && !rc; center++)
        (void)judge(self, center);
    return rc;
}

void dba_close(struct dba *self)
{
    centers_free(&self->centers);
    centers_free(&self->previous);
    free(self->costs);
    free(self->is_settled);
    free(self->cost_sums);
}
