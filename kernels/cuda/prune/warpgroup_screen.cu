/* This is the only file that is compiled for sm_90a. */
#include "kernels/cuda/prune/warpgroup_screen.cuh"

#include "kernels/cuda/prune/warpgroup_kernel.cuh"

namespace
{

/* Never run. Only where there is wgmma may its block be a warpgroup. */
__global__ void __launch_bounds__(HAS_WGMMA ? WARPGROUP : WARP) wgmma_probe(int) {}

bool has_wgmma()
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, wgmma_probe) == cudaSuccess &&
           attributes.maxThreadsPerBlock >= WARPGROUP;
}

template <class Sum, int STEPS, int PIECES, int BLOCKS, bool BANDED = false>
constexpr WarpgroupKernel make_kernel(double slots_per_cell) noexcept
{
    using Strip = WarpgroupStrip<Sum, STEPS, PIECES, BANDED>;
    return {screen_by_warpgroups<Strip, BLOCKS>,
            STEPS,
            Strip::PIECE,
            Strip::COLUMNS,
            BLOCKS,
            Sum::WORDS * 2,
            slots_per_cell};
}

/* Each without a band and with one. The strips are as wide as the registers allow. The times are a
 * rough fit to an H200, whose multiprocessors are those of an H100. */
constexpr WarpgroupKernel IN_HALVES[][2] = {
    {make_kernel<HalfSums, 1, 4, 4>(5), make_kernel<HalfSums, 1, 3, 4, true>(6)},
    {make_kernel<HalfSums, 2, 7, 4>(6.6), make_kernel<HalfSums, 2, 6, 4, true>(8)},
    {make_kernel<HalfSums, 3, 7, 4>(9), make_kernel<HalfSums, 3, 6, 4, true>(11)}};
constexpr WarpgroupKernel IN_FLOATS[][2] = {
    {make_kernel<FloatSums, 1, 8, 2>(7.8), make_kernel<FloatSums, 1, 5, 3, true>(11.5)},
    {make_kernel<FloatSums, 2, 7, 2>(10.6), make_kernel<FloatSums, 2, 5, 3, true>(13)},
    {make_kernel<FloatSums, 3, 7, 2>(13), make_kernel<FloatSums, 3, 5, 3, true>(15)},
    {make_kernel<FloatSums, 5, 6, 2>(16.5), make_kernel<FloatSums, 5, 4, 3, true>(21)},
    {make_kernel<FloatSums, 7, 5, 2>(23), make_kernel<FloatSums, 7, 4, 3, true>(26)},
    {make_kernel<FloatSums, 9, 4, 2>(28), make_kernel<FloatSums, 9, 3, 3, true>(32)}};

template <int COUNT>
const WarpgroupKernel *first_with(int64_t steps, const WarpgroupKernel (&table)[COUNT][2],
                                  bool is_banded)
{
    for (const auto &kernels : table)
        if (kernels[is_banded].steps >= steps)
            return &kernels[is_banded];
    return nullptr;
}

} // namespace

const WarpgroupKernel *find_warpgroup_kernel(int64_t steps, bool sums_in_halves, bool is_banded)
{
    if (!has_wgmma())
        return nullptr;
    return sums_in_halves ? first_with(steps, IN_HALVES, is_banded)
                          : first_with(steps, IN_FLOATS, is_banded);
}

int64_t WarpgroupKernel::counter_bytes(const WarpgroupJob &job) const
{
    const int64_t tasks = job.slots ? count_tasks(job, int(ceil_div(job.columns, columns))) : 0;
    return (1 + tasks * WARPGROUP_WARPS) * int64_t(sizeof(Progress));
}

int WarpgroupKernel::start(const WarpgroupJob &job, int64_t grid, cudaStream_t stream,
                           error *err) const
{
    const int bytes = columns * steps * STEP_VECTORS * int(sizeof(Vector));
    TRY(check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
              "give a kernel its shared memory", err));
    return launch(kernel, grid, WARPGROUP, stream, job, err, bytes);
}
