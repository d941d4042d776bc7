/* table_sample.h - the first rows of a table, from which its layout is worked out. */
#ifndef IO_TEXT_TABLE_SAMPLE_H
#define IO_TEXT_TABLE_SAMPLE_H
#include "io/text/table_layout.h"

enum { SAMPLE_ROWS = 64 };

/* What the fields of one line are. */
struct census {
    int64_t fields, filled; /* `filled` ends at the last that is not empty */
    int64_t leading_empty, numbers, words;
};

struct sample {
    const struct line *rows[SAMPLE_ROWS];
    struct census census[SAMPLE_ROWS];
    int count;
    int first_data;
    const struct line *header;
};

struct census table_census(struct text line, char separator);

/* The commonest number of fields; of equally common ones the largest, as a cut row is shorter. */
int64_t table_usual_fields(const struct sample *sample);

/* Decides which columns are samples, and which is the label. */
int table_choose_columns(const struct sample *sample, const struct read_options *options,
                         struct table_layout *layout, struct dataset *dataset, struct error *err);

/* Decides whether the rows, of which there are about `rows`, are instants. */
int table_choose_rows(const struct read_options *options, int64_t rows, struct table_layout *layout,
                      struct error *err);

/* Warns if a signal's first column looks like time stamps or labels. */
void table_doubt_signal(const struct sample *sample, const struct read_options *options,
                        const struct table_layout *layout, struct dataset *dataset);

/* Whether a line is 0, 1 and so on after any empty fields, as pandas names columns. */
bool table_counts_from_zero(struct text line, char separator);

/* One column with decimal commas looks like two of whole numbers. */
enum lone_commas { COMMAS_SEPARATE, COMMAS_MAY_BE_DECIMAL, COMMAS_ARE_DECIMAL };
enum lone_commas table_find_lone_commas(const struct line *lines, int64_t count);

#endif
