/* adjusted_rand.h - how well two partitions of the same items agree. */
#ifndef CORE_ADJUSTED_RAND_H
#define CORE_ADJUSTED_RAND_H
#include <stdint.h>

#include "core/error.h"

/* `a` and `b` give each item's part, from 0. The index is 1 if they agree, and about 0 by chance.
 */
int adjusted_rand(const int32_t *a, const int32_t *b, int64_t count, double *index,
                  struct error *err);

#endif
