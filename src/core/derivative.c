#include "core/derivative.h"

#include "core/memory.h"

static void derive(const struct series_set *set, int64_t index, const struct series_set *derived)
{
    const int64_t length = shape_length(&derived->shape, index);
    const void *from = series_values(set, index);
    void *to = series_values(derived, index);
    for (int64_t c = 0; c < set->shape.channels; c++) {
        const int64_t first = c * (length + DERIVATIVE_SHORTENS);
        for (int64_t t = 0; t < length; t++)
            sample_store(set->precision, to, c * length + t,
                         derivative_at(series_sample(set, from, first + t),
                                       series_sample(set, from, first + t + 1),
                                       series_sample(set, from, first + t + 2)));
    }
}

int derivatives_make(const struct series_set *set, int threads, struct series_set *derived,
                     struct error *err)
{
    enum { FEWEST_VALUES_FOR_THREADS = 1 << 16 };
    const struct shape *shape = &set->shape;
    series_set_free(derived);
    *derived = (struct series_set){{shape->count, shape->channels,
                                    max64(shape->min_length - DERIVATIVE_SHORTENS, 0),
                                    max64(shape->max_length - DERIVATIVE_SHORTENS, 0), NULL},
                                   set->first_id,
                                   set->precision,
                                   .values = NULL};
    if (shape->starts) {
        int64_t *starts = allocate(shape->count + 1, sizeof *starts, "derivatives", err);
        if (!(derived->shape.starts = starts))
            return ERR_RESOURCE;
        for (int64_t i = 0; i <= shape->count; i++)
            starts[i] = shape->starts[i] - DERIVATIVE_SHORTENS * i;
    }
    const int64_t values = shape_all_values(&derived->shape);
    if (!(derived->values = allocate(values, precision_size(set->precision), "derivatives", err)))
        return ERR_RESOURCE;
#pragma omp parallel for num_threads(threads) if (values >= FEWEST_VALUES_FOR_THREADS)
    for (int64_t i = 0; i < shape->count; i++)
        derive(set, i, derived);
    return 0;
}
