/* Long loops end once their thread's request to stop is made. */
#include "tests/unit/unit.h"

#include "core/parallel.h"
#include "core/path.h"
#include "core/stop.h"
#include "io/byte_stream.h"

enum { LENGTH = 400 };

static _Atomic int questions, patience;

static bool has_lost_patience(void *state)
{
    (void)state;
    return ++questions > patience;
}

static void stop_after(int count)
{
    questions = 0;
    patience = count;
    (void)stop_exchange((struct stop_request){has_lost_patience, NULL});
}

TEST(a_path_stops_at_any_question_and_does_little_more)
{
    static float values[LENGTH];
    const struct series_set set = {
        {1, 1, LENGTH, LENGTH, NULL}, 0, PRECISION_F32, .values = values};
    const struct path_side side = {.set = &set};
    const struct metric dtw = {METRIC_DTW, .radius = NO_BAND};
    const struct matching bounded = {.stay = 1, .skip = 1};
    unsigned char steps[2 * LENGTH];
    struct error err;
    for (int is_bounded = 0; is_bounded <= 1; is_bounded++) {
        int rc = ERR_STOPPED;
        for (int count = 0; rc == ERR_STOPPED; count += 1 + count / 8) {
            stop_after(count);
            rc = is_bounded ? path_find_bounded(&bounded, side, side, steps, &err)
                            : path_find(&dtw, side, side, 1, steps, &err);
            assert_int_equal(rc, questions > count ? ERR_STOPPED : 0);
            assert_true(questions <= count + 3);
        }
        assert_true(questions > LENGTH / 16);
    }
}

static int count_if_stopped(void *stopped, int64_t index, struct error *err)
{
    (void)index, (void)err;
    *(_Atomic int *)stopped += stop_is_wanted();
    return 0;
}

TEST(helping_threads_share_the_request_only_while_they_help)
{
    enum { STEPS = 100000 };
    _Atomic int stopped = 0;
    struct error err;
    stop_after(0);
    assert_int_equal(in_parallel(4, STEPS, count_if_stopped, &stopped, &err), 0);
    assert_int_equal(stopped, STEPS);
    (void)stop_exchange((struct stop_request){0});
#pragma omp parallel num_threads(4)
    stopped += stop_is_wanted();
    assert_int_equal(stopped, STEPS);
}

TEST(a_file_stops_being_read)
{
    struct byte_stream *stream = NULL;
    struct error err;
    char byte = 0;
    int64_t got = 0;
    stop_after(100);
    assert_int_equal(byte_stream_open("/proc/self/exe", &stream, &err), 0);
    assert_int_equal(byte_stream_read(stream, &byte, 1, &got, &err), 0);
    stop_after(0);
    assert_int_equal(byte_stream_read(stream, &byte, 1, &got, &err), ERR_STOPPED);
    byte_stream_close(stream);
}

RUN_TESTS(cmocka_unit_test(a_path_stops_at_any_question_and_does_little_more),
          cmocka_unit_test(helping_threads_share_the_request_only_while_they_help),
          cmocka_unit_test(a_file_stops_being_read))
