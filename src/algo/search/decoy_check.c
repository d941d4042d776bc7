#include "algo/search/decoy_check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "algo/search/controls.h"
#include "algo/search/decoys.h"
#include "algo/search/excerpts.h"
#include "algo/search/verdict.h"
#include "core/memory.h"
#include "run/checkpoint.h"

/* The names of the parts of a checkpoint: the run's enum decoy_check, and the check's figures. */
static const char CHECK[] = "check", VERDICT[] = "verdict";

struct check {
    uint64_t *candidates; /* of each query, on all ranks */
    int64_t *places;
    struct likeness *likenesses;
    bool *is_exempt, *is_control;
    double fewest_controls; /* by which the queries that have candidates can be called */
    struct scoring excerpts;
};

/* With 1 / fdr excerpts for each query, one query can be called alone. */
int64_t decoy_check_most_excerpts(const struct search *search)
{
    const double fdr = search->parameters->fdr;
    const double affordable = floor(MOST_ADDED_DECOYS / (double)search->queries.shape.count);
    return max64(search->excerpts_per_query, search->excerpts_per_query > 0 && fdr < 1
                                                 ? (int64_t)fmin(ceil(1 / fdr), affordable)
                                                 : 0);
}

double decoy_check_bytes(const struct search *search, double candidates)
{
    enum { NUMBERS_FOR_A_SERIES = 4 }; /* its place, and sorted copies and counts */
    const double series =
        (double)search->queries.shape.count * (double)(1 + decoy_check_most_excerpts(search));
    return search->excerpts_per_query == 0
               ? 0
               : series * (sizeof(struct series_score) + sizeof(struct likeness) +
                           NUMBERS_FOR_A_SERIES * sizeof(double) + CONTROLS_BYTES) +
                     candidates * sizeof(struct range) + 2.0 * sizeof(struct score_histogram);
}

static int resume_mode(struct search *search, struct error *err)
{
    int64_t mode = search->parameters->decoy_check, size = sizeof mode;
    if (!checkpoint_has_resumed(search->context))
        return checkpoint_put(search->context, CHECK, &mode, size, err);
    const int rc = checkpoint_read(search->context, CHECK, &mode, &size, err);
    if (rc || size > 0)
        return rc;
    const double passes = search_passes(search);
    decoys_turn_check_off(search);
    if (search_passes(search) != passes)
        context_warn(search->context,
                     "the checkpoint is from a warpkin without --decoy-check, so this run ends as "
                     "with --decoy-check off; for the check, start again in another folder");
    return 0;
}

int decoy_check_open(struct search *search, struct scoring *targets, struct error *err)
{
    const int rc = resume_mode(search, err);
    search->figures->significance->decoy_check =
        search->excerpts_per_query ? search->parameters->decoy_check : DECOY_CHECK_OFF;
    if (rc || search->excerpts_per_query == 0)
        return rc;
    targets->scores =
        allocate(search->queries.shape.count * (1 + decoy_check_most_excerpts(search)),
                 sizeof *targets->scores, "the decoy check", err);
    return targets->scores ? 0 : ERR_RESOURCE;
}

/* Collective. The fewer queries have the candidates, the smaller a p they need, and so the more
 * excerpts. Queries count by their share of the candidates (the inverse Simpson index), so that a
 * few with a chance candidate each do not hide that one query has all the others. */
static int count_excerpts(struct search *search, struct check *self, const struct matches *own,
                          struct error *err)
{
    const struct shape *queries = &search->queries.shape;
    for (int64_t i = 0; i < own->count; i++)
        self->candidates[own->items[i].query]++;
    const int rc = team_sum(search->context->team, 0, self->candidates, (int)queries->count, err);
    self->fewest_controls = INFINITY;
    if (rc || !(search->parameters->fdr < 1))
        return rc;
    double sum = 0, squares = 0;
    for (int64_t q = 0; q < queries->count; q++) {
        sum += (double)self->candidates[q];
        squares += (double)self->candidates[q] * (double)self->candidates[q];
    }
    const double for_each = 2 * squares / (search->parameters->fdr * sum * sum),
                 needed = ceil(for_each);
    /* `for_each` is twice the excerpts per query with which a call is just possible, if no excerpt
     * outscores a candidate. So the controls that are kept must be 1.5 times that least number. */
    self->fewest_controls = 0.75 * for_each * (double)queries->count;
    const int64_t more = (int64_t)fmin(needed, (double)decoy_check_most_excerpts(search)) -
                         search->excerpts_per_query;
    if (more > 0) {
        search->excerpts_per_query += more;
        search->samples_due += (double)(more * shape_start(queries, queries->count));
    }
    return 0;
}

/* Collective. */
static int score_excerpts(struct search *search, struct check *self, const struct scoring *targets,
                          struct error *err)
{
    const int64_t queries = search->queries.shape.count,
                  count = queries * search->excerpts_per_query;
    self->places = allocate(count, sizeof *self->places, "the decoy check", err);
    self->likenesses = allocate(queries + count, sizeof *self->likenesses, "the decoy check", err);
    self->is_control = allocate(count, sizeof *self->is_control, "the decoy check", err);
    self->excerpts = (struct scoring){
        SCORING_EXCERPTS, .worst_bin = -1, .places = self->places,
        .histogram = allocate(1, sizeof *self->excerpts.histogram, "counts of tests", err),
        .scores = targets->scores + queries};
    if (!self->places || !self->likenesses || !self->is_control || !self->excerpts.histogram)
        return ERR_RESOURCE;
    const int rc = excerpts_place(search, &targets->kept, self->places, err);
    return rc ? rc : scoring_run(search, &self->excerpts, err);
}

/* Collective. */
static int judge(struct search *search, const struct check *self, struct scoring *targets,
                 const double *p, struct error *err)
{
    struct check_figures *figures = &search->figures->significance->check;
    const struct evidence evidence = {targets->scores, self->likenesses, self->candidates,
                                      self->is_exempt, self->is_control, p};
    int rc = likeness_measure(search, targets->scores, self->places, self->likenesses, err);
    if (!rc && search->parameters->decoy_check == DECOY_CHECK_AUTO)
        rc = likeness_find_unlike(search, targets->scores, self->likenesses, self->is_exempt, err);
    rc = rc ? rc
            : controls_choose(search, targets->scores, self->places, self->fewest_controls,
                              self->is_control, err);
    rc = rc ? rc : verdict_apply(search, &evidence, &targets->kept, &figures->unrivalled, err);
    uint64_t left = (uint64_t)targets->kept.count;
    rc = team_sum(search->context->team, rc, &left, 1, err);
    figures->excerpts = search->queries.shape.count * search->excerpts_per_query;
    figures->removed = figures->candidates - (int64_t)left;
    for (int64_t q = 0; q < search->queries.shape.count; q++)
        figures->exempted += self->is_exempt[q];
    return rc;
}

/* Collective. Gives a resumed pass its candidates, or else saves them for it. */
static int keep_candidates(struct search *search, struct scoring *targets, bool resumes,
                           struct error *err)
{
    if (resumes)
        return scoring_restore_kept(search, targets, err);
    search->cursor = (struct search_cursor){.pass = SCORING_EXCERPTS};
    return search->context->checkpoint ? scoring_save_kept(search, targets, err) : 0;
}

int decoy_check_run(struct search *search, struct scoring *targets, const double *p,
                    struct error *err)
{
    struct significance_figures *figures = search->figures->significance;
    int64_t size = sizeof figures->check;
    figures->check.candidates = figures->discoveries;
    if (search->excerpts_per_query == 0 || figures->check.candidates == 0)
        return 0;
    if (search->cursor.pass == LISTING_DISCOVERIES)
        return checkpoint_read(search->context, VERDICT, &figures->check, &size, err);
    const int64_t queries = search->queries.shape.count;
    struct check self = {allocate(queries, sizeof *self.candidates, "the decoy check", err),
                         .is_exempt =
                             allocate(queries, sizeof *self.is_exempt, "the decoy check", err)};
    int rc = self.candidates && self.is_exempt ? 0 : ERR_RESOURCE;
    rc = rc ? rc : keep_candidates(search, targets, search->cursor.pass == SCORING_EXCERPTS, err);
    rc = rc ? rc : count_excerpts(search, &self, &targets->kept, err);
    rc = rc ? rc : score_excerpts(search, &self, targets, err);
    rc = rc ? rc : judge(search, &self, targets, p, err);
    free(self.candidates);
    free(self.places);
    free(self.likenesses);
    free(self.is_exempt);
    free(self.is_control);
    free(self.excerpts.histogram);
    return rc ? rc : checkpoint_put(search->context, VERDICT, &figures->check, size, err);
}

void decoy_check_warn(const struct search *search)
{
    const struct check_figures *figures = &search->figures->significance->check;
    const double fdr = search->parameters->fdr;
    const int64_t queries = search->queries.shape.count;
    if (2 * figures->removed <= figures->candidates)
        return;
    if (figures->removed == figures->candidates && figures->unrivalled > 0 &&
        (double)figures->excerpts * fdr < (double)queries)
        context_warn(search->context,
                     "the decoy check removed all candidates, having too few excerpts to call the "
                     "%" PRId64 " of %" PRId64
                     " queries that beat them all; a number given to --surrogates raises the "
                     "excerpts too, so use --surrogates %.0f",
                     figures->unrivalled, queries, ceil(2 / fmin(fdr, 0.05)));
    else
        context_warn(search->context,
                     "the decoy check removed %" PRId64 " of %" PRId64
                     " candidates, since pieces of the subject match the rest of it as well; to "
                     "list matches of something that recurs, use --top or --max-distance",
                     figures->removed, figures->candidates);
}
