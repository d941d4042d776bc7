#include "kernels/cuda/integrator.cuh"

namespace
{

constexpr int THREADS = 128;

struct IntegralJob {
    range pieces;
    piece_areas *each;
};

__global__ void integrate_pieces(IntegralJob job)
{
    const int64_t index = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (job.pieces.begin + index < job.pieces.end)
        job.each[index] = integral_piece(job.pieces.begin + index);
}

} // namespace

int integrate_on_gpu(range pieces, piece_areas *each, cudaStream_t stream, error *err)
{
    const int64_t count = range_size(pieces), bytes = count * int64_t(sizeof *each);
    if (bytes <= 0)
        return 0;
    DeviceBuffer on_device;
    TRY(on_device.reserve(bytes, err));
    const IntegralJob job = {pieces, on_device.as<piece_areas>()};
    TRY(launch(integrate_pieces, ceil_div(count, THREADS), THREADS, stream, job, err));
    TRY(copy_out(each, job.each, bytes, stream, err));
    return check(cudaStreamSynchronize(stream), "integrate", err);
}
