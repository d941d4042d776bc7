#include <stdlib.h>
#include <string.h>

#include "cmd/progress.h"
#include "tests/unit/unit.h"

/* What a job of `seconds` prints if it reports every second. */
static char *shown_for(int seconds, enum progress_style style)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    assert_non_null(stream);
    struct progress progress = progress_start(stream, style, 0);
    for (int now = 1; now <= seconds; now++)
        progress_update(&progress, (double)now / seconds, now);
    progress_clear(&progress);
    assert_int_equal(fclose(stream), 0);
    return text;
}

TEST(a_short_job_leaves_a_log_empty)
{
    char *text = shown_for(4, PROGRESS_LOG);
    assert_string_equal(text, "");
    free(text);
}

TEST(a_long_job_logs_a_few_plain_lines)
{
    char *text = shown_for(3600, PROGRESS_LOG);
    const char first[] = "warpkin: 0% done after 0:00:05, 0:59:55 left\n";
    assert_memory_equal(text, first, sizeof first - 1);
    int lines = 0;
    for (const char *c = text; *c; c++)
        lines += *c == '\n';
    assert_true(lines >= 10 && lines <= 25);
    assert_null(strpbrk(text, "\r\033"));
    free(text);
}

TEST(a_terminal_gets_a_bar_that_is_erased)
{
    char *text = shown_for(200, PROGRESS_BAR);
    assert_non_null(strstr(text, "\r[###############...............]  50%, 0:01:40 left"));
    assert_null(strchr(text, '\n'));
    assert_string_equal(strrchr(text, '\r'), "\r\033[K");
    free(text);
}

RUN_TESTS(cmocka_unit_test(a_short_job_leaves_a_log_empty),
          cmocka_unit_test(a_long_job_logs_a_few_plain_lines),
          cmocka_unit_test(a_terminal_gets_a_bar_that_is_erased))
