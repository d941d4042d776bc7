/* tensor_core.h - a tensor core's products (mma.m16n8k16 and wgmma), on the CPU. */
#ifndef TESTS_EMULATOR_TENSOR_CORE_H
#define TESTS_EMULATOR_TENSOR_CORE_H
#include <stdbool.h>
#include <stdint.h>

/* The bits of the nearest half-precision number. */
unsigned short nearest_half(double value);

/* Every lane of a warp calls this with its fragments: four words of `a` and two of `b`, with two
 * halves in each word. The lane's four `sums` grow by one float at a time, which is no more
 * accurate than a card. */
void emulated_multiply_add(const unsigned *a, const unsigned *b, float *sums);

/* The same for `groups` groups of 8 columns, which the descriptor finds in shared memory. Each
 * group has four sums. */
void emulated_warpgroup_step(const unsigned *a, const void *shared, uint64_t descriptor, int groups,
                             bool adds, float *sums);

/* Each group has two words, whose sums are rounded to halves at the end. */
void emulated_warpgroup_step_in_halves(const unsigned *a, const void *shared, uint64_t descriptor,
                                       int groups, bool adds, unsigned *sums);

#endif
