/* memory.h - allocation that checks its arithmetic and explains a failure.
 *
 * `what` completes "out of memory for ...". Everything here is released with free(). */
#ifndef CORE_MEMORY_H
#define CORE_MEMORY_H
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "core/error.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { MIB = 1 << 20 };

/* Zeroed memory. NULL means failure, whose status is ERR_RESOURCE; a count of 0 succeeds. */
void *allocate(int64_t count, size_t size, const char *what, struct error *err);

/* Returns `items` with room for `needed`. On failure returns NULL, and `items` stays valid. */
void *grow(void *items, int64_t *capacity, int64_t needed, size_t size, const char *what,
           struct error *err);

/* A terminated copy of `length` bytes, or NULL. */
char *copy_text(const char *text, size_t length, struct error *err);

/* What `print` writes, or NULL. */
char *print_to_memory(void (*print)(const void *context, FILE *), const void *context,
                      const char *what, struct error *err);

enum { SIZE_TEXT_SIZE = 24 };

/* Three digits and a decimal unit, such as "1.25 GB". */
const char *size_text(double bytes, char text[SIZE_TEXT_SIZE]);

/* The most that this program has held. */
double memory_peak_bytes(void);

#endif
