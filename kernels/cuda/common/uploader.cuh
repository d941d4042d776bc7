/* uploader.cuh - filling a large device array from all of the host's threads. */
#ifndef KERNELS_CUDA_COMMON_UPLOADER_CUH
#define KERNELS_CUDA_COMMON_UPLOADER_CUH
#include "kernels/cuda/common/runtime.cuh"

/* The driver copies pageable memory with one thread, at a fraction of the link's speed. Here the
 * threads fill one pinned buffer while the other is being copied, so the host never holds the array
 * in the device's layout. Only the calling thread calls CUDA. */
class Uploader
{
public:
    /* Makes `to` an array of `count` items, and returns once the copy is complete. The threads call
     * `fill(range items, char *out, error *)` at once, for different items. */
    template <class Fill>
    int send(void *to, int64_t count, int64_t item_bytes, int threads, const Fill &fill,
             cudaStream_t stream, error *err)
    {
        struct Round {
            const Fill &fill;
            int64_t item_bytes, task_items;
            range items;
            char *out;
        } round = {fill, item_bytes, ceil_div(TASK_BYTES, item_bytes), {0, 0}, nullptr};
        const auto fill_task = [](void *context, int64_t task, error *cause) {
            const Round &own = *static_cast<Round *>(context);
            const int64_t first = task * own.task_items;
            return own.fill(range_from(own.items.begin + first, own.task_items, own.items.end),
                            own.out + first * own.item_bytes, cause);
        };
        const int64_t most = min64(threads, MOST_THREADS) * max64(THREAD_BYTES / item_bytes, 1);
        for (int turn = 0; round.items.end < count; turn ^= 1) {
            round.items = range_from(round.items.end, most, count);
            const int64_t size = range_size(round.items), bytes = size * item_bytes;
            TRY(copied[turn].wait(err));
            TRY(buffers[turn].reserve(bytes, err));
            round.out = buffers[turn].as<char>();
            TRY(in_parallel(threads, ceil_div(size, round.task_items), fill_task, &round, err));
            TRY(copy_in(static_cast<char *>(to) + round.items.begin * item_bytes, round.out, bytes,
                        stream, err));
            TRY(copied[turn].record(stream, err));
        }
        return check(cudaStreamSynchronize(stream), "take its data", err);
    }

private:
    /* Pinning is slow, so a buffer is only as large as keeps the threads busy for a while. */
    static constexpr int64_t TASK_BYTES = 128 << 10, THREAD_BYTES = 512 << 10, MOST_THREADS = 16;

    Event copied[2];
    PinnedBuffer buffers[2];
};

#endif
