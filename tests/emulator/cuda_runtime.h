/* cuda_runtime.h - as much of CUDA as kernels/cuda uses, on the CPU, so that machines without a GPU
 * can test that source unchanged, under the sanitizers.
 *
 * Blocks run one after another and streams run at once, so races are not seen here, nor reads of a
 * struct's padding: that is what compute-sanitizer on a real card is for. */
#ifndef TESTS_EMULATOR_CUDA_RUNTIME_H
#define TESTS_EMULATOR_CUDA_RUNTIME_H
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>

extern "C" {
#include "tests/emulator/faults.h"
#include "tests/emulator/fibers.h"
#include "tests/emulator/unwritten.h"
}

/* The names below are CUDA's. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define CUDART_VERSION 13000
#define __device__
#define __global__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define threadIdx dim3(fiber_index())

using std::max;
using std::min;
using std::signbit;

struct dim3 {
    unsigned x;
    explicit dim3(int64_t size) noexcept : x(unsigned(size)) {}
};

inline dim3 blockIdx(0), blockDim(0), gridDim(0);

namespace emulator
{

constexpr int LANES = 32;

/* A kernel's dynamic shared memory, of just the size that it asked for. */
inline void *dynamic_shared;

inline int lane()
{
    return fiber_index() % LANES;
}

/* Returns what every lane of the warp offered. Two buffers take turns, because a lane that runs
 * ahead offers its next value before the others have read this one. */
template <class T>
const uint64_t *exchange(unsigned mask, T value)
{
    static uint64_t offered[2][MAX_FIBERS];
    static unsigned turns[MAX_FIBERS];
    if (mask != ~0U)
        abort(); /* partial masks are not emulated */
    const int self = fiber_index(), first = self - lane();
    uint64_t *buffer = offered[turns[self]++ % 2];
    memcpy(&buffer[self], &value, sizeof value);
    fibers_meet(first, LANES);
    return buffer + first;
}

template <class To, class From>
To from_bits(From bits)
{
    To value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

} // namespace emulator

template <class T>
T __shfl_sync(unsigned mask, T value, int source)
{
    return emulator::from_bits<T>(emulator::exchange(mask, value)[source]);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, int distance)
{
    const int lane = emulator::lane();
    return __shfl_sync(mask, value, lane < distance ? lane : lane - distance);
}

inline unsigned __ballot_sync(unsigned mask, bool vote)
{
    const uint64_t *votes = emulator::exchange(mask, uint64_t(vote));
    unsigned bits = 0;
    for (int lane = 0; lane < emulator::LANES; lane++)
        bits |= unsigned(votes[lane]) << lane;
    return bits;
}

inline void __syncwarp()
{
    fibers_meet(fiber_index() - emulator::lane(), emulator::LANES);
}

inline void __syncthreads()
{
    fibers_meet(0, int(blockDim.x));
}

inline void __barrier_sync(unsigned)
{
    __syncthreads();
}

inline size_t __cvta_generic_to_shared(const void *shared)
{
    return static_cast<const char *>(shared) - static_cast<char *>(emulator::dynamic_shared);
}

inline void __nanosleep(unsigned) {}

inline int __ffs(int bits)
{
    return __builtin_ffs(bits);
}

inline unsigned __popc(unsigned bits)
{
    return __builtin_popcount(bits);
}

inline int __float_as_int(float value)
{
    return emulator::from_bits<int>(value);
}

inline float __int_as_float(int bits)
{
    return emulator::from_bits<float>(bits);
}

inline long long __double_as_longlong(double value)
{
    return emulator::from_bits<long long>(value);
}

inline double __longlong_as_double(long long bits)
{
    return emulator::from_bits<double>(bits);
}

inline int __vimin3_s32(int a, int b, int c)
{
    return min(a, min(b, c));
}

inline int __vimax_s32_relu(int a, int b)
{
    return max(0, max(a, b));
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

inline unsigned atomicAdd(unsigned *total, unsigned amount)
{
    return (*total += amount) - amount;
}

inline unsigned long long atomicAdd(unsigned long long *total, unsigned long long amount)
{
    return (*total += amount) - amount;
}

inline void atomicAdd(float *total, float amount)
{
    *total += amount;
}

inline void atomicMin(int *least, int value)
{
    *least = min(*least, value);
}

template <class Integer>
void atomicMax(Integer *largest, Integer value)
{
    *largest = max(*largest, value);
}

enum cudaError_t {
    cudaSuccess,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration,
    cudaErrorInsufficientDriver,
    cudaErrorNoDevice,
    cudaErrorStubLibrary,
    cudaErrorNoKernelImageForDevice,
    cudaErrorInvalidDeviceFunction,
    cudaErrorDevicesUnavailable,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDefault };
enum { cudaStreamNonBlocking = 1 };
using cudaStream_t = struct EmulatedStream *;

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

struct cudaFuncAttributes {
    int maxThreadsPerBlock;
};

struct cudaDeviceProp {
    char name[256];
    char uuid[16];
    int major, minor, multiProcessorCount;
};

inline const char *cudaGetErrorString(cudaError_t error)
{
    if (error == cudaErrorDevicesUnavailable)
        return "the device is busy or unavailable";
    return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid use of the emulator";
}

template <class T>
cudaError_t answer(T *out, T value)
{
    *out = value;
    return cudaSuccess;
}

inline cudaError_t cudaDriverGetVersion(int *version)
{
    return answer(version, CUDART_VERSION);
}

inline cudaError_t cudaGetDeviceCount(int *count)
{
    return answer(count, 1);
}

/* One multiprocessor, so that a small test is enough to fill the card. */
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp *card, int)
{
    return card_is_mig_instance() ? answer(card, {"emulated GPU MIG 1g.5gb", "emulated", 9, 0, 1})
                                  : answer(card, {"emulated GPU", "emulated", 9, 0, 1});
}

inline cudaError_t cudaGetDevice(int *device)
{
    return answer(device, 0);
}

inline cudaError_t cudaSetDevice(int)
{
    return card_is_busy() ? cudaErrorDevicesUnavailable : cudaSuccess;
}

/* Only the kernel that probes for wgmma is asked about its threads. */
template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel)
{
    return answer(attributes, {card_has_wgmma() ? MAX_FIBERS : emulator::LANES});
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel, cudaFuncAttribute, int bytes)
{
    constexpr int MOST_SHARED_BYTES = 227 << 10;
    return bytes <= MOST_SHARED_BYTES ? cudaSuccess : cudaErrorInvalidConfiguration;
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel, int, size_t)
{
    return answer(blocks, 2);
}

inline cudaError_t allocate_filled(void **memory, size_t bytes, int filling)
{
    if (posix_memalign(memory, 256, bytes))
        return cudaErrorMemoryAllocation;
    memset(*memory, filling, bytes);
    return cudaSuccess;
}

/* Fresh memory holds a value that would win any minimum, so that using it shows in the result. */
inline cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    if (bytes > memory_left() || allocate_filled(memory, bytes, UNWRITTEN_BYTE) != cudaSuccess)
        return cudaErrorMemoryAllocation;
    if (memory_take(*memory, bytes))
        return cudaSuccess;
    free(*memory);
    return cudaErrorMemoryAllocation;
}

inline cudaError_t cudaMemGetInfo(size_t *left, size_t *total)
{
    *left = memory_left();
    return answer(total, memory_total());
}

inline cudaError_t cudaMallocHost(void **memory, size_t bytes)
{
    return allocate_filled(memory, bytes, UNWRITTEN_BYTE - 1);
}

inline cudaError_t cudaFree(void *memory)
{
    memory_return(memory);
    free(memory);
    return cudaSuccess;
}

constexpr auto cudaFreeHost = cudaFree;

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t)
{
    if (kind == cudaMemcpyDeviceToHost)
        check_written(from, bytes);
    memcpy(to, from, bytes);
    if (kind == cudaMemcpyDeviceToHost)
        spoil_copy(to, bytes);
    return cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t)
{
    memset(memory, value, bytes);
    return cudaSuccess;
}

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    return answer(stream, cudaStream_t());
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t)
{
    return cudaSuccess;
}

constexpr auto cudaStreamDestroy = cudaStreamSynchronize;

/* All work is done when it is queued, so an event is as idle as a stream. */
using cudaEvent_t = cudaStream_t;
enum { cudaEventDisableTiming = 2 };
constexpr auto cudaEventCreateWithFlags = cudaStreamCreateWithFlags;
constexpr auto cudaEventSynchronize = cudaStreamSynchronize, cudaEventDestroy = cudaStreamDestroy;

inline cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t)
{
    return cudaSuccess;
}

template <class Job>
cudaError_t cudaLaunchKernel(void (*kernel)(Job), dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t)
{
    if (grid.x == 0 || block.x == 0)
        return cudaErrorInvalidConfiguration;
    if (shared_bytes &&
        allocate_filled(&emulator::dynamic_shared, shared_bytes, UNWRITTEN_BYTE) != cudaSuccess)
        return cudaErrorMemoryAllocation;
    auto call = [&] { kernel(*static_cast<Job *>(arguments[0])); };
    blockDim = block;
    gridDim = grid;
    kernel_begins(__PRETTY_FUNCTION__);
    for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++)
        fibers_run(
            int(block.x), [](void *body) { (*static_cast<decltype(call) *>(body))(); }, &call);
    kernel_ends();
    if (shared_bytes)
        free(emulator::dynamic_shared);
    return cudaSuccess;
}

#endif
