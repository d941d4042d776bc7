/* faults.h - a card that is small, wrong, slow or unusable, as the environment asks:
 *
 *   WARPKIN_EMULATED_MEMORY=BYTES    the most that cudaMalloc has granted at any one time
 *   WARPKIN_EMULATED_FLIP=BIT        flips this bit of each copy to the host that is long enough
 *   WARPKIN_EMULATED_FLIP_AFTER=JOB  but only if the latest kernel took a type with JOB in its name
 *   WARPKIN_EMULATED_SLOWDOWN=N      kernels take N times as long
 *   WARPKIN_EMULATED_BUSY=1          the card is seen, but cannot be started
 *   WARPKIN_EMULATED_MIG=1           the card is named as a MIG instance
 *   WARPKIN_EMULATED_WGMMA=0         the card has no wgmma, as all but Hopper
 *   WARPKIN_EMULATED_TENSOR_BITS=N   a tensor core's sum is too high by 2^-N of the magnitudes
 *                                    added
 *   WARPKIN_EMULATED_TENSOR_JOB=JOB  but only in kernels that take a type with JOB in its name */
#ifndef TESTS_EMULATOR_FAULTS_H
#define TESTS_EMULATOR_FAULTS_H
#include <stdbool.h>
#include <stddef.h>

size_t memory_total(void);
size_t memory_left(void);

/* Counts a block as in use. False if it cannot. */
bool memory_take(const void *block, size_t bytes);
void memory_return(const void *block);

/* `signature` must last. */
void kernel_begins(const char *signature);
void kernel_ends(void);

void spoil_copy(void *copy, size_t bytes);

bool card_is_busy(void);
bool card_is_mig_instance(void);
bool card_has_wgmma(void);

/* As a share of the magnitudes that one step adds. */
float tensor_core_error(void);

#endif
