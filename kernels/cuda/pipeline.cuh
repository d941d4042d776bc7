/* pipeline.cuh - one stream's work on a block of pairs: copy in, compute, select, copy out.
 *
 * The engine alternates between two, so the host packs and merges for one while the other runs. */
#ifndef KERNELS_CUDA_PIPELINE_CUH
#define KERNELS_CUDA_PIPELINE_CUH
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/plan.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/select.cuh"

extern "C" {
#include "kernels/backend.h"
}

class Pipeline
{
public:
    cudaStream_t stream = nullptr;

    Pipeline() = default;
    Pipeline(const Pipeline &) = delete;
    Pipeline &operator=(const Pipeline &) = delete;

    ~Pipeline()
    {
        if (stream)
            (void)cudaStreamDestroy(stream); /* at the end nothing depends on it */
    }

    int open(error *err)
    {
        return check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream",
                     err);
    }

    /* Queues the queries at `positions` against `training`, and returns without waiting. */
    template <class T>
    int start(const Block &block, Packed<T> training, const SortedSet &queries, range positions,
              int64_t k, error *err)
    {
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        CostJob<T> job = {};
        job.training = training;
        job.channels = int(queries.channels());
        job.radius = int(clamp64(block.measure->radius, 0, MAX_LENGTH));
        job.stages = plan.stages;
        job.run = plan.run;
        job.edge_size = plan.edge_size;
        TRY(send_queries(plan, queries, positions, &job, err));

        const int64_t warps = plan.blocks * plan.threads / WARP;
        TRY(edges.reserve(max64(warps * plan.edge_size, 1) * int64_t(sizeof(T)), err));
        TRY(costs.reserve(range_size(positions) * training.count * int64_t(sizeof(T)), err));
        job.edges = edges.as<T>();
        job.costs = costs.as<T>();
        TRY(launch(plan.kernel, plan.blocks, plan.threads, stream, job, err));
        TRY(fetch_nearest(job, min64(k, training.count), err));
        pending = positions;
        return 0;
    }

    /* Waits for the block that was started, if any, and merges its lists into the batch's. */
    int finish(const SortedSet &queries, const knn_batch *batch, error *err)
    {
        const range positions = pending;
        pending = {0, 0};
        TRY(check(cudaStreamSynchronize(stream), "compute distances", err));
        for (int64_t i = 0; i < range_size(positions); i++)
            topk_merge(batch->lists + queries.index(positions.begin + i) * batch->k, batch->k,
                       host_lists.as<neighbor>() + i * list_size, list_size);
        return 0;
    }

private:
    /* One copy carries a zeroed task counter, the table of queries and their samples. */
    template <class T>
    int send_queries(const Plan<T> &plan, const SortedSet &queries, range positions,
                     CostJob<T> *job, error *err)
    {
        constexpr int64_t ALIGNMENT = 256;
        const int64_t count = range_size(positions), tile = queries.channels() * plan.tile_rows;
        const int64_t samples_at =
            ALIGNMENT * (1 + ceil_div(count * int64_t(sizeof(Series)), ALIGNMENT));
        const int64_t most_tiles = ceil_div(queries.length(positions.end - 1), plan.tile_rows);
        const int64_t tiles = count * (most_tiles + plan.padding_tiles) + plan.padding_tiles;
        TRY(host_queries.reserve(samples_at + tiles * tile * int64_t(sizeof(T)), err));
        TRY(device_queries.reserve(samples_at + tiles * tile * int64_t(sizeof(T)), err));

        char *host = host_queries.as<char>(), *device = device_queries.as<char>();
        *host_queries.as<unsigned>() = 0;
        Series *table = reinterpret_cast<Series *>(host + ALIGNMENT);
        T *samples = reinterpret_cast<T *>(host + samples_at);
        int64_t used = 0;
        for (int64_t i = 0; i < count; i++) {
            const int64_t position = positions.begin + i, length = queries.length(position);
            const int64_t own_tiles = ceil_div(length, plan.tile_rows) + plan.padding_tiles;
            queries.pack(position, {-own_tiles, 0}, plan.tile_rows, plan.tile_rows, samples + used);
            used += own_tiles * tile;
            table[i] = {used, queries.id(position), int(length)};
        }
        for (int64_t i = 0; i < plan.padding_tiles * tile; i++)
            samples[used++] = PADDING<T>;

        job->tasks_taken = device_queries.as<unsigned>();
        job->queries = {reinterpret_cast<T *>(device + samples_at),
                        reinterpret_cast<Series *>(device + ALIGNMENT), int(count)};
        return check(cudaMemcpyAsync(device, host, samples_at + used * sizeof(T),
                                     cudaMemcpyHostToDevice, stream),
                     "take the queries", err);
    }

    template <class T>
    int fetch_nearest(const CostJob<T> &job, int64_t k, error *err)
    {
        const int64_t bytes = job.queries.count * k * int64_t(sizeof(neighbor));
        TRY(device_lists.reserve(bytes, err));
        TRY(host_lists.reserve(bytes, err));
        list_size = k;
        const SelectJob<T> selection = {
            job.costs, job.training.series,        job.queries.count, job.training.count,
            int(k),    device_lists.as<neighbor>()};
        TRY(launch(select_nearest<T>, ceil_div(job.queries.count, SELECT_THREADS / WARP),
                   SELECT_THREADS, stream, selection, err));
        return check(cudaMemcpyAsync(host_lists.as<void>(), device_lists.as<void>(), bytes,
                                     cudaMemcpyDeviceToHost, stream),
                     "return the neighbours", err);
    }

    PinnedBuffer host_queries, host_lists;
    DeviceBuffer device_queries, device_lists, costs, edges;
    range pending = {0, 0};
    int64_t list_size = 0;
};

#endif
