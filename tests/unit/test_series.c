#include <math.h>
#include <stdlib.h>

#include "core/samples.h"
#include "core/series.h"
#include "tests/unit/unit.h"

static struct shape random_shape(struct random *random)
{
    struct shape shape = {.channels = random_between(random, 1, 3)};
    struct error err;
    int64_t capacity = 0, longest = random_between(random, 1, 9);
    for (int64_t count = random_between(random, 1, 30); count > 0; count--)
        assert_int_equal(shape_append(&shape, &capacity, random_between(random, 1, longest), &err),
                         0);
    return shape;
}

TEST(shares_cover_the_set_evenly)
{
    struct random random = random_start(2, 0);
    for (int round = 0; round < 500; round++) {
        struct shape shape = random_shape(&random);
        int64_t parts = random_between(&random, 1, 40), next = 0;
        double even = (double)shape_start(&shape, shape.count) / (double)parts;
        for (int64_t part = 0; part < parts; part++) {
            struct range share = shape_share(&shape, part, parts);
            int64_t length = shape_values(&shape, share) / shape.channels;
            assert_int_equal(share.begin, next);
            assert_true(fabs((double)length - even) <= (double)shape.max_length);
            next = share.end;
        }
        assert_int_equal(next, shape.count);
        free(shape.starts);
    }
}

TEST(shares_of_a_huge_set_do_not_overflow)
{
    const struct shape shape = {(int64_t)1 << 40, 1, 1024, 1024, NULL};
    struct range last = shape_share(&shape, (1 << 20) - 1, 1 << 20);
    assert_int_equal(range_size(last), 1 << 20);
    assert_int_equal(last.end, shape.count);
}

TEST(a_piece_is_the_longest_that_fits)
{
    struct random random = random_start(3, 0);
    for (int round = 0; round < 500; round++) {
        struct shape shape = random_shape(&random);
        struct range rows = {random_between(&random, 0, shape.count - 1), shape.count};
        int64_t room = random_between(&random, 0, 100);
        struct range piece = shape_take(&shape, rows, room);
        assert_true(range_size(piece) == 1 || shape_values(&shape, piece) <= room);
        assert_true(piece.end == rows.end ||
                    shape_values(&shape, (struct range){piece.begin, piece.end + 1}) > room);
        free(shape.starts);
    }
}

TEST(constant_series_normalise_to_zeros)
{
    static const double levels[] = {0, 0.1, -7, 1e300, 5e-324};
    for (int i = 0; i < COUNT_OF(levels); i++) {
        double values[150];
        for (int t = 0; t < COUNT_OF(values); t++)
            values[t] = levels[i];
        samples_znorm(values, COUNT_OF(values));
        assert_true(samples_magnitude(values, COUNT_OF(values)) == 0);
    }
}

TEST(normalising_ignores_scale_and_offset)
{
    static const double changes[][2] = {{1, 0}, {1e307, 0}, {5e-324, 0}, {1, 1e15}};
    static const double base[] = {2, 4, 4, 4, 5, 5, 7, 9}; /* mean 5, deviation 2 */
    for (int i = 0; i < COUNT_OF(changes); i++) {
        double values[COUNT_OF(base)];
        for (int t = 0; t < COUNT_OF(base); t++)
            values[t] = base[t] * changes[i][0] + changes[i][1];
        samples_znorm(values, COUNT_OF(base));
        for (int t = 0; t < COUNT_OF(base); t++)
            assert_true(fabs(values[t] - (base[t] - 5) / 2) < 1e-14);
    }
}

TEST(an_impossible_allocation_is_an_error)
{
    struct error err;
    int64_t capacity = 0;
    assert_null(grow(NULL, &capacity, INT64_MAX / 2, 64, "a test", &err));
    assert_int_equal(capacity, 0);
    assert_memory_equal(err.message, "out of memory for a test", 24);
}

RUN_TESTS(cmocka_unit_test(shares_cover_the_set_evenly),
          cmocka_unit_test(shares_of_a_huge_set_do_not_overflow),
          cmocka_unit_test(a_piece_is_the_longest_that_fits),
          cmocka_unit_test(constant_series_normalise_to_zeros),
          cmocka_unit_test(normalising_ignores_scale_and_offset),
          cmocka_unit_test(an_impossible_allocation_is_an_error))
