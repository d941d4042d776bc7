/* checksum.h - the terms of samples_checksum, for the host and for a GPU. */
#ifndef CORE_CHECKSUM_H
#define CORE_CHECKSUM_H
#include <string.h>

#include "core/random.h"

/* The keys of the series `index`, from its value number `first` on. */
PORTABLE struct random checksum_keys(int64_t index, int64_t first)
{
    struct random keys = random_start(0, (uint64_t)index);
    random_skip(&keys, (uint64_t)first);
    return keys;
}

/* What a value adds. It uses up one key. */
PORTABLE uint64_t checksum_term(double value, struct random *keys)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return mix64(bits ^ random_bits(keys));
}

#endif
