/* The GPU's scanner for windows. It takes a group of stretches at a time through lower bounds and
 * two rounds of exact costs, without synchronising with the host. */
#include "kernels/cuda/search/scanner.cuh"
#include "kernels/cuda/search/window_bounds.cuh"
#include "kernels/cuda/search/window_costs.cuh"

namespace
{

constexpr int64_t POSITIONS_PER_MULTIPROCESSOR = 1 << 18, ROUNDS = 2;

template <class T>
struct WindowScanner : GpuScanner<T, WindowScanner<T>, WindowJob<T>> {
    using Kernel = void (*)(WindowJob<T>);

    MirroredArray<Offsets> offsets;
    MirroredArray<unsigned> counts;
    DeviceBuffer values, limits, chosen, candidates;
    int64_t measuring_warps = 0;

    int64_t group_positions() const
    {
        return this->scale.of(POSITIONS_PER_MULTIPROCESSOR * this->multiprocessors);
    }

    int path_channels() const { return this->job.channels / this->job.paths; }

    Kernel measuring() const
    {
        const Kernel kernels[] = {measure_windows<T, 0>, measure_windows<T, 1>,
                                  measure_windows<T, 2>, measure_windows<T, 3>,
                                  measure_windows<T, 4>};
        return kernels[path_channels() <= FUSED_CHANNELS ? path_channels() : 0];
    }

    int reserve(int64_t positions, int64_t tiles, error *err)
    {
        TRY(values.reserve(positions * int64_t(sizeof(T)), err));
        TRY(candidates.reserve(positions * int64_t(sizeof(Candidate)), err));
        TRY(limits.reserve(tiles * int64_t(sizeof(T)), err));
        TRY(chosen.reserve(tiles * int64_t(sizeof(int)), err));
        this->job.values = values.as<T>();
        this->job.candidates = candidates.as<Candidate>();
        this->job.limits = limits.as<T>();
        this->job.chosen = chosen.as<int>();
        return 0;
    }

    int prepare(error *err)
    {
        const metric &measure = this->matching.metric;
        this->job.paths = int(metric_paths(&measure, this->job.channels));
        this->job.znorm = measure.znorm;
        this->job.sum_roots = measure.sum_roots;
        this->longest_stretch = min64(POSITIONS_PER_MULTIPROCESSOR, group_positions());
        this->concurrent_stretches = 1; /* the kernels cut a stretch up themselves */
        const int64_t positions = clamp64(range_size(this->signal->held), 1, group_positions());
        TRY(reserve(positions, ceil_div(positions, 64), err));
        return this->warm_up(
            {bound_windows<T>, choose_first<T>, choose_rest<T>, measuring(), report_windows<T>},
            err);
    }

    /* Writes the offsets of a group of stretches, from stretch `first` on, at offsets[place].
     * Returns the group's end. */
    int64_t lay_out_group(const scan *work, int64_t first, int64_t place)
    {
        int64_t end = first;
        for (Offsets sum = offsets[place] = {0, 0, 0}; end < work->count; end++) {
            const stretch &one = work->stretches[end];
            const int64_t size = range_size(one.positions);
            if (end > first && sum.positions + size > group_positions())
                break;
            sum = {sum.positions + int(size), sum.pieces + int(ceil_div(size, BOUND_WINDOWS)),
                   sum.tiles + int(stretch_tiles(&one))};
            offsets[++place] = sum;
        }
        return end;
    }

    int for_each(Kernel kernel, int64_t warps, error *err)
    {
        return launch(kernel, ceil_div(warps, SCAN_WARPS), SCAN_THREADS, this->stream, this->job,
                      err);
    }

    int run_group(Offsets total, error *err)
    {
        TRY(reserve(total.positions, total.tiles, err));
        TRY(for_each(bound_windows<T>, total.pieces, err));
        for (const Kernel choosing : {choose_first<T>, choose_rest<T>}) {
            TRY(for_each(choosing, total.tiles, err));
            TRY(for_each(measuring(), measuring_warps, err));
            this->job.counter++;
        }
        return for_each(report_windows<T>, total.tiles, err);
    }

    int size_grid(error *err)
    {
        const int64_t rows = min64(this->inputs.longest,
                                   2 * this->inputs.widest_radius + STRIP_COLUMNS<float, 1> + 2);
        int64_t ring = 2, blocks = 0;
        while (ring < rows)
            ring *= 2;
        const int64_t streamed = path_channels() > FUSED_CHANNELS ? path_channels() : 0;
        TRY(this->make_grid(measuring(), INT32_MAX, window_scratch_bytes<T>(ring, streamed),
                            &blocks, err));
        this->job.ring = int(ring);
        measuring_warps = blocks * SCAN_WARPS;
        return 0;
    }

    int run(const scan *work, error *err)
    {
        WindowJob<T> &own = this->job;
        own.envelope = this->inputs.envelope.on_device();
        own.in_detail = work->in_detail;
        TRY(size_grid(err));
        TRY(offsets.resize(2 * work->count, err));
        int64_t groups = 0;
        for (int64_t first = 0; first < work->count; groups++)
            first = lay_out_group(work, first, first + groups);
        TRY(offsets.send(this->stream, err));
        TRY(this->clear_counters(ROUNDS * groups, err));

        const stretch *all = own.stretches;
        for (int64_t first = 0, group = 0; first < work->count; first += own.count, group++) {
            own.count = int(lay_out_group(work, first, first + group) - first);
            own.stretches = all + first;
            own.offsets = offsets.on_device() + first + group;
            TRY(run_group(offsets[first + group + own.count], err));
        }
        TRY(counts.resize(ROUNDS * groups, err));
        TRY(this->fetch(&counts[0], this->counters.template as<unsigned>(),
                        ROUNDS * groups * int64_t(sizeof(unsigned)), err));
        for (int64_t i = 0; i < ROUNDS * groups; i++)
            this->measured += counts[i];
        return 0;
    }
};

} // namespace

int open_window_scanner(const ScannerRequest &request, scanner **opened, error *err)
{
    return request.subject->precision == PRECISION_F32
               ? WindowScanner<float>::open(request, opened, err)
               : WindowScanner<double>::open(request, opened, err);
}
