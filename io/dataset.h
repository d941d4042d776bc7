/* dataset.h - a set of series in a file of any format, read a range at a time.
 *
 * Every message names the file. No reader holds more of the samples than it is asked for. */
#ifndef IO_DATASET_H
#define IO_DATASET_H
#include <stdbool.h>

#include "core/error.h"
#include "core/labels.h"
#include "core/series.h"

enum answer { ANSWER_DETECT, ANSWER_YES, ANSWER_NO };
enum decimal { DECIMAL_DETECT, DECIMAL_POINT, DECIMAL_COMMA };

struct read_options {
    const char *labels; /* first, last, none or a name; NULL for the format's default */
    enum answer header;
    enum decimal decimal;
    bool wants_labels; /* if not, they may be left unread */
    int threads;
};

/* Each format's own state begins with this. */
struct reader {
    /* `rows` is not empty. The values need not be finite. */
    int (*read)(struct reader *, const struct shape *, struct range rows, double *values,
                struct error *);
    void (*close)(struct reader *);
};

struct dataset {
    const char *name; /* as the user gave it */
    struct shape shape;
    bool has_labels;
    struct labels labels;
    char layout[512];  /* the format, and what was understood of it */
    char warning[512]; /* empty, or a doubt that the user should hear of */
    struct reader *reader;
};

/* `name` is a path, or path:/member, and must outlive the data set. Close it even on failure. */
int dataset_open(struct dataset *dataset, const char *name, const struct read_options *options,
                 struct error *err);

/* Fills `values` in the order of core/series.h. NaN and infinity are refused. */
int dataset_read(struct dataset *dataset, struct range rows, double *values, struct error *err);

/* Reads `rows` in pieces of bounded size. `visit` gets each piece, and may change its values. */
typedef int piece_visitor(void *context, struct range rows, double *values, struct error *);
int dataset_visit(struct dataset *dataset, struct range rows, piece_visitor *visit, void *context,
                  struct error *err);

/* Whether writing to `path` would replace the input `name`. */
bool dataset_is_at(const char *name, const char *path);

void dataset_close(struct dataset *dataset);

/* For formats: add to the layout; set the warning, unless there is one. */
void dataset_explain(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void dataset_warn(struct dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
