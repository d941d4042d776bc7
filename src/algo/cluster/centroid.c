/* Once the centres are fitted, the ranks divide each batch of the test set. Each loads its part in
 * place of the shard, since a back end wants many columns and the centres are few. */
#include "algo/cluster/centroid.h"

#include <inttypes.h>
#include <math.h>

#include "algo/cluster/average.h"
#include "core/memory.h"
#include "mpi/variable_size.h"

/* In a batch: the costs on all ranks, and the bytes of series on each. */
enum { MOST_COSTS = 1 << 20, MOST_SERIES_BYTES = 1 << 24 };

/* Fitting takes about this share of the time. */
static const double FITTING_SHARE = 0.9;

struct centroid {
    struct averaging averaging;
    struct averages averages;
    const struct model_parameters *parameters;
    const struct model_sink *sink;
    double fitted; /* the share of the progress that fitting takes */
    double work_per_second;
};

struct test_batch {
    struct unit base;
    struct range ids, own;
    double *costs; /* [own series][centre], and after those the same transposed */
    void *all;     /* on rank 0: [series][centre] */
};

static struct comparison *comparison_of(struct centroid *self)
{
    return &self->averaging.members.comparison;
}

static int64_t center_count(const struct centroid *self)
{
    return self->averages.centers.set.shape.count;
}

static double query_work(struct centroid *self)
{
    return comparison_pair_work(comparison_of(self)) * (double)center_count(self);
}

static int next_batch(void *state, double work, void *unit, struct error *err)
{
    (void)err;
    struct centroid *self = state;
    const struct comparison *comparison = comparison_of(self);
    const struct context *context = comparison->context;
    const struct shape *test = source_shape(comparison->queries);
    const struct partition partition =
        context_is_dry(context) ? partition_of(0, 1) : context->partition;
    const int64_t most = context_scaled(context, MOST_COSTS) / center_count(self);
    const double wanted = fmin(work / query_work(self) * partition.shards, (double)most);
    const int64_t values = context_scaled(context, MOST_SERIES_BYTES) /
                           (int64_t)precision_size(comparison->metric.precision);
    struct range ids =
        range_from(comparison->cursor.queries, max64((int64_t)wanted, 1), test->count);
    if (range_size(ids) == 0)
        return 0;
    ids = shape_take(test, ids, values * partition.shards);
    const struct range own = shape_share_of(test, ids, partition.shard, partition.shards);
    const struct workload size = {(double)shape_values(test, own),
                                  query_work(self) * (double)range_size(own),
                                  .rows = (double)range_size(ids)};
    *(struct test_batch *)unit = (struct test_batch){{true, size}, ids, .own = own};
    return 0;
}

static int load_batch(void *state, void *unit, struct error *err)
{
    struct comparison *comparison = comparison_of(state);
    struct shard *shard = &comparison->shard;
    series_set_free(&shard->loaded);
    free(shard->tiles);
    shard->tiles = NULL;
    shard->ids = ((const struct test_batch *)unit)->own;
    const int rc = source_read(comparison->context, comparison->queries, shard->ids,
                               &shard->preparation, &shard->loaded, err);
    return rc ? rc : shard_load(shard, &shard->loaded, err);
}

static int compare_batch(void *state, void *unit, struct error *err)
{
    struct centroid *self = state;
    struct test_batch *batch = unit;
    const int64_t count = range_size(batch->own), centers = center_count(self);
    if (!(batch->costs = allocate(2 * count * centers, sizeof *batch->costs, "costs", err)))
        return ERR_RESOURCE;
    double *by_center = batch->costs + count * centers;
    const int rc =
        members_compare(&self->averaging.members, &self->averages.centers.set, by_center, err);
    for (int64_t i = 0; i < count; i++)
        for (int64_t center = 0; center < centers; center++)
            batch->costs[i * centers + center] = by_center[center * count + i];
    return rc;
}

static int gather_batch(void *state, void *unit, struct error *err)
{
    struct comparison *comparison = comparison_of(state);
    struct test_batch *batch = unit;
    int64_t total = 0;
    comparison->cursor.queries = batch->ids.end;
    return team_gatherv(comparison->context->team, 0, batch->costs,
                        range_size(batch->own) * center_count(state), sizeof *batch->costs,
                        &batch->all, &total, err);
}

/* If the least distance is 0, the centres at that distance share all the probability. */
static void find_probabilities(const struct centroid *self, const double *distances, double least,
                               double *by_class)
{
    double total = 0;
    for (int64_t center = 0; center < center_count(self); center++)
        total += by_class[self->averages.classes[center]] =
            distances[center] == least ? 1 : least / distances[center];
    for (int64_t i = 0; i < center_count(self); i++)
        by_class[i] /= total;
}

static int write_batch(void *state, void *unit, struct error *err)
{
    struct centroid *self = state;
    const struct test_batch *batch = unit;
    const int64_t centers = center_count(self);
    double *probabilities = allocate(centers, sizeof *probabilities, "probabilities", err);
    double *costs = batch->all;
    int rc = probabilities ? 0 : ERR_RESOURCE;
    for (int64_t id = batch->ids.begin; id < batch->ids.end && !rc; id++, costs += centers) {
        int64_t nearest = 0;
        for (int64_t center = 1; center < centers; center++)
            nearest = costs[center] < costs[nearest] ? center : nearest;
        const double distance = metric_distance(&self->parameters->metric, costs[nearest]);
        struct metric rooted = self->parameters->metric;
        rooted.squared = false; /* --squared changes what is reported, and not a probability */
        metric_distances(&rooted, costs, centers);
        const bool wants_probabilities = self->parameters->wants_probabilities;
        if (wants_probabilities)
            find_probabilities(self, costs, costs[nearest], probabilities);
        const struct model_prediction prediction = {id, self->averages.classes[nearest],
                                                    wants_probabilities ? probabilities : NULL,
                                                    distance};
        rc = self->sink->add(self->sink->base.state, &prediction, err);
    }
    free(probabilities);
    return rc;
}

static void release_batch(void *unit)
{
    free(((struct test_batch *)unit)->costs);
    free(((struct test_batch *)unit)->all);
}

static double share_done(void *state)
{
    const struct comparison *comparison = comparison_of(state);
    return (double)comparison->cursor.queries / (double)source_shape(comparison->queries)->count;
}

static int predict(struct centroid *self, struct error *err)
{
    const struct comparison *comparison = comparison_of(self);
    struct context *context = comparison->context;
    const struct shape *test = source_shape(comparison->queries);
    const double share = 1.0 / context->partition.shards, count = (double)test->count;
    self->work_per_second = pass_first_speed(context, comparison->shard.engine->work_per_second);
    const struct pass pass = {.unit_size = sizeof(struct test_batch),
                              .work_per_second = &self->work_per_second,
                              .next = next_batch,
                              .read = load_batch,
                              .compute = compare_batch,
                              .reduce = gather_batch,
                              .write = write_batch,
                              .release = release_batch,
                              .share_done = share_done,
                              .progress = {self->fitted, 1},
                              .whole = {share * (double)shape_all_values(test),
                                        share * count * query_work(self), .rows = count},
                              .sink = &self->sink->base};
    return pass_run(context, &pass, self, err);
}

static struct average_parameters fitting_of(const struct model_parameters *parameters)
{
    return (struct average_parameters){
        parameters->metric, parameters->iterations ? parameters->iterations : DEFAULT_DBA_STEPS,
        true};
}

static int check_iterations(const struct model_parameters *parameters, struct error *err)
{
    return parameters->iterations && metric_is_euclidean(&parameters->metric)
               ? fail(err, ERR_USAGE,
                      "--iterations cannot apply, since the centres are plain means; drop it")
               : 0;
}

static void declare_costs(struct context *context)
{
    const double costs = 3.0 * MOST_COSTS * sizeof(double);
    context_declare(context, WORK_RESULTS, (struct work_size){0, costs, costs});
}

int centroid_run(struct context *context, const struct model_parameters *parameters,
                 struct source *train, struct source *test, const struct model_sink *sink,
                 char description[MODEL_DESCRIPTION_SIZE], struct error *err)
{
    const struct average_parameters fitting = fitting_of(parameters);
    struct centroid self = {.parameters = parameters, sink, FITTING_SHARE};
    self.averaging = (struct averaging){
        .parameters = &fitting, .averages = &self.averages, .progress = {0, FITTING_SHARE}};
    int rc = members_open(&self.averaging.members, context, &parameters->metric, train, test,
                          &sink->base, err);
    declare_costs(context);
    rc = rc ? rc : check_iterations(parameters, err);
    rc = rc ? rc : averaging_run(&self.averaging, err);
    rc = team_agree(context->team, rc ? rc : predict(&self, err), err);
    snprintf(description, MODEL_DESCRIPTION_SIZE, "%" PRId64 " centres; %" PRId64 " steps of DBA",
             center_count(&self), self.averages.iterations);
    averaging_close(&self.averaging);
    averages_free(&self.averages);
    return rc;
}

int centroid_fit(struct context *context, const struct model_parameters *parameters,
                 struct source *train, const struct fitted_sink *sink, struct error *err)
{
    const struct average_parameters fitting = fitting_of(parameters);
    struct averages averages = {0};
    int rc = check_iterations(parameters, err);
    rc = rc ? rc : average_run(context, &fitting, train, NULL, &averages, err);
    if (!rc && context_is_root(context))
        rc = sink->take(sink->state, &averages.centers.set, averages.classes, err);
    averages_free(&averages);
    return team_agree(context->team, rc, err);
}

/* Collective. The centres stand in for the training set until the first batch takes its place. */
static int take_centers(struct centroid *self, struct source *centers, struct error *err)
{
    struct members *members = &self->averaging.members;
    struct averages *averages = &self->averages;
    const double tests = (double)source_shape(members->comparison.queries)->count;
    const struct members_plan plan = {source_shape(centers)->count, .sweeps = 1,
                                      .comparisons = tests};
    int rc = members_plan(members, &plan, centers, err);
    rc = rc ? rc : members_load(members, &plan, err);
    rc = rc ? rc : members_create_centers(members, &averages->centers, err);
    rc = rc ? rc : members_take_init(members, centers, &averages->centers, err);
    if (rc)
        return rc;
    if (!(averages->classes = allocate(plan.centers, sizeof *averages->classes, "labels", err)))
        return ERR_RESOURCE;
    for (int64_t center = 0; center < plan.centers; center++)
        averages->classes[center] = center;
    return 0;
}

int centroid_apply(struct context *context, const struct model_parameters *parameters,
                   struct source *model, struct source *test, const struct model_sink *sink,
                   int64_t *classes, struct error *err)
{
    struct centroid self = {.parameters = parameters, sink};
    *classes = source_shape(model)->count;
    int rc = members_open(&self.averaging.members, context, &parameters->metric, model, test,
                          &sink->base, err);
    declare_costs(context);
    rc = rc ? rc : take_centers(&self, model, err);
    rc = team_agree(context->team, rc ? rc : predict(&self, err), err);
    averaging_close(&self.averaging);
    averages_free(&self.averages);
    return rc;
}
