/* runtime.cuh - checked CUDA calls, and memory that frees itself. */
#ifndef KERNELS_CUDA_RUNTIME_CUH
#define KERNELS_CUDA_RUNTIME_CUH
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdlib.h>

extern "C" {
#include "core/error.h"
#include "core/memory.h"
}

/* Safe here, because whatever must be released has a destructor. */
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
           error *err)
{
    void *arguments[] = {&job};
    return check(cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, stream),
                 "start a kernel", err);
}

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

#endif
