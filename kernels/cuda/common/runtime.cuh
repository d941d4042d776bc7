/* runtime.cuh - checked CUDA calls, and memory that frees itself. */
#ifndef KERNELS_CUDA_COMMON_RUNTIME_CUH
#define KERNELS_CUDA_COMMON_RUNTIME_CUH
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

extern "C" {
#include "core/error.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/range.h"
}

/* Returns early on failure. That is safe here, because whatever must be released has a
 * destructor. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (const int failure = (call))                                                            \
            return failure;                                                                        \
    } while (0)

/* `action` completes "the GPU failed to ...". */
inline int check(cudaError_t result, const char *action, error *err)
{
    if (result == cudaSuccess)
        return 0;
    return fail(err, ERR_RESOURCE, "the GPU failed to %s: %s; %s, or use --backend cpu", action,
                cudaGetErrorString(result),
                result == cudaErrorMemoryAllocation ? "spread the data over more GPUs"
                                                    : "check the card with nvidia-smi");
}

template <class Job>
int launch(void (*kernel)(Job), int64_t blocks, int threads, cudaStream_t stream, Job job,
           error *err, int shared_bytes = 0)
{
    void *arguments[] = {&job};
    return check(
        cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, shared_bytes, stream),
        "start a kernel", err);
}

/* Loads a kernel's code now, so that its first launch is not slow. */
template <class Job>
int load_kernel(void (*kernel)(Job), error *err)
{
    cudaFuncAttributes attributes;
    return check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel", err);
}

inline int measure_free_memory(int64_t *bytes, error *err)
{
    size_t free_bytes = 0, all_bytes = 0;
    TRY(check(cudaMemGetInfo(&free_bytes, &all_bytes), "measure its memory", err));
    *bytes = int64_t(free_bytes);
    return 0;
}

class Stream
{
public:
    Stream() = default;
    Stream(const Stream &) = delete;
    Stream &operator=(const Stream &) = delete;

    ~Stream()
    {
        if (handle)
            (void)cudaStreamDestroy(handle); /* at the end nothing depends on it */
    }

    int open(error *err)
    {
        return check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), "make a stream",
                     err);
    }

    operator cudaStream_t() const { return handle; }

private:
    cudaStream_t handle = nullptr;
};

/* A point in a stream that the host can wait for. */
class Event
{
public:
    Event() = default;
    Event(const Event &) = delete;
    Event &operator=(const Event &) = delete;

    ~Event()
    {
        if (handle)
            (void)cudaEventDestroy(handle); /* at the end nothing depends on it */
    }

    int record(cudaStream_t stream, error *err)
    {
        if (!handle)
            TRY(check(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming), "make an event",
                      err));
        return check(cudaEventRecord(handle, stream), "record an event", err);
    }

    /* Returns at once if nothing was recorded. */
    int wait(error *err) const
    {
        return handle ? check(cudaEventSynchronize(handle), "finish a copy", err) : 0;
    }

private:
    cudaEvent_t handle = nullptr;
};

enum class Place { device, pinned_host, host };

template <Place PLACE>
class Buffer
{
public:
    Buffer() = default;
    Buffer(const Buffer &) = delete;
    Buffer &operator=(const Buffer &) = delete;
    ~Buffer() { (void)release(); /* at the end nothing depends on it */ }

    /* Growing discards the contents, and waits for the device. */
    int reserve(int64_t bytes, error *err)
    {
        if (bytes <= capacity)
            return 0;
        if (capacity > 0)
            bytes += bytes / 4; /* a buffer that grew once is likely to again */
        TRY(check(release(), "free memory", err));
        void *fresh = nullptr;
        if (PLACE == Place::device)
            TRY(check(cudaMalloc(&fresh, bytes), "allocate memory", err));
        else if (PLACE == Place::pinned_host)
            TRY(check(cudaMallocHost(&fresh, bytes), "pin host memory", err));
        else
            fresh = allocate(bytes, 1, "data on its way to the GPU", err);
        if (!fresh)
            return ERR_RESOURCE;
        memory = fresh;
        capacity = bytes;
        return 0;
    }

    template <class T>
    T *as() const
    {
        return static_cast<T *>(memory);
    }

    int64_t size() const { return capacity; }

private:
    cudaError_t release()
    {
        void *old = memory;
        memory = nullptr;
        capacity = 0;
        if (PLACE == Place::host)
            free(old);
        if (!old || PLACE == Place::host)
            return cudaSuccess;
        return PLACE == Place::device ? cudaFree(old) : cudaFreeHost(old);
    }

    void *memory = nullptr;
    int64_t capacity = 0;
};

using DeviceBuffer = Buffer<Place::device>;
using PinnedBuffer = Buffer<Place::pinned_host>;

/* The source may change as soon as this returns, unless it is pinned. */
inline int copy_in(void *to, const void *from, int64_t bytes, cudaStream_t stream, error *err)
{
    return check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream), "copy data in",
                 err);
}

inline int copy_out(void *to, const void *from, int64_t bytes, cudaStream_t stream, error *err)
{
    return check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream), "copy data out",
                 err);
}

inline int clear(void *memory, int64_t bytes, cudaStream_t stream, error *err)
{
    return check(cudaMemsetAsync(memory, 0, bytes, stream), "clear memory", err);
}

/* An array with a host and a device copy: fill it on the host, and then send it. */
template <class Item>
class MirroredArray
{
public:
    /* The items are zeroed. */
    int resize(int64_t count, error *err)
    {
        bytes = count * int64_t(sizeof(Item));
        TRY(host.reserve(bytes, err));
        memset(host.as<void>(), 0, bytes);
        return device.reserve(bytes, err);
    }

    Item &operator[](int64_t index) const { return host.as<Item>()[index]; }
    const Item *on_device() const { return device.as<Item>(); }

    int send(cudaStream_t stream, error *err) const
    {
        return copy_in(device.as<void>(), host.as<void>(), bytes, stream, err);
    }

private:
    Buffer<Place::host> host;
    DeviceBuffer device;
    int64_t bytes = 0;
};

#endif
