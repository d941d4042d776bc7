#include "kernels/cuda/align/aligner.cuh"
#include "kernels/cuda/align/paths.cuh"

namespace
{

/* For the tasks of one launch. It shrinks with the WorkScale, though never below one task. */
constexpr int64_t MOST_SCRATCH_BYTES = 2000 << 20;

template <class T>
using PathKernel = void (*)(AlignJob<T>);

template <class T, class Cells>
PathKernel<T> dtw_kernel(bool is_banded)
{
    return is_banded ? find_runs<T, Cells, true> : find_runs<T, Cells, false>;
}

template <class T, recurrence ID, int NEEDS>
PathKernel<T> elastic_kernel()
{
    if constexpr (NEEDS & NEEDS_WITHOUT_PATH)
        return nullptr;
    else
        return find_runs<T, ElasticCells<T, ID>, true>;
}

template <class T>
PathKernel<T> kernel_for(const AlignRequest &request, int channels)
{
#define ELASTIC_KERNEL(id, name, local, gap, needs, ...)                                           \
    elastic_kernel<T, RECURRENCE_##id, needs>(),
    const PathKernel<T> elastic[] = {nullptr, FOR_EACH_ELASTIC(ELASTIC_KERNEL)};
#undef ELASTIC_KERNEL
    if (metric_uses_elastic_kernel(request.measure))
        return elastic[metric_recurrence(request.measure)];
    const bool is_banded = metric_is_banded(request.measure, &request.shard->on_host()->shape,
                                            &request.batch->centers->shape);
    return channels == 1                ? dtw_kernel<T, FusedCells<T, 1>>(is_banded)
           : channels <= FUSED_CHANNELS ? dtw_kernel<T, FusedCells<T, FUSED_CHANNELS>>(is_banded)
                                        : dtw_kernel<T, SummedCells<T>>(is_banded);
}

int send_table(const AlignRequest &request, const DeviceShard &shard, DeviceBuffer &table,
               error *err)
{
    const align_batch &batch = *request.batch;
    const int64_t count = batch.starts[batch.centers->shape.count];
    const auto list = [&](range part, char *out, error *) {
        for (int64_t i = part.begin; i < part.end; i++) {
            const Series entry = shard.entry(batch.members[i], 0);
            reinterpret_cast<Member *>(out)[i - part.begin] = {entry.end, entry.length};
        }
        return 0;
    };
    TRY(table.reserve(count * int64_t(sizeof(Member)), err));
    return request.uploader->send(table.as<void>(), count, sizeof(Member), request.threads, list,
                                  request.stream, err);
}

template <class T>
MemberSet<T> member_set(const DeviceShard &shard, const DeviceBuffer &table, int64_t paths)
{
    return {shard.plane<T>(0), table.as<Member>(), shard.plane<T>(1) - shard.plane<T>(0),
            int(shard.on_host()->shape.channels / paths)};
}

/* The next `count` items of a buffer. */
template <class Item>
Item *carve(char *&next, int64_t count)
{
    Item *items = reinterpret_cast<Item *>(next);
    next += count * int64_t(sizeof(Item));
    return items;
}

} // namespace

int Aligner::send_members(const AlignRequest &request, error *err)
{
    const align_batch &batch = *request.batch;
    const int64_t count = batch.centers->shape.count;
    const int64_t most_bytes = (batch.starts[count] / WARP + count) * int64_t(sizeof(AlignTask));
    Buffer<Place::host> listed;
    TRY(listed.reserve(most_bytes, err));
    TRY(tasks.reserve(most_bytes, err));
    task_count = 0;
    for (int center = 0; center < count; center++)
        for (int64_t first = batch.starts[center]; first < batch.starts[center + 1]; first += WARP)
            listed.as<AlignTask>()[task_count++] = {
                first, center, int(min64(WARP, batch.starts[center + 1] - first))};
    TRY(copy_in(tasks.as<void>(), listed.as<void>(), most_bytes, request.stream, err));
    return send_table(request, *request.shard, members, err);
}

/* One copy carries the table of centres and their values. */
template <class T>
int Aligner::send_centers(const AlignRequest &request, AlignJob<T> *job, error *err)
{
    const align_batch &batch = *request.batch;
    const shape &all = batch.centers->shape;
    const int64_t stride = int64_t(job->tiles) * TILE_COLUMNS;
    const int64_t values_at = all.count * int64_t(sizeof(Center));
    const int64_t bytes = values_at + all.count * all.channels * stride * int64_t(sizeof(T));
    static_assert(sizeof(Center) % alignof(Vec<T, TILE_COLUMNS>) == 0);
    TRY(host_centers.reserve(bytes, err));
    TRY(centers.reserve(bytes, err));
    memset(host_centers.as<void>(), 0, bytes);
    T *values = reinterpret_cast<T *>(host_centers.as<char>() + values_at);
    for (int64_t center = 0; center < all.count; center++) {
        const int64_t length = shape_length(&all, center);
        const T *own = static_cast<const T *>(series_values(batch.centers, center));
        host_centers.as<Center>()[center] = {align_first_sum(&batch, center),
                                             batch.is_skipped[center] ? 0 : int(length)};
        for (int64_t c = 0; c < all.channels; c++, values += stride)
            memcpy(values, own + c * length, length * sizeof(T));
    }
    job->centers = centers.as<Center>();
    job->center_values = reinterpret_cast<const T *>(centers.as<char>() + values_at);
    return copy_in(centers.as<void>(), host_centers.as<void>(), bytes, request.stream, err);
}

template <class T>
int Aligner::start_tasks(const AlignRequest &request, AlignJob<T> job, error *err)
{
    /* The items of each array of scratch, for one task. */
    const int64_t edges = int64_t(job.tiles) * WARP, runs = edges * TILE_COLUMNS * job.paths;
    const int64_t steps = int64_t(job.strips) * job.strip_tiles * WARP;
    const int64_t staged = int64_t(job.compared.channels) * StagedStrip<T>::ROWS * WARP;
    const int64_t task_bytes = int64_t(edges * sizeof *job.edges + steps * sizeof *job.steps +
                                       runs * sizeof *job.runs + staged * sizeof *job.staged);
    /* There is room for any members of this shard, so that regrouping them does not allocate. */
    const int64_t most_tasks = max64(task_count, request.shard->on_host()->shape.count / WARP +
                                                     request.batch->centers->shape.count);
    const int64_t at_once =
        clamp64(request.scale.of(MOST_SCRATCH_BYTES) / task_bytes, 1, most_tasks);
    TRY(scratch.reserve(at_once * task_bytes, err));
    char *next = scratch.as<char>();
    job.edges = carve<Vec<T, TILE_COLUMNS>>(next, at_once * edges);
    job.steps = carve<TileSteps>(next, at_once * steps);
    job.runs = carve<Vec<int, 2>>(next, at_once * runs);
    job.staged = carve<T>(next, at_once * staged);
    const PathKernel<T> kernel = kernel_for<T>(request, job.compared.channels);
    const int64_t task_threads = int64_t(sum_columns(job)) * job.paths * job.compared.channels;
    for (range part = {0, 0}; part.end < task_count;) {
        part = range_from(part.end, even_piece(task_count, at_once), task_count);
        job.tasks = tasks.as<AlignTask>() + part.begin;
        job.task_count = int(range_size(part));
        TRY(launch(kernel, job.task_count, WARP, request.stream, job, err));
        TRY(launch(add_runs<T>, ceil_div(job.task_count * task_threads, ADDING_THREADS),
                   ADDING_THREADS, request.stream, job, err));
    }
    return 0;
}

template <class T>
int Aligner::align_as(const AlignRequest &request, error *err)
{
    const align_batch &batch = *request.batch;
    const metric *measure = request.measure;
    const shape &rows = request.shard->on_host()->shape, &columns = batch.centers->shape;
    TRY(batch.has_same_members ? 0 : send_members(request, err));

    AlignJob<T> job = {};
    job.paths = int(metric_paths(measure, rows.channels));
    job.compared = member_set<T>(*request.shard, members, job.paths);
    job.radius = int(metric_band(measure, 1, 1).high);
    job.slope = measure->slope;
    job.sums_roots = measure->sum_roots;
    job.constants = CELL_CONSTANTS(measure, T);
    job.scale = batch.scale;
    job.tiles = int(ceil_div(columns.max_length, TILE_COLUMNS));
    job.strips = int(ceil_div(rows.max_length, TILE_ROWS));
    job.strip_tiles = int(min64(
        job.tiles, (align_band_width(measure, &rows, &columns) + TILE_ROWS) / TILE_COLUMNS + 2));
    TRY(send_centers(request, &job, err));

    const int64_t sum_count = align_first_sum(&batch, columns.count);
    const int64_t bytes =
        int64_t(columns.count * sizeof(exact_sum) + sum_count * sizeof(sample_sum));
    TRY(results.reserve(bytes, err));
    TRY(host_results.reserve(bytes, err));
    job.costs = results.as<exact_sum>();
    job.sums = reinterpret_cast<sample_sum *>(job.costs + columns.count);
    TRY(clear(job.costs, bytes, request.stream, err));
    TRY(start_tasks(request, job, err));
    TRY(copy_out(host_results.as<void>(), job.costs, bytes, request.stream, err));
    TRY(check(cudaStreamSynchronize(request.stream), "find warping paths", err));

    const exact_sum *costs = host_results.as<exact_sum>();
    const auto *sums = reinterpret_cast<const sample_sum *>(costs + columns.count);
    for (int64_t center = 0; center < columns.count; center++)
        exact_sum_merge(&batch.costs[center], &costs[center]);
    for (int64_t i = 0; i < sum_count; i++)
        sample_sum_merge(&batch.sums[i], sums[i]);
    return 0;
}

int Aligner::align(const AlignRequest &request, error *err)
{
    const align_batch &batch = *request.batch;
    if (batch.starts[batch.centers->shape.count] == 0)
        return 0;
    return request.measure->precision == PRECISION_F32 ? align_as<float>(request, err)
                                                       : align_as<double>(request, err);
}
