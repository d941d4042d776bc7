/* warpkin.h - exact dynamic time warping on arrays; see docs/library.md.
 *
 * Each function does what the command of the same name does, with the same options, columns,
 * summary, messages and numbers. The library never prints, exits or installs a handler.
 *
 * Any threads may call at once, also with the same context and data, unless the context has a
 * communicator. A struct that starts with `size` may grow; set that field to its sizeof. */
#ifndef WARPKIN_H
#define WARPKIN_H
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of this header. warpkin_version gives the loaded library's, as "MAJOR.MINOR.PATCH". */
#define WARPKIN_VERSION_MAJOR 0
#define WARPKIN_VERSION_MINOR 1
#define WARPKIN_VERSION_PATCH 0

/* What every function that can fail returns. These are also the program's exit codes. */
enum warpkin_status {
    WARPKIN_OK = 0,
    WARPKIN_FAILED = 1,      /* none of those below */
    WARPKIN_BAD_USAGE = 2,   /* an option or an argument */
    WARPKIN_BAD_INPUT = 3,   /* the data, or a file */
    WARPKIN_NO_RESOURCE = 4, /* memory, a GPU, or a library that this build lacks */
    WARPKIN_STOPPED = 75     /* by should_stop */
};

/* Why this thread's last failed call failed. It is valid until the thread's next call. */
const char *warpkin_message(void);

const char *warpkin_version(void);

/* Whether this build has "cuda", "mpi" or "hdf5". */
int warpkin_has(const char *feature);

/* ---- Arrays ---- */

enum warpkin_type {
    WARPKIN_FLOAT32 = 1,
    WARPKIN_FLOAT64 = 2,
    WARPKIN_INT8 = 3,
    WARPKIN_INT16 = 4,
    WARPKIN_INT32 = 5,
    WARPKIN_INT64 = 6,
    WARPKIN_UINT8 = 7,
    WARPKIN_UINT16 = 8,
    WARPKIN_UINT32 = 9,
    WARPKIN_UINT64 = 10,
    WARPKIN_TEXT = 11 /* each element is a const char *; for labels, groups and columns */
};

/* An array in CUDA memory must be complete when it is passed: synchronise its stream first. */
enum warpkin_memory { WARPKIN_HOST = 0, WARPKIN_CUDA = 1 };

/* Elements have the machine's byte order, and need not be aligned. As samples, the axes are
 * (series, channel, time), (series, time) or (time). */
typedef struct warpkin_array {
    size_t size;
    const void *values; /* the element at index 0 of every axis */
    int32_t type;       /* an enum warpkin_type */
    int32_t memory;     /* an enum warpkin_memory */
    int64_t axes;       /* 1, 2 or 3 */
    int64_t shape[3];
    int64_t strides[3]; /* in bytes, and of any sign; three zeros mean C order without gaps */
} warpkin_array;

/* ---- Contexts ---- */

/* Each may be NULL, and is called only on the thread that made the call. With a communicator,
 * only rank 0 gets warnings and progress. */
typedef struct warpkin_callbacks {
    size_t size;
    void *state; /* their first argument */
    void (*warn)(void *state, const char *message);
    void (*progress)(void *state, double done); /* from 0 to 1; not for warpkin_distance */
    /* Asked a few times a second, and never in a call's first 50 ms. If it returns non-zero on any
     * rank, the call ends with WARPKIN_STOPPED on all. */
    int (*should_stop)(void *state);
} warpkin_callbacks;

/* The callbacks and the ranks of a call. Wherever one is taken, NULL means no callbacks and one
 * rank. Making one without a communicator costs one allocation. */
typedef struct warpkin_context warpkin_context;

/* `callbacks` is copied, and may be NULL. */
int warpkin_context_create(const warpkin_callbacks *callbacks, warpkin_context **context);

/* For other languages than C, which has warpkin_mpi.h. `communicator` is a Fortran handle, such
 * as mpi4py's Comm.py2f() gives. That header's rules apply. */
int warpkin_context_create_ranks(const warpkin_callbacks *callbacks, int64_t communicator,
                                 warpkin_context **context);

/* Like the other functions that free, it accepts NULL. */
void warpkin_context_free(warpkin_context *context);

/* ---- Data: a set of series, or the records of a long signal ---- */

typedef struct warpkin_data warpkin_data;

/* The series of `count` arrays, one array after another; so unequal lengths take an array each.
 * The samples are borrowed until the data is freed, and never written. Messages call it `name`. */
int warpkin_data_from_arrays(const char *name, const warpkin_array *arrays, int64_t count,
                             warpkin_data **data);

/* Files of any format, each as FILE or FILE:NAME. A call reads them by its own options. */
int warpkin_data_from_files(const char *const *paths, int64_t count, warpkin_data **data);

/* Collective. The set that consists of every rank's `shard`, in the order of the ranks, with any
 * labels and groups. A shard is made from arrays, and may have no series. It may be freed
 * afterwards, but its samples are borrowed until the set is freed. Only calls on the same ranks can
 * use the set, and MPI must have MPI_THREAD_MULTIPLE. Any other data that is used with a
 * communicator must be the same on every rank. It warns if several shards have series, and all of
 * those are equal. */
int warpkin_data_from_shards(const warpkin_context *context, const warpkin_data *shard,
                             warpkin_data **data);

/* For data from arrays, before it is used. Both have one axis on the host, with an element for
 * each series, and are copied. Labels are classes, or the targets of a regression. Texts are taken
 * as they are, so "1.1" and "1.10" differ. NaN, NULL and an empty text are refused. */
int warpkin_data_set_labels(warpkin_data *data, const warpkin_array *labels);
int warpkin_data_set_groups(warpkin_data *data, const warpkin_array *groups);

/* From now on, a call that uses the data as its training set, columns or subject leaves it prepared
 * on its device, for later calls that prepare it in the same way. The samples must then not
 * change. Calls that share kept data take turns. */
void warpkin_data_keep(warpkin_data *data);

void warpkin_data_free(warpkin_data *data);

/* ---- Results: named arrays, and named texts ----
 *
 * A table has an array of one axis for each column: WARPKIN_INT64, WARPKIN_FLOAT64 or
 * WARPKIN_TEXT. A set of series is two arrays, "series" and "lengths". With one length, "series"
 * has three axes; otherwise it has one, and holds each series as (channel, time) in turn.
 *
 * Arrays are on the host in C order, and have their strides set. They belong to the result, but the
 * caller may write to their numbers. With a communicator, every rank gets the result. */

typedef struct warpkin_result warpkin_result;

/* The names, counted from 0; NULL after the last. */
const char *warpkin_result_array_name(const warpkin_result *result, int64_t index);
const char *warpkin_result_text_name(const warpkin_result *result, int64_t index);

/* NULL if there is none of that name. The texts are the attributes of an HDF5 result, among them
 * "summary", which has lines of the form "name: value". */
const warpkin_array *warpkin_result_array(const warpkin_result *result, const char *name);
const char *warpkin_result_text(const warpkin_result *result, const char *name);

void warpkin_result_free(warpkin_result *result);

/* ---- Computing ----
 *
 * `options` is NULL, or a list that ends in NULL. Each is "name=value", or "name" for a switch,
 * with a name of the command line: "k=3", "metric=msm:c=0.5", "radius=10%", "znorm". A name has no
 * leading dashes, and may have _ for -. Those that name the command's own inputs or outputs are
 * refused, and so are those of checkpoints and dry runs. A switch also takes true, false, 1 or 0.
 * "name=" only checks that the function has such an option. On failure, *result is NULL. */

/* Between two arrays of one series each. It is warpkin_matrix for one pair, on one rank. */
int warpkin_distance(const warpkin_context *context, const char *const *options,
                     const warpkin_array *a, const warpkin_array *b, double *distance);

/* The array "distances" has a row for each series of `a`, and a column for each of `b`, or of `a`
 * if `b` is NULL. It is WARPKIN_FLOAT32 with "store=f32". */
int warpkin_matrix(const warpkin_context *context, const char *const *options, warpkin_data *a,
                   warpkin_data *b, warpkin_result **result);

/* `test` may be NULL. With "paths", the column "path" has each warping path as "0:0 1:0 ...". */
int warpkin_knn(const warpkin_context *context, const char *const *options, warpkin_data *train,
                warpkin_data *test, warpkin_result **result);

/* `test` is NULL with "folds". What tuning chose is in the summary, as k, radius and metric. */
int warpkin_classify(const warpkin_context *context, const char *const *options,
                     warpkin_data *train, warpkin_data *test, warpkin_result **result);
int warpkin_regress(const warpkin_context *context, const char *const *options, warpkin_data *train,
                    warpkin_data *test, warpkin_result **result);

int warpkin_search(const warpkin_context *context, const char *const *options,
                   warpkin_data *subject, warpkin_data *queries, warpkin_result **result);

int warpkin_profile(const warpkin_context *context, const char *const *options,
                    warpkin_data *signal, warpkin_result **result);

/* `b` may be NULL. */
int warpkin_join(const warpkin_context *context, const char *const *options, warpkin_data *a,
                 warpkin_data *b, warpkin_result **result);

/* Both give the centres as a set of series. Clustering also gives its other columns, and averaging
 * with "by-label" the array "labels". `init` has the first centres, and may be NULL. */
int warpkin_average(const warpkin_context *context, const char *const *options, warpkin_data *data,
                    warpkin_data *init, warpkin_result **result);
int warpkin_cluster(const warpkin_context *context, const char *const *options, warpkin_data *data,
                    warpkin_data *init, warpkin_result **result);

/* The two halves of warpkin_classify, for "classifier=centroid", "softmax" or "minirocket".
 *
 * Fitting gives the model as a set of series, which for centroids are the centres, and the array
 * "labels" with its classes, in ascending order. To predict, make data of those series, now or in a
 * later process, and pass the same options; a radius in percent is then of the centres' length. The
 * centres of a clustering are a model for "classifier=centroid" too.
 *
 * The column "prediction" is an index into the classes or centres. Centroids add "distance", and
 * the option "probabilities" adds an array of that name, with a column for each class. */
int warpkin_fit(const warpkin_context *context, const char *const *options, warpkin_data *train,
                warpkin_result **result);
int warpkin_predict(const warpkin_context *context, const char *const *options, warpkin_data *model,
                    warpkin_data *test, warpkin_result **result);

/* ---- Files ---- */

/* As the command `convert`. Gives the data as a set of series, with whichever it has of the text
 * arrays "labels", "groups" and "channel_names". */
int warpkin_read(const warpkin_context *context, const char *const *options, warpkin_data *data,
                 warpkin_result **result);

/* An HDF5 result that the program wrote: its table or matrix, and its attributes. */
int warpkin_load_result(const char *path, warpkin_result **result);

#ifdef __cplusplus
}
#endif
#endif
