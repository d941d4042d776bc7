/* operations.h - what a recurrence is written in, so that one source compiles as SIMD C and as
 * CUDA.
 *
 * A recurrence's functions are marked CELL_FUNCTION, and work on the type cell_value: a SIMD vector
 * on the CPU, and a float, a double or a half2 on the GPU. Each back end supplies subtraction,
 * addition and these:
 *
 *   add_square(d, sum)       d * d + sum, rounded once
 *   least_of_three(a, b, c)  the minimum of values that are not negative
 *   greatest_or_zero(a, b)   max(a, b, 0), where at most one of a and b is positive
 *
 * For elastic.h, which half2 never runs, it also supplies multiplication, division and these:
 *
 *   CELL_STRUCT(name), CELL_TYPE(name)  define and name a struct of cell values
 *   CONSTANT(x)              a number, rounded to a cell value
 *   IS_FLOAT32               whether cell values are floats
 *   UNROLLED                 unrolls the loop that follows
 *   multiply_add(a, b, c)    a * b + c, rounded once
 *   lesser, greater          the minimum and maximum of two values of any sign
 *   magnitude, square_root
 *   one_with_sign(a)         1 or -1
 *   clamp_up_to(a, top)      max(min(a, top), 0), where `top` is not negative
 *   one_if_above(a, b), one_if_at_least(a, b)  otherwise 0
 *   add_to_exponent(a, k)    a * 2^n, where the low bits of k hold the integer n */
#ifndef KERNELS_METRICS_OPERATIONS_H
#define KERNELS_METRICS_OPERATIONS_H

#ifdef __cplusplus
#include "kernels/cuda/common/arithmetic.cuh"
#else
#include "kernels/cpu/vector.h"
#endif

#endif
