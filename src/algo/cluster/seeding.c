#include "algo/cluster/seeding.h"

#include <math.h>

#include "core/memory.h"

enum { MOST_TRIALS = 32 };

int seeding_trials(int64_t centers)
{
    return (int)min64(2 + (int64_t)log((double)centers), MOST_TRIALS);
}

/* Collective. Gives the series with the highest cost to its centre; of several, the first. */
static int find_farthest(const struct members *members, struct neighbor *farthest,
                         struct error *err)
{
    struct context *context = members_context(members);
    topk_clear(farthest, 1);
    for (int64_t i = 0; i < members_count(members); i++)
        if (-members->nearest[i].cost < farthest->cost)
            *farthest = (struct neighbor){-members->nearest[i].cost,
                                          members->comparison.shard.ids.begin + i, 0};
    const int rc = team_merge_topk(context->team, 0, farthest, 1, 1, err);
    farthest->cost = -farthest->cost;
    return rc;
}

/* Turns costs into integers, of which those of all series add up to less than 2^63. */
struct weighing {
    double highest_cost, highest_weight;
};

static uint64_t weight_of(struct weighing weighing, double cost)
{
    return (uint64_t)(int64_t)(cost / weighing.highest_cost * weighing.highest_weight);
}

/* Collective. Draws `count` series in proportion to their weights. */
static int draw(const struct members *members, struct weighing weighing, struct random random,
                uint64_t *ids, int count, struct error *err)
{
    const struct context *context = members_context(members);
    const struct partition partition = context->partition;
    uint64_t *totals = allocate(partition.shards, sizeof *totals, "the shards' weights", err);
    if (!totals)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < members_count(members); i++)
        totals[partition.shard] += weight_of(weighing, members->nearest[i].cost);
    const int rc = team_sum(context->team, 0, totals, partition.shards, err);
    uint64_t total = 0, before = 0;
    for (int shard = 0; shard < partition.shards; shard++) {
        before += shard < partition.shard ? totals[shard] : 0;
        total += totals[shard];
    }
    for (int trial = 0; trial < count && total > 0; trial++) {
        const uint64_t place = random_bits(&random) % total;
        if (place < before || place - before >= totals[partition.shard])
            continue;
        int64_t i = 0;
        for (uint64_t end = before; end <= place; i++)
            end += weight_of(weighing, members->nearest[i].cost);
        ids[trial] = (uint64_t)(members->comparison.shard.ids.begin + i - 1);
    }
    free(totals);
    return team_sum(context->team, rc, ids, count, err);
}

/* Collective. Sets *best to the trial that would leave the least total weight. */
static int choose_trial(const struct members *members, struct weighing weighing,
                        const double *costs, int trials, int *best, struct error *err)
{
    uint64_t totals[MOST_TRIALS] = {0};
    for (int trial = 0; trial < trials; trial++)
        for (int64_t i = 0; i < members_count(members); i++, costs++)
            totals[trial] += weight_of(
                weighing, *costs < members->nearest[i].cost ? *costs : members->nearest[i].cost);
    const int rc = team_sum(members_context(members)->team, 0, totals, trials, err);
    for (int trial = 0; trial < trials; trial++)
        *best = totals[trial] < totals[*best] ? trial : *best;
    return rc;
}

/* Collective. Makes the best of these series a centre. */
static int add_best(struct members *members, struct weighing weighing, const uint64_t *ids,
                    int trials, struct centers *centers, int64_t center, struct error *err)
{
    struct shape room = members->room;
    room.count = trials;
    struct centers drawn = {0};
    int best = 0;
    double *costs = allocate(trials * members_count(members), sizeof *costs, "costs", err);
    int rc = costs ? centers_create(&drawn, &room, centers->set.precision, err) : ERR_RESOURCE;
    for (int trial = 0; trial < trials && !rc; trial++)
        rc = members_take_series(members, (int64_t)ids[trial], &drawn, trial, err);
    rc = rc ? rc : members_compare(members, &drawn.set, costs, err);
    rc = rc || trials == 1 ? rc : choose_trial(members, weighing, costs, trials, &best, err);
    if (!rc) {
        centers_put(centers, center, &drawn.set, best);
        members_offer(members, center, costs + best * members_count(members));
    }
    centers_free(&drawn);
    free(costs);
    return rc;
}

static int add_series(struct members *members, int64_t id, struct centers *centers, int64_t center,
                      struct error *err)
{
    return add_best(members, (struct weighing){0}, &(uint64_t){(uint64_t)id}, 1, centers, center,
                    err);
}

int seeding_add_center(struct members *members, struct random random, struct centers *centers,
                       int64_t center, struct error *err)
{
    const int64_t count = members_shape(members)->count;
    if (center == 0) {
        topk_clear(members->nearest, members_count(members));
        return add_series(members, random_between(&random, 0, count - 1), centers, 0, err);
    }
    struct neighbor farthest;
    int rc = find_farthest(members, &farthest, err);
    if (rc || farthest.cost == 0) /* every series equals a centre, so this one stays empty */
        return rc ? rc : members_take_series(members, farthest.id, centers, center, err);
    const struct weighing weighing = {farthest.cost, 0x1p62 / (double)count};
    const int trials = seeding_trials(members->room.count);
    uint64_t ids[MOST_TRIALS] = {0};
    rc = draw(members, weighing, random, ids, trials, err);
    return rc ? rc : add_best(members, weighing, ids, trials, centers, center, err);
}

/* A new centre keeps at least its own series, so each is replaced at most once. It may take all
 * members of another, so the search starts again. */
int seeding_fill_empty(struct members *members, struct centers *centers, struct error *err)
{
    int rc = 0;
    for (int64_t center = 0; center < members->room.count && !rc;) {
        if (members->sizes[center] > 0) {
            center++;
            continue;
        }
        struct neighbor farthest;
        if ((rc = find_farthest(members, &farthest, err)) || farthest.cost == 0)
            break;
        rc = add_series(members, farthest.id, centers, center, err);
        rc = rc ? rc : members_total(members, err);
        center = 0;
    }
    return rc;
}
