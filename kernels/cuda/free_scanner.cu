/* The GPU's scanner for free ends: chooses a kernel for the stretches at hand. */
#include "kernels/cuda/free_ends.cuh"
#include "kernels/cuda/scanner.cuh"

namespace
{

template <class T>
struct Variant {
    void (*kernel)(ScanJob<T>);
    int columns;
};

template <class T, int CHANNELS, int K, Steps STEPS, bool TRACKS = false>
constexpr Variant<T> variant() noexcept
{
    return {free_ends<T, CHANNELS, K, STEPS, TRACKS>, K};
}

template <class T, Steps STEPS, bool TRACKS>
Variant<T> general_variant(int channels)
{
    constexpr bool IS_LIGHT = sizeof(T) == sizeof(float) && !TRACKS;
    const Variant<T> variants[] = {variant<T, 0, 8, STEPS, TRACKS>(),
                                   variant < T,
                                   1,
                                   IS_LIGHT ? 32 : 16,
                                   STEPS,
                                   TRACKS > (),
                                   variant < T,
                                   2,
                                   IS_LIGHT ? 16 : 8,
                                   STEPS,
                                   TRACKS > (),
                                   variant < T,
                                   3,
                                   IS_LIGHT ? 16 : 8,
                                   STEPS,
                                   TRACKS > (),
                                   variant < T,
                                   4,
                                   IS_LIGHT ? 12 : 4,
                                   STEPS,
                                   TRACKS > ()};
    return variants[channels <= FUSED_CHANNELS ? channels : 0];
}

/* Short stretches, as seeds leave them, waste much of a strip that does not fit them. */
Variant<float> fitting_variant(const scan *work)
{
    constexpr int64_t LOOKS = 64;
    constexpr double COLUMNS_OF_OVERHEAD = 2.5;
    const Variant<float> variants[] = {variant<float, 1, 16, Steps::bounded_evenly>(),
                                       variant<float, 1, 24, Steps::bounded_evenly>(),
                                       variant<float, 1, 32, Steps::bounded_evenly>()};
    Variant<float> best = variants[0];
    double least_time = INFINITY;
    for (const Variant<float> &candidate : variants) {
        double time = 0;
        for (int64_t i = 0; i < work->count; i += ceil_div(work->count, LOOKS)) {
            const stretch &one = work->stretches[i];
            const int64_t strips =
                ceil_div(one.positions.end - one.from, int64_t(WARP) * candidate.columns);
            time += double(strips * one.tile) * (candidate.columns + COLUMNS_OF_OVERHEAD);
        }
        if (time < least_time) {
            least_time = time;
            best = candidate;
        }
    }
    return best;
}

template <class T>
struct FreeScanner : GpuScanner<T, FreeScanner<T>, ScanJob<T>> {
    template <bool TRACKS>
    Variant<T> choose(const scan *work) const
    {
        const ScanJob<T> &own = this->job;
        if (this->matching.steps == STEPS_CLASSIC)
            return general_variant<T, Steps::classic, TRACKS>(own.channels);
        if constexpr (sizeof(T) == sizeof(float) && !TRACKS)
            if (own.channels == 1 && own.stay == own.skip)
                return fitting_variant(work);
        return general_variant<T, Steps::bounded, TRACKS>(own.channels);
    }

    int grid_for(const scan *work, int64_t length, Variant<T> *chosen, int64_t *blocks, error *err)
    {
        *chosen = work->in_detail ? choose<true>(work) : choose<false>(work);
        const int64_t cell = work->in_detail ? sizeof(Cell<T, true>) : sizeof(Cell<T, false>);
        return this->make_grid(chosen->kernel, work->count, 2 * aligned_length(length) * cell,
                               blocks, err);
    }

    int prepare(error *err)
    {
        this->job.stay = T(this->matching.stay);
        this->job.skip = T(this->matching.skip);
        this->longest_stretch = 1 << 24;
        this->lanes_of_work = int64_t(this->multiprocessors) * FREE_BLOCKS<T> * SCAN_WARPS;
        return this->clear_counters(1, err);
    }

    int run(const scan *work, error *err)
    {
        Variant<T> chosen;
        int64_t blocks = 0;
        TRY(grid_for(work, this->inputs.longest, &chosen, &blocks, err));
        TRY(this->clear_counters(1, err));
        return launch(chosen.kernel, min64(blocks, this->lanes_of_work / SCAN_WARPS), SCAN_THREADS,
                      this->stream, this->job, err);
    }
};

} // namespace

int open_free_scanner(const ScannerRequest &request, scanner **opened, error *err)
{
    return request.subject->precision == PRECISION_F32
               ? FreeScanner<float>::open(request, opened, err)
               : FreeScanner<double>::open(request, opened, err);
}
