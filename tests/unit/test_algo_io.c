/* io/ as a library sees it: arrays in memory, and a host program that is left as it was. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <hdf5.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "io/hdf5/result_reader.h"
#include "io/memory.h"
#include "io/open.h"
#include "io/output/dataset_writer.h"
#include "io/output/matrix_file.h"
#include "tests/unit/folder.h"

enum { CHANNELS = 2, VALUES = 12 };

static struct error err;
static double doubles[VALUES] = {0.1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static float floats[VALUES] = {0.5F, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static int64_t unequal_starts[] = {0, 1, 4, 6};
static const struct shape equal = {3, CHANNELS, 2, 2, NULL},
                          unequal = {3, CHANNELS, 1, 3, unequal_starts};

/* Puts what is read back at its place in the whole array. */
struct copy {
    const struct shape *shape;
    double values[VALUES];
};

static int copy_piece(void *context, struct range rows, double *values, struct error *unused)
{
    (void)unused;
    struct copy *copy = context;
    const int64_t count = shape_values(copy->shape, rows);
    memcpy(copy->values + shape_start(copy->shape, rows.begin) * CHANNELS, values,
           (size_t)count * sizeof *values);
    values[0] = -1; /* a visitor may change its piece, but not the caller's array */
    return 0;
}

static int copy_part(void *context, const struct part *part, struct error *unused)
{
    (void)unused;
    struct copy *copy = context;
    double *series = copy->values + shape_start(copy->shape, part->series) * CHANNELS;
    for (int64_t c = 0; c < CHANNELS; c++)
        memcpy(series + c * shape_length(copy->shape, part->series) + part->time.begin,
               part->values + c * part->stride, (size_t)range_size(part->time) * sizeof(double));
    return 0;
}

static void assert_reads_back(const struct series_set *array)
{
    struct dataset dataset;
    struct copy by_series = {&array->shape, {0}}, by_samples = by_series;
    assert_int_equal(dataset_from_array(&dataset, "X", array, &err), 0);
    assert_int_equal(dataset.fits_f32, array->precision == PRECISION_F32);
    assert_int_equal(dataset.shape.min_length, array->shape.min_length);
    assert_int_equal(dataset.shape.max_length, array->shape.max_length);
    assert_int_equal(dataset_visit(&dataset, (struct range){1, 3}, copy_piece, &by_series, &err),
                     0);
    assert_int_equal(dataset_visit(&dataset, (struct range){0, 1}, copy_piece, &by_series, &err),
                     0);
    /* Sample 3 is inside the second series of either shape. */
    const struct range halves[] = {{3, 6}, {0, 3}};
    for (int i = 0; i < COUNT_OF(halves); i++)
        assert_int_equal(dataset_visit_samples(&dataset, halves[i], copy_part, &by_samples, &err),
                         0);
    dataset_close(&dataset);
    for (int i = 0; i < VALUES; i++) {
        assert_true(by_series.values[i] == series_sample(array, array->values, i));
        assert_true(by_samples.values[i] == by_series.values[i]);
    }
}

TEST(an_array_reads_back_by_series_and_by_samples)
{
    assert_reads_back(&(struct series_set){equal, 0, PRECISION_F64, .values = doubles});
    assert_reads_back(&(struct series_set){equal, 0, PRECISION_F32, .values = floats});
    assert_reads_back(&(struct series_set){unequal, 0, PRECISION_F64, .values = doubles});
    assert_reads_back(&(struct series_set){unequal, 0, PRECISION_F32, .values = floats});
}

TEST(a_nan_in_an_array_is_refused_with_its_place)
{
    float values[VALUES] = {[6] = NAN};
    const char *place = "X: series 1, channel 1, position 1 (counting from 0) is missing";
    struct dataset dataset;
    struct copy copy = {&unequal, {0}};
    const struct series_set array = {unequal, 0, PRECISION_F32, .values = values};
    assert_int_equal(dataset_from_array(&dataset, "X", &array, &err), 0);
    assert_int_equal(dataset_visit(&dataset, (struct range){0, 3}, copy_piece, &copy, &err),
                     ERR_INPUT);
    assert_non_null(strstr(err.message, place));
    err = (struct error){""};
    assert_int_equal(dataset_visit_samples(&dataset, (struct range){2, 3}, copy_part, &copy, &err),
                     ERR_INPUT);
    assert_non_null(strstr(err.message, place));
    dataset_close(&dataset);
}

static void assert_refused(struct shape shape, void *values, const char *message)
{
    struct dataset dataset;
    const struct series_set array = {shape, 0, PRECISION_F64, .values = values};
    assert_int_equal(dataset_from_array(&dataset, "X", &array, &err), ERR_INPUT);
    assert_non_null(strstr(err.message, message));
    dataset_close(&dataset);
}

TEST(an_array_of_a_bad_shape_is_refused)
{
    assert_refused((struct shape){0, 1, 2, 2, NULL}, doubles, "X: holds no series");
    assert_refused((struct shape){1, MAX_CHANNELS + 1, 2, 2, NULL}, doubles, "beyond the limits");
    assert_refused((struct shape){2, 1, 1, 2, NULL}, doubles, "no offsets");
    assert_refused((struct shape){2, 1, 1, 2, (int64_t[]){1, 2, 4}}, doubles, "start at 1");
    assert_refused((struct shape){2, 1, 1, 2, (int64_t[]){0, 2, 1}}, doubles, "series 1 has no");
    assert_refused(equal, NULL, "no values");
}

/* The host's HDF5 error handler. Our failures must not reach it: the default one would print. */
static int host_errors;

static herr_t count_error(hid_t stack, void *count)
{
    (void)stack;
    ++*(int *)count;
    return 0;
}

/* Checks the status of a call into io/, and that the host's handler is back and was not called. */
static void assert_returns(int status, int expected)
{
    H5E_auto2_t function = NULL;
    void *data = NULL;
    assert_int_equal(status, expected);
    assert_true(H5Eget_auto2(H5E_DEFAULT, &function, &data) >= 0);
    assert_true(function == count_error && data == &host_errors);
    assert_int_equal(host_errors, 0);
}

static int become_the_host(void **folder)
{
    host_errors = 0;
    return enter_empty_folder(folder) || H5Eset_auto2(H5E_DEFAULT, count_error, &host_errors) < 0;
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, become_the_host, remove_folder)

static void write_dataset(const char *path)
{
    struct dataset_writer *writer = NULL;
    assert_returns(dataset_writer_open(path, &equal, PRECISION_F64, "test", &writer, &err), 0);
    assert_returns(writer->write(writer, (struct range){0, 3}, doubles, &err), 0);
    assert_returns(writer->commit(writer, &err), 0);
    dataset_writer_close(writer);
}

static void assert_opens(const char *name, int expected)
{
    const struct read_options options = {.wants_labels = true, .threads = 1};
    struct dataset dataset;
    struct copy copy = {&dataset.shape, {0}};
    assert_returns(dataset_open(&dataset, (struct names){&name, 1}, &options, &err), expected);
    if (!expected) {
        assert_returns(dataset_visit(&dataset, (struct range){0, 1}, copy_piece, &copy, &err), 0);
        assert_true(copy.values[0] == doubles[0]);
    }
    dataset_close(&dataset);
    assert_returns(0, 0);
}

TEST(reading_hdf5_leaves_the_host_s_error_handler)
{
    write_dataset("set.h5");
    assert_opens("set.h5", 0); /* looking for the labels that it lacks is an error to HDF5 */
    assert_opens("set.h5:absent", ERR_INPUT);
    assert_int_equal(truncate("set.h5", 600), 0);
    assert_opens("set.h5", ERR_INPUT);
    assert_non_null(strstr(err.message, "(HDF5: truncated file"));
    assert_int_equal(rename("set.h5", "set.fast5"), 0);
    assert_opens("set.fast5", ERR_INPUT);

    assert_true(H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
    assert_int_equal(host_errors, 1);
}

TEST(reading_through_matio_leaves_the_host_s_error_handler)
{
    /* Version 4: the type, rows, columns, whether complex and the name's size; the name; values. */
    const int32_t header[] = {0, 1, VALUES, 0, sizeof "X"};
    FILE *file = fopen("set.mat", "w");
    assert_non_null(file);
    assert_true(fwrite(header, sizeof header, 1, file) && fwrite("X", sizeof "X", 1, file) &&
                fwrite(doubles, sizeof doubles, 1, file));
    assert_int_equal(fclose(file), 0);
#ifdef HAVE_MATIO
    assert_opens("set.mat", 0);
#else
    assert_opens("set.mat", ERR_INPUT);
#endif
}

static int check_row(void *visits, const union cell *cells, struct error *unused)
{
    (void)unused;
    assert_returns((int)cells[0].integer, 7);
    ++*(int *)visits;
    return 0;
}

TEST(results_leave_the_host_s_error_handler_even_for_a_visitor)
{
    const struct column column = {"index", COLUMN_INTEGER, 0};
    struct result *result = NULL;
    assert_returns(result_open("result.h5", &column, 1, &result, &err), 0);
    assert_returns(result_start(result, &err), 0);
    assert_returns(result_add_row(result, &(union cell){.integer = 7}, &err), 0);
    assert_returns(result_describe(result, "summary", "none", &err), 0);
    assert_returns(result_sync(result, &err), 0);
    assert_returns(result_commit(result, &err), 0);
    result_close(result);

    struct result_reader *reader = NULL;
    const struct range first = {0, 1};
    int visits = 0;
    double value = 0;
    assert_returns(result_reader_open("result.h5", &reader, &err), 0);
    assert_returns(result_reader_visit(reader, &column, 1, first, check_row, &visits, &err), 0);
    assert_int_equal(visits, 1);
    assert_returns(result_reader_has(reader, "no/such/column"), false);
    assert_returns(result_reader_rows(reader, "absent", first, first, &value, &err), ERR_INPUT);
    result_reader_close(reader);
}

TEST(writing_installs_no_signal_handler_and_offers_to_clean_up)
{
    struct sigaction action;
    struct atomic_file file;
    assert_true(signal(SIGTERM, SIG_DFL) != SIG_ERR);
    assert_int_equal(atomic_begin(&file, "page.html", &err), 0);
    assert_int_equal(sigaction(SIGTERM, NULL, &action), 0);
    assert_true(action.sa_handler == SIG_DFL);
    /* Where the file system has nameless files, the name exists only during the commit. */
    assert_int_equal(close(open(file.name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)), 0);
    atomic_remove_unfinished();
    assert_int_equal(access(file.name, F_OK), -1);
    atomic_end(&file);
}

TEST(a_file_opens_while_the_host_has_it_open_or_locked)
{
    write_dataset("set.h5");
    const hid_t own = H5Fopen("set.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_true(own >= 0);
    assert_opens("set.h5", 0);
    assert_true(H5Fclose(own) >= 0);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
    const int descriptor = open("set.h5", O_RDWR | O_CLOEXEC);
    assert_int_equal(flock(descriptor, LOCK_EX), 0);
    assert_opens("set.h5", 0);
    assert_int_equal(close(descriptor), 0);
#endif
}

static bool always(void)
{
    return true;
}

static void assert_matrix_commits(int64_t rows, bool (*should_stop)(void), int expected)
{
    enum { COLUMNS = 1 << 10 };
    struct matrix_file *file = NULL;
    assert_returns(matrix_file_open("matrix.csv", rows, COLUMNS, PRECISION_F64, &file, &err), 0);
    struct result *result = matrix_file_result(file);
    result->should_stop = should_stop;
    assert_returns(result_start(result, &err), 0);
    assert_returns(matrix_file_allocate(file, 1, 1, &(struct matrix_layout){0}, &err), 0);
    assert_returns(result_commit(result, &err), expected);
    result_close(result);
    assert_int_equal(unlink("matrix.csv"), expected ? -1 : 0);
}

TEST(only_a_large_result_stops_on_request)
{
    assert_matrix_commits(2, always, 0);
    assert_matrix_commits(1030, always, ERR_STOPPED);
    assert_matrix_commits(1030, NULL, 0);
}

RUN_TESTS(cmocka_unit_test(an_array_reads_back_by_series_and_by_samples),
          cmocka_unit_test(a_nan_in_an_array_is_refused_with_its_place),
          cmocka_unit_test(an_array_of_a_bad_shape_is_refused),
          IN_A_FOLDER(reading_hdf5_leaves_the_host_s_error_handler),
          IN_A_FOLDER(reading_through_matio_leaves_the_host_s_error_handler),
          IN_A_FOLDER(results_leave_the_host_s_error_handler_even_for_a_visitor),
          IN_A_FOLDER(writing_installs_no_signal_handler_and_offers_to_clean_up),
          IN_A_FOLDER(a_file_opens_while_the_host_has_it_open_or_locked),
          IN_A_FOLDER(only_a_large_result_stops_on_request))
