/* same_arrays.h - checking that all ranks have passed the same arrays. */
#ifndef API_SAME_ARRAYS_H
#define API_SAME_ARRAYS_H
#include "api/data.h"

/* Local. The checksum of arrays that hold all their series. */
int same_arrays_hash(const struct lent_arrays *arrays, uint64_t *hash, struct error *err);

/* Collective, and returns the same on every rank. With several ranks it reads all samples, but only
 * once if they cannot change. */
int same_arrays_check(struct team *team, warpkin_data *data, struct error *err);

#endif
