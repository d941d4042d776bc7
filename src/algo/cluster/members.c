#include "algo/cluster/members.h"

#include <inttypes.h>
#include <math.h>

#include "core/memory.h"

int members_open(struct members *self, struct context *context, const struct metric *metric,
                 struct source *series, struct source *second, const struct sink *sink,
                 struct error *err)
{
    *self = (struct members){0};
    const struct shape *shape = source_shape(series);
    const int rc = comparison_open(&self->comparison, context, metric, series, second, sink, err);
    double *terms = &self->comparison.shard.preparation.terms;
    *terms =
        fmax(*terms, metric_terms(metric, shape->channels, shape->max_length, shape->max_length));
    const struct resources *resources = &context->resources;
    if (!rc && resources->query_groups > 1)
        return fail(err, ERR_USAGE,
                    "--query-groups cannot apply, since every rank holds all centres; drop it");
    if (!rc && resources->preparing == PREPARING_ON_DEVICE)
        return fail(err, ERR_USAGE,
                    "--prepare device cannot apply, since centres are made from the series on "
                    "the host; drop it");
    return rc;
}

static void declare_memory(const struct members *self, const struct members_plan *plan)
{
    /* The most that k-means holds, and the sums with the copies that MPI and a GPU make. */
    enum { COPIES_OF_CENTERS = 5, COPIES_OF_SUMS = 3 };
    /* `nearest`, `grouped`, an order by length with its keys, and two limits for pruning. */
    enum { BYTES_FOR_A_SERIES = sizeof(struct neighbor) + 6 * sizeof(int64_t) };
    struct context *context = members_context(self);
    const struct metric *metric = &self->comparison.metric;
    const struct shape *room = &self->room;
    const double sums = (double)room->count *
                        (sizeof(struct exact_sum) +
                         (double)(room->channels * room->max_length) * sizeof(struct sample_sum));
    const int64_t series =
        max64(range_size(self->comparison.shard.ids), comparison_shard_size(&self->comparison));
    context_declare(
        context, WORK_HELD,
        (struct work_size){.fixed =
                               plan->fixed_bytes + (plan->aligns ? COPIES_OF_SUMS * sums : 0) +
                               COPIES_OF_CENTERS * (double)centers_bytes(room, metric->precision) +
                               (double)series * (double)(BYTES_FOR_A_SERIES + plan->series_bytes)});
    /* Comparing and aligning never hold their scratch at the same time. */
    struct work_size *scratch = &context->work_space.buffers[WORK_SCRATCH];
    const double thread =
        plan->aligns ? cpu_needs_for(metric, members_shape(self), room).align_bytes : 0;
    scratch->fixed = fmax(scratch->fixed, thread);
    scratch->wanted = fmax(scratch->wanted, (context->work_space.threads - 1) * thread);
}

int members_plan(struct members *self, const struct members_plan *plan, const struct source *init,
                 struct error *err)
{
    struct comparison *comparison = &self->comparison;
    const struct shape *series = members_shape(self), *given = init ? source_shape(init) : series;
    if (init && given->count != plan->centers)
        return fail(err, ERR_INPUT,
                    "%s has %" PRId64 " series, but --init needs %" PRId64
                    "; give it one for each centre",
                    init->dataset.name, given->count, plan->centers);
    self->room = (struct shape){plan->centers, series->channels,
                                min64(series->min_length, given->min_length),
                                max64(series->max_length, given->max_length), NULL};
    comparison_align(comparison, NO_ALIGNMENT);
    declare_memory(self, plan);
    return device_begin(&comparison->opening, comparison->context,
                        members_workload(self, plan).work, &comparison->shard.engine, err);
}

static int load_on_host(struct members *self, struct error *err)
{
    struct comparison *comparison = &self->comparison;
    struct resources *resources = &comparison->context->resources;
    const enum preparing preparing = resources->preparing;
    resources->preparing = PREPARING_ON_HOST;
    const int rc = comparison_load(comparison, 1, 0, err);
    resources->preparing = preparing;
    return rc;
}

/* A dry run makes no survey. */
static double largest_sample(const struct members *self)
{
    const struct series_set *sample = &self->comparison.shard.loaded;
    if (!context_is_dry(members_context(self)))
        return self->comparison.train->magnitude;
    double largest = 0;
    for (int64_t i = 0; i < shape_all_values(&sample->shape); i++)
        largest = fmax(largest, fabs(series_sample(sample, sample->values, i)));
    return largest;
}

int members_load(struct members *self, const struct members_plan *plan, struct error *err)
{
    const char *what = "the members of clusters";
    struct context *context = members_context(self);
    const int rc = load_on_host(self, err);
    if (rc)
        return rc;
    if (context_is_dry(context)) {
        context->forecast->is_upper_bound = true; /* the real run may converge at any time */
        context->forecast->read *= context->tiles > 1 ? 1 + plan->sweeps : 1;
    }
    const int64_t count = members_count(self);
    self->comparison.shard.engine->expected_pairs = (double)count * (double)plan->centers;
    const double gain =
        metric_traits(&self->comparison.metric)->takes_derivative ? DERIVATIVE_GAIN : 1;
    self->scale = sum_scale_for(members_shape(self), gain * largest_sample(self));
    self->nearest = allocate(count, sizeof *self->nearest, what, err);
    self->grouped = allocate(count, sizeof *self->grouped, what, err);
    self->starts = allocate(plan->centers + 2, sizeof *self->starts, what, err);
    self->sizes = allocate(plan->centers + EXACT_SUM_WORDS, sizeof *self->sizes, what, err);
    return self->nearest && self->grouped && self->starts && self->sizes ? 0 : ERR_RESOURCE;
}

void members_close(struct members *self)
{
    comparison_close(&self->comparison);
    free(self->nearest);
    free(self->grouped);
    free(self->starts);
    free(self->sizes);
}

static double pair_work(const struct members *self)
{
    return metric_pair_work(&self->comparison.metric, members_shape(self), members_shape(self));
}

struct workload members_sweep(const struct members *self, double comparisons)
{
    return (struct workload){.work = pair_work(self) * (double)members_count(self) * comparisons,
                             .rows = 1};
}

struct workload members_workload(const struct members *self, const struct members_plan *plan)
{
    const double series = (double)comparison_shard_size(&self->comparison);
    return (struct workload){.work = pair_work(self) * series * plan->comparisons,
                             .rows = plan->sweeps};
}

int members_create_centers(const struct members *self, struct centers *centers, struct error *err)
{
    return centers_create(centers, &self->room, self->comparison.metric.precision, err);
}

int members_take_series(struct members *self, int64_t id, struct centers *centers, int64_t center,
                        struct error *err)
{
    struct series_set series = {0};
    const int rc = shard_read(&self->comparison.shard, self->comparison.train,
                              (struct range){id, id + 1}, &series, err);
    if (!rc)
        centers_put(centers, center, &series, 0);
    series_set_free(&series);
    return rc;
}

int members_take_init(struct members *self, struct source *init, struct centers *centers,
                      struct error *err)
{
    struct metric plain = self->comparison.metric;
    plain.znorm = false;
    const struct preparation as_stored = {&plain, self->comparison.shard.preparation.terms, false};
    struct series_set set = {0};
    const int rc = source_read(members_context(self), init, (struct range){0, self->room.count},
                               &as_stored, &set, err);
    for (int64_t center = 0; center < self->room.count && !rc; center++)
        centers_put(centers, center, &set, center);
    series_set_free(&set);
    return rc;
}

int members_compare(struct members *self, const struct series_set *queries, double *costs,
                    struct error *err)
{
    struct batch batch = {queries, .columns = {0, members_count(self)}};
    batch.costs = costs;
    return shard_compare(&self->comparison.shard, &batch, 0, err);
}

/* A series' cost to its last centre, as that is now, is a tight limit on its least. */
static int find_limits(struct members *self, const struct series_set *centers, double *limits,
                       struct error *err)
{
    struct engine *engine = self->comparison.shard.engine;
    double *costs = limits + members_count(self);
    context_enter(members_context(self), PHASE_COMPUTE);
    const int rc = engine->backend->compare_listed(
        engine, &(struct pair_list){centers, self->starts, self->grouped, costs}, err);
    for (int64_t i = 0; i < members_count(self) && !rc; i++)
        limits[self->grouped[i]] = costs[i];
    return rc;
}

/* With few centres, the limits and the bounds cost about as much as they spare. */
static bool prunes(const struct members *self, const struct series_set *centers)
{
    enum { FEWEST_CENTERS = 8 };
    const enum pruning pruning = self->comparison.shard.engine->pruning;
    return pruning != PRUNING_NONE &&
           (pruning != PRUNING_AUTO || centers->shape.count >= FEWEST_CENTERS);
}

int members_assign(struct members *self, const struct series_set *centers, struct error *err)
{
    const char *what = "the limits of pruning";
    const int64_t count = members_count(self);
    struct batch batch = {centers, {0, count}, .k = 1, .reverse_lists = self->nearest};
    double *limits = NULL;
    int rc = 0;
    if (prunes(self, centers)) {
        /* Back ends prune only a batch that also lists each query's nearest. Limits of 0 keep
         * those lists from needing any pair. */
        batch.lists = allocate(centers->shape.count, sizeof *batch.lists, what, err);
        limits = allocate(centers->shape.count + 2 * count, sizeof *limits, what, err);
        batch.limits = limits;
        rc = batch.lists && limits ? 0 : ERR_RESOURCE;
        if (!rc && self->is_grouped) {
            batch.reverse_limits = limits + centers->shape.count;
            rc = find_limits(self, centers, limits + centers->shape.count, err);
        }
    }
    self->is_grouped = false;
    rc = rc ? rc : shard_compare(&self->comparison.shard, &batch, 0, err);
    free(batch.lists);
    free(limits);
    return rc;
}

void members_offer(struct members *self, int64_t center, const double *costs)
{
    for (int64_t i = 0; i < members_count(self); i++) {
        const struct neighbor offered = {costs[i], center, 0};
        if (neighbor_precedes(offered, self->nearest[i]))
            self->nearest[i] = offered;
    }
    self->is_grouped = false;
}

/* The sum of costs travels after the sizes, in the same message. */
int members_total(struct members *self, struct error *err)
{
    const int64_t centers = self->room.count;
    struct exact_sum costs = {0};
    context_enter(members_context(self), PHASE_COMPUTE);
    memset(self->sizes, 0, (size_t)centers * sizeof *self->sizes);
    for (int64_t i = 0; i < members_count(self); i++) {
        self->sizes[self->nearest[i].id]++;
        exact_sum_add(&costs, self->nearest[i].cost);
    }
    memcpy(self->sizes + centers, &costs, sizeof costs);
    context_enter(members_context(self), PHASE_REDUCE);
    const int rc = team_sum(members_context(self)->team, 0, (uint64_t *)self->sizes,
                            (int)centers + EXACT_SUM_WORDS, err);
    memcpy(&costs, self->sizes + centers, sizeof costs);
    self->inertia = exact_sum_value(&costs);
    return rc;
}

/* It starts with the tile that is still loaded, which saves one reading in each sweep. */
int members_visit(struct members *self, members_visitor *visit, void *state, struct error *err)
{
    struct shard *shard = &self->comparison.shard;
    const int64_t tiles = shard->tiles ? shard->tile_count : 1, first = shard->loaded_tile;
    int rc = 0;
    for (int64_t i = 0; i < tiles && !rc; i++) {
        const int64_t tile = (first + i) % tiles;
        rc = shard->tiles ? shard_load_tile(shard, tile, err) : 0;
        context_enter(members_context(self), PHASE_COMPUTE);
        rc = rc ? rc
                : visit(state, &shard->loaded,
                        self->nearest + (shard->tiles ? shard->tiles[tile].columns.begin : 0), err);
    }
    return rc;
}

/* A counting sort by centre, which keeps the order by length. */
static int group(struct members *self, const struct shape *shape, const struct neighbor *nearest,
                 struct error *err)
{
    struct order order = {0};
    const int rc = order_by_length(shape, (struct range){0, shape->count}, &order, err);
    int64_t *next = self->starts + 1;
    memset(self->starts, 0, (size_t)(self->room.count + 2) * sizeof *self->starts);
    for (int64_t i = 0; i < shape->count; i++)
        next[nearest[i].id + 1]++;
    for (int64_t center = 0; center < self->room.count; center++)
        next[center + 1] += next[center];
    for (int64_t i = 0; i < shape->count && !rc; i++)
        self->grouped[next[nearest[order_at(&order, i)].id]++] = order_at(&order, i);
    free(order.indices);
    return rc;
}

struct aligning {
    struct members *members;
    struct align_batch batch;
};

static int align_loaded(void *state, const struct series_set *set, const struct neighbor *nearest,
                        struct error *err)
{
    struct aligning *aligning = state;
    struct members *self = aligning->members;
    struct engine *engine = self->comparison.shard.engine;
    aligning->batch.has_same_members = self->is_grouped;
    const int rc = self->is_grouped ? 0 : group(self, &set->shape, nearest, err);
    self->is_grouped = !self->comparison.shard.tiles;
    return rc ? rc : engine->backend->align(engine, &aligning->batch, err);
}

int members_align(struct members *self, struct align_batch batch, struct error *err)
{
    batch.starts = self->starts;
    batch.members = self->grouped;
    batch.scale = self->scale;
    return members_visit(self, align_loaded, &(struct aligning){self, batch}, err);
}
