/* device_grid.cuh - building a grid on the device. The host gets a copy of everything but the
 * points' values. */
#ifndef KERNELS_CUDA_JOIN_DEVICE_GRID_CUH
#define KERNELS_CUDA_JOIN_DEVICE_GRID_CUH
#include "kernels/cuda/common/thread_index.cuh"
#include "kernels/cuda/join/sort_cells.cuh"

extern "C" {
#include "core/grid.h"
}

constexpr int GRID_THREADS = 256;

template <class T>
struct SideJob {
    lattice cells;
    grid_side side;
    const T *points;
    int64_t channels, length;
    uint32_t *numbers;

    __device__ const T *point(int64_t index) const { return points + index * channels * length; }
};

template <class T>
__global__ void __launch_bounds__(GRID_THREADS) find_keys(const SideJob<T> job)
{
    const int64_t index = thread_index();
    if (index >= job.side.count)
        return;
    uint64_t key = 0;
    for (int i = 0; i < job.cells.axis_count; i++) {
        const axis own = job.cells.axes[i];
        key += lattice_place(&own, job.cells.edges, job.point(index)[own.value]);
    }
    job.side.keys[index] = key;
    job.numbers[index] = uint32_t(index);
}

template <class T>
__global__ void __launch_bounds__(GRID_THREADS) gather_points(const SideJob<T> job)
{
    const int64_t position = thread_index(), stride = grid_stride(&job.side);
    if (position == 0)
        job.side.starts[job.side.cells] = uint32_t(job.side.count);
    for (int64_t d = 0; d < job.channels * job.length && position < stride; d++)
        static_cast<T *>(job.side.values)[d * stride + position] =
            position < job.side.count
                ? job.point(job.side.indices[position])[grid_value(d, job.channels, job.length)]
                : 0;
}

/* Counts each cell's candidates. It is a template only so that a header can define it. */
template <class Grid>
__global__ void __launch_bounds__(GRID_THREADS) weigh_cells(const Grid whole)
{
    if (thread_index() < whole.a.cells)
        whole.loads[thread_index()] = grid_load(&whole, thread_index());
}

template <class T>
class DeviceGrid
{
public:
    grid on_device = {};

    int build(grid *host, const series_set *a, const series_set *b, cudaStream_t queue, error *err)
    {
        stream = queue;
        on_device = *host;
        TRY(send_edges(host->lattice, err));
        TRY(build_side(a, sides[0], &on_device.a, &host->a, err));
        TRY(host->is_self ? 0 : build_side(b, sides[1], &on_device.b, &host->b, err));
        if (host->is_self) {
            on_device.b = on_device.a;
            host->b = host->a;
        }
        const int64_t cells = host->a.cells;
        TRY(place(loads, cells, &on_device.loads, err));
        TRY(launch(weigh_cells<grid>, cells / GRID_THREADS + 1, GRID_THREADS, stream, on_device,
                   err));
        TRY(fetch(host->loads, on_device.loads, cells, err));
        return check(cudaStreamSynchronize(stream), "build the grid", err);
    }

private:
    struct Side {
        DeviceBuffer values, indices, keys, starts;
    };

    template <class Item>
    static int place(DeviceBuffer &buffer, int64_t count, Item **items, error *err)
    {
        TRY(buffer.reserve(max64(count, 1) * int64_t(sizeof(Item)), err));
        *items = buffer.as<Item>();
        return 0;
    }

    template <class Item>
    int fetch(Item *to, const Item *from, int64_t count, error *err) const
    {
        return copy_out(to, from, count * int64_t(sizeof(Item)), stream, err);
    }

    int send_edges(const lattice &host, error *err)
    {
        lattice &own = on_device.lattice;
        int64_t count = 0;
        for (int i = 0; i < own.axis_count; count += own.axes[i++].edges)
            own.axes[i].first_edge = count;
        TRY(place(edges, count, &own.edges, err));
        for (int i = 0; i < own.axis_count; i++)
            TRY(copy_in(own.edges + own.axes[i].first_edge, host.edges + host.axes[i].first_edge,
                        own.axes[i].edges * int64_t(sizeof(double)), stream, err));
        return 0;
    }

    int key_bits() const
    {
        const axis &first = on_device.lattice.axes[0];
        return 64 - __builtin_clzll(uint64_t(first.edges + 3) * first.stride);
    }

    int build_side(const series_set *set, Side &memory, grid_side *side, grid_side *host,
                   error *err)
    {
        const int64_t count = side->count, size = on_device.dimensions * grid_stride(side);
        const int64_t blocks = ceil_div(grid_stride(side), GRID_THREADS);
        DeviceBuffer unsorted, numbers;
        T *points = nullptr, *values = nullptr;
        TRY(place(unsorted, count * on_device.dimensions, &points, err));
        TRY(place(memory.values, size, &values, err));
        TRY(place(memory.indices, count, &side->indices, err));
        TRY(place(memory.keys, count, &side->keys, err));
        TRY(place(memory.starts, count + 1, &side->starts, err));
        side->values = values;
        SideJob<T> job = {on_device.lattice,     *side,  points, set->shape.channels,
                          set->shape.max_length, nullptr};
        TRY(place(numbers, count, &job.numbers, err));
        if (count > 0) {
            TRY(copy_in(points, set->values, count * on_device.dimensions * int64_t(sizeof(T)),
                        stream, err));
            TRY(launch(find_keys<T>, blocks, GRID_THREADS, stream, job, err));
            TRY(sort_into_cells(
                {side->keys, job.numbers, side->indices, side->starts, int(count), key_bits()},
                stream, &side->cells, err));
        }
        job.side.cells = host->cells = side->cells;
        TRY(launch(gather_points<T>, blocks, GRID_THREADS, stream, job, err));
        TRY(fetch(host->indices, side->indices, count, err));
        TRY(fetch(host->keys, side->keys, side->cells, err));
        TRY(fetch(host->starts, side->starts, side->cells + 1, err));
        return check(cudaStreamSynchronize(stream), "build the grid", err);
    }

    cudaStream_t stream = nullptr;
    Side sides[2];
    DeviceBuffer edges, loads;
};

#endif
