/* option_table.h - every option of every command, in the order that help lists them. */
#ifndef CMD_OPTION_TABLE_H
#define CMD_OPTION_TABLE_H
#include <stddef.h>

#include "cmd/options.h"
#include "cmd/values.h"

/* Whether the ranks of a job may be given an option differently. The names of inputs always may. */
enum across_ranks {
    MUST_MATCH,
    VALUE_MAY_DIFFER, /* but all ranks have it, or none */
    MAY_DIFFER
};

/* The headings of the help, in order. An option without one gets that of its group. */
enum topic {
    TOPIC_FILES = 1,
    TOPIC_TASK,
    TOPIC_VALIDATION,
    TOPIC_SIGNIFICANCE,
    TOPIC_DISTANCE,
    TOPIC_READING,
    TOPIC_TABLES,
    TOPIC_RECORDINGS,
    TOPIC_NANOPORE,
    TOPIC_RUNNING,
    TOPICS
};

struct option {
    unsigned group;
    const char *name, *alias;
    const char *value; /* how help shows it; NULL for a switch, whose field is a bool */
    const char *help;
    size_t field;
    value_reader *read;
    const char *const *choices; /* in place of `read`; the field is an enum */
    bool takes_files;           /* also in place of `read`; the field is a struct names */
    bool is_input;              /* it names a file, which a checkpoint knows by its contents */
    bool is_neutral;            /* it never changes a result, though others of its group do */
    /* A value that means the same as leaving the option out, so checkpoints do not record it. */
    const char *neutral_value;
    enum across_ranks across_ranks;
    enum topic topic;
    /* The conditions that it needs (conditions.h). Only an option that a release accepted without
     * them may merely warn. */
    unsigned refused_unless, warns_unless;
};

extern const struct option option_table[];
extern const int option_count;

#endif
