#include "algo/search/search.h"

#include <inttypes.h>
#include <stdlib.h>

#include "algo/search/by_distance.h"
#include "algo/search/by_significance.h"
#include "algo/search/decoys.h"
#include "algo/search/estimate.h"
#include "algo/search/exact_copies.h"
#include "algo/search/mapping.h"
#include "algo/search/partial_batch.h"
#include "algo/search/queries.h"
#include "algo/search/resident_subject.h"
#include "algo/search/search_space.h"
#include "algo/search/subject.h"
#include "core/memory.h"
#include "run/checkpoint.h"
#include "run/device.h"
#include "run/pass.h"

/* If neighbouring samples correlate above this, averaging them in pairs loses less than leaving out
 * most of the query, so coarse seeds beat block seeds. */
static const double SMOOTH = 0.75;

/* The longest query that can have a good match in the longest record. */
static int64_t longest_fitting(const struct search_parameters *parameters,
                               const struct source *subject)
{
    return source_shape(subject)->max_length * (parameters->method == METHOD_WINDOW ? 1 : 2);
}

/* Whether the user has allowed a path to stay on a sample for long, so that any query can match. */
static bool stays_freely(const struct search_parameters *parameters)
{
    return parameters->method != METHOD_WINDOW &&
           (parameters->steps == STEPS_CLASSIC || !parameters->has_default_stay);
}

int search_check_shapes(const struct search_parameters *parameters, struct search_sources sources,
                        struct error *err)
{
    const struct dataset *subject = &sources.subject->dataset, *query = &sources.queries->dataset;
    char texts[2][SHAPE_TEXT_SIZE];
    shape_text(&subject->shape, texts[0]);
    shape_text(&query->shape, texts[1]);
    const char *fault = NULL;
    if (subject->shape.channels != query->shape.channels)
        fault = "their channels differ";
    else if (query->shape.max_length > LONGEST_QUERY)
        fault = "a query may have at most 2^24 samples";
    else if (query->shape.min_length > longest_fitting(parameters, sources.subject) &&
             !stays_freely(parameters))
        fault = parameters->method == METHOD_WINDOW ? "every query is too long for every record"
                                                    : "every query is too long for every record, "
                                                      "unless you give --stay or --steps classic";
    if (fault)
        return fail(err, ERR_INPUT,
                    "the subject %s is %s and the query %s is %s (series x channels x length), but "
                    "%s; if one was misread, use --subject-axes or --query-axes",
                    subject->name, texts[0], query->name, texts[1], fault);
    const int weights = parameters->weights.count;
    if (weights && weights != query->shape.channels)
        return fail(err, ERR_USAGE,
                    "%s has %" PRId64
                    " channels, but there are weights for %d; give --weights one for "
                    "each, and use --spread only with events or FASTA",
                    query->name, query->shape.channels, weights);
    return metric_check_lengths(&parameters->metric, query->shape.min_length,
                                query->shape.max_length, err);
}

bool search_draws_decoys(const struct search_parameters *parameters, struct search_sources sources)
{
    return search_tests_significance(parameters) &&
           decoys_are_random(parameters, sources.subject, source_shape(sources.queries),
                             sources.decoy_subject != NULL);
}

struct path_sizes search_path_sizes(const struct search_parameters *parameters,
                                    struct search_sources sources)
{
    return match_path_sizes(parameters, source_shape(sources.subject),
                            source_shape(sources.queries));
}

/* Loads the queries, and makes the choices that depend on them. */
static int prepare_queries(struct search *self, bool has_decoy_subject, struct error *err)
{
    struct search_parameters *parameters = self->parameters;
    const struct shape *shape = source_shape(self->query_source);
    if (shape->max_length > longest_fitting(parameters, self->subject) && !stays_freely(parameters))
        context_warn(self->context, "%s: some queries are too long for every record, and have %s",
                     self->query_source->dataset.name,
                     self->matching.windows ? "no window" : "only poor matches");
    int rc = queries_load(self, err);
    if (!rc && search_tests_significance(parameters))
        rc = decoys_choose(self, has_decoy_subject, err);
    if (rc)
        return rc;
    if (parameters->seeds == SEEDS_AUTO)
        parameters->seeds = self->traits.smoothness > SMOOTH ? SEEDS_COARSE : SEEDS_BLOCK;
    if (parameters->method == METHOD_SEEDED)
        context_warn(self->context,
                     "a seeded search is not exact: it misses matches whose seeds score poorly");
    *self->figures = (struct search_figures){parameters->seeds, parameters->decoys,
                                             .decoys_per_query = self->decoys_per_query};
    search_space_declare(self);
    search_count_samples_due(self);
    return 0;
}

static bool starts_with_decoy(const struct search *self)
{
    return search_tests_significance(self->parameters) &&
           self->parameters->decoys == DECOYS_SUBJECT;
}

/* A rank's work in the whole search. */
static double own_work(const struct search *self)
{
    const struct shape *queries = &self->queries.shape;
    return search_query_work(self, (int64_t)shape_mean_length(queries)) * (double)queries->count *
           search_passes(self);
}

static int begin_device(struct search *self, struct error *err)
{
    const double work = own_work(self);
    if (!self->subject->resident || starts_with_decoy(self)) /* which takes the subject's place */
        return device_begin(&self->opening, self->context, work, &self->engine, err);
    const int rc = resident_subject_resume(self, work, err);
    return rc || search_is_resident(self)
               ? rc
               : device_begin(&self->opening, self->context,
                              resident_lasting_work(work, self->queries.shape.count), &self->engine,
                              err);
}

/* Collective. The first batch is sized by the slowest rank's guess of its own speed. */
static int finish_device(struct search *self, struct error *err)
{
    int rc = device_finish(&self->opening, err);
    double speed = rc ? 0 : self->engine->work_per_second;
    rc = team_min(self->context->team, rc, &speed, 1, err);
    self->guessed_speed = speed;
    self->batch_speed = pass_first_speed(self->context, speed);
    self->batch_work = self->context->unit_seconds * self->batch_speed;
    for (int stage = 0; stage < BATCH_STAGES; stage++)
        self->work_per_second[stage] = self->batch_speed;
    return rc;
}

/* Collective. A checkpoint is identified by the queries and by the subject that is loaded first. */
static int resume(struct search *self, struct error *err)
{
    struct context *context = self->context;
    int rc =
        checkpoint_resume(context, self->loaded_source, self->query_source, &self->sink->base, err);
    rc = rc ? rc : checkpoint_track_shared(context, &self->cursor, sizeof self->cursor, err);
    rc = rc ? rc : checkpoint_track_shared(context, &self->delivered, sizeof self->delivered, err);
    rc = rc ? rc
            : checkpoint_track_shared(context, &self->samples_done, sizeof self->samples_done, err);
    rc = rc ? rc : mapping_open(self, err);
    return rc ? rc : partial_batch_open(self, err);
}

/* Collective. */
static int find_matches(struct search *self, struct source *decoy_subject, struct error *err)
{
    const bool tests = search_tests_significance(self->parameters);
    int rc = subject_read_first(self, starts_with_decoy(self) ? decoy_subject : self->subject, err);
    rc = rc ? rc : finish_device(self, err);
    rc = rc ? rc : subject_plan(self, err);
    rc = rc ? rc : subject_open_scanners(self, err);
    if (!rc)
        resident_subject_publish(self, own_work(self));
    rc = rc ? rc : resume(self, err);
    rc = rc ? rc : exact_copies_open(self, err);
    return rc ? rc : tests ? search_by_significance(self, err) : search_by_distance(self, err);
}

/* Collective. Also makes the ranks agree on `rc`. */
static int sum_figures(const struct search *self, int rc, struct error *err)
{
    struct search_figures *figures = self->figures;
    uint64_t sums[] = {context_is_root(self->context) ? (uint64_t)self->delivered : 0,
                       figures->cells, figures->windows, figures->windows_measured};
    context_enter(self->context, PHASE_REDUCE);
    rc = team_sum(self->context->team, rc, sums, COUNT_OF(sums), err);
    figures->matches = (int64_t)sums[0];
    figures->cells = sums[1];
    figures->windows = sums[2];
    figures->windows_measured = sums[3];
    return rc;
}

int search_run(struct context *context, const struct search_parameters *parameters,
               struct search_sources sources, const struct search_sink *sink,
               struct search_figures *figures, struct error *err)
{
    struct search_parameters settled = *parameters;
    struct search self = {context,
                          &settled,
                          search_matching(parameters),
                          sink,
                          figures,
                          .query_source = sources.queries,
                          .subject = sources.subject};
    self.allotment = (struct allotment){&self.matching, source_shape(sources.subject),
                                        .with_neighbors = search_tests_significance(parameters)};
    *figures = (struct search_figures){0};
    int rc = search_check_shapes(parameters, sources, err);
    rc = rc ? rc : prepare_queries(&self, sources.decoy_subject != NULL, err);
    rc = rc ? rc : begin_device(&self, err);
    rc = rc ? rc : subject_divide(&self, err);
    rc = rc || !context_is_dry(context) ? rc : finish_device(&self, err);
    if (!rc)
        rc = context_is_dry(context) ? search_estimate(&self, err)
                                     : find_matches(&self, sources.decoy_subject, err);
    rc = rc ? rc : mapping_finish(&self, err);
    context_enter(context, PHASE_START);
    exact_copies_close(&self);
    subject_unload(&self);
    rc = sum_figures(&self, rc, err);
    context_enter(context, PHASE_START);
    device_abandon(&self.opening);
    if (!search_is_resident(&self)) {
        device_close(self.engine);
        free(self.resident);
    }
    rank_grid_close(context);
    series_set_free(&self.queries);
    free(self.reads);
    return rc;
}
