/* element.h - converts a stored number or string to a sample or a label. */
#ifndef IO_ARRAYS_ELEMENT_H
#define IO_ARRAYS_ELEMENT_H
#include "core/feed.h"
#include "core/labels.h"

struct element {
    char kind; /* NumPy's letters: f, i and u are numbers, S is bytes and U is 32-bit characters */
    int64_t size;
    bool swapped; /* its byte order is not this machine's */
};

#define MACHINE_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Whether it is a number of a size that this machine supports. */
bool element_is_numeric(struct element type);

bool element_fits_f32(struct element type);

/* Whether a device's kernels can read it, and as what. */
bool element_as_sample_type(struct element element, enum sample_type *type);

/* Converts `count` numbers to doubles. It works in place (`items` equal to `values`) unless they
 * are wider than doubles. */
void elements_to_samples(struct element type, const void *items, int64_t count, double *values);

/* `item` is numeric, or of kind S or U. A string ends at its first zero. */
int element_append_label(struct element type, const void *item, struct labels *labels,
                         struct error *err);

#endif
