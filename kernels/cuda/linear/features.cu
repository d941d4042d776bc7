/* The GPU's matrix of features. */
#include <new>

#include "kernels/cuda/common/runtime.cuh"
#include "kernels/cuda/linear/convolve.cuh"
#include "kernels/cuda/linear/products.cuh"

namespace
{

/* Series go to the transform in pieces, on alternating streams, so that one piece is copied while
 * another is computed. A piece has about PIECE_VALUES values, but enough series to fill a card. */
constexpr int64_t PIECE_VALUES = 1 << 19, FEWEST_IN_A_PIECE = 1024;

struct GpuFeatures : features {
    Stream streams[2];
    DeviceBuffer values, rocket, samples, factors, sums;

    uint16_t *row(int64_t index) const { return values.as<uint16_t>() + index * columns; }

    int64_t bytes_in(range rows) const
    {
        return range_size(rows) * columns * int64_t(sizeof(uint16_t));
    }

    int wait(error *err) const
    {
        for (const Stream &stream : streams)
            TRY(check(cudaStreamSynchronize(stream), "compute with features", err));
        return 0;
    }
};

GpuFeatures &gpu_of(features *base)
{
    return *static_cast<GpuFeatures *>(base);
}

int store(features *base, range rows, const uint16_t *values, error *err)
{
    GpuFeatures &self = gpu_of(base);
    TRY(copy_in(self.row(rows.begin), values, self.bytes_in(rows), self.streams[0], err));
    return self.wait(err);
}

int fetch(features *base, range rows, uint16_t *values, error *err)
{
    GpuFeatures &self = gpu_of(base);
    TRY(copy_out(values, self.row(rows.begin), self.bytes_in(rows), self.streams[0], err));
    return self.wait(err);
}

int transform(features *base, int64_t first_row, const minirocket *rocket, const series_set *set,
              error *err)
{
    using convolve::Channels;
    GpuFeatures &self = gpu_of(base);
    const int64_t each = int64_t(rocket->channels) * rocket->length, count = set->shape.count;
    TRY(self.rocket.reserve(sizeof *rocket, err));
    TRY(self.samples.reserve(count * each * int64_t(sizeof(float)), err));
    TRY(copy_in(self.rocket.as<void>(), rocket, sizeof *rocket, self.streams[0], err));
    TRY(self.wait(err));
    convolve::Job job = convolve::plan(*rocket);
    job.rocket = self.rocket.as<minirocket>();
    const auto kernel = rocket->channels == 1 ? convolve::transform<Channels::one>
                        : job.tile > 0        ? convolve::transform<Channels::few>
                                              : convolve::transform<Channels::many>;
    const int64_t piece = round_up(max64(PIECE_VALUES / each, FEWEST_IN_A_PIECE), convolve::SERIES);
    for (int64_t first = 0; first < count; first += piece) {
        const Stream &stream = self.streams[first / piece % 2];
        float *samples = self.samples.as<float>() + first * each;
        job.series = samples;
        job.features = self.row(first_row + first);
        job.count = min64(piece, count - first);
        TRY(copy_in(samples, series_values(set, first), job.count * each * int64_t(sizeof(float)),
                    stream, err));
        TRY(launch(kernel, ceil_div(job.count, convolve::SERIES) * job.task_count,
                   convolve::THREADS, stream, job, err));
    }
    return self.wait(err);
}

/* Runs a kernel of products.cuh. `factors` and `sums` are the lengths of the product's arrays. */
int run_product(GpuFeatures &self, void (*kernel)(products::Job), const feature_product &product,
                int64_t factors, int64_t sums, error *err)
{
    const bool adds = kernel != products::multiply;
    const Stream &stream = self.streams[0];
    const int64_t factor_bytes = factors * int64_t(sizeof *product.factors);
    const int64_t sum_bytes = sums * int64_t(sizeof *product.sums);
    TRY(self.factors.reserve(factor_bytes, err));
    TRY(self.sums.reserve(sum_bytes, err));
    if (factors > 0)
        TRY(copy_in(self.factors.as<void>(), product.factors, factor_bytes, stream, err));
    if (adds)
        TRY(copy_in(self.sums.as<void>(), product.sums, sum_bytes, stream, err));
    const products::Job job = {self.row(0),
                               product.rows,
                               self.columns,
                               product.vectors,
                               self.factors.as<int32_t>(),
                               self.sums.as<int64_t>()};
    const int64_t blocks = adds ? ceil_div(job.rows, products::SLAB_ROWS) * job.strips()
                                : ceil_div(job.rows, products::BLOCK_ROWS);
    TRY(launch(kernel, blocks * job.groups(), products::THREADS, stream, job, err));
    TRY(copy_out(product.sums, job.sums, sum_bytes, stream, err));
    return self.wait(err);
}

int multiply(features *base, const feature_product *product, error *err)
{
    return run_product(gpu_of(base), products::multiply, *product, product->vectors * base->columns,
                       product->rows * product->vectors, err);
}

int add_transposed(features *base, const feature_product *product, error *err)
{
    return run_product(gpu_of(base), products::add_transposed, *product,
                       product->rows * product->vectors, product->vectors * base->columns, err);
}

int add_moments(features *base, int64_t rows, int64_t *moments, error *err)
{
    return run_product(gpu_of(base), products::add_moments, {rows, 2, nullptr, moments}, 0,
                       2 * base->columns, err);
}

void close_features(features *base)
{
    delete &gpu_of(base);
}

} // namespace

int cuda_open_features(engine *, int64_t rows, int64_t columns, features **opened, error *err)
{
    GpuFeatures *self = new (std::nothrow) GpuFeatures();
    if (!self)
        return fail(err, ERR_RESOURCE, "out of memory for features; ask for more memory");
    *static_cast<features *>(self) = {store,          fetch,       transform,      multiply,
                                      add_transposed, add_moments, close_features, columns};
    int rc = self->values.reserve(self->bytes_in({0, rows}), err);
    for (Stream &stream : self->streams)
        rc = rc ? rc : stream.open(err);
    if (rc)
        delete self;
    else
        *opened = self;
    return rc;
}
