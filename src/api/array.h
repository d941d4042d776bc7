/* array.h - checking a caller's array, and putting it into the engine's terms. */
#ifndef API_ARRAY_H
#define API_ARRAY_H
#include "api/warpkin.h"
#include "io/lent_arrays.h"

/* In bytes, of a valid type. */
int64_t array_element_size(int32_t type);

/* Sets the strides of C order. Fails if they overflow. */
bool array_set_strides(warpkin_array *array);

int array_add_samples(const warpkin_array *given, struct lent_arrays *arrays, struct error *err);

/* Appends a label for each of its `count` elements. `what` is "labels" or "groups". */
int array_read_labels(const warpkin_array *given, int64_t count, const char *what,
                      struct labels *labels, struct error *err);

#endif
