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
            all[i] = (struct neighbor){(double)random_between(&random, 0, 5), i * 37 % MOST};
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

TEST(removing_an_id_keeps_the_order)
{
    struct neighbor list[] = {{0, 2}, {0, 5}, {1, 3}};
    topk_remove(list, 3, 9);
    assert_int_equal(list[1].id, 5);
    topk_remove(list, 3, 5);
    assert_int_equal(list[0].id, 2);
    assert_int_equal(list[1].id, 3);
}

TEST(a_tied_vote_goes_to_the_tied_class_with_the_nearest_member)
{
    static const char *const names[] = {"z", "b", "a", "a", "b"};
    static const char *const winners[] = {"z", "z", "z", "a", "b"};
    struct labels labels = {0};
    struct neighbor list[COUNT_OF(names)];
    struct error err;
    double tally[3] = {0};
    for (int i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(labels_append(&labels, text_of(names[i]), &err), 0);
        list[i] = (struct neighbor){i, i};
    }
    for (int k = 1; k <= COUNT_OF(names); k++)
        assert_string_equal(labels.names[vote(list, k, &labels, tally)], winners[k - 1]);
    labels_free(&labels);
}

RUN_TESTS(cmocka_unit_test(any_split_merges_to_the_sorted_whole),
          cmocka_unit_test(removing_an_id_keeps_the_order),
          cmocka_unit_test(a_tied_vote_goes_to_the_tied_class_with_the_nearest_member))
