#include "core/radix.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

struct keyed {
    uint64_t *keys;
    uint32_t *order;
};

static void sort_by_digit(struct keyed from, struct keyed to, int64_t count, int shift)
{
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[(from.keys[i] >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = starts[(from.keys[i] >> shift) % DIGITS]++;
        to.keys[place] = from.keys[i];
        to.order[place] = from.order[i];
    }
}

int radix_sort(uint64_t *keys, uint32_t *order, int64_t count, struct error *err)
{
    const struct keyed copies[] = {{keys, order},
                                   {allocate(count, sizeof *keys, "sorting", err),
                                    allocate(count, sizeof *order, "sorting", err)}};
    const int rc = copies[1].keys && copies[1].order ? 0 : ERR_RESOURCE;
    uint64_t varying = 0;
    for (int64_t i = 0; i < count; i++) {
        varying |= keys[i] ^ keys[0];
        order[i] = (uint32_t)i;
    }
    int latest = 0;
    for (int shift = 0; varying && !rc; shift += DIGIT_BITS, varying >>= DIGIT_BITS) {
        if (varying % DIGITS) {
            sort_by_digit(copies[latest], copies[!latest], count, shift);
            latest = !latest;
        }
    }
    if (latest) {
        memcpy(keys, copies[1].keys, (size_t)count * sizeof *keys);
        memcpy(order, copies[1].order, (size_t)count * sizeof *order);
    }
    free(copies[1].keys);
    free(copies[1].order);
    return rc;
}
