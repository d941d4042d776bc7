/* pipeline.cuh - one stream's work on a block of pairs: copy in, compute, select, copy out.
 *
 * The engine alternates between two, so the host packs and merges for one while the other runs. */
#ifndef KERNELS_CUDA_PIPELINE_CUH
#define KERNELS_CUDA_PIPELINE_CUH
#include <string.h>

#include "kernels/cuda/plan.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/select.cuh"
#include "kernels/cuda/shard.cuh"

extern "C" {
#include "kernels/backend.h"
}

/* One call of the back end: a batch with its columns, or a list of pairs. */
struct Request {
    const DeviceShard *shard;
    const batch *dense;
    const pair_list *listed;
    SortedSet queries, columns;

    range pairs_of(int64_t position) const
    {
        const int64_t query = queries.index(position);
        return {listed->starts[query], listed->starts[query + 1]};
    }
};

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

    /* Queues the request's queries and columns at these positions, and returns without waiting. */
    template <class T>
    int start(const Request &request, const Block &block, range query_part, range column_part,
              error *err)
    {
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        rows = query_part;
        columns = column_part;
        group_size = WARP / plan.stages;
        CostJob<T> job = {};
        job.channels = int(block.queries.channels);
        job.radius = int(clamp64(block.measure->radius, 0, MAX_LENGTH));
        job.takes_roots = block.measure->sum_roots;
        job.stages = plan.stages;
        job.run = plan.run;
        job.edge_size = plan.edge_size;
        int64_t query_plane_size = 0;
        TRY(send(request, plan, &job, &query_plane_size, err));

        const int64_t warps = plan.blocks * plan.threads / WARP;
        const int64_t cost_bytes =
            (request.listed ? 1 : range_size(rows)) * job.training.count * int64_t(sizeof(T));
        TRY(edges.reserve(max64(warps * plan.edge_size, 1) * int64_t(sizeof(T)), err));
        TRY(costs.reserve(cost_bytes, err));
        job.edges = edges.as<T>();
        job.costs = costs.as<T>();
        for (int64_t plane = 0; plane < request.queries.planes(); plane++) {
            job.training.values = request.shard->plane<T>(plane);
            TRY(launch(plan.kernel, plan.blocks, plan.threads, stream, job, err));
            job.queries.values += query_plane_size;
            job.tasks_taken++;
            job.adds = true;
        }
        TRY(fetch_results(request, job, cost_bytes, err));
        is_pending = true;
        return 0;
    }

    /* Waits for the block that was started, if any, and puts its results into the request's. */
    template <class T>
    int finish(const Request &request, error *err)
    {
        const bool has_results = is_pending;
        is_pending = false;
        TRY(check(cudaStreamSynchronize(stream), "compute distances", err));
        if (has_results && request.listed)
            deliver_listed<T>(request);
        else if (has_results)
            deliver_dense<T>(request);
        return 0;
    }

private:
    /* The nearest in each row, or in each column, of the block. */
    struct Selection {
        DeviceBuffer on_device;
        PinnedBuffer on_host;
        int64_t k = 0;

        template <class T>
        int start(SelectJob<T> job, int64_t wanted, cudaStream_t queue, error *err)
        {
            job.k = int(k = min64(wanted, job.column_count));
            const int64_t bytes = job.row_count * k * int64_t(sizeof(neighbor));
            TRY(on_device.reserve(bytes, err));
            TRY(on_host.reserve(bytes, err));
            job.lists = on_device.as<neighbor>();
            TRY(launch(select_nearest<T>, ceil_div(job.row_count, SELECT_THREADS / WARP),
                       SELECT_THREADS, queue, job, err));
            return check(cudaMemcpyAsync(on_host.as<void>(), job.lists, bytes,
                                         cudaMemcpyDeviceToHost, queue),
                         "return the neighbours", err);
        }

        void merge(int64_t row, neighbor *list, int64_t list_size) const
        {
            topk_merge(list, list_size, on_host.as<neighbor>() + row * k, k);
        }
    };

    /* A list gives each query whole groups, so that a warp has one query. */
    int64_t count_entries(const Request &request) const
    {
        int64_t entries = range_size(columns);
        for (int64_t i = rows.begin; request.listed && i < rows.end; i++)
            entries += ceil_div(range_size(request.pairs_of(i)), group_size) * group_size;
        return entries;
    }

    void list_training(const Request &request, Series *entries, int *group_queries) const
    {
        for (int64_t i = columns.begin; i < columns.end; i++) {
            const int64_t index = request.columns.index(i);
            *entries++ = request.shard->entry(
                index, request.dense->shard_folds ? request.dense->shard_folds[index] : -1);
        }
        for (int64_t i = rows.begin; request.listed && i < rows.end; i++) {
            const range pairs = request.pairs_of(i);
            for (int64_t first = pairs.begin; first < pairs.end; first += group_size) {
                *group_queries++ = int(i - rows.begin);
                for (int64_t pair = first; pair < first + group_size; pair++)
                    *entries++ = request.shard->entry(
                        request.listed->members[min64(pair, pairs.end - 1)], -1);
            }
        }
    }

    /* Returns the size of the plane. */
    template <class T>
    int64_t pack_plane(const Request &request, const Plan<T> &plan, int64_t plane, Series *table,
                       T *samples) const
    {
        const SortedSet &queries = request.queries;
        const int32_t *folds = request.dense ? request.dense->query_folds : nullptr;
        const int64_t tile = queries.channels() * plan.tile_rows;
        int64_t used = 0;
        for (int64_t i = rows.begin; i < rows.end; i++) {
            const int64_t length = queries.length(i);
            if (!request.listed || range_size(request.pairs_of(i)) > 0) {
                const int64_t tiles = ceil_div(length, plan.tile_rows) + plan.padding_tiles;
                queries.pack(plane, i, {-tiles, 0}, plan.tile_rows, plan.tile_rows, samples + used);
                used += tiles * tile;
            }
            *table++ = {used, queries.id(i), int(length), folds ? folds[queries.index(i)] : -2};
        }
        for (int64_t i = 0; i < plan.padding_tiles * tile; i++)
            samples[used++] = PADDING<T>;
        return used;
    }

    /* One copy carries a zeroed task counter for each plane, the tables, and the queries. */
    template <class T>
    int send(const Request &request, const Plan<T> &plan, CostJob<T> *job, int64_t *plane_size,
             error *err)
    {
        constexpr int64_t ALIGNMENT = 256;
        const SortedSet &queries = request.queries;
        const int64_t count = range_size(rows), entries = count_entries(request);
        const auto after = [](int64_t start, int64_t items, int64_t size) {
            return start + ceil_div(items * size, ALIGNMENT) * ALIGNMENT;
        };
        const int64_t queries_at = after(0, queries.planes(), sizeof(unsigned));
        const int64_t training_at = after(queries_at, count, sizeof(Series));
        const int64_t groups_at = after(training_at, entries, sizeof(Series));
        const int64_t samples_at =
            after(groups_at, request.listed ? entries / group_size : 0, sizeof(int));
        const int64_t tiles =
            count * (ceil_div(queries.length(rows.end - 1), plan.tile_rows) + plan.padding_tiles) +
            plan.padding_tiles;
        const int64_t bytes = after(
            samples_at, tiles * plan.tile_rows * queries.channels() * queries.planes(), sizeof(T));
        TRY(host_input.reserve(bytes, err));
        TRY(device_input.reserve(bytes, err));

        char *host = host_input.as<char>(), *device = device_input.as<char>();
        memset(host, 0, queries_at);
        list_training(request, reinterpret_cast<Series *>(host + training_at),
                      reinterpret_cast<int *>(host + groups_at));
        for (int64_t plane = 0; plane < queries.planes(); plane++)
            *plane_size =
                pack_plane(request, plan, plane, reinterpret_cast<Series *>(host + queries_at),
                           reinterpret_cast<T *>(host + samples_at) + plane * *plane_size);

        job->tasks_taken = device_input.as<unsigned>();
        job->training = {nullptr, reinterpret_cast<Series *>(device + training_at), int(entries)};
        job->queries = {reinterpret_cast<T *>(device + samples_at),
                        reinterpret_cast<Series *>(device + queries_at), int(count)};
        job->listed_queries =
            request.listed ? reinterpret_cast<int *>(device + groups_at) : nullptr;
        return check(cudaMemcpyAsync(device, host,
                                     samples_at + queries.planes() * *plane_size * sizeof(T),
                                     cudaMemcpyHostToDevice, stream),
                     "take the queries", err);
    }

    template <class T>
    int fetch_results(const Request &request, const CostJob<T> &job, int64_t cost_bytes, error *err)
    {
        const batch *dense = request.dense;
        const Packed<T> &a = job.queries, &b = job.training;
        if (dense && dense->lists)
            TRY(by_row.start<T>(
                {job.costs, b.count, 1, a.series, b.series, a.count, b.count, 0, nullptr}, dense->k,
                stream, err));
        if (dense && dense->reverse_lists)
            TRY(by_column.start<T>(
                {job.costs, 1, b.count, b.series, a.series, b.count, a.count, 0, nullptr}, dense->k,
                stream, err));
        if (dense && !dense->costs)
            return 0;
        TRY(host_costs.reserve(cost_bytes, err));
        return check(cudaMemcpyAsync(host_costs.as<void>(), job.costs, cost_bytes,
                                     cudaMemcpyDeviceToHost, stream),
                     "return the distances", err);
    }

    template <class T>
    void deliver_dense(const Request &request) const
    {
        const batch &out = *request.dense;
        const T *cost = host_costs.as<T>();
        for (int64_t i = rows.begin; i < rows.end; i++) {
            const int64_t query = request.queries.index(i);
            if (out.lists)
                by_row.merge(i - rows.begin, out.lists + query * out.k, out.k);
            for (int64_t j = columns.begin; out.costs && j < columns.end; j++)
                out.costs[query * range_size(out.columns) + request.columns.index(j) -
                          out.columns.begin] = *cost++;
        }
        for (int64_t j = columns.begin; out.reverse_lists && j < columns.end; j++)
            by_column.merge(
                j - columns.begin,
                out.reverse_lists + (request.columns.index(j) - out.columns.begin) * out.k, out.k);
    }

    template <class T>
    void deliver_listed(const Request &request) const
    {
        const T *cost = host_costs.as<T>();
        for (int64_t i = rows.begin; i < rows.end; i++) {
            const range pairs = request.pairs_of(i);
            for (int64_t pair = pairs.begin; pair < pairs.end; pair++)
                request.listed->costs[pair] = cost[pair - pairs.begin];
            cost += ceil_div(range_size(pairs), group_size) * group_size;
        }
    }

    PinnedBuffer host_input, host_costs;
    DeviceBuffer device_input, costs, edges;
    Selection by_row, by_column;
    range rows = {0, 0}, columns = {0, 0};
    int64_t group_size = 1;
    bool is_pending = false;
};

#endif
