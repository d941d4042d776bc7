/* uploader.cuh - filling a large device array from all of the host's threads. */
#ifndef KERNELS_CUDA_COMMON_UPLOADER_CUH
#define KERNELS_CUDA_COMMON_UPLOADER_CUH
#include <math.h>

#include "kernels/cuda/common/runtime.cuh"

/* The driver copies pageable memory with one thread, at a fraction of the link's speed. Here each
 * thread fills a small pinned buffer of its own and queues its copy, so the host never holds the
 * array in the device's layout, and no thread waits for another. */
class Uploader
{
public:
    /* Makes `to` an array of `count` items, and returns once the copy is complete. The threads call
     * `fill(range items, char *out, error *)` at once, for different items. */
    template <class Fill>
    int send(void *to, int64_t count, int64_t item_bytes, int threads, const Fill &fill,
             cudaStream_t stream, error *err)
    {
        if (count == 0)
            return 0;
        threads = int(min64(threads, MOST_THREADS));
        sent_bytes += count * item_bytes;
        const int64_t wanted = min64(task_bytes(count * item_bytes), worth_pinning() / threads);
        const int64_t task_items = clamp64(wanted / item_bytes, 1, count);
        const int64_t tasks = ceil_div(count, task_items), slot = task_items * item_bytes;
        const int helpers = int(min64(threads, tasks));
        int device = 0;
        TRY(check(cudaGetDevice(&device), "name itself", err));
        TRY(slots.reserve(helpers * slot, err));
        auto send_task = [&](int64_t task, error *cause) {
            const range items = range_from(task * task_items, task_items, count);
            const int own = parallel_thread();
            char *out = slots.as<char>() + own * slot;
            TRY(check(cudaSetDevice(device), "start", cause)); /* each thread has its own choice */
            TRY(copied[own].wait(cause));
            TRY(fill(items, out, cause));
            TRY(copy_in(static_cast<char *>(to) + items.begin * item_bytes, out,
                        range_size(items) * item_bytes, stream, cause));
            return copied[own].record(stream, cause);
        };
        const auto step = [](void *context, int64_t task, error *cause) {
            return (*static_cast<decltype(send_task) *>(context))(task, cause);
        };
        int64_t failed = 0;
        TRY(in_parallel_until_failure(helpers, tasks, step, &send_task, &failed, err));
        return check(cudaStreamSynchronize(stream), "take its data", err);
    }

private:
    static constexpr int MOST_THREADS = 16; /* they fill the link */

    /* Large tasks need much pinned memory, at about 0.4 ms for a MB. Small ones need many calls of
     * the driver, which serves one at a time, in about 25 us. */
    static int64_t task_bytes(int64_t all_bytes)
    {
        return clamp64(int64_t(128 * sqrt(double(all_bytes))), 64 << 10, 2 << 20);
    }

    /* Pinning a byte takes several times as long as sending it, so a short job pins little. The
     * amount doubles, since each growth pins all of it anew. */
    int64_t worth_pinning() const
    {
        constexpr int64_t SENT_FOR_EACH = 8;
        int64_t bytes = 4 << 20;
        while (2 * bytes * SENT_FOR_EACH <= sent_bytes)
            bytes *= 2;
        return bytes;
    }

    int64_t sent_bytes = 0; /* in all calls */
    Event copied[MOST_THREADS];
    PinnedBuffer slots;
};

#endif
