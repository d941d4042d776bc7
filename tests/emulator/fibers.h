/* fibers.h - runs the threads of one CUDA block in turn on one CPU thread. */
#ifndef TESTS_EMULATOR_FIBERS_H
#define TESTS_EMULATOR_FIBERS_H

enum { MAX_FIBERS = 256 };

/* Calls body(argument) on `count` fibers, and returns when all have. */
void fibers_run(int count, void (*body)(void *), void *argument);

int fiber_index(void);

/* Waits until all the fibers from `first` to `first + count - 1` wait here too. Aborts if they
 * never can, as when one of them has returned. `count` is 32, or all fibers. */
void fibers_meet(int first, int count);

#endif
