/* cuda_fp16.h - half precision on the CPU. */
#ifndef TESTS_EMULATOR_CUDA_FP16_H
#define TESTS_EMULATOR_CUDA_FP16_H
#include <cmath>

#include "cuda_runtime.h"

extern "C" {
#include "tests/emulator/tensor_core.h"
}

/* The names below are CUDA's. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
struct __half {
    unsigned short bits;
};

inline unsigned short __half_as_ushort(__half value)
{
    return value.bits;
}

struct alignas(4) __half2 {
    __half x, y;
};

inline __half __float2half_rn(double value)
{
    return {nearest_half(value)};
}

inline float __half2float(__half value)
{
    const int size = value.bits & 0x7fff;
    const float scaled = emulator::from_bits<float>(unsigned(size) << 13) * 0x1p112F;
    return (value.bits >> 15 ? -1.F : 1.F) * (size < 0x7c00 ? scaled : INFINITY);
}

inline __half2 __hsub2(__half2 a, __half2 b)
{
    const auto subtract = [](__half x, __half y) {
        return __float2half_rn(double(__half2float(x)) - __half2float(y));
    };
    return {subtract(a.x, b.x), subtract(a.y, b.y)};
}

inline __half2 __hfma2(__half2 a, __half2 b, __half2 c)
{
    const auto fuse = [](__half x, __half y, __half z) {
        return __float2half_rn(double(__half2float(x)) * __half2float(y) + __half2float(z));
    };
    return {fuse(a.x, b.x, c.x), fuse(a.y, b.y, c.y)};
}

inline unsigned __vimin3_u16x2(unsigned a, unsigned b, unsigned c)
{
    return min({a & 0xffff, b & 0xffff, c & 0xffff}) | min({a >> 16, b >> 16, c >> 16}) << 16;
}

inline unsigned __vimin3_s16x2(unsigned a, unsigned b, unsigned c)
{
    constexpr unsigned SIGNS = 0x80008000;
    return __vimin3_u16x2(a ^ SIGNS, b ^ SIGNS, c ^ SIGNS) ^ SIGNS;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#endif
