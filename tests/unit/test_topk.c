#include <math.h>
#include <stdlib.h>

#include "core/range.h"
#include "core/topk.h"
#include "core/vote.h"
#include "tests/unit/unit.h"

enum { MOST = 64 };

static int ascending(const void *left, const void *right)
{
    const struct neighbor *a = left, *b = right;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

TEST(any_split_merges_to_the_sorted_whole)
{
    struct random random = random_start(1, 0);
    for (int round = 0; round < 2000; round++) {
        struct neighbor all[MOST], best[MOST], part[MOST];
        int64_t count = random_between(&random, 0, MOST), k = random_between(&random, 1, MOST);
        topk_clear(all, MOST);
        for (int64_t i = 0; i < count; i++)
            all[i] = (struct neighbor){(double)random_between(&random, 0, 5), i * 37 % MOST, i};
        topk_clear(best, k);
        for (struct range shard = {0, 0}; shard.end < count;) {
            shard = range_from(shard.end, random_between(&random, 0, 20), count);
            topk_clear(part, k);
            for (int64_t i = shard.begin; i < shard.end; i++)
                topk_offer(part, k, all[i]);
            topk_sort_heap(part, k);
            topk_merge(best, k, part, round % 2 ? k : min64(k, range_size(shard)));
        }
        qsort(all, MOST, sizeof *all, ascending);
        assert_memory_equal(best, all, (size_t)k * sizeof *best);
    }
}

TEST(a_tied_vote_goes_to_the_tied_class_with_the_nearest_member)
{
    static const char *const names[] = {"z", "b", "a", "a", "b"};
    static const char *const winners[] = {"z", "z", "z", "a", "b"};
    struct labels labels = {0};
    struct neighbor list[COUNT_OF(names)];
    const struct metric metric = {0};
    struct error err;
    double tally[3] = {0};
    for (int i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(labels_append(&labels, text_of(names[i]), &err), 0);
        list[i] = (struct neighbor){i, i, 0};
    }
    for (int k = 1; k <= COUNT_OF(names); k++)
        assert_string_equal(
            labels.names[vote(
                &(struct ballot){.metric = &metric, .labels = &labels, .tally = tally}, list, k)],
            winners[k - 1]);
    labels_free(&labels);
}

RUN_TESTS(cmocka_unit_test(any_split_merges_to_the_sorted_whole),

          cmocka_unit_test(a_tied_vote_goes_to_the_tied_class_with_the_nearest_member))
