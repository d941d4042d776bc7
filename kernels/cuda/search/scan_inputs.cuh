/* scan_inputs.cuh - a signal, and one scan's queries and stretches, in device memory. */
#ifndef KERNELS_CUDA_SEARCH_SCAN_INPUTS_CUH
#define KERNELS_CUDA_SEARCH_SCAN_INPUTS_CUH
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/feed/signal.cuh"
#include "kernels/cuda/search/scan_job.cuh"

template <class T>
class ScanInputs
{
public:
    MirroredArray<EnvelopePoint<T>> envelope;
    int64_t longest = 0, widest_radius = 0; /* of the latest scan's queries */

    int take_signal(const recording *source, Uploader &uploader, int threads, cudaStream_t stream,
                    ScanJob<T> *job, error *err)
    {
        const int64_t length = range_size(source->held), stride = aligned_length(length);
        const int64_t count = subject_values(*source);
        const auto copy_channels = [&](range part, char *bytes, error *) {
            T *out = reinterpret_cast<T *>(bytes);
            int64_t at = part.begin;
            while (at < min64(part.end, source->channels * stride)) {
                const range own = range_from(at % stride, part.end - at, stride);
                const int64_t copied = max64(min64(own.end, length) - own.begin, 0);
                if (copied > 0)
                    memcpy(out, recording_at(source, at / stride, source->held.begin + own.begin),
                           copied * sizeof(T));
                memset(out + copied, 0, (range_size(own) - copied) * sizeof(T));
                out += range_size(own);
                at += range_size(own);
            }
            memset(out, 0, (part.end - at) * sizeof(T));
            return 0;
        };
        if (source->on_device) {
            job->subject = static_cast<GpuSignal *>(source->on_device)->values.as<T>();
        } else {
            TRY(subject.reserve(count * int64_t(sizeof(T)), err));
            TRY(uploader.send(subject.as<T>(), count, sizeof(T), threads, copy_channels, stream,
                              err));
            job->subject = subject.as<T>();
        }
        job->origin = source->held.begin;
        job->stride = stride;
        job->channels = int(source->channels);
        return 0;
    }

    int take_scan(const scan *work, const matching &how, cudaStream_t stream, ScanJob<T> *job,
                  error *err)
    {
        const shape &sizes = work->queries->shape;
        const int64_t room =
            (shape_start(&sizes, sizes.count) + sizes.count * SCAN_ALIGNMENT) * sizes.channels;
        TRY(queries.resize(sizes.count, err));
        TRY(samples.resize(room, err));
        TRY(how.windows ? envelope.resize(room, err) : 0);
        longest = sizes.max_length;
        widest_radius = 0;
        for (int64_t q = 0, offset = 0; q < sizes.count; q++)
            offset += pack_query(work, how, q, offset);
        TRY(queries.send(stream, err));
        TRY(samples.send(stream, err));
        TRY(how.windows ? envelope.send(stream, err) : 0);
        const int64_t bytes = work->count * int64_t(sizeof(stretch));
        TRY(stretches.reserve(bytes, err));
        TRY(copy_in(stretches.as<void>(), work->stretches, bytes, stream, err));
        job->queries = queries.on_device();
        job->samples = samples.on_device();
        job->stretches = stretches.as<stretch>();
        job->count = int(work->count);
        return 0;
    }

private:
    /* The greatest T that is not above a limit. */
    static T rounded_down(double limit)
    {
        const T nearest = T(limit);
        return nearest > limit ? nextafter(nearest, T(0)) : nearest;
    }

    /* Packs query `q` and its envelope at `offset`, and returns how many values they take. */
    int64_t pack_query(const scan *work, const matching &how, int64_t q, int64_t offset)
    {
        const shape &sizes = work->queries->shape;
        const int64_t length = shape_length(&sizes, q), stride = aligned_length(length);
        const terms own = work->terms[q];
        const allowance rounding = envelope_allowance(&how.metric, length, sizes.channels);
        queries[q] = {offset,
                      int(length),
                      int(stride),
                      int(own.radius),
                      rounded_down(own.threshold),
                      T(rounding.margin),
                      T(rounding.shrink),
                      T(allowance_enough(rounding, how.metric.sum_roots, own.threshold))};
        widest_radius = max64(widest_radius, own.radius);
        const T *values = static_cast<const T *>(series_values(work->queries, q));
        for (int64_t c = 0; c < sizes.channels; c++) {
            memcpy(&samples[offset + c * stride], values + c * length, length * sizeof(T));
            for (int64_t t = 0; t < length && how.windows; t++) {
                const envelope_point one =
                    work->envelope[shape_values(&sizes, {0, q}) + c * length + t];
                envelope[offset + c * stride + t] = {T(one.low), T(one.high), int(one.time)};
            }
        }
        return stride * sizes.channels;
    }

    DeviceBuffer subject, stretches;
    MirroredArray<Query<T>> queries;
    MirroredArray<T> samples;
};

#endif
