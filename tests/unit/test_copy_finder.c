/* The finder's index against trying every window. */
#include <math.h>
#include <stdlib.h>

#include "core/copy_finder.h"
#include "unit.h"

enum { SAMPLES = 9000, MOST_QUERIES = 12 };

static void check_search(enum precision precision, int64_t count, int64_t length)
{
    const struct shape records = {1, 1, SAMPLES, SAMPLES, NULL};
    const struct copy_rule rule = {.slack = 0, .fewest_changes = 1};
    struct random draws = random_start((uint64_t)count, (uint64_t)length);
    struct error err;
    struct recording signal;
    struct series_set queries;
    assert_int_equal(recording_create(&signal, precision, 1, (struct range){0, SAMPLES}, &err), 0);
    assert_int_equal(series_set_create(&queries, &(struct shape){count, 1, length, length, NULL},
                                       (struct range){0, count}, precision, &err),
                     0);
    for (int64_t t = 0; t < SAMPLES; t++)
        sample_store(precision, signal.values, t, random_normal(&draws));
    /* Copies lie at both ends, and across the seam of the finder's pieces of 4,096 keys. */
    for (int64_t q = 0; q < count; q++) {
        const int64_t start = q == 0 ? SAMPLES - length : q == 1 ? 0 : 4098 - q * length / count;
        recording_window(&signal, start, length, false, series_values(&queries, q));
    }
    struct copy_finder *finder = NULL;
    double starts[MOST_QUERIES];
    for (int64_t q = 0; q < count; q++)
        starts[q] = INFINITY;
    assert_int_equal(copy_finder_open(&queries, &records, rule, 1, &finder, &err), 0);
    copy_finder_scan(finder, &signal, 1, starts);
    for (int64_t q = 0; q < count; q++) {
        int64_t first = 0;
        while (!copy_is_at(&signal, first, &queries, q, rule))
            first++;
        assert_true(starts[q] == (double)first);
    }
    copy_finder_close(finder);
    series_set_free(&queries);
    free(signal.values);
}

TEST(the_first_copy_is_found_with_keys_of_any_size)
{
    for (int64_t length = 2; length < 24; length++)
        for (int64_t count = 3; count <= MOST_QUERIES; count *= 4) {
            check_search(PRECISION_F32, count, length);
            check_search(PRECISION_F64, count, length);
        }
}

RUN_TESTS(cmocka_unit_test(the_first_copy_is_found_with_keys_of_any_size))
