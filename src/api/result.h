/* result.h - building a warpkin_result. */
#ifndef API_RESULT_H
#define API_RESULT_H
#include "api/warpkin.h"
#include "core/labels.h"
#include "io/output/result_writer.h"
#include "mpi/team.h"

/* A named array, or with 0 axes a named text. Texts lie one after another, each with its zero. */
struct entry {
    char *name;
    warpkin_array array; /* entries_finish sets its values */
    char *bytes;
    int64_t size, capacity;
    const char **texts; /* the values of an array of text */
};

struct warpkin_result {
    struct entry **each; /* they never move */
    int64_t count, capacity;
};

/* These return NULL for ERR_RESOURCE. The first adds an array of zeros, and the second an empty
 * column, to which cells are appended. */
struct entry *entries_add(warpkin_result *self, const char *name, enum warpkin_type type, int axes,
                          const int64_t *shape, struct error *err);
struct entry *entries_add_column(warpkin_result *self, const struct column *column,
                                 struct error *err);
int entry_append(struct entry *column, union cell cell, struct error *err);

/* A column of text, with each series' label. */
int entries_add_labels(warpkin_result *self, const char *name, const struct labels *labels,
                       struct error *err);

/* Removes any array of that name. */
void entries_drop(warpkin_result *self, const char *name);

/* Replaces any text of that name. */
int entries_put_text(warpkin_result *self, const char *name, const char *text, struct error *err);

/* Collective. Gives every rank the entries of rank 0. */
int entries_share(warpkin_result *self, struct team *team, int rc, struct error *err);

/* Makes the arrays usable by the caller. */
int entries_finish(warpkin_result *self, struct error *err);

/* Ends a public function: gives the caller the result, or on failure frees it. */
int entries_hand_over(int rc, warpkin_result *made, warpkin_result **result,
                      const struct error *err);

#endif
