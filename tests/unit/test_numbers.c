#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/labels.h"
#include "core/number.h"
#include "tests/unit/unit.h"

static void assert_parsed_like_strtod(const char *text)
{
    double parsed = 0, expected = strtod(text, NULL);
    assert_true(number_parse(text_of(text), &parsed));
    if (parsed != expected)
        print_error("%s was read as %.17g\n", text, parsed);
    assert_memory_equal(&parsed, &expected, sizeof parsed);
}

TEST(parsing_rounds_as_strtod_does)
{
    static const char *const cases[] = {"-0",
                                        ".5",
                                        "5.",
                                        "+1E+003",
                                        "9007199254740993",
                                        "1e23",
                                        "1e400",
                                        "1e-400",
                                        "inf",
                                        "18446744073709551616",
                                        "0.000000000000000000000000000001"};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_parsed_like_strtod(cases[i]);
    struct random random = random_start(4, 0);
    for (int round = 0; round < 300000; round++) {
        char text[64];
        uint64_t digits = random_bits(&random) >> random_between(&random, 0, 20);
        snprintf(text, sizeof text, "%" PRIu64 "e%d", digits,
                 (int)random_between(&random, -30, 30));
        assert_parsed_like_strtod(text);
        snprintf(text, sizeof text, "%.*f", round % 20, random_normal(&random));
        assert_parsed_like_strtod(text);
    }
}

TEST(what_is_not_a_number_is_refused)
{
    static const char *const cases[] = {"",     "-",   ".",  "1e",  "e5", "1.2.3",
                                        "0x10", "1 2", " 1", "1,5", "--1"};
    double value = 0;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_false(number_parse(text_of(cases[i]), &value));
    assert_false(number_parse_with_mark(text_of("1.5"), ',', &value));
    assert_true(number_parse_with_mark(text_of("1,5"), ',', &value) && value == 1.5);
    int64_t count = 0;
    assert_false(number_parse_count(text_of("9223372036854775808"), &count));
}

TEST(printed_numbers_read_back_exactly)
{
    struct random random = random_start(5, 0);
    char text[NUMBER_TEXT_SIZE];
    for (int round = 0; round < 20000; round++) {
        double value = ldexp(random_normal(&random), (int)random_between(&random, -1070, 1020));
        assert_true(strtod(number_text(value, text), NULL) == value);
    }
    assert_string_equal(number_text(0.1, text), "0.1");
}

static void assert_written_like_printf(int64_t value)
{
    char text[NUMBER_TEXT_SIZE], expected[NUMBER_TEXT_SIZE];
    const int size = snprintf(expected, sizeof expected, "%" PRId64, value);
    assert_int_equal(number_write_integer(value, text) - text, size);
    assert_string_equal(text, expected);
}

TEST(integers_are_written_as_printf_does)
{
    assert_written_like_printf(INT64_MIN);
    for (int64_t value = INT64_MAX, power = 1; value > 0; value /= 10) {
        assert_written_like_printf(value);
        assert_written_like_printf(power - 1);
        assert_written_like_printf(-power);
        power *= value >= 10 ? 10 : 1;
    }
}

TEST(equal_numbers_are_one_class)
{
    static const char *const cases[][2] = {
        {"1", "1"},       {"1.0", "1"},     {" 1.0000000e+00", "1"},
        {"+01", "1"},     {"-0.0", "0"},    {"2.50", "2.5"},
        {"Walk", "Walk"}, {"walk", "walk"}, {"9007199254740993", "9007199254740993"}};
    struct labels labels = {0};
    struct error err;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(labels_append(&labels, text_of(cases[i][0]), &err), 0);
        assert_string_equal(labels_name_of(&labels, i), cases[i][1]);
    }
    assert_int_equal(labels.class_count, 6);
    assert_int_equal(labels_append(&labels, text_of("  "), &err), ERR_INPUT);
    labels_free(&labels);
}

TEST(many_classes_stay_apart)
{
    struct labels labels = {0};
    struct error err;
    for (int i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof name, "c%d", i % 1000);
        assert_int_equal(labels_append(&labels, text_of(name), &err), 0);
        assert_int_equal(labels.classes[i], i % 1000);
    }
    assert_int_equal(labels_find(&labels, "c999"), 999);
    assert_int_equal(labels_find(&labels, "c1000"), NO_CLASS);
    labels_free(&labels);
}

RUN_TESTS(cmocka_unit_test(parsing_rounds_as_strtod_does),
          cmocka_unit_test(what_is_not_a_number_is_refused),
          cmocka_unit_test(printed_numbers_read_back_exactly),
          cmocka_unit_test(integers_are_written_as_printf_does),
          cmocka_unit_test(equal_numbers_are_one_class), cmocka_unit_test(many_classes_stay_apart))
