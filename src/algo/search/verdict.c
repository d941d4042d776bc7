#include "algo/search/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "algo/search/decoys.h"
#include "core/memory.h"
#include "core/quantile.h"

/* The plain comparison calls tests at this share of `fdr`. It errs on other queries than the
 * relative one does, so their false discoveries add up, and it errs more. */
static const double PLAIN_SHARE = 0.6;

/* One comparison of the candidates with the excerpts. A rival of a score is an excerpt whose best
 * score is as good. */
struct excerpt_comparison {
    const struct search *search;
    const struct evidence *evidence;
    bool is_relative; /* scores count from the usual best of like excerpts */
    double *bests;    /* of the controls that have one, ascending */
    int64_t excerpts;
    double checked, checked_tiles; /* the queries that are not exempt, and their tests */
    int64_t query_rivals;          /* the most that a query's best score may have; -1 admits none */
    int64_t match_rivals;          /* the most that a candidate may have */
    int64_t unrivalled;            /* queries */
};

static bool limits_fdr(const struct search *search)
{
    return search->parameters->fdr < 1;
}

static double compared_bin(const struct excerpt_comparison *self, int64_t series, double bin)
{
    return self->is_relative ? bin - self->evidence->likenesses[series].usual_bin : bin;
}

static int64_t rivals_of(const struct excerpt_comparison *self, int64_t query, double bin)
{
    return count_at_most(self->bests, self->excerpts, compared_bin(self, query, bin));
}

static int64_t rivals_of_best(const struct excerpt_comparison *self, int64_t query)
{
    return rivals_of(self, query, self->evidence->scores[query].best_bin);
}

static void sort_excerpts(struct excerpt_comparison *self)
{
    const int64_t queries = self->search->queries.shape.count;
    const struct series_score *scores = self->evidence->scores;
    for (int64_t i = queries; i < queries * (1 + self->search->excerpts_per_query); i++)
        if (isfinite(scores[i].best_bin) && self->evidence->is_control[i - queries])
            self->bests[self->excerpts++] = compared_bin(self, i, scores[i].best_bin);
    sort_values(self->bests, self->excerpts);
}

/* The Benjamini-Hochberg step for queries, since one query's chance matches come in clusters.
 * `counts` is work space for each number of rivals. */
static void limit_queries(struct excerpt_comparison *self, uint64_t *counts)
{
    const struct evidence *evidence = self->evidence;
    memset(counts, 0, (size_t)(self->excerpts + 1) * sizeof *counts);
    for (int64_t q = 0; q < self->search->queries.shape.count; q++) {
        if (evidence->is_exempt[q] || isinf(evidence->scores[q].tiles))
            continue;
        self->checked++;
        self->checked_tiles += evidence->scores[q].tiles;
        if (evidence->candidates[q] > 0)
            counts[rivals_of_best(self, q)]++;
    }
    self->unrivalled = (int64_t)counts[0];
    self->query_rivals = limits_fdr(self->search) ? -1 : self->excerpts;
    uint64_t called = 0;
    for (int64_t rivals = 0; rivals <= self->excerpts && limits_fdr(self->search); rivals++) {
        called += counts[rivals];
        const double p = (double)(1 + rivals) / (double)(1 + self->excerpts);
        /* A query has two comparisons to pass in, so one that is called alone may have no rival. */
        if (p * self->checked <= self->search->parameters->fdr * (double)called &&
            (called > 1 || rivals == 0))
            self->query_rivals = rivals;
    }
}

/* Collective. The Benjamini-Hochberg step for tests, and the limit on p. */
static int limit_matches(struct excerpt_comparison *self, const struct matches *candidates,
                         uint64_t *counts, struct error *err)
{
    const struct search_parameters *parameters = self->search->parameters;
    memset(counts, 0, (size_t)(self->excerpts + 1) * sizeof *counts);
    for (int64_t i = 0; i < candidates->count; i++) {
        const struct match *match = &candidates->items[i];
        if (!self->evidence->is_exempt[match->query])
            counts[rivals_of(self, match->query, (double)match->bin)]++;
    }
    const int rc = team_sum(self->search->context->team, 0, counts, (int)self->excerpts + 1, err);
    const double fdr = parameters->fdr * (self->is_relative ? 1 : PLAIN_SHARE);
    self->match_rivals = -1;
    uint64_t called = 0;
    for (int64_t rivals = 0; rivals <= self->excerpts && !rc; rivals++) {
        called += counts[rivals];
        const double by_chance = self->checked * decoys_chance_matches(rivals, self->excerpts);
        if (!(limits_fdr(self->search) && by_chance > fdr * (double)called) &&
            !(by_chance > CHECK_LEEWAY * parameters->max_p * self->checked_tiles))
            self->match_rivals = rivals;
    }
    return rc;
}

/* Collective. The caller frees self->bests, even on failure. */
static int compare(struct excerpt_comparison *self, const struct matches *candidates,
                   struct error *err)
{
    const int64_t most = self->search->queries.shape.count * self->search->excerpts_per_query;
    uint64_t *counts = allocate(most + 1, sizeof *counts, "the decoy check", err);
    self->bests = allocate(most, sizeof *self->bests, "the decoy check", err);
    int rc = counts && self->bests ? 0 : ERR_RESOURCE;
    if (!rc) {
        sort_excerpts(self);
        limit_queries(self, counts);
        rc = limit_matches(self, candidates, counts, err);
    }
    free(counts);
    return rc;
}

static bool passes(const struct excerpt_comparison *self, const struct match *match)
{
    return rivals_of(self, match->query, (double)match->bin) <= self->match_rivals &&
           rivals_of_best(self, match->query) <= self->query_rivals;
}

/* Collective. Repeats the first Benjamini-Hochberg step among the exempt queries alone, since the
 * other queries' false candidates have raised its limit. Sets the worst bin that passes. */
static int limit_exempt(const struct search *search, const struct evidence *evidence,
                        const struct matches *candidates, int64_t *worst_bin, struct error *err)
{
    uint64_t *counts = allocate(SCORE_BINS, sizeof *counts, "counts of tests", err);
    if (!counts)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < candidates->count; i++)
        counts[candidates->items[i].bin] += evidence->is_exempt[candidates->items[i].query];
    const int rc = team_sum(search->context->team, 0, counts, SCORE_BINS, err);
    double tests = 0, called = 0;
    for (int64_t q = 0; q < search->queries.shape.count; q++)
        tests += evidence->is_exempt[q] ? evidence->scores[q].tiles : 0;
    *worst_bin = -1;
    for (int32_t bin = 0; bin < SCORE_BINS && !rc; bin++) {
        called += (double)counts[bin];
        if (!limits_fdr(search) ||
            (called > 0 && evidence->p[bin] * tests / called <= search->parameters->fdr))
            *worst_bin = bin;
    }
    free(counts);
    return rc;
}

int verdict_apply(const struct search *search, const struct evidence *evidence,
                  struct matches *candidates, int64_t *unrivalled, struct error *err)
{
    struct excerpt_comparison plain = {search, evidence, .is_relative = false},
                              relative = {search, evidence, .is_relative = true};
    int64_t exempt_bin = -1, count = 0;
    int rc = compare(&plain, candidates, err);
    rc = rc ? rc : compare(&relative, candidates, err);
    rc = rc ? rc : limit_exempt(search, evidence, candidates, &exempt_bin, err);
    for (int64_t i = 0; i < candidates->count && !rc; i++) {
        const struct match *match = &candidates->items[i];
        if (evidence->is_exempt[match->query] ? match->bin <= exempt_bin
                                              : passes(&plain, match) || passes(&relative, match))
            candidates->items[count++] = *match;
    }
    candidates->count = count;
    *unrivalled = max64(plain.unrivalled, relative.unrivalled);
    free(plain.bests);
    free(relative.bests);
    return rc;
}
