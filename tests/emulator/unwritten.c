#include "tests/emulator/unwritten.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every other word from the last, since a double's low word may be anything. */
void check_written(const void *memory, size_t bytes)
{
    uint32_t word;
    for (size_t back = sizeof word; back <= bytes; back += 2 * sizeof word) {
        memcpy(&word, (const char *)memory + bytes - back, sizeof word);
        if (word == UNWRITTEN_BYTE * 0x01010101U) {
            fputs("emulator: device memory was read before it was written\n", stderr);
            abort();
        }
    }
}

/* The compiler calls these before each access, for a ThreadSanitizer that is not linked. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define HOOK(name, parameters, body)                                                               \
    void __tsan_##name parameters;                                                                 \
    void __tsan_##name parameters                                                                  \
    {                                                                                              \
        body;                                                                                      \
    }
#define ACCESS_HOOKS(bytes)                                                                        \
    HOOK(read##bytes, (const void *memory), check_written(memory, bytes))                          \
    HOOK(unaligned_read##bytes, (const void *memory), check_written(memory, bytes))                \
    HOOK(write##bytes, (void), )                                                                   \
    HOOK(unaligned_write##bytes, (void), )

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
HOOK(read_range, (const void *memory, size_t bytes), check_written(memory, bytes))
HOOK(write_range, (void), )
HOOK(func_entry, (void), )
HOOK(func_exit, (void), )
HOOK(init, (void), )
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
