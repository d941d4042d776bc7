/* vector.h - the few vector operations of the kernels, for the instruction set being compiled.
 *
 * The build defines LANES_BITS as 32 or 64, and VECTOR_BYTES as 64 (AVX-512), 32 (AVX2) or 16
 * (anything). */
#ifndef KERNELS_CPU_VECTOR_H
#define KERNELS_CPU_VECTOR_H
#include <float.h>
#include <stdint.h>
#include <tgmath.h>

#include "core/metric.h"

#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif

#if LANES_BITS == 32
typedef float real;
typedef int32_t lane_int;
typedef uint32_t lane_bits;
#define PADDING PADDING_F32
#define SMALLEST FLT_MIN
#else
typedef double real;
typedef int64_t lane_int;
typedef uint64_t lane_bits;
#define PADDING PADDING_F64
#define SMALLEST DBL_MIN
#endif

#define SPECIALISED static inline __attribute__((always_inline))

enum { LANES = VECTOR_BYTES / sizeof(real) };
typedef real vector __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_int integers __attribute__((vector_size(VECTOR_BYTES)));

/* For kernels/metrics/operations.h. */
#define CELL_FUNCTION SPECIALISED
#define CELL_STRUCT(name) struct name
#define CELL_TYPE(name) struct name
#define CONSTANT(x) broadcast((real)(x))
#define IS_FLOAT32 (LANES_BITS == 32)
#define UNROLLED _Pragma("GCC unroll 32")
typedef vector cell_value;

static inline vector broadcast(real value)
{
    return value - (vector){0};
}

/* Lanes of `mask` are all ones or all zeros. */
static inline vector choose(integers mask, vector if_set, vector if_clear)
{
    return (vector)((mask & (integers)if_set) | (~mask & (integers)if_clear));
}

/* Costs are never negative, so they order like their bits, and an integer minimum is quicker. */
static inline vector least(vector a, vector b)
{
#if VECTOR_BYTES == 64 && LANES_BITS == 32
    return (vector)_mm512_min_epi32((__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 64
    return _mm512_min_pd(a, b);
#elif VECTOR_BYTES == 32 && LANES_BITS == 32
    return (vector)_mm256_min_epi32((__m256i)a, (__m256i)b);
#elif VECTOR_BYTES == 32
    return _mm256_min_pd(a, b);
#else
    return choose(a < b, a, b);
#endif
}

/* Takes `b` last, so pass there the value that was computed last. */
static inline vector least_of_three(vector a, vector b, vector c)
{
    return least(least(c, a), b);
}

static inline bool any_at_most(vector values, vector limit)
{
#if VECTOR_BYTES == 64 && LANES_BITS == 32
    return _mm512_cmp_ps_mask(values, limit, _CMP_LE_OQ);
#elif VECTOR_BYTES == 32
    return _mm256_movemask_epi8((__m256i)(values <= limit));
#else
    const integers below = values <= limit;
    lane_int any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= below[lane];
    return any;
#endif
}

static inline integers lane_numbers(void)
{
    integers numbers;
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

/* A bit for each lane of a mask. */
static inline unsigned lanes_set(integers mask)
{
#if VECTOR_BYTES == 64 && LANES_BITS == 32
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif VECTOR_BYTES == 32 && LANES_BITS == 32
    return (unsigned)_mm256_movemask_ps((__m256)mask);
#else
    unsigned bits = 0;
    for (int lane = 0; lane < LANES; lane++)
        bits |= (unsigned)(mask[lane] & 1) << lane;
    return bits;
#endif
}

/* max(a, b, 0), where in each lane at most one of a and b is positive. */
static inline vector greatest_or_zero(vector a, vector b)
{
#if VECTOR_BYTES == 64 && LANES_BITS == 32
    return (vector)_mm512_max_epi32(_mm512_max_epi32((__m512i)a, (__m512i)b),
                                    _mm512_setzero_si512());
#elif VECTOR_BYTES == 32 && LANES_BITS == 32
    return (vector)_mm256_max_epi32(_mm256_max_epi32((__m256i)a, (__m256i)b),
                                    _mm256_setzero_si256());
#else
    return (vector)(((a > 0) & (integers)a) | ((b > 0) & (integers)b));
#endif
}

/* For each i below TRANSPOSED, out[i * stride] gets sample `at` + i of every lane's series. */
enum { TRANSPOSED = 4 };
static inline void transpose(const real *const lanes[LANES], int64_t at, vector *out,
                             int64_t stride)
{
#if VECTOR_BYTES > 16 && LANES_BITS == 32
    for (int first = 0; first < LANES; first += 4) {
        __m128 block[4];
        for (int i = 0; i < 4; i++)
            block[i] = _mm_loadu_ps(lanes[first + i] + at);
        _MM_TRANSPOSE4_PS(block[0], block[1], block[2], block[3]);
        for (int64_t i = 0; i < TRANSPOSED; i++)
            _mm_store_ps((real *)(out + i * stride) + first, block[i]);
    }
#else
    for (int64_t i = 0; i < TRANSPOSED; i++)
        for (int lane = 0; lane < LANES; lane++)
            out[i * stride][lane] = lanes[lane][at + i];
#endif
}

/* The intrinsic of this name for `vector`, where there is one. */
#if VECTOR_BYTES == 64 && LANES_BITS == 32
#define INTRINSIC(name) _mm512_##name##_ps
#elif VECTOR_BYTES == 64
#define INTRINSIC(name) _mm512_##name##_pd
#elif VECTOR_BYTES == 32 && LANES_BITS == 32
#define INTRINSIC(name) _mm256_##name##_ps
#elif VECTOR_BYTES == 32
#define INTRINSIC(name) _mm256_##name##_pd
#endif

static inline vector multiply_add(vector a, vector b, vector c)
{
#ifdef INTRINSIC
    return INTRINSIC(fmadd)(a, b, c);
#else
    for (int lane = 0; lane < LANES; lane++)
        c[lane] = fma(a[lane], b[lane], c[lane]);
    return c;
#endif
}

static inline vector add_square(vector d, vector sum)
{
    return multiply_add(d, d, sum);
}

static inline vector lesser(vector a, vector b)
{
#ifdef INTRINSIC
    return INTRINSIC(min)(a, b);
#else
    return choose(a < b, a, b);
#endif
}

static inline vector greater(vector a, vector b)
{
#ifdef INTRINSIC
    return INTRINSIC(max)(a, b);
#else
    return choose(a > b, a, b);
#endif
}

static inline vector square_root(vector a)
{
#ifdef INTRINSIC
    return INTRINSIC(sqrt)(a);
#else
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = sqrt(a[lane]);
    return a;
#endif
}

static inline vector magnitude(vector a)
{
    return (vector)((integers)a & ~(integers)broadcast(-(real)0));
}

static inline vector one_with_sign(vector a)
{
    return choose((integers)broadcast(-(real)0), a, broadcast(1));
}

static inline vector clamp_up_to(vector a, vector top)
{
    return greater(lesser(a, top), broadcast(0));
}

static inline vector one_if_above(vector a, vector b)
{
    return (vector)((a > b) & (integers)broadcast(1));
}

static inline vector one_if_at_least(vector a, vector b)
{
    return (vector)((a >= b) & (integers)broadcast(1));
}

static inline vector add_to_exponent(vector a, vector k)
{
    typedef lane_bits bits __attribute__((vector_size(VECTOR_BYTES)));
    return (vector)((bits)a + ((bits)k << ((IS_FLOAT32 ? FLT_MANT_DIG : DBL_MANT_DIG) - 1)));
}

/* A pair's cost with that of one more path. `total` is not read for path 0. */
static inline double add_path(const struct metric *metric, int64_t path, const double *total,
                              real cost)
{
    cost = metric->sum_roots ? sqrt(cost) : cost;
    return path > 0 ? (real)*total + cost : cost;
}

#endif
