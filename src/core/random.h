/* random.h - seeded numbers that are the same on every machine.
 *
 * The generator is SplitMix64 (Steele, Lea and Flood, 2014). No library function whose rounding
 * may vary is used. */
#ifndef CORE_RANDOM_H
#define CORE_RANDOM_H
#include <stdint.h>

#include "core/portable.h"

struct random {
    uint64_t state;
};

/* A bijection that spreads every input bit over the output. */
PORTABLE uint64_t mix64(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

/* Each `stream` of a seed is a sequence of its own. */
PORTABLE struct random random_start(uint64_t seed, uint64_t stream)
{
    struct random random = {mix64(mix64(seed + 1) + stream)};
    return random;
}

PORTABLE void random_skip(struct random *random, uint64_t draws)
{
    random->state += draws * 0x9e3779b97f4a7c15U;
}

PORTABLE uint64_t random_bits(struct random *random)
{
    random_skip(random, 1);
    return mix64(random->state);
}

/* From low to high, both included. */
static inline int64_t random_between(struct random *random, int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits(random) % (uint64_t)(high - low + 1));
}

/* From 0 up to 1. */
static inline double random_uniform(struct random *random)
{
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}

/* Mean 0, deviation 1, close to normal: the centred sum of twelve uniform numbers. */
static inline double random_normal(struct random *random)
{
    const uint64_t top = (1U << 21) - 1;
    uint64_t sum = 0;
    for (int draw = 0; draw < 4; draw++) {
        uint64_t bits = random_bits(random);
        sum += (bits & top) + (bits >> 21 & top) + (bits >> 42 & top);
    }
    return (double)sum / (double)top - 6;
}

#endif
