#include "core/boxes.h"

enum { VALUES_WORTH_THREADS = 1 << 16 };

struct metric boxes_metric(const struct metric *metric, int64_t segment, const struct shape *a,
                           const struct shape *b)
{
    double weight = 1;
    struct metric coarse =
        metric_bounding_dtw(metric, max64(a->max_length, b->max_length), &weight);
    const bool is_even = a->min_length == b->max_length && a->max_length == b->min_length;
    coarse.radius = metric_is_banded(&coarse, a, b)
                        ? ceil_div(metric->radius, segment) + (is_even ? 0 : 2)
                        : NO_BAND;
    coarse.box_weight = weight * (double)segment * metric_shrink(metric, a, b);
    return coarse;
}

static void fill_boxes(enum precision precision, const void *samples, int64_t length,
                       int64_t segment, void *boxes)
{
    const int64_t count = length / segment;
    for (int64_t box = 0, t = 0; box < count; box++) {
        double low = sample_at(precision, samples, t), high = low;
        for (; t < length - (count - 1 - box) * segment; t++) {
            const double sample = sample_at(precision, samples, t);
            low = sample < low ? sample : low;
            high = sample > high ? sample : high;
        }
        sample_store(precision, boxes, box, low);
        sample_store(precision, boxes, count + box, high);
    }
}

int boxes_make(const struct series_set *set, const struct order *order, struct range positions,
               int64_t segment, int threads, struct series_set *boxes, struct error *err)
{
    const int64_t channels = set->shape.channels, size = (int64_t)precision_size(set->precision);
    const int rc =
        series_set_create_reduced(boxes, set, order, positions, 2 * channels, segment, err);
    const int64_t count = rc ? 0 : range_size(positions);
#pragma omp parallel for num_threads(threads) if (count * channels * set->shape.max_length >       \
                                                  VALUES_WORTH_THREADS)
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = order_at(order, positions.begin + i);
        const int64_t length = shape_length(&set->shape, index);
        for (int64_t c = 0; c < channels; c++)
            fill_boxes(set->precision, (char *)series_values(set, index) + c * length * size,
                       length, segment,
                       (char *)series_values(boxes, i) + 2 * c * (length / segment) * size);
    }
    return rc;
}
