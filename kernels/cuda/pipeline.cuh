/* pipeline.cuh - one stream's work on a block of pairs: copy in, compute, select, copy out.
 *
 * The back end alternates between two pipelines, so the host packs and merges for one while the GPU
 * runs the other. */
#ifndef KERNELS_CUDA_PIPELINE_CUH
#define KERNELS_CUDA_PIPELINE_CUH
#include <string.h>

#include "kernels/cuda/prune/candidates.cuh"
#include "kernels/cuda/prune/filter_refine.cuh"

class Pipeline
{
public:
    Stream stream;

    /* Queues the request's queries and columns at these positions, and returns without waiting. */
    template <class T>
    int start(const Request &request, const PairBlock &block, range query_part, range column_part,
              Strategy chosen, const HalfRange &half_range, error *err)
    {
        rows = query_part;
        columns = column_part;
        strategy = chosen;
        CostJob<T> job = {};
        if (strategy.kind == Strategy::every_cell)
            TRY(compute_every_cell(request, block, &job, err));
        else
            TRY(filter_refine<T>().start(
                {request, block, rows, columns, strategy, half_range, stream}, &job, err));
        if (request.dense && request.dense->candidates)
            TRY(lister.start(request, rows, job, block.multiprocessors, stream, err));
        else if (!strategy.only_counts)
            TRY(fetch_results(request, job, err));
        is_pending = true;
        return 0;
    }

    template <class T>
    FilterRefine<T> &filter_refine()
    {
        if constexpr (sizeof(T) == sizeof(float))
            return pruning_f32;
        else
            return pruning_f64;
    }

    /* Waits for the block that was started, if any, and puts its results into the request's. */
    template <class T>
    int finish(const Request &request, uint64_t settled[STAGES], error *err)
    {
        const bool has_results = is_pending && !strategy.only_counts;
        is_pending = false;
        TRY(check(cudaStreamSynchronize(stream), "compute distances", err));
        if (has_results && request.listed)
            deliver_listed<T>(request);
        if (!has_results || request.listed)
            return 0;
        if (request.dense->candidates)
            TRY(lister.deliver(request, rows, columns, stream, err));
        else
            deliver_dense<T>(request);
        if (strategy.kind == Strategy::every_cell)
            settled[STAGE_EXACT] += range_size(rows) * range_size(columns);
        else
            filter_refine<T>().count_settled(strategy, *request.dense, settled);
        return 0;
    }

private:
    template <class T>
    int compute_every_cell(const Request &request, const PairBlock &block, CostJob<T> *job,
                           error *err)
    {
        Plan<T> plan;
        TRY(make_plan(block, &plan, err));
        group_size = plan.group_size();
        *job = plan.job_for(block);
        int64_t query_plane_size = 0;
        TRY(send(request, plan, job, &query_plane_size, err));
        TRY(edges.reserve(plan.edge_bytes(), err));
        TRY(costs.reserve(cost_bytes(request, *job), err));
        job->edges = edges.as<T>();
        job->costs = costs.as<T>();
        for (int64_t plane = 0; plane < request.queries.planes(); plane++) {
            job->training.values = request.shard->plane<T>(plane);
            TRY(plan.start(*job, stream, err));
            job->queries.values += query_plane_size;
            job->tasks_taken++;
            job->adds = true;
        }
        return 0;
    }

    template <class T>
    int64_t cost_bytes(const Request &request, const CostJob<T> &job) const
    {
        return (request.listed ? 1 : range_size(rows)) * job.training.count * int64_t(sizeof(T));
    }

    /* The k nearest in each row, or in each column, of the block, on their way to the host. */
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
            TRY(start_selecting(job, queue, err));
            return copy_out(on_host.as<void>(), job.lists, bytes, queue, err);
        }

        void merge(int64_t row, neighbor *list, int64_t list_size) const
        {
            topk_merge(list, list_size, on_host.as<neighbor>() + row * k, k);
        }
    };

    /* The number of training entries to send. With listed pairs, each query's entries are padded to
     * whole groups, so that a warp works on one query. */
    int64_t count_entries(const Request &request) const
    {
        int64_t entries = range_size(columns);
        for (int64_t i = rows.begin; request.listed && i < rows.end; i++)
            entries += ceil_div(range_size(request.pairs_of(i)), group_size) * group_size;
        return entries;
    }

    void list_training(const Request &request, Series *entries, int *group_queries) const
    {
        for (int64_t i = columns.begin; i < columns.end; i++)
            *entries++ = request.column_entry(i);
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

    /* The queries that have pairs. */
    int64_t count_active(const Request &request) const
    {
        int64_t active = range_size(rows);
        for (int64_t i = rows.begin; request.listed && i < rows.end; i++)
            active -= range_size(request.pairs_of(i)) == 0;
        return active;
    }

    /* Packs one plane of the block's queries, and sets *size to the number of values written. */
    template <class T>
    int pack_plane(const Request &request, const Plan<T> &plan, int64_t plane, Series *table,
                   T *samples, int64_t *size, error *err) const
    {
        /* With few pairs for each query, as listed ones are, packing takes longer than the kernel.
         */
        constexpr int64_t FEWEST_VALUES_FOR_THREADS = 1 << 16, FEW_COLUMNS = 512;
        const SortedSet &queries = request.queries;
        const int64_t chunk = queries.channels() * plan.chunk_rows;
        const auto chunks_of = [&](int64_t i) -> int64_t {
            return request.listed && range_size(request.pairs_of(i)) == 0
                       ? 0
                       : ceil_div(queries.length(i), plan.chunk_rows) + plan.padding_chunks;
        };
        int64_t used = 0;
        for (int64_t i = rows.begin; i < rows.end; i++)
            table[i - rows.begin] = request.query_entry(i, used += chunks_of(i) * chunk);
        for (int64_t i = 0; i < plan.padding_chunks * chunk; i++)
            samples[used++] = PADDING<T>;
        *size = used;
        auto pack = [&](int64_t row) {
            const int64_t chunks = chunks_of(rows.begin + row);
            queries.pack(plane, rows.begin + row, {-chunks, 0}, plan.chunk_rows, plan.chunk_rows,
                         samples + table[row].end - chunks * chunk);
        };
        const auto step = [](void *context, int64_t row, error *) {
            (*static_cast<decltype(pack) *>(context))(row);
            return 0;
        };
        const int threads = range_size(columns) < FEW_COLUMNS && used >= FEWEST_VALUES_FOR_THREADS
                                ? request.threads
                                : 1;
        return in_parallel(threads, range_size(rows), step, &pack, err);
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
        const int64_t chunks =
            count_active(request) *
                (ceil_div(queries.length(rows.end - 1), plan.chunk_rows) + plan.padding_chunks) +
            plan.padding_chunks;
        const int64_t bytes =
            after(samples_at, chunks * plan.chunk_rows * queries.channels() * queries.planes(),
                  sizeof(T));
        TRY(host_input.reserve(bytes, err));
        TRY(device_input.reserve(bytes, err));

        char *host = host_input.as<char>(), *device = device_input.as<char>();
        memset(host, 0, queries_at);
        list_training(request, reinterpret_cast<Series *>(host + training_at),
                      reinterpret_cast<int *>(host + groups_at));
        for (int64_t plane = 0; plane < queries.planes(); plane++)
            TRY(pack_plane(request, plan, plane, reinterpret_cast<Series *>(host + queries_at),
                           reinterpret_cast<T *>(host + samples_at) + plane * *plane_size,
                           plane_size, err));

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
    int fetch_results(const Request &request, const CostJob<T> &job, error *err)
    {
        const batch *dense = request.dense;
        const bool is_pruned = strategy.kind != Strategy::every_cell;
        if (dense && dense->lists)
            TRY(by_row.start(select_job<T>(job.costs, job.queries, job.training,
                                           request.fold_margin(), false, is_pruned),
                             dense->k, stream, err));
        if (dense && dense->reverse_lists)
            TRY(by_column.start(select_job<T>(job.costs, job.queries, job.training,
                                              request.fold_margin(), true, is_pruned),
                                dense->k, stream, err));
        if (dense && !dense->costs)
            return 0;
        TRY(host_costs.reserve(cost_bytes(request, job), err));
        return copy_out(host_costs.as<void>(), job.costs, cost_bytes(request, job), stream, err);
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
    FilterRefine<float> pruning_f32;
    FilterRefine<double> pruning_f64;
    Strategy strategy;
    Selection by_row, by_column;
    CandidateLister lister;
    range rows = {0, 0}, columns = {0, 0};
    int64_t group_size = 1;
    bool is_pending = false;
};

#endif
