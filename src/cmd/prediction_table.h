/* prediction_table.h - the result of classify or regress: a row for each prediction. On rank 0. */
#ifndef CMD_PREDICTION_TABLE_H
#define CMD_PREDICTION_TABLE_H
#include "algo/classify/interface.h"
#include "cmd/pair_inputs.h"

/* How a column stores the names of classes or groups. */
struct name_type {
    bool is_integer;
    size_t longest; /* in bytes */
};

/* A zeroed one is closed. */
struct prediction_table {
    struct job *job;
    const struct pair_inputs *inputs;
    const struct classify_parameters *parameters;
    struct column *columns;
    union cell *cells; /* one row */
    int count;
    struct name_type label, predicted, group; /* the last is zeroed without groups */
    /* With probabilities: the training set's classes in the order of their columns, and the names
     * of those. */
    int64_t *classes;
    char **class_columns;
};

/* Opens job->result. Close the table even on failure, and only once the result is committed. */
int prediction_table_open(struct prediction_table *self, struct job *job,
                          const struct pair_inputs *inputs,
                          const struct classify_parameters *parameters, struct error *err);

int prediction_table_add(struct prediction_table *self, const struct prediction *made,
                         struct error *err);

void prediction_table_close(struct prediction_table *self);

#endif
