#include "algo/search/exact_copies.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "algo/search/subject_reading.h"
#include "core/copy_finder.h"
#include "core/memory.h"
#include "run/checkpoint.h"

/* With free ends a copy may have lost digits in a text file. But a query with few changes, such as
 * a square pulse, has copies by chance in the last bit of a quantised subject. */
static const struct copy_rule FOR_FREE_ENDS = {.slack = 1e-4, .fewest_changes = 16},
                              FOR_WINDOWS = {.slack = 0, .fewest_changes = 1};

/* The name of a part of a checkpoint. One without that part has no replaced queries. */
static const char REPLACED[] = "replaced";

/* For each query; the same on every rank. */
struct exact_copies {
    double *starts; /* of its first copy; INFINITY if it has none */
    bool *is_replaced;
    int64_t replaced; /* how many are */
};

static struct copy_rule rule_of(const struct search *search)
{
    return search->matching.windows ? FOR_WINDOWS : FOR_FREE_ENDS;
}

/* A subject with a decoy is computed from bases, so no query was cut from it. */
bool exact_copies_are_sought(const struct search *search)
{
    const struct matching *matching = &search->matching;
    return !search_tests_significance(search->parameters) && !search->subject->dataset.has_decoy &&
           (matching->windows ? matching->metric.znorm : search->parameters->has_default_norms);
}

double exact_copies_bytes(const struct search *search)
{
    const struct shape *queries = &search->queries.shape;
    const double for_a_query = COPY_FINDER_BYTES + sizeof(double) + sizeof(bool);
    /* A copy is held as it was read, as a window, and in doubles. */
    const double copy = 3.0 * sizeof(double) * (double)(queries->max_length * queries->channels);
    return exact_copies_are_sought(search) ? for_a_query * (double)queries->count + copy : 0;
}

/* Scans these samples, which are read again unless the host holds them. */
static int scan_samples(struct search *search, const struct copy_finder *finder,
                        struct range samples, int64_t page, struct error *err)
{
    const int64_t longest = search->queries.shape.max_length;
    int rc = 0;
    for (struct range part = {0, samples.begin}; part.end < samples.end && !rc;) {
        part = range_from(max64(samples.begin, part.end - longest + 1), max64(page, 2 * longest),
                          samples.end);
        struct recording reread = {0};
        const struct recording *signal = NULL;
        rc = subject_hold(search, part, &reread, &signal, err);
        context_enter(search->context, PHASE_LOAD);
        if (!rc)
            copy_finder_scan(finder, signal, search_threads(search), search->copies->starts);
        free(reread.values);
    }
    return rc;
}

/* The device rules out nearly all of its samples, and the host scans the rest. */
static int scan_marked(struct search *search, const struct copy_finder *finder, struct error *err)
{
    enum { PAGE_VALUES = 1 << 24 };
    const struct recording *whole = &search->whole.recording;
    const int64_t regions = ceil_div(range_size(whole->held), COPY_REGION),
                  longest = search->queries.shape.max_length;
    struct copy_probes probes = {0};
    bool *marks = allocate(regions, sizeof *marks, "an index of the subject", err);
    int rc = marks ? copy_finder_list_probes(finder, &probes, err) : ERR_RESOURCE;
    rc = rc ? rc : whole->on_device->mark_copies(whole->on_device, &probes, marks, err);
    for (int64_t first = 0, end = 0; first < regions && !rc; first = end) {
        while (end < regions && marks[end] == marks[first])
            end++;
        const struct range near = {whole->held.begin + first * COPY_REGION - longest,
                                   whole->held.begin + end * COPY_REGION + longest};
        if (marks[first])
            rc = scan_samples(search, finder, range_overlap(near, whole->held),
                              PAGE_VALUES / whole->channels, err);
    }
    free(probes.items);
    free(marks);
    return rc;
}

/* Collective. */
static int find_starts(struct search *search, struct error *err)
{
    const struct shape *queries = &search->queries.shape;
    double *starts = search->copies->starts;
    for (int64_t q = 0; q < queries->count; q++)
        starts[q] = INFINITY;
    struct copy_finder *finder = NULL;
    int rc = copy_finder_open(&search->queries, search->allotment.records, rule_of(search),
                              search_threads(search), &finder, err);
    if (!rc && search->whole.recording.on_device)
        rc = scan_marked(search, finder, err);
    else if (!rc)
        rc = scan_samples(search, finder, allotment_held(&search->allotment, queries->max_length),
                          search->page_samples ? search->page_samples : INT64_MAX, err);
    copy_finder_close(finder);
    for (int64_t first = 0; first < queries->count; first += INT_MAX)
        rc = team_min(search->context->team, rc, starts + first,
                      (int)min64(queries->count - first, INT_MAX), err);
    return rc;
}

/* Collective. In each query group, the rank whose share has the copy's position hands it out. */
static int replace(struct search *search, int64_t query, struct error *err)
{
    struct series_set *queries = &search->queries;
    const int64_t length = shape_length(&queries->shape, query),
                  count = length * queries->shape.channels;
    const int64_t start = (int64_t)search->copies->starts[query];
    double *values = allocate(count, sizeof *values, "a query", err);
    if (!values)
        return ERR_RESOURCE;
    int rc = 0;
    if (range_holds(search->allotment.share,
                    search->matching.windows ? start : start + length - 1)) {
        struct recording reread = {0};
        const struct recording *signal = NULL;
        void *window = series_values(queries, query);
        rc = subject_hold(search, (struct range){start, start + length}, &reread, &signal, err);
        if (!rc)
            recording_window(signal, start, length, search->matching.metric.znorm, window);
        for (int64_t i = 0; i < count; i++)
            values[i] = sample_at(queries->precision, window, i);
        free(reread.values);
    }
    for (int64_t first = 0; first < count; first += INT_MAX)
        rc = team_sum_disjoint(context_group(search->context), rc, values + first,
                               (int)min64(count - first, INT_MAX), err);
    if (!rc)
        series_set_store(queries, query, values);
    search->copies->is_replaced[query] = true;
    search->copies->replaced++;
    free(values);
    return rc;
}

int exact_copies_open(struct search *search, struct error *err)
{
    if (!exact_copies_are_sought(search))
        return 0;
    const int64_t count = search->queries.shape.count;
    struct exact_copies *self = search->copies = allocate(1, sizeof *self, "queries", err);
    if (!self)
        return ERR_RESOURCE;
    self->starts = allocate(count, sizeof *self->starts, "queries", err);
    self->is_replaced = allocate(count, sizeof *self->is_replaced, "queries", err);
    int rc = self->starts && self->is_replaced ? find_starts(search, err) : ERR_RESOURCE;
    if (rc || context_is_dry(search->context))
        return rc;
    int64_t size = count * (int64_t)sizeof *self->is_replaced;
    rc = checkpoint_read(search->context, REPLACED, self->is_replaced, &size, err);
    const bool replaces_all = search->matching.windows && !checkpoint_has_resumed(search->context);
    for (int64_t q = 0; q < count && !rc; q++)
        if (isfinite(self->starts[q]) && (replaces_all || self->is_replaced[q]))
            rc = replace(search, q, err);
    return rc;
}

static bool is_unsettled(const struct search *search, int64_t query)
{
    return isfinite(search->copies->starts[query]) && !search->copies->is_replaced[query];
}

static int check_copy(struct search *search, const struct match *match, bool *is_copy,
                      struct error *err)
{
    *is_copy = false;
    if (range_size(match->span) != shape_length(&search->queries.shape, match->query))
        return 0;
    struct recording reread = {0};
    const struct recording *signal = NULL;
    const int rc = subject_hold(search, match->span, &reread, &signal, err);
    *is_copy = !rc && copy_is_at(signal, match->span.begin, &search->queries, match->query,
                                 rule_of(search));
    free(reread.values);
    return rc;
}

/* Sets this rank's best match for each unsettled query of the round. Its id is twice its end, which
 * keeps the order of matches, plus 1 if it is a copy. */
static int list_best(const struct query_batch *batch, struct neighbor *best, struct error *err)
{
    const struct match *first = batch->found.items;
    topk_clear(best, range_size(batch->round));
    for (int64_t i = 0; i < batch->found.count; i++) {
        const struct match *match = first + i;
        if (is_unsettled(batch->search, match->query))
            topk_offer(&best[match->query - batch->round.begin], 1,
                       (struct neighbor){match->cost, 2 * match->span.end, 0});
    }
    int rc = 0;
    for (int64_t i = 0; i < batch->found.count && !rc; i++) {
        struct neighbor *own = &best[first[i].query - batch->round.begin];
        bool is_copy = false;
        if (own->id == 2 * first[i].span.end)
            rc = check_copy(batch->search, first + i, &is_copy, err);
        own->id += is_copy;
    }
    return rc;
}

int exact_copies_correct(const struct query_batch *batch, bool *has_replaced, struct error *err)
{
    struct search *search = batch->search;
    const struct range round = batch->round;
    bool has_unsettled = false;
    *has_replaced = false;
    for (int64_t q = round.begin; q < round.end && search->copies; q++)
        has_unsettled |= is_unsettled(search, q);
    if (!has_unsettled || search->matching.windows)
        return 0;
    struct neighbor *best = allocate(range_size(round), sizeof *best, "a batch of queries", err);
    if (!best)
        return ERR_RESOURCE;
    int rc = list_best(batch, best, err);
    context_enter(search->context, PHASE_REDUCE);
    rc = team_merge_topk(search->context->team, rc, best, range_size(round), 1, err);
    for (int64_t q = round.begin; q < round.end && !rc; q++) {
        const int64_t id = best[q - round.begin].id;
        if (is_unsettled(search, q) && (id == NO_NEIGHBOR || id % 2 == 0)) {
            rc = replace(search, q, err);
            *has_replaced = true;
        }
    }
    context_enter(search->context, PHASE_COMPUTE);
    free(best);
    return rc;
}

int exact_copies_save(const struct search *search, struct error *err)
{
    const struct exact_copies *self = search->copies;
    return self && self->replaced > 0
               ? checkpoint_put(search->context, REPLACED, self->is_replaced,
                                search->queries.shape.count * (int64_t)sizeof *self->is_replaced,
                                err)
               : 0;
}

void exact_copies_report(const struct search *search)
{
    const struct exact_copies *self = search->copies;
    if (!self || self->replaced == 0 || search->matching.windows)
        return;
    search->figures->rescaled_queries = self->replaced;
    int64_t first = 0;
    while (!self->is_replaced[first])
        first++;
    context_warn(search->context,
                 "query %" PRId64
                 "%s is a copy of part of the subject, but missed it when scaled by itself, "
                 "so it was scaled as that part is; --query-norm each prevents that, and --method "
                 "window --znorm "
                 "treats all queries alike",
                 first, self->replaced > 1 ? " (the first of rescaled_queries)" : "");
}

void exact_copies_close(struct search *search)
{
    if (search->copies) {
        free(search->copies->starts);
        free(search->copies->is_replaced);
    }
    free(search->copies);
    search->copies = NULL;
}
