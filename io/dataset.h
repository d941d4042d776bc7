/* dataset.h - a set of series in files of any format, read a range at a time.
 *
 * Every message names the file. No reader holds more of the samples than it is asked for. */
#ifndef IO_DATASET_H
#define IO_DATASET_H
#include <stdbool.h>

#include "core/error.h"
#include "core/labels.h"
#include "core/samples.h"
#include "core/series.h"

enum answer { ANSWER_DETECT, ANSWER_YES, ANSWER_NO };
enum decimal { DECIMAL_DETECT, DECIMAL_POINT, DECIMAL_COMMA };
enum combine { COMBINE_DETECT, COMBINE_SERIES, COMBINE_CHANNELS };
enum conflict { CONFLICT_REFUSE, CONFLICT_TAKE_LAST };
enum missing { MISSING_REFUSE, MISSING_INTERPOLATE };
enum padding { PADDING_DETECT, PADDING_NAN };

/* A subject or a query is a signal: a table has no labels by default, and may have a row for each
 * instant. Only a subject may be longer than MAX_LENGTH. */
enum role { ROLE_SET, ROLE_SUBJECT, ROLE_QUERY };

enum { AXES_SIZE = 9, AUTOMATIC_SKIP = -1 };

/* Cutting a signal into events: runs of near-constant level. */
struct event_options {
    enum answer wanted; /* to detect: for raw reads, if there is a k-mer model */
    int64_t skipped;    /* at the start of each series, or AUTOMATIC_SKIP */
    int64_t most;       /* to keep of each series; 0 for all */
};

struct read_options {
    const char *labels; /* first, last, none or a name; NULL for the format's default */
    const char *label_file, *group_file; /* may be NULL */
    const char *ignored_columns; /* of a table: names or numbers, with commas; may be NULL */
    int64_t skipped_lines;       /* at the top of a table */
    char axes[AXES_SIZE]; /* s, c or t for each axis of an array, with at most one s; or empty */
    int64_t channels;     /* rows to a series, or 0 */
    int64_t channels_in_each; /* the same, as one of several files in turn is told it */
    enum answer header;
    enum decimal decimal;
    enum combine combine;
    enum conflict label_conflict;
    enum missing missing;
    enum padding padding;
    enum role role;
    int64_t subject_channels; /* for ROLE_QUERY: tells how a table is laid out */
    const char *element_type; /* of raw binary; may be NULL */
    const char *signals;      /* an EDF file's: names or numbers, with commas; may be NULL */
    const char *model;        /* the k-mer model that turns bases into levels; may be NULL */
    struct event_options events;
    bool holds_points;   /* so a table has no labels by default, and a row for each even with one
                            column */
    bool spread;         /* events and bases get a second channel */
    bool as_decoy;       /* the twin of a set that has one */
    bool reads_in_parts; /* so that any role may be longer than MAX_LENGTH */
    bool wants_labels;   /* if not, labels and groups may be left unread */
    bool checks_labels; /* then still read enough of a text file's to see whether they look wrong */
    int threads;
};

/* Each is a path, or path:member. */
struct names {
    const char *const *items;
    int count;
};

/* Where some samples come from, in the units of what was read: bases, or a read's raw samples. */
struct origin {
    int64_t length;
    struct range span; /* of bases, on the forward strand */
    bool is_reverse;
};

/* Each format's own state begins with this. */
struct reader {
    /* `rows` is not empty. The values need not be finite. */
    int (*read)(struct reader *, const struct shape *, struct range rows, double *values,
                struct error *);
    void (*close)(struct reader *);
    /* May be NULL. Reads the part `time`, not empty, of each channel of one series. */
    int (*read_time)(struct reader *, const struct shape *, int64_t series, struct range time,
                     double *values, struct error *);
    /* NULL unless the samples are derived from something else. */
    struct origin (*origin)(const struct reader *, const struct shape *, int64_t series,
                            struct range time);
    void *held; /* what parts were last taken from; without read_time, a whole series */
    int64_t held_series;
};

struct dataset {
    char *name;
    struct shape shape;
    bool has_labels, has_groups;
    struct labels labels, groups;
    bool labels_are_names; /* of reads or sequences, not classes */
    bool has_decoy;        /* a twin of the same shape and kind, which holds none of its matches */
    bool holds_events;
    bool fits_f32;        /* every sample is stored in a type that a float holds exactly */
    uint64_t fingerprint; /* of the files' first and last bytes: enough to tell a stale copy */
    char layout[512];     /* the format, and what was understood of it */
    char warning[768];    /* empty, or a doubt that the user should hear of */

    struct reader *reader;
    int64_t piece_values; /* if not 0, reading fewer at a time is slow */
    bool comes_in_batches, interpolates, holds_raw_reads;
    bool may_be_empty; /* as one of several files: all its series may have been left out */
};

/* Close the data set even on failure. */
int dataset_open(struct dataset *dataset, struct names files, const struct read_options *options,
                 struct error *err);

/* Gets a piece of a set, in the order of core/series.h, and may change its values. */
typedef int piece_visitor(void *context, struct range rows, double *values, struct error *);

/* Reads `rows` in pieces of bounded size. Every value that `visit` gets is finite. */
int dataset_visit(struct dataset *dataset, struct range rows, piece_visitor *visit, void *context,
                  struct error *err);

/* Some consecutive samples of one series. */
struct part {
    int64_t series;
    struct range time;
    double *values; /* finite, and may be changed */
    int64_t stride; /* from one channel to the next */
};

enum { PART_GRAIN = 4096 };

typedef int part_visitor(void *context, const struct part *, struct error *);

/* Reads `samples`, which count through all series in turn as shape_start does, in order and in
 * parts of bounded size. Within `samples` a series is cut only at multiples of PART_GRAIN. */
int dataset_visit_samples(struct dataset *dataset, struct range samples, part_visitor *visit,
                          void *context, struct error *err);

/* Whether the origin of samples can differ from their own place. */
bool dataset_is_derived(const struct dataset *dataset);

/* Of events, only the origin of a whole series is known. */
struct origin dataset_origin(const struct dataset *dataset, int64_t series, struct range time);

/* Whether writing to `path` would replace the input `name`. */
bool dataset_is_at(const char *name, const char *path);

void dataset_close(struct dataset *dataset);

/* For formats: dataset_visit without its checks. */
int reader_visit(struct reader *reader, const struct shape *shape, struct range rows,
                 int64_t piece_values, piece_visitor *visit, void *context, struct error *err);

/* For formats: read_time, or for a reader without it a part of the series, which it then holds. */
int reader_read_time(struct reader *reader, const struct shape *shape, int64_t series,
                     struct range time, double *values, struct error *err);

/* For formats: the `read` of a reader that has read_time, and no quicker way. */
int reader_read_each(struct reader *reader, const struct shape *shape, struct range rows,
                     double *values, struct error *err);

/* For formats: frees the series that is held. */
void reader_forget(struct reader *reader);

/* For formats. Accepts NULL. */
void reader_close(struct reader *reader);

/* For formats: the checks of dataset_visit, which fill in what is missing if they may. */
int dataset_check_piece(const struct dataset *dataset, struct range rows, double *values,
                        struct error *err);

/* Explains a sample that is not finite; `ends_missing` is whether its channel's last is NaN. */
int dataset_refuse_sample(const struct dataset *dataset, int64_t series, int64_t channel,
                          struct anchor sample, bool ends_missing, struct error *err);

/* For formats: the column or array that the options name as the labels, or NULL. Only tables heed
 * first and last, since the other input may be one. */
const char *labels_option_name(const struct read_options *options);

/* For formats: whether the options say that the file itself has no labels. */
bool labels_option_is_none(const struct read_options *options);

/* For formats: add to the layout; set the warning, unless there is one. */
void dataset_explain(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void dataset_warn(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For formats: add to the warning. */
void dataset_warn_also(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
