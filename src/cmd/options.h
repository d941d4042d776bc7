/* options.h - a parsed command line, and the description of a command. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H
#include "algo/join/interface.h"
#include "cmd/cluster/request.h"
#include "cmd/search/request.h"
#include "core/exclusion.h"
#include "core/folds.h"
#include "core/metric.h"
#include "core/vote.h"
#include "io/dataset.h"

/* A command accepts the options of its groups. */
enum option_group {
    TAKES_SETS = 1 << 0, /* --train, --test */
    TAKES_READING = 1 << 1,
    TAKES_METRIC = 1 << 2,
    TAKES_DEVICE = 1 << 3,
    TAKES_THREADS = 1 << 4,
    TAKES_PRECISION = 1 << 5,
    TAKES_RESULT = 1 << 6,
    TAKES_STORE = 1 << 7,
    TAKES_NEIGHBORS = 1 << 8,
    TAKES_PREDICTING = 1 << 9, /* by neighbours: classes or numbers */
    TAKES_SYNTHETIC = 1 << 10,
    TAKES_BENCH = 1 << 11,
    TAKES_QUIET = 1 << 12,
    TAKES_ONE_SET = 1 << 13,
    TAKES_GROUPS = 1 << 14,
    TAKES_STORED_PRECISION = 1 << 15,
    TAKES_RADIUS = 1 << 16,
    TAKES_ROTATION = 1 << 17,
    TAKES_SEARCH = 1 << 18,
    TAKES_PRUNING = 1 << 19,
    TAKES_JOIN = 1 << 20,
    TAKES_PAGE = 1 << 21,
    TAKES_SCHEDULING = 1 << 22, /* checkpoints, memory and dry runs */
    TAKES_MATRIX = 1 << 23,
    TAKES_PROFILE = 1 << 24,
    TAKES_CLUSTERING = 1 << 25,
    TAKES_AVERAGING = 1 << 26,
    TAKES_CLASSIFYING = 1 << 28,
    /* What every command that is built on pair_inputs.h takes. */
    TAKES_PAIRS = TAKES_METRIC | TAKES_ROTATION | TAKES_PRECISION | TAKES_READING | TAKES_DEVICE |
                  TAKES_THREADS | TAKES_RESULT | TAKES_QUIET | TAKES_SCHEDULING,
};

/* What an option may need in order to have an effect, besides those of enum heeded. conditions.c
 * says what it means if one fails. */
enum condition {
    SUBJECT_IS_TABLE = 1 << (HEEDED_BITS + 0),
    QUERY_IS_TABLE = 1 << (HEEDED_BITS + 1),
    SUBJECT_HAS_AXES = 1 << (HEEDED_BITS + 2),
    QUERY_HAS_AXES = 1 << (HEEDED_BITS + 3),
    USES_TRAIN_LABELS = 1 << (HEEDED_BITS + 4),
    HAS_TEST_SET = 1 << (HEEDED_BITS + 5),
    USES_TEST_LABELS = 1 << (HEEDED_BITS + 6),
    DEALS_FOLDS = 1 << (HEEDED_BITS + 7),
    DRAWS_DECOYS = 1 << (HEEDED_BITS + 8),
    SIZES_TRIALS = 1 << (HEEDED_BITS + 9),
    JOINS_ON_GRID = 1 << (HEEDED_BITS + 10),
    JOINS_ALL_PAIRS = 1 << (HEEDED_BITS + 11),
    HAS_GPU_TO_SHARE = 1 << (HEEDED_BITS + 12),
    MAY_PRUNE = 1 << (HEEDED_BITS + 13),
    CAN_PRUNE_SO = 1 << (HEEDED_BITS + 14),
    SUBJECT_IS_FASTA = 1 << (HEEDED_BITS + 15),
    WRITES_HDF5 = 1 << (HEEDED_BITS + 16),
};

enum { MAX_LIST = 256, MOST_OPTIONS = 160, MOST_TRANSLATED = 8 };

struct counts {
    int64_t values[MAX_LIST];
    int count;
    bool automatic; /* "auto" was given, and the values are only a start */
};

struct radius_request {
    bool given;
    int64_t amount;
    int64_t per; /* 0 if the amount is in samples; else it is amount / per of the length */
};

struct radii_request {
    struct radius_request each[MAX_LIST];
    int count;
    bool automatic;
};

struct join_request {
    double eps, gpu_share; /* NaN if not given */
    enum index_kind index;
    bool only_counts;
};

/* Whatever is not given is 0. */
struct profile_request {
    int64_t length, motifs, discords;
};

/* Part of a command line that a command's `translate` parsed, and that all ranks must share. */
struct translated_option {
    const char *name;
    struct names words;
};

struct options {
    struct names operands, train, test;
    const char *train_labels, *test_labels, *test_groups, *output;
    struct read_options reading;
    struct counts k;
    struct metric metric; /* without its radius, which may depend on the data */
    bool tunes_metric;    /* NAME:auto */
    struct radii_request radii;
    struct exclusion exclusion;
    struct split split;
    struct search_request search;
    struct join_request join;
    struct profile_request profile;
    struct cluster_request cluster;
    enum weighting weighting;
    enum tie_rule ties;
    const char *classifier;
    int64_t resamples, permutations, iterations; /* 0 if not given */
    bool probabilities, nests_tuning;
    bool by_group, paths, summary_to_stderr;
    int pruning;   /* an enum pruning */
    int preparing; /* an enum preparing */
    bool no_prune;
    int first_device;
    int stored_precision; /* 0 to lose nothing, or else an enum precision plus 1 */
    int store;            /* a matrix's cells: STORE_F64 or STORE_F32 */
    bool is_contiguous;   /* a matrix is stored without chunks */
    bool with_labels;     /* see series_labels.h */
    int backend;          /* an index into backend_names */
    int64_t threads;
    bool quiet;
    int64_t count, channels, length, classes, seed;
    struct counts shapes, pairs; /* two numbers for each AxB */
    double seconds;
    bool noise;
    double memory; /* in bytes; 0 if not given */
    bool is_dry;
    int64_t planned_ranks;
    int64_t query_groups; /* 0 for auto */
    const char *checkpoint;
    double checkpoint_every; /* NaN if not given */
    bool has_precision;
    const char *given[MOST_OPTIONS]; /* each option's value as it was typed */
    struct translated_option translated[MOST_TRANSLATED];
};

enum { STORE_F64, STORE_F32 };
enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU };
extern const char *const backend_names[];

struct job;

struct command {
    const char *name, *usage, *purpose;
    const char *details; /* the rest of its help */
    const char *example; /* what follows its name */
    const char *answers; /* names of the lines that end its summary, with blanks between; or NULL */
    unsigned groups;
    enum metric_kind metric; /* the default of --metric */
    int fewest_operands, most_operands;
    bool uses_ranks, uses_labels;
    bool uses_targets; /* its labels are numbers to predict */
    int (*translate)(char *const *, struct options *,
                     struct error *); /* parses in place of those */
    int (*run)(struct job *, struct error *);
};

/* Adds to one of the options' lists of files. */
int names_add(struct names *names, const char *name, struct error *err);

static inline bool options_keep_groups(const struct options *options)
{
    return options->by_group || options->reading.group_file;
}

void options_free(struct options *options);

/* How to read a subject, or its queries. */
struct read_options options_reading(const struct options *options, enum role role);

/* How to read a long signal that is the only input. */
struct read_options options_reading_signal(const struct options *options);

/* The metric, with one of the radii asked for; a percentage is of `length`. */
struct metric options_metric(const struct options *options, int which, int64_t length);

/* f64 where series of this length need it and no precision was given. */
enum precision options_precision(const struct options *options, int64_t longest);

#endif
