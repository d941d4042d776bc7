/* fields.h - the fields of a line, and the samples and labels in them. */
#ifndef IO_TEXT_FIELDS_H
#define IO_TEXT_FIELDS_H
#include <stdbool.h>

#include "core/error.h"
#include "core/labels.h"
#include "core/text.h"

/* As a separator, any run of spaces and tabs. */
enum { BLANKS = ' ' };

/* Takes the next field from `rest`, trimmed, with its quotes if it has any. After the last field
 * rest->begin is NULL. */
struct text field_next(struct text *rest, char separator);

/* Without enclosing quotes. */
struct text field_content(struct text field);

/* Whether it is empty or stands for no value: NaN, NA, N/A, #N/A, null or ?. */
bool field_is_missing(struct text field);

/* Reads a number; a missing one is NaN. */
bool field_to_sample(struct text field, char decimal_mark, double *value);

/* Appends the field as a label, in UTF-8. A missing one is ERR_INPUT. */
int field_append_label(struct labels *labels, struct text field, char decimal_mark,
                       struct error *err);

#endif
