/* Each of 32 lanes adds a word and takes a step of a xorshift generator. Every step can be undone,
 * so a change within one word always shows. */
#include "io/output/checksum.h"

#include <string.h>

#include "core/random.h"

enum { WORDS = 4, VECTORS = 8 };

typedef uint64_t words __attribute__((vector_size(WORDS * sizeof(uint64_t))));

static inline __attribute__((always_inline)) void stir(words *lanes, const char *bytes,
                                                       int64_t blocks)
{
    words own[VECTORS];
    memcpy(own, lanes, sizeof own);
    for (; blocks > 0; blocks--) {
#pragma GCC unroll 8
        for (int i = 0; i < VECTORS; i++, bytes += sizeof(words)) {
            words next;
            memcpy(&next, bytes, sizeof next);
            next += own[i];
            next ^= next << 7;
            own[i] = next ^ next >> 9;
        }
    }
    memcpy(lanes, own, sizeof own);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void stir_with_avx2(words *lanes, const char *bytes,
                                                           int64_t blocks)
{
    stir(lanes, bytes, blocks);
}
#endif

static void stir_fastest(words *lanes, const char *bytes, int64_t blocks)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        stir_with_avx2(lanes, bytes, blocks);
        return;
    }
#endif
    stir(lanes, bytes, blocks);
}

uint64_t checksum_add(uint64_t sum, const char *bytes, int64_t size)
{
    words lanes[VECTORS] = {0};
    char last[sizeof lanes] = {0};
    const int64_t rest = size % (int64_t)sizeof last;
    stir_fastest(lanes, bytes, size / (int64_t)sizeof last);
    stir_fastest(lanes, memcpy(last, bytes + size - rest, (size_t)rest), 1);
    for (int i = 0; i < VECTORS; i++)
        for (int word = 0; word < WORDS; word++)
            sum = mix64(sum + lanes[i][word] + 1);
    return sum;
}
