/* arithmetic.cuh - the operations of kernels/metrics/operations.h, for float and double. */
#ifndef KERNELS_CUDA_COMMON_ARITHMETIC_CUH
#define KERNELS_CUDA_COMMON_ARITHMETIC_CUH
#include <cuda_runtime.h>
#include <float.h>
#include <math.h>
#include <string.h>

extern "C" {
#include "core/metric.h"
}

#define CELL_FUNCTION                                                                              \
    template <class cell_value>                                                                    \
    __device__ __forceinline__

#define CELL_STRUCT(name)                                                                          \
    template <class cell_value>                                                                    \
    struct name
#define CELL_TYPE(name) name<cell_value> /* NOLINT(bugprone-macro-parentheses): a type */
#define CONSTANT(x) cell_value(x)
#define IS_FLOAT32 (sizeof(cell_value) == sizeof(float))
#define UNROLLED _Pragma("unroll")

/* What series are padded with at the front; see PADDING_F32. */
template <class T>
constexpr T PADDING = T(sizeof(T) == sizeof(float) ? double(PADDING_F32) : PADDING_F64);

/* Costs are never negative, so they order like their bits. Cards with a three-way integer minimum
 * take one instruction; the others take two. */
__device__ __forceinline__ float least_of_three(float a, float b, float c)
{
#if CUDART_VERSION >= 12000
    return __int_as_float(__vimin3_s32(__float_as_int(a), __float_as_int(b), __float_as_int(c)));
#else
    return fminf(a, fminf(b, c));
#endif
}

__device__ __forceinline__ double least_of_three(double a, double b, double c)
{
    const double earlier = b < c ? b : c;
    return a < earlier ? a : earlier;
}

/* max(over, under, 0), in one instruction on GPUs that have DPX. */
__device__ __forceinline__ float greatest_or_zero(float over, float under)
{
#if CUDART_VERSION >= 12000
    return __int_as_float(__vimax_s32_relu(__float_as_int(over), __float_as_int(under)));
#else
    return fmaxf(fmaxf(over, under), 0);
#endif
}

__device__ __forceinline__ double greatest_or_zero(double over, double under)
{
    return fmax(fmax(over, under), 0.0);
}

/* d * d + sum, rounded once. */
__device__ __forceinline__ float add_square(float d, float sum)
{
    return fmaf(d, d, sum);
}

__device__ __forceinline__ double add_square(double d, double sum)
{
    return fma(d, d, sum);
}

CELL_FUNCTION cell_value multiply_add(cell_value a, cell_value b, cell_value c)
{
    return fma(a, b, c);
}

CELL_FUNCTION cell_value lesser(cell_value a, cell_value b)
{
    return fmin(a, b);
}

CELL_FUNCTION cell_value greater(cell_value a, cell_value b)
{
    return fmax(a, b);
}

CELL_FUNCTION cell_value magnitude(cell_value a)
{
    return fabs(a);
}

CELL_FUNCTION cell_value square_root(cell_value a)
{
    return sqrt(a);
}

CELL_FUNCTION cell_value one_with_sign(cell_value a)
{
    return copysign(cell_value(1), a);
}

CELL_FUNCTION cell_value clamp_up_to(cell_value a, cell_value top)
{
#if defined(__CUDA_ARCH__) && CUDART_VERSION >= 12000 /* one instruction on GPUs that have DPX */
    if constexpr (IS_FLOAT32)
        return __int_as_float(__vimin_s32_relu(__float_as_int(a), __float_as_int(top)));
#endif
    return fmax(fmin(a, top), cell_value(0));
}

CELL_FUNCTION cell_value one_if_above(cell_value a, cell_value b)
{
    return a > b ? 1 : 0;
}

CELL_FUNCTION cell_value one_if_at_least(cell_value a, cell_value b)
{
    return a >= b ? 1 : 0;
}

__device__ __forceinline__ float add_to_exponent(float a, float k)
{
    const unsigned exponent = unsigned(__float_as_int(k)) << (FLT_MANT_DIG - 1);
    return __int_as_float(int(unsigned(__float_as_int(a)) + exponent));
}

__device__ __forceinline__ double add_to_exponent(double a, double k)
{
    uint64_t bits = 0, exponent = 0;
    memcpy(&bits, &a, sizeof bits);
    memcpy(&exponent, &k, sizeof exponent);
    bits += exponent << (DBL_MANT_DIG - 1);
    memcpy(&a, &bits, sizeof a);
    return a;
}

#endif
