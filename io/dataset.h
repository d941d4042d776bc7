/* dataset.h - an open set of series, read a range at a time.
 *
 * io/open.h opens one from files, and io/memory.h from an array. Every message names the data set.
 * No reader holds more of the samples than it is asked for. */
#ifndef IO_DATASET_H
#define IO_DATASET_H
#include <stdbool.h>

#include "core/class_names.h"
#include "core/error.h"
#include "core/labels.h"
#include "core/samples.h"
#include "core/series.h"
#include "io/heeded.h"
#include "io/input_files.h"
#include "io/reader.h"

enum answer { ANSWER_DETECT, ANSWER_YES, ANSWER_NO };
enum decimal { DECIMAL_DETECT, DECIMAL_POINT, DECIMAL_COMMA };
enum combine { COMBINE_DETECT, COMBINE_SERIES, COMBINE_CHANNELS };
enum conflict { CONFLICT_REFUSE, CONFLICT_TAKE_LAST };
enum missing { MISSING_REFUSE, MISSING_INTERPOLATE };
enum padding { PADDING_DETECT, PADDING_NAN };

/* What an input is for. A subject or a query is a signal: as a text table it has no labels by
 * default, and may have a row for each instant. Only a subject may be longer than MAX_LENGTH. */
enum role { ROLE_SET, ROLE_SUBJECT, ROLE_QUERY };

enum { AXES_SIZE = 9, UNIT_SIZE = 32, AUTOMATIC_SKIP = -1 };

/* What passed through a nanopore. The values are bits, since a set of files may declare both. */
enum molecule { MOLECULE_UNKNOWN = 0, MOLECULE_DNA = 1, MOLECULE_RNA = 2 };

/* How a signal is cut into events, which are runs of near-constant level. */
struct event_options {
    enum answer wanted; /* ANSWER_DETECT means yes for raw reads with a k-mer model */
    int64_t skipped;    /* events to drop at the start of each series, or AUTOMATIC_SKIP */
    int64_t most;       /* events to keep of each series; 0 for all */
};

/* The columns of a table in long form, each as a name or a number from 1. A table is in long form
 * if `series` is set; the other two may still be NULL. */
struct long_form_options {
    const char *series, *time, *channel;
};

enum reference { REFERENCE_NONE, REFERENCE_AVERAGE };

struct epoch_window {
    double from, to; /* in seconds after a marker; `to` is left out */
};

struct window_options {
    int64_t length, stride; /* in samples */
};

/* The steps of io/cut/cut.h. A step that is not wanted is zero. */
struct cut_options {
    const char *epochs; /* "all", or comma-separated names of markers */
    struct epoch_window epoch_window;
    int64_t decimation;
    struct window_options windows;
    enum reference reference;
};

struct read_options {
    /* If not NULL, these are read in place of files, and the one file name only names them. */
    const struct lent_arrays *arrays;
    const char *labels; /* first, last, none or a name; NULL for the format's default */
    const char *label_file, *group_file; /* may be NULL */
    /* Table columns, as comma-separated names or numbers; may be NULL. */
    const char *ignored_columns;
    int64_t skipped_lines; /* at the top of a table */
    struct long_form_options long_form;
    /* A letter for each axis of an array: s (series, at most one), c (channel) or t (time); or
     * empty. */
    char axes[AXES_SIZE];
    int64_t channels; /* consecutive rows that form one series, or 0 */
    /* `channels`, as passed to each of several files that are concatenated. They must not gather
     * rows themselves, since that happens after joining them. */
    int64_t channels_in_each;
    enum answer header;
    enum decimal decimal;
    enum combine combine;
    enum conflict label_conflict;
    enum missing missing;
    enum padding padding;
    enum role role;
    int64_t subject_channels; /* for ROLE_QUERY: helps to tell a table's orientation */
    const char *element_type; /* of raw binary; may be NULL */
    const char *signals;      /* the channels to keep, as in io/channel_choice.h; may be NULL */
    const char *model;        /* the k-mer model that turns bases into levels; may be NULL */
    struct event_options events;
    struct cut_options cut;
    /* The open input that this one will be compared with, or NULL. Its channels set the order. */
    const struct dataset *first_input;
    /* The input is points for a join: a table has no labels by default, and one row for each point
     * even if it has one column. */
    bool holds_points;
    bool is_one_of_two;  /* the same options serve another input too */
    bool spread;         /* events and bases get a second channel */
    bool as_rna, as_dna; /* events and bases are that, whatever their files declare */
    bool as_decoy;       /* read the decoy subject instead, if the data set has one */
    bool reads_in_parts; /* the caller reads by samples, so any role may exceed MAX_LENGTH */
    bool wants_labels;   /* if false, labels and groups may be left unread */
    /* Without wants_labels, still read enough of a text file's labels to warn if they look
     * wrong. */
    bool checks_labels;
    bool wants_targets; /* the labels are numbers to predict, so fractions are no cause for doubt */
    /* Without wants_labels, still list the files that another rank reads them from. */
    bool lists_label_files;
    int threads;
    double memory; /* the rank's limit in bytes, of which a reader may use a part; 0 for none */
};

/* A list of inputs. Each is a path, or path:member. */
struct names {
    const char *const *items;
    int count;
};

struct recording_source {
    int file;    /* an index into the input's names */
    double rate; /* that file's own */
};

struct dataset {
    char *name;
    struct shape shape;
    bool has_labels, has_groups;
    struct labels labels, groups;
    /* In long form, what the series column calls each series, and whether the file's rows first
     * mention them in this order. Otherwise none, and false. */
    struct labels series_ids;
    bool ids_follow_rows;
    struct labels channel_names; /* one for each channel, or none if the file gives no names */
    double rate;                 /* samples a second, or 0 if the file does not say */
    char unit[UNIT_SIZE];        /* such as uV, if a recording states one for all its channels */
    /* How many channels it had before --signals chose among them, if a table of queries with that
     * many columns should be read as those channels; or 0. */
    int64_t unchosen_channels;
    struct class_names class_names;
    struct recording_source *sources; /* one for each series, if several recordings were joined */
    bool groups_are_files;            /* each group has the name of a file on the command line */
    bool groups_are_series; /* each is the series that windows were cut from, named by its index */
    bool labels_are_names;  /* the labels name reads or sequences, and are not classes */
    /* As_decoy can open a decoy subject: the same shape and statistics, but no true matches. */
    bool has_decoy;
    bool holds_events;
    unsigned declared_molecules; /* by the files of raw reads: bits of enum molecule */
    enum molecule molecule;      /* what its events or bases were taken as; unknown for others */
    unsigned heeded;             /* bits of enum heeded */
    bool fits_f32;               /* every sample is stored in a type that a float holds exactly */
    bool is_lent;                /* the samples are a library caller's arrays, and not a file's */
    struct input_files files;
    char layout[512];     /* for the user: the format, and how the file was interpreted */
    char warning[2048];   /* for the user: why that interpretation may be wrong; or empty */
    char processing[512]; /* for the user: how the samples were matched and cut; or empty */

    struct reader *reader;
    int64_t piece_values; /* if not 0, reading fewer values than this at a time is slow */
    int64_t cache_bytes;  /* the most that its reader holds of compressed chunks */
    bool comes_in_batches, interpolates, holds_raw_reads;
    bool has_chosen_signals; /* its format has applied --signals, as a recording's does */
    bool has_companions;     /* some of it is in files that a header names */
    bool may_be_empty;       /* having no series is no error in one file of several */
};

/* Reads `rows` in order, in pieces of bounded size. Every value that `visit` gets is finite. */
int dataset_visit(struct dataset *dataset, struct range rows, piece_visitor *visit, void *context,
                  struct error *err);

/* As dataset_visit, with the same failure, but up to `threads` visit small pieces at once, in any
 * order. If it fails, some pieces may have been visited twice. See io/read_tasks.h. */
int dataset_visit_in_parallel(struct dataset *dataset, struct range rows, int threads,
                              piece_visitor *visit, void *context, struct error *err);

/* Some consecutive samples of one series. */
struct part {
    int64_t series;
    struct range time;
    double *values; /* finite; the visitor may change them */
    int64_t stride; /* values from the start of one channel to the next */
    int thread;     /* the one that visits it, counted from 0 */
};

/* What a part adds to the checksum of its set, whose shape is `shape`; see core/samples.h. */
uint64_t part_checksum(const struct shape *shape, const struct part *part);

typedef int part_visitor(void *context, const struct part *, struct error *);

/* Reads `samples` in order, in parts of bounded size. Samples are numbered through all series in
 * turn, as by shape_start. Except at the ends of `samples`, a series is cut only at multiples of
 * PART_ALIGNMENT. */
int dataset_visit_samples(struct dataset *dataset, struct range samples, part_visitor *visit,
                          void *context, struct error *err);

/* As dataset_visit_samples, with the same failure, but up to `threads` visit small parts at once,
 * in any order. */
int dataset_visit_samples_in_parallel(struct dataset *dataset, struct range samples, int threads,
                                      part_visitor *visit, void *context, struct error *err);

/* Reads the non-empty range `time` of one series, channel after channel. Every value is finite. */
int dataset_read_part(struct dataset *dataset, int64_t series, struct range time, double *values,
                      struct error *err);

/* Whether the samples are computed from something else, such as bases or raw samples, so that
 * dataset_origin can differ from their own position. */
bool dataset_is_derived(const struct dataset *dataset);

/* Maps samples back to what they were computed from. For events, the answer always covers the whole
 * series, whatever `time` is. */
struct origin dataset_origin(const struct dataset *dataset, int64_t series, struct range time);

void dataset_close(struct dataset *dataset);

/* The rest is for formats.
 *
 * Checks that a piece is finite, as dataset_visit does, and interpolates missing values if the data
 * set allows that. */
int dataset_check_piece(const struct dataset *dataset, struct range rows, double *values,
                        struct error *err);

/* Returns the error for a sample that is not finite. `ends_missing` says whether the last sample of
 * its channel is NaN, which suggests padding. */
int dataset_refuse_sample(const struct dataset *dataset, int64_t series, int64_t channel,
                          struct indexed_sample sample, bool ends_missing, struct error *err);

/* The column or array that --labels names, or NULL for first, last and none. Other formats ignore
 * first and last, since one option serves both inputs and the other may be a table. */
const char *labels_option_name(const struct read_options *options);

/* Whether the options say that the file itself holds no labels. */
bool labels_option_is_none(const struct read_options *options);

/* Whether a query with `count` channels would fit the subject, before or after --signals. */
bool query_has_channels(const struct read_options *options, int64_t count);

/* dataset_explain appends to `layout`. dataset_warn sets `warning`, unless it is already set. */
void dataset_explain(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void dataset_warn(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Appends to `processing`. */
void dataset_explain_step(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Appends to `warning`. */
void dataset_warn_also(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
