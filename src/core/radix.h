/* radix.h - sorting by whole numbers. */
#ifndef CORE_RADIX_H
#define CORE_RADIX_H
#include <stdint.h>

#include "core/error.h"

/* Sorts the keys, and sets `order` to the place that each came from. Equal keys keep their order.
 * There are at most 2^32. */
int radix_sort(uint64_t *keys, uint32_t *order, int64_t count, struct error *err);

#endif
