/* Along a chain of settings (core/parameter_grid.h), positions count from the end with the highest
 * costs, such as radius 0. So a pair's cost at one position is a lower bound at all earlier ones,
 * and a query whose list is the same at two positions has that list at every position between.
 * Intervals of positions are bisected, and only pairs that could enter a list are computed. The
 * first bounds are those at the last position, where a GPU's screen may stand in for the costs.
 *
 * The costs of long series fall at nearly every radius, so exact lists take time cubic in the
 * length. Their order changes far more rarely. If only that is wanted, an interval is also settled
 * once no neighbour's range of costs in it overlaps another's. */
#include "kernels/grid_search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* For each query, the series that may be in its list somewhere in an interval of positions. */
struct candidates {
    int64_t *starts, *ends; /* of each query's; the last of `starts` is the room of all */
    int64_t *members;
    double *bounds;
};

/* A GPU computes a pair in about the time that the host takes to look at it, so threads share the
 * queries of every large set of candidates. */
enum { CANDIDATES_FOR_A_THREAD = 1 << 13 };

struct chain_search {
    struct engine *engine;
    const struct batch *batch;
    const struct parameter_grid *grid;
    int64_t queries, first_setting; /* of the chain */
    int threads;
    uint64_t *pairs;
    /* The pairs of one call of compare_listed, which writes their costs over `bounds`. */
    struct candidates chosen;
    struct error *err;
};

static int64_t setting_at(const struct chain_search *search, int64_t position)
{
    const struct parameter_grid *grid = search->grid;
    return search->first_setting + (grid->costs_rise ? grid->chain - 1 - position : position);
}

static void tune_to(const struct chain_search *search, int64_t position)
{
    parameter_grid_apply(search->grid, setting_at(search, position), &search->engine->metric);
}

/* Whether the costs of a pair are ordered along the chain as they are, to the bit. */
static bool is_exact(const struct chain_search *search)
{
    return search->grid->relative_allowance == 0;
}

/* A cost as a lower bound, which may be compared with the limits of any position. */
static double as_bound(const struct chain_search *search, double cost, int64_t position)
{
    return cost / parameter_grid_scale(search->grid, setting_at(search, position));
}

/* A cost as a limit on such bounds. */
static double as_limit(const struct chain_search *search, double cost, int64_t position)
{
    const struct parameter_grid *grid = search->grid;
    return as_bound(search, (cost + grid->absolute_allowance) * (1 + grid->relative_allowance),
                    position);
}

static struct neighbor *list_at(const struct chain_search *search, int64_t query, int64_t position)
{
    return search->batch->lists +
           (query * search->grid->count + setting_at(search, position)) * search->batch->k;
}

/* The limit that a query's finished list at `position` sets for that and all later positions. */
static double limit_at(const struct chain_search *search, int64_t query, int64_t position)
{
    return as_limit(search, list_at(search, query, position)[search->batch->k - 1].cost, position);
}

static struct range candidates_of(const struct candidates *set, int64_t query)
{
    return (struct range){set->starts[query], set->ends[query]};
}

static int threads_for(const struct chain_search *search, const struct candidates *set)
{
    return (int)clamp64(set->starts[search->queries] / CANDIDATES_FOR_A_THREAD, 1, search->threads);
}

static int make_ranges(const struct chain_search *search, struct candidates *set)
{
    set->starts = allocate(2 * search->queries + 1, sizeof *set->starts, "candidates", search->err);
    set->ends = set->starts ? set->starts + search->queries + 1 : NULL;
    return set->starts ? 0 : ERR_RESOURCE;
}

static int make_room(const struct chain_search *search, int64_t count, struct candidates *set)
{
    set->members = allocate(count, sizeof *set->members, "candidates", search->err);
    set->bounds = allocate(count, sizeof *set->bounds, "candidates", search->err);
    return set->members && set->bounds ? 0 : ERR_RESOURCE;
}

static int make_candidates(const struct chain_search *search, int64_t count, struct candidates *set)
{
    const int rc = make_ranges(search, set);
    return rc ? rc : make_room(search, count, set);
}

/* In: each query's count, in `ends`. Out: its range, with no gaps between. Returns the total. */
static int64_t lay_out(const struct chain_search *search, const struct candidates *set)
{
    for (int64_t q = 0; q < search->queries; q++)
        set->starts[q + 1] = set->ends[q] += set->starts[q];
    return set->starts[search->queries];
}

static void free_candidates(struct candidates *set)
{
    free(set->starts);
    free(set->members);
    free(set->bounds);
}

static struct neighbor candidate_at(const struct chain_search *search, const struct candidates *set,
                                    int64_t i)
{
    return (struct neighbor){set->bounds[i], search->engine->shard->first_id + set->members[i], 0};
}

static bool are_equal(const struct neighbor *first, const struct neighbor *last, int64_t k)
{
    for (int64_t i = 0; i < k; i++)
        if (first[i].id != last[i].id || first[i].cost != last[i].cost)
            return false;
    return true;
}

/* Whether the same series make up the list, in the same order, at every position between those of
 * two lists. `own` are the query's candidates in `set`. */
static bool keeps_order(const struct chain_search *search, const struct neighbor *first,
                        const struct neighbor *last, const struct candidates *set, struct range own)
{
    const int64_t k = search->batch->k;
    for (int64_t i = 0; i < k; i++)
        if (first[i].id != last[i].id || (i > 0 && neighbor_precedes(last[i], first[i - 1])))
            return false;
    int64_t contenders = 0; /* the list's own series are among them */
    for (int64_t i = own.begin; i < own.end && contenders <= k; i++)
        contenders += !neighbor_precedes(first[k - 1], candidate_at(search, set, i));
    return contenders <= k;
}

/* Fills in the lists between two positions if those at both decide them. */
static bool settle(const struct chain_search *search, int64_t query, int64_t low, int64_t high,
                   const struct candidates *set, struct range own)
{
    int64_t k = search->batch->k;
    const struct neighbor *first = list_at(search, query, low),
                          *last = list_at(search, query, high);
    if (!are_equal(first, last, k) &&
        !(search->batch->wants_only_order && keeps_order(search, first, last, set, own)))
        return false;
    for (int64_t position = low + 1; position < high; position++)
        memcpy(list_at(search, query, position), first, (size_t)k * sizeof *first);
    return true;
}

/* Whether a query's lists between two positions are still unknown, after settling what can be. */
static bool is_open(const struct chain_search *search, const struct candidates *set, int64_t query,
                    int64_t low, int64_t high)
{
    const struct range own = candidates_of(set, query);
    return range_size(own) > 0 && high - low > 1 &&
           !(is_exact(search) && settle(search, query, low, high, set, own));
}

/* Copies a query's candidates whose bound is within `limit`. `to` may be `from`. */
static void keep_within(const struct candidates *from, int64_t query, double limit,
                        const struct candidates *to)
{
    const struct range own = candidates_of(from, query);
    int64_t end = to->starts[query];
    for (int64_t i = own.begin; i < own.end; i++) {
        if (from->bounds[i] <= limit) {
            to->members[end] = from->members[i];
            to->bounds[end++] = from->bounds[i];
        }
    }
    to->ends[query] = end;
}

/* Keeps the candidates that could enter a list at a position between `low` and `high`, and says
 * whether there are any. */
static bool narrow_down(const struct chain_search *search, const struct candidates *set,
                        int64_t low, int64_t high)
{
    int64_t kept = 0;
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, set)) reduction(+ : kept)
    for (int64_t q = 0; q < search->queries; q++) {
        if (is_open(search, set, q, low, high))
            keep_within(set, q, limit_at(search, q, low), set);
        else
            set->ends[q] = set->starts[q];
        kept += range_size(candidates_of(set, q));
    }
    return kept > 0;
}

/* As narrow_down, but into a new set. Free that even on failure. */
static int copy_narrowed(const struct chain_search *search, const struct candidates *from,
                         int64_t low, int64_t high, struct candidates *to)
{
    if (make_ranges(search, to))
        return ERR_RESOURCE;
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, from))
    for (int64_t q = 0; q < search->queries; q++) {
        const double limit = limit_at(search, q, low);
        const int64_t end = is_open(search, from, q, low, high) ? from->ends[q] : 0;
        int64_t count = 0;
        for (int64_t i = from->starts[q]; i < end; i++)
            count += from->bounds[i] <= limit;
        to->ends[q] = count;
    }
    if (make_room(search, lay_out(search, to), to))
        return ERR_RESOURCE;
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, to))
    for (int64_t q = 0; q < search->queries; q++)
        if (range_size(candidates_of(to, q)) > 0)
            keep_within(from, q, limit_at(search, q, low), to);
    return 0;
}

static bool is_wanted(const struct candidates *set, const double *fresh, int64_t i, double limit)
{
    return set->bounds[i] <= limit && isnan(fresh[i]);
}

/* Lists in `search->chosen` the candidates that have no `fresh` cost yet, and whose bound is within
 * their query's limit. Returns their number. */
static int64_t choose_within(const struct chain_search *search, const struct candidates *set,
                             const double *limits, const double *fresh)
{
    const struct candidates *chosen = &search->chosen;
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, set))
    for (int64_t q = 0; q < search->queries; q++) {
        int64_t count = 0;
        for (int64_t i = set->starts[q]; i < set->ends[q]; i++)
            count += is_wanted(set, fresh, i, limits[q]);
        chosen->ends[q] = count;
    }
    const int64_t total = lay_out(search, chosen);
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, set))
    for (int64_t q = 0; q < search->queries; q++)
        for (int64_t i = set->starts[q], at = chosen->starts[q]; at < chosen->ends[q]; i++)
            if (is_wanted(set, fresh, i, limits[q]))
                chosen->members[at++] = set->members[i];
    return total;
}

/* Computes the candidates that choose_within lists, and offers them to their queries' heaps at this
 * position. */
static int compute_within(const struct chain_search *search, const struct candidates *set,
                          const double *limits, int64_t position, double *fresh)
{
    const struct candidates *chosen = &search->chosen;
    const int64_t count = choose_within(search, set, limits, fresh);
    if (count == 0)
        return 0;
    struct engine *engine = search->engine;
    tune_to(search, position);
    *search->pairs += (uint64_t)count;
    const struct pair_list pairs = {search->batch->queries, chosen->starts, chosen->members,
                                    chosen->bounds};
    const int rc = engine->backend->compare_listed(engine, &pairs, search->err);
    if (rc)
        return rc;
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, set))
    for (int64_t q = 0; q < search->queries; q++) {
        for (int64_t i = set->starts[q], at = chosen->starts[q]; at < chosen->ends[q]; i++) {
            if (is_wanted(set, fresh, i, limits[q])) {
                fresh[i] = chosen->bounds[at];
                topk_offer(list_at(search, q, position), search->batch->k,
                           candidate_at(search, chosen, at++));
            }
        }
    }
    return 0;
}

static int compare_neighbors(const void *a, const void *b)
{
    const struct neighbor *x = a, *y = b;
    return neighbor_precedes(*y, *x) - neighbor_precedes(*x, *y);
}

/* A candidate whose cost at position `low` equals its bound has that cost at `middle` too. Offers
 * those to their heaps, and marks every other as having no `fresh` cost. */
static void take_unchanged(const struct chain_search *search, const struct candidates *set,
                           int64_t low, int64_t middle, double *fresh)
{
    const int64_t k = search->batch->k;
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, set))
    for (int64_t q = 0; q < search->queries; q++) {
        const struct neighbor *known = list_at(search, q, low);
        for (int64_t i = set->starts[q]; i < set->ends[q]; i++) {
            const struct neighbor candidate = candidate_at(search, set, i);
            const bool is_known =
                candidate.cost >= known->cost && is_exact(search) &&
                bsearch(&candidate, known, (size_t)k, sizeof candidate, compare_neighbors);
            fresh[i] = is_known ? candidate.cost : NAN;
            if (is_known)
                topk_offer(list_at(search, q, middle), k, candidate);
        }
    }
}

static bool has_candidates(const struct candidates *set, int64_t query)
{
    return set->starts[query] < set->ends[query];
}

/* Finds the lists at position `middle`, which may be the end of the interval. The nearest
 * neighbours at the end are computed first, since their costs give the limit that rules out most
 * other candidates. */
static int solve_at(const struct chain_search *search, const struct candidates *set,
                    struct range interval, int64_t middle, double *fresh)
{
    double *limits = allocate(search->queries, sizeof *limits, "candidates", search->err);
    if (!limits)
        return ERR_RESOURCE;
    for (int64_t q = 0; q < search->queries; q++) {
        if (has_candidates(set, q)) {
            limits[q] = limit_at(search, q, interval.end);
            topk_clear(list_at(search, q, middle), search->batch->k);
        }
    }
    take_unchanged(search, set, interval.begin, middle, fresh);
    int rc = compute_within(search, set, limits, middle, fresh);
    for (int64_t q = 0; q < search->queries; q++)
        if (has_candidates(set, q))
            limits[q] = fmin(as_limit(search, list_at(search, q, middle)->cost, middle),
                             limit_at(search, q, interval.begin));
    rc = rc ? rc : compute_within(search, set, limits, middle, fresh);
    for (int64_t q = 0; q < search->queries; q++)
        if (has_candidates(set, q))
            topk_sort_heap(list_at(search, q, middle), search->batch->k);
    free(limits);
    return rc;
}

/* Replaces bounds with the `fresh` costs at `position`, where there are any. */
static void raise_bounds(const struct chain_search *search, const struct candidates *set,
                         const double *fresh, int64_t position)
{
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, set))
    for (int64_t q = 0; q < search->queries; q++)
        for (int64_t i = set->starts[q]; i < set->ends[q]; i++)
            if (!isnan(fresh[i]))
                set->bounds[i] = as_bound(search, fresh[i], position);
}

/* Costs just before `high` bound the rest of the interval nearly as well as those in its middle,
 * and far fewer pairs need them. So a short chain is split at three quarters. All radii are too
 * many for the further steps that this takes. */
static int64_t split_point(const struct chain_search *search, int64_t low, int64_t high)
{
    return high - max64((high - low + 1) / (search->grid->is_every_radius ? 2 : 4), 1);
}

/* Finds the lists between two positions whose own lists are known. Overwrites `set`. */
// NOLINTNEXTLINE(misc-no-recursion): each level at least halves the interval
static int solve_between(const struct chain_search *search, const struct candidates *set,
                         int64_t low, int64_t high)
{
    int rc = 0;
    while (!rc && narrow_down(search, set, low, high)) {
        const int64_t middle = split_point(search, low, high);
        struct candidates later = {0};
        double *fresh =
            allocate(set->starts[search->queries], sizeof *fresh, "candidates", search->err);
        rc = fresh ? solve_at(search, set, (struct range){low, high}, middle, fresh) : ERR_RESOURCE;
        rc = rc ? rc : copy_narrowed(search, set, middle, high, &later);
        if (!rc)
            raise_bounds(search, set, fresh, middle);
        free(fresh);
        rc = rc ? rc : solve_between(search, &later, middle, high);
        free_candidates(&later);
        high = middle;
    }
    return rc;
}

/* Finds the lists at the last position, where `set` has its bounds. The least bounds are those
 * lists if they are costs, and otherwise tell solve_at which pairs to compute first. */
static int solve_last(const struct chain_search *search, const struct candidates *set,
                      bool are_costs)
{
    const int64_t last = search->grid->chain - 1, count = set->starts[search->queries];
#pragma omp parallel for schedule(guided) num_threads(threads_for(search, set))
    for (int64_t q = 0; q < search->queries; q++) {
        for (int64_t i = set->starts[q]; i < set->ends[q]; i++)
            topk_offer(list_at(search, q, last), search->batch->k, candidate_at(search, set, i));
        if (has_candidates(set, q))
            topk_sort_heap(list_at(search, q, last), search->batch->k);
    }
    if (are_costs)
        return 0;
    double *fresh = allocate(count, sizeof *fresh, "candidates", search->err);
    const int rc =
        fresh ? solve_at(search, set, (struct range){0, last}, last, fresh) : ERR_RESOURCE;
    if (!rc)
        raise_bounds(search, set, fresh, last);
    free(fresh);
    return rc;
}

/* Finds the lists at one position without the help of any other. */
static int solve_in_full(const struct chain_search *search, int64_t position)
{
    struct batch all = *search->batch;
    all.columns = (struct range){0, search->engine->shard->shape.count};
    all.costs = NULL;
    all.limits = NULL; /* a shard in tiles gives one for each position, not for each query */
    all.lists =
        allocate(search->queries * all.k, sizeof *all.lists, "lists of neighbours", search->err);
    tune_to(search, position);
    *search->pairs += (uint64_t)(search->queries * all.columns.end);
    int rc = all.lists ? search->engine->backend->compare(search->engine, &all, search->err)
                       : ERR_RESOURCE;
    for (int64_t q = 0; q < search->queries && !rc; q++)
        memcpy(list_at(search, q, position), all.lists + q * all.k,
               (size_t)all.k * sizeof *all.lists);
    free(all.lists);
    return rc;
}

/* Lists a batch's candidates from all its costs, for a back end that cannot list them itself. */
static int list_from_costs(const struct chain_search *search, struct batch batch)
{
    struct candidate_lists *out = batch.candidates;
    struct order order;
    batch.candidates = NULL;
    batch.costs = search->chosen.bounds;
    out->are_costs = true;
    int rc = order_by_length(&search->engine->shard->shape, batch.columns, &order, search->err);
    rc = rc ? rc : search->engine->backend->compare(search->engine, &batch, search->err);
    for (int64_t q = 0; q < batch.queries->shape.count && !rc; q++) {
        const int64_t first = q * batch.columns.end;
        int64_t at = first;
        for (int64_t i = 0; i < batch.columns.end; i++) {
            const int64_t member = out->members[at] = order_at(&order, i);
            out->bounds[at] = batch.costs[first + member];
            at += out->bounds[at] <= batch.limits[q] && !batch_excludes(&batch, q, member);
        }
        out->counts[q] = at - first;
    }
    free(order.indices);
    return rc;
}

/* Lists the series whose bound at the last position is within the k-th cost at position 0, for the
 * queries in `rows`. No other can be a neighbour at any position. */
static int list_candidates(const struct chain_search *search, struct range rows,
                           struct candidate_lists *out)
{
    struct engine *engine = search->engine;
    const struct batch *whole = search->batch;
    struct series_set queries = {0};
    double *limits = allocate(range_size(rows), sizeof *limits, "candidates", search->err);
    int rc = limits ? series_set_view(&queries, whole->queries, rows, search->err) : ERR_RESOURCE;
    for (int64_t q = rows.begin; q < rows.end && !rc; q++)
        limits[q - rows.begin] = limit_at(search, q, 0);
    const struct batch batch = {&queries,
                                {0, engine->shard->shape.count},
                                whole->query_folds ? whole->query_folds + rows.begin : NULL,
                                whole->shard_folds,
                                whole->fold_margin,
                                whole->k,
                                .limits = limits,
                                .candidates = out};
    tune_to(search, search->grid->chain - 1);
    *search->pairs += (uint64_t)(range_size(rows) * batch.columns.end);
    if (!rc)
        rc = engine->backend->lists_candidates
                 ? engine->backend->compare(engine, &batch, search->err)
                 : list_from_costs(search, batch);
    series_set_free(&queries);
    free(limits);
    return rc;
}

/* Fills `set` for the queries from *next on, until it holds half of `room`, and advances *next.
 * Every pair could be a candidate, so each call takes only the queries whose pairs would all fit.
 */
static int gather_candidates(const struct chain_search *search, const struct candidates *set,
                             int64_t room, int64_t *next, bool *are_costs)
{
    enum { WHOLE_TILES = 32 }; /* of queries, for both streams of a GPU's screen */
    const int64_t columns = search->engine->shard->shape.count;
    int64_t used = 0;
    int rc = 0;
    memset(set->ends, 0, (size_t)search->queries * sizeof *set->ends);
    while (!rc && *next < search->queries && used <= min64(room / 2, room - columns)) {
        int64_t fitting = (room - used) / columns;
        if (fitting > WHOLE_TILES && fitting < search->queries - *next)
            fitting -= fitting % WHOLE_TILES;
        const struct range rows = range_from(*next, fitting, search->queries);
        struct candidate_lists found = {set->ends + rows.begin, set->members + used,
                                        set->bounds + used, true};
        rc = list_candidates(search, rows, &found);
        for (int64_t i = 0; i < range_size(rows) && !rc; i++) {
            const size_t count = (size_t)found.counts[i];
            memmove(set->members + used, found.members + i * columns, count * sizeof *set->members);
            memmove(set->bounds + used, found.bounds + i * columns, count * sizeof *set->bounds);
            used += found.counts[i];
        }
        *are_costs = *are_costs && found.are_costs;
        *next = rows.end;
    }
    (void)lay_out(search, set);
    return rc;
}

/* `all` has room for `room` candidates. */
static int solve_chain(const struct chain_search *search, const struct candidates *all,
                       int64_t room)
{
    int rc = solve_in_full(search, 0);
    for (int64_t next = 0; room > 0 && next < search->queries && !rc;) {
        bool are_costs = true;
        rc = gather_candidates(search, all, room, &next, &are_costs);
        rc = rc ? rc : solve_last(search, all, are_costs);
        rc = rc ? rc : solve_between(search, all, 0, search->grid->chain - 1);
    }
    return rc;
}

int engine_compare_grid(struct engine *engine, const struct batch *batch,
                        const struct parameter_grid *grid, int threads, uint64_t *pairs,
                        struct error *err)
{
    const int64_t count = engine->shard->shape.count, queries = batch->queries->shape.count;
    const int64_t held = batch->most_held_pairs ? batch->most_held_pairs : queries * count;
    const int64_t room = grid->chain > 1 ? clamp64(held, count, queries * count) : 0;
    struct chain_search search = {engine, batch, grid, queries, .threads = threads, .err = err};
    struct candidates all = {0};
    search.pairs = pairs;
    topk_clear(batch->lists, queries * grid->count * batch->k);
    int rc = make_candidates(&search, room, &search.chosen);
    rc = rc ? rc : make_candidates(&search, room, &all);
    for (; search.first_setting < grid->count && !rc; search.first_setting += grid->chain)
        rc = solve_chain(&search, &all, room);
    free_candidates(&all);
    free_candidates(&search.chosen);
    return rc;
}
