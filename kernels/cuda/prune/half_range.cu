#include "kernels/cuda/prune/half_range.cuh"

#include <math.h>

extern "C" {
#include "core/quantile.h"
#include "core/random.h"
}

namespace
{

/* A typical squared norm of one time's vector, once scaled. */
constexpr double TYPICAL_NORM = 64;

} // namespace

/* Chooses the centres and the scale from quantiles of a sample, so that a few outliers do not spoil
 * them. */
int HalfRange::measure(const series_set *shard, const metric *how, cudaStream_t stream, error *err)
{
    const shape &sizes = shard->shape;
    shards++;
    const int64_t total = shape_start(&sizes, sizes.count);
    const int64_t picks = clamp64((1 << 18) / sizes.channels, 1, min64(total, 1024));
    const bool is_float = shard->precision == PRECISION_F32;
    const int64_t centre_bytes = sizes.channels * int64_t(precision_size(shard->precision));
    Buffer<Place::host> picked, middles;
    TRY(picked.reserve(2 * picks * int64_t(sizeof(double)), err));
    TRY(middles.reserve(centre_bytes, err));
    TRY(centres.reserve(centre_bytes, err));
    double *values = picked.as<double>(), *deviations = values + picks, norm = 0;
    for (int64_t c = 0; c < sizes.channels; c++) {
        struct random draws = random_start(0, 0);
        for (int64_t i = 0; i < picks; i++) {
            const int64_t at = random_between(&draws, 0, total - 1), index = shape_find(&sizes, at);
            values[i] =
                series_sample(shard, series_values(shard, index),
                              c * shape_length(&sizes, index) + at - shape_start(&sizes, index));
        }
        const double middle = nth_least(values, picks, picks / 2);
        if (is_float)
            middles.as<float>()[c] = float(middle);
        else
            middles.as<double>()[c] = middle;
        for (int64_t i = 0; i < picks; i++)
            deviations[i] = fabs(values[i] - middle);
        norm += pow(nth_least(deviations, picks, picks * 9 / 10), 2);
    }
    norm /= double(metric_paths(how, sizes.channels));
    const double most = is_float ? 60 : 500; /* so that the scale's square is a normal number */
    scale = norm > 0 ? exp2(fmin(fmax(round(log2(TYPICAL_NORM / norm) / 2), -most), most)) : 1;
    return copy_in(centres.as<void>(), middles.as<void>(), centre_bytes, stream, err);
}
