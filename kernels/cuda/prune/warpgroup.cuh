/* warpgroup.cuh - Hopper's matrix product for a warpgroup of four warps (wgmma), which only code
 * for sm_90a has.
 *
 * One step multiplies 64 rows of 16 halves, held in registers, with N columns in shared memory.
 * Warp w holds rows 16w to 16w + 15 as it would for tensor_core.cuh. Of every 8 columns, lane
 * 4g + t gets the sums of columns 2t and 2t + 1 with its row g, and then with its row g + 8: four
 * floats, or two words of two halves.
 *
 * In shared memory, 8 columns of one step are two matrices of 8 x 8 halves, one after the other.
 * The first holds each column's even words, and the second its odd ones. */
#ifndef KERNELS_CUDA_PRUNE_WARPGROUP_CUH
#define KERNELS_CUDA_PRUNE_WARPGROUP_CUH
#include "kernels/cuda/prune/tensor_core.cuh"

#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define HAS_WGMMA 0
#else
#define HAS_WGMMA 1
#endif

constexpr int WARPGROUP_WARPS = 4, WARPGROUP = WARPGROUP_WARPS * WARP;

/* Copies to shared memory move vectors, and a product's addresses count in them. */
using Vector = Vec<unsigned, 4>;
constexpr int STEP_VECTORS = TRAINING_GROUP * STEP_HALVES * 2 / int(sizeof(Vector));

/* The columns of a product. `stride` is the number of vectors from 8 columns to the next 8. */
struct SharedMatrix {
    unsigned address, stride;

    /* The shuffle only keeps the compiler from deriving the address anew for each product. */
    __device__ static SharedMatrix at(const Vector *first, unsigned stride)
    {
        return {__shfl_sync(ALL_LANES,
                            unsigned(__cvta_generic_to_shared(first) / sizeof(Vector)) |
                                STEP_VECTORS / 2 << 16,
                            0),
                stride};
    }

    __device__ __forceinline__ uint64_t descriptor(int vectors_on) const
    {
        return (address + vectors_on) | uint64_t(stride) << 32;
    }
};

#ifdef __CUDACC__

#define EIGHT(kind, sums, i)                                                                       \
    kind(sums[i]), kind(sums[i + 1]), kind(sums[i + 2]), kind(sums[i + 3]), kind(sums[i + 4]),     \
        kind(sums[i + 5]), kind(sums[i + 6]), kind(sums[i + 7])
#define SUMS_16(kind) EIGHT(kind, sums, 0), EIGHT(kind, sums, 8)
#define SUMS_32(kind) SUMS_16(kind), EIGHT(kind, sums, 16), EIGHT(kind, sums, 24)
#define FIRST_16 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define OPERANDS_16 "{" FIRST_16 "}, {%16,%17,%18,%19}, %20"
#define OPERANDS_32                                                                                \
    "{" FIRST_16                                                                                   \
    ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, {%32,%33,%34,%35}, %36"
#define WGMMA(shape, words, kind, adds)                                                            \
    asm volatile("wgmma.mma_async.sync.aligned." shape ".f16.f16 " OPERANDS_##words ", " adds      \
                                                                                    ", 1, 1, 0;"   \
                 : SUMS_##words(kind)                                                              \
                 : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "l"(b))
#define AWAIT(words, kind)                                                                         \
    asm volatile("wgmma.wait_group.sync.aligned %" #words ";"                                      \
                 : SUMS_##words(kind)                                                              \
                 : "n"(LATER)                                                                      \
                 : "memory")

/* Comes before a product's first step. */
__device__ __forceinline__ void begin_product()
{
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}

__device__ __forceinline__ void start_step(float (&sums)[32], QueryFragment a, uint64_t b,
                                           bool adds)
{
    if (adds)
        WGMMA("m64n64k16.f32", 32, "+f", "1");
    else
        WGMMA("m64n64k16.f32", 32, "=f", "0");
}

__device__ __forceinline__ void start_step(unsigned (&sums)[16], QueryFragment a, uint64_t b,
                                           bool adds)
{
    if (adds)
        WGMMA("m64n64k16.f16", 16, "+r", "1");
    else
        WGMMA("m64n64k16.f16", 16, "=r", "0");
}

/* So wide a product has only one step. */
__device__ __forceinline__ void start_step(unsigned (&sums)[32], QueryFragment a, uint64_t b, bool)
{
    WGMMA("m64n128k16.f16", 32, "=r", "0");
}

/* Comes after its last. */
__device__ __forceinline__ void end_product()
{
    asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/* Waits for all but the LATER latest products. Until then, their sums and rows must be left
 * alone. */
template <int LATER>
__device__ __forceinline__ void await_product(float (&sums)[32])
{
    AWAIT(32, "+f");
}

template <int LATER>
__device__ __forceinline__ void await_product(unsigned (&sums)[16])
{
    AWAIT(16, "+r");
}

template <int LATER>
__device__ __forceinline__ void await_product(unsigned (&sums)[32])
{
    AWAIT(32, "+r");
}

__device__ __forceinline__ Vector *dynamic_shared()
{
    extern __shared__ __align__(128) Vector vectors[];
    return vectors;
}

__device__ __forceinline__ void start_copy(Vector *shared, const Vector *global)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(unsigned(__cvta_generic_to_shared(shared))), "l"(global)
                 : "memory");
}

/* Waits for the whole block's copies, and shows them to the tensor cores. */
__device__ __forceinline__ void await_copies()
{
    asm volatile("cp.async.wait_all; fence.proxy.async.shared::cta;" : : : "memory");
    __syncthreads();
}

#else
#include <wgmma.h> /* the emulator's */
#endif

#endif
