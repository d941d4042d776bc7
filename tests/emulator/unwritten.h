/* unwritten.h - stops the emulator when device memory is read before anything was put there, as
 * compute-sanitizer's initcheck does on a card. */
#ifndef TESTS_EMULATOR_UNWRITTEN_H
#define TESTS_EMULATOR_UNWRITTEN_H
#include <stddef.h>

/* Fills fresh device memory. Four of them make a number that no test computes. */
enum { UNWRITTEN_BYTE = 0xfe };

void check_written(const void *memory, size_t bytes);

#endif
