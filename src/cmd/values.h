/* values.h - the kinds of value that an option takes.
 *
 * Each reader fills the field that `into` points to. Its message says what was expected; the caller
 * adds the option. */
#ifndef CMD_VALUES_H
#define CMD_VALUES_H
#include "core/error.h"

typedef int value_reader(const char *text, void *into, struct error *err);

value_reader read_text;             /* const char * */
value_reader read_result_path;      /* const char * */
value_reader read_match_path;       /* the same, also PAF */
value_reader read_store_path;       /* const char * */
value_reader read_whole;            /* int64_t, from 0 */
value_reader read_positive;         /* int64_t, from 1 */
value_reader read_positive_or_auto; /* int64_t; 0 for auto */
value_reader read_threads;          /* int64_t */
value_reader read_seconds;          /* double */
value_reader read_bytes;            /* double, above 0 */
value_reader read_amount;           /* double, from 0 */
value_reader read_share;            /* double, above 0 and up to 1 */
value_reader read_any_share;        /* double, from 0 to 1 */
value_reader read_weights;          /* struct weights */
value_reader read_one_count;        /* struct counts */
value_reader read_count_list;       /* struct counts: distinct, from 1; or auto */
value_reader read_size_pair;        /* struct counts: AxB */
value_reader read_size_pairs;       /* struct counts: AxB,AxB */
value_reader read_radius;           /* struct radii_request */
value_reader read_radii;            /* the same, also a list or auto */
value_reader read_exclusion;        /* struct exclusion */
value_reader read_folds;            /* int64_t */
value_reader read_shuffle;          /* struct split */
value_reader read_axes;             /* char[AXES_SIZE] */
value_reader read_name_list;        /* const char *: A,B with no name empty */
value_reader read_epoch_window;     /* struct epoch_window */
value_reader read_windows;          /* struct window_options */

/* Sets *index to the place of `text` among `names`, which end in NULL. */
int read_choice(const char *text, const char *const *names, int *index, struct error *err);

/* Into a struct metric, and into its slope; see core/metric_text.h. */
value_reader read_metric; /* the whole struct options */
value_reader read_slope;

#endif
