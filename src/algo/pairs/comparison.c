#include "algo/pairs/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "algo/pairs/pair_space.h"
#include "algo/pairs/shard_feeding.h"
#include "core/samples.h"
#include "run/checkpoint.h"

static int check_shapes(const struct comparison *self, struct error *err)
{
    const struct dataset *train = &self->train->dataset, *test = &self->queries->dataset;
    char texts[2][SHAPE_TEXT_SIZE];
    shape_text(&train->shape, texts[0]);
    shape_text(&test->shape, texts[1]);
    if (train->shape.channels != test->shape.channels)
        return fail(err, ERR_INPUT,
                    "%s has %" PRId64 " channels, but %s has %" PRId64
                    "; give both the same channels, stored as series x channels x length",
                    train->name, train->shape.channels, test->name, test->shape.channels);
    struct error second = {0};
    if (!comparison_is_one_set(self))
        error_set(&second, " and %s is %s", test->name, texts[1]);
    if (metric_is_euclidean(&self->metric) &&
        !metric_is_diagonal(&self->metric, &train->shape, &test->shape))
        return fail(err, ERR_INPUT,
                    "--metric %s needs series of one length, but %s is %s%s; use "
                    "--metric dtw, or resample them",
                    metric_traits(&self->metric)->name, train->name, texts[0], second.message);
    int64_t longer = test->shape.max_length - train->shape.max_length;
    const bool reads_files = !train->is_lent || !test->is_lent;
    if (reads_files && !train->shape.starts && !test->shape.starts && (longer == 1 || longer == -1))
        context_warn(self->context,
                     "%s is %s and %s is %s, so a label may have been read as a sample; see "
                     "--labels, or --test-labels none",
                     train->name, texts[0], test->name, texts[1]);
    return metric_check_lengths(&self->metric,
                                min64(train->shape.min_length, test->shape.min_length),
                                max64(train->shape.max_length, test->shape.max_length), err);
}

int comparison_open(struct comparison *self, struct context *context, const struct metric *metric,
                    struct source *train, struct source *queries, const struct sink *sink,
                    struct error *err)
{
    *self = (struct comparison){context,    train,   queries ? queries : train,
                                sink,       *metric, .alignment = NO_ALIGNMENT,
                                .passes = 1};
    const struct shape *a = source_shape(train), *b = source_shape(self->queries);
    const double terms = metric_terms(metric, a->channels, b->max_length, a->max_length);
    self->shard = (struct shard){context, train, .preparation = {&self->metric, terms, false}};
    pair_space_declare(context, metric, train, self->queries);
    return check_shapes(self, err);
}

struct preparation comparison_survey(const struct comparison *self)
{
    struct preparation preparation = self->shard.preparation;
    preparation.surveys = true;
    return preparation;
}

double comparison_work(const struct comparison *self)
{
    return comparison_pair_work(self) * comparison_shifts(self) *
           (double)comparison_shard_size(self) * (double)source_shape(self->queries)->count /
           self->context->partition.groups;
}

static double values_in(const struct shape *shape)
{
    return (double)shape_all_values(shape);
}

static struct grid_sizes grid_sizes_of(const struct comparison *self, int64_t listed)
{
    const struct shape *train = source_shape(self->train), *queries = source_shape(self->queries);
    return (struct grid_sizes){
        shard_demand(train, &self->metric, train->count, (int64_t)values_in(train), listed),
        self->tunes ? train->count : queries->count, values_in(queries) * self->passes,
        self->tunes};
}

int comparison_form_groups(struct comparison *self, int64_t listed, struct error *err)
{
    const struct grid_sizes sizes = grid_sizes_of(self, listed);
    return rank_grid_open(self->context, self->shard.engine, &sizes, err);
}

static int begin_device(struct comparison *self, struct error *err)
{
    const double work = comparison_work(self) * self->passes;
    return device_begin(&self->opening, self->context,
                        self->shard.resident
                            ? resident_lasting_work(work, source_shape(self->queries)->count)
                            : work,
                        &self->shard.engine, err);
}

int comparison_open_device(struct comparison *self, struct error *err)
{
    struct engine **engine = &self->shard.engine;
    if (self->has_device)
        return 0;
    self->has_device = true;
    int rc = self->opening.context ? 0 : begin_device(self, err);
    rc = rc ? rc : device_finish(&self->opening, err);
    const bool is_wrapped = shard_is_resident(&self->shard);
    if (!rc && !is_wrapped)
        rc = engine_add_derivatives(engine, &self->metric, self->context->resources.threads, err);
    if (rc)
        return rc;
    (*engine)->expected_pairs =
        (double)source_shape(self->queries)->count * (double)comparison_shard_size(self) /
        self->context->partition.groups / (comparison_is_symmetric(self) ? 2 : 1);
    /* A dry run times a single shift, since all of them could take far longer than a sample
     * should. */
    return self->metric.rotate && !is_wrapped && !context_is_dry(self->context)
               ? engine_add_rotation(engine, err)
               : 0;
}

static int check_not_vanishing(const struct comparison *self, struct error *err)
{
    enum precision precision = self->metric.precision;
    double magnitude = fmax(self->train->magnitude, self->queries->magnitude);
    double smallest = samples_smallest_safe(precision);
    const char *remedy = precision == PRECISION_F32 ? "--precision f64 or --znorm" : "--znorm";
    /* WDTW's least weight, about exp(-g length / 2), shrinks the squares further. */
    const double length = (double)source_shape(self->train)->max_length;
    if (magnitude > 0 && magnitude < smallest * exp(self->metric.parameters.steepness * length / 4))
        return fail(
            err, ERR_INPUT,
            "%s: no value is beyond %.2g, so squared differences would vanish in %s; use %s",
            self->train->dataset.name, magnitude, precision_names[precision], remedy);
    if (self->train->tiny_series > 0 && self->queries->tiny_series > comparison_is_one_set(self))
        context_warn(self->context,
                     "%s: %" PRIu64
                     " series have no value beyond %.2g, so distances among them may "
                     "vanish in %s; if they matter, use %s",
                     self->train->dataset.name, self->train->tiny_series, smallest,
                     precision_names[precision], remedy);
    return 0;
}

int comparison_conclude_survey(struct comparison *self, struct error *err)
{
    struct source *second = comparison_is_one_set(self) ? NULL : self->queries;
    /* A resident's survey is of the whole set already. */
    struct source none = {0}, *first = shard_is_resident(&self->shard) ? &none : self->train;
    int rc = source_combine_surveys(self->context, 0, first, second, err);
    rc = rc ? rc : check_not_vanishing(self, err);
    return rc ? rc : checkpoint_resume(self->context, self->train, second, self->sink, err);
}

/* The first series of the training set, as many as make a few batches of a fraction of a second. */
static struct range choose_sample(const struct comparison *self, int64_t k, int64_t settings)
{
    enum { MOST_VALUES = 1 << 23, FAIR_COLUMNS = 64, SETTINGS_THAT_COST_A_PAIR = 8 };
    const double seconds = 0.2;
    const struct shape *train = source_shape(self->train);
    const double pair_work =
        comparison_pair_work(self) * fmax(1, (double)settings / SETTINGS_THAT_COST_A_PAIR);
    const double pairs = seconds * self->shard.engine->work_per_second / pair_work;
    /* A list's cost for each pair falls as the columns grow, so long lists get more columns. */
    const double columns = fmax(fmin(4 * sqrt(pairs * (double)k), pairs),
                                4 * pairs / (double)source_shape(self->queries)->count);
    /* A very small shard is no fair sample of the others, so the sample may reach beyond it. */
    const int64_t most = max64(comparison_shard_size(self), min64(train->count, FAIR_COLUMNS));
    const int64_t count = (int64_t)fmin(ceil(columns), (double)most);
    const int64_t values = self->shard.tiles ? self->context->budget.values : MOST_VALUES;
    return shape_take(train, (struct range){0, count}, min64(values, MOST_VALUES));
}

int comparison_load_sample(struct comparison *self, int64_t k, int64_t settings, struct error *err)
{
    struct context *context = self->context;
    struct shard *shard = &self->shard;
    shard->ids = choose_sample(self, k, settings);
    free(shard->tiles);
    shard->tiles = NULL;
    /* What pruning spares depends on all the data, so the sample is timed without it. */
    context->forecast->is_upper_bound = shard->engine->pruning != PRUNING_NONE || settings > 0;
    shard->engine->pruning = PRUNING_NONE;
    /* Reading one series first keeps the cost of opening buffers and caches out of the rate. */
    int rc =
        source_read(context, self->train, (struct range){0, 1}, &shard->preparation, NULL, err);
    const struct phase_times before = context_times(context);
    rc = rc ? rc
            : source_read(context, self->train, shard->ids, &shard->preparation, &shard->loaded,
                          err);
    rc = rc ? rc : shard_load(shard, &shard->loaded, err);
    const double surveyed = values_in(source_shape(self->train)) / context->partition.shards +
                            (comparison_is_one_set(self)
                                 ? 0
                                 : values_in(source_shape(self->queries)) / context_ranks(context));
    forecast_add(context->forecast, context_times_since(context, before),
                 (struct workload){.values = values_in(&shard->loaded.shape)},
                 (struct workload){.values = surveyed});
    return rc;
}

static int64_t listed_series(const struct comparison *self)
{
    return source_shape(self->train)->count +
           (comparison_is_one_set(self) ? 0 : source_shape(self->queries)->count);
}

/* Within one set, and for rotation or derivatives, the host needs the shard's values. */
static bool feeds_device(const struct comparison *self)
{
    return !comparison_is_one_set(self) && !self->tunes && !self->metric.rotate &&
           !metric_traits(&self->metric)->takes_derivative &&
           feeding_pays(&self->opening, self->train,
                        shape_values(source_shape(self->train), self->shard.ids), false);
}

/* Local. Each rank checks a share of the queries, so that a fault in the last of them is found now,
 * not after hours. */
static int survey_queries(struct comparison *self, struct error *err)
{
    const struct preparation survey = comparison_survey(self);
    const struct range share = context_rank_share(self->context, source_shape(self->queries));
    return comparison_is_one_set(self)
               ? 0
               : source_read(self->context, self->queries, share, &survey, NULL, err);
}

/* Collective. The GPU may still be starting. */
static int survey_sets(struct comparison *self, struct error *err)
{
    struct context *context = self->context;
    struct shard *shard = &self->shard;
    const struct shape *train = source_shape(self->train);
    const struct preparation survey = comparison_survey(self);
    const struct demand demand = shard_demand(train, &self->metric, range_size(shard->ids),
                                              shape_values(train, shard->ids), listed_series(self));
    bool holds_all = false;
    int rc = device_plan_reading(&self->opening, &demand, &holds_all, err);
    /* Feeding waits for the GPU, so the queries are then surveyed first. */
    const bool feeds = !rc && holds_all && feeds_device(self);
    struct error in_queries;
    const int queries_rc = feeds ? survey_queries(self, &in_queries) : 0;
    rc = feeds ? shard_feed(shard, &self->opening, err) : rc;
    if (!rc && !shard->is_fed)
        rc = holds_all ? source_read_or_view(context, self->train, shard->ids, &survey,
                                             &shard->loaded, err)
                       : source_read(context, self->train, shard->ids, &survey, NULL, err);
    /* So a fault in the training set is the one reported, whatever the ranks. */
    rc = team_agree(context->team, rc, err);
    if (!rc && queries_rc)
        *err = in_queries;
    return rc ? rc : feeds ? queries_rc : survey_queries(self, err);
}

/* The work of a whole job's pairs, whatever the query groups. */
static double all_work(const struct comparison *self)
{
    return comparison_pair_work(self) * (double)source_shape(self->train)->count *
           (double)source_shape(self->queries)->count;
}

/* Local. Hands the back end a shard that is held whole, and leaves it there if it is to stay. */
static int load_whole(struct comparison *self, struct error *err)
{
    struct shard *shard = &self->shard;
    if (shard->tiles || shard_is_resident(shard))
        return 0;
    const int rc = shard->is_fed ? 0 : shard_load(shard, shard_lasting(shard, &shard->loaded), err);
    if (rc || !shard->resident)
        return rc;
    (void)shard_lasting(shard, &shard->sample);
    shard->resident->is_fed = shard->is_fed;
    resident_publish(&shard->resident->base, self->train, &self->opening, all_work(self));
    return 0;
}

/* Collective. */
static int resume_and_load(struct comparison *self, struct error *err)
{
    struct shard *shard = &self->shard;
    if (shard->tiles) /* the GPU may have less room than the host had */
        series_set_free(&shard->loaded);
    self->context->has_fed_device = shard->is_fed && !shard->tiles;
    context_enter(self->context, PHASE_READ);
    int rc = comparison_conclude_survey(self, err);
    rc = rc ? rc : checkpoint_track_shared(self->context, &self->cursor, sizeof self->cursor, err);
    return rc ? rc : load_whole(self, err);
}

void comparison_align(struct comparison *self, struct alignment alignment)
{
    const struct shape *train = source_shape(self->train);
    struct range *ids = &self->shard.ids;
    self->alignment = alignment;
    *ids = range_aligned(context_shard(self->context, train), alignment.columns, train->count);
    /* A dry run plans for a full shard, though the first may be smaller. */
    if (context_is_dry(self->context))
        ids->end = max64(ids->end, comparison_shard_size(self));
}

int comparison_arrange(struct comparison *self, struct error *err)
{
    const struct grid_sizes sizes = grid_sizes_of(self, listed_series(self));
    /* Within one set, or with tuning, the pairs take far longer than loading. */
    const bool stays = self->train->resident && !comparison_is_one_set(self) && !self->tunes;
    int rc = stays ? shard_resume(&self->shard, all_work(self), &self->opening, err) : 0;
    rc = rc || shard_is_resident(&self->shard) ? rc : begin_device(self, err);
    if (!rc && rank_grid_needs_memory(self->context, &sizes))
        rc = comparison_open_device(self, err);
    rc = rc ? rc : rank_grid_open(self->context, self->shard.engine, &sizes, err);
    comparison_align(self, NO_ALIGNMENT);
    return rc;
}

int comparison_load(struct comparison *self, int64_t k, int64_t settings, struct error *err)
{
    struct context *context = self->context;
    struct shard *shard = &self->shard;
    struct budget budget = {0};
    int rc = context_is_dry(context)    ? 0
             : shard_is_resident(shard) ? survey_queries(self, err)
                                        : survey_sets(self, err);
    rc = rc ? rc : comparison_open_device(self, err);
    rc = rc ? rc : shard_plan(shard, &shard->ids, 1, listed_series(self), &budget, err);
    rc = rc ? rc : budget_record(context, budget, shard->tile_count, err);
    if (rc)
        return rc;
    return context_is_dry(context) ? comparison_load_sample(self, k, settings, err)
                                   : resume_and_load(self, err);
}

int comparison_start(struct comparison *self, int64_t k, int64_t settings, struct error *err)
{
    const int64_t count = source_shape(self->train)->count;
    self->tunes = settings > 0;
    if (settings) /* for the largest shard that query groups could make */
        pair_space_declare_bounds(self->context, count, count);
    const int rc = comparison_arrange(self, err);
    if (settings)
        pair_space_declare_bounds(self->context, count, comparison_shard_size(self));
    return rc ? rc : comparison_load(self, k, settings, err);
}

int comparison_finish(struct comparison *self, int rc, struct pair_figures *figures,
                      struct error *err)
{
    struct totals all = {{self->shard.pairs}, {(double)self->shard.pairs}};
    context_enter(self->context, PHASE_REDUCE);
    rc = device_total_pruning(self->context, rc, self->shard.engine, &all, &figures->pruning, err);
    figures->pairs = all.sums[0];
    figures->pairs_busiest_rank = (uint64_t)all.largest[0];
    return rc;
}

void comparison_close(struct comparison *self)
{
    context_enter(self->context, PHASE_START);
    device_abandon(&self->opening);
    shard_close(&self->shard);
    rank_grid_close(self->context);
}
