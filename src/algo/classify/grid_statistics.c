#include "algo/classify/grid_statistics.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

enum { PIECE_VALUES = 1 << 18 };

/* Sums of squared differences from a running mean, by Welford's method. */
struct moments {
    double values, mean, squares; /* of all values */
    /* The same for each channel at each time that all series have. The squares are added up. */
    double series, *means, squares_by_place;
};

static void add_value(double value, double count, double *mean, double *squares)
{
    const double step = value - *mean;
    *mean += step / count;
    *squares += step * (value - *mean);
}

static void add_piece(struct moments *self, const struct series_set *piece, int64_t shortest)
{
    for (int64_t i = 0; i < piece->shape.count; i++) {
        const int64_t length = shape_length(&piece->shape, i);
        self->series++;
        for (int64_t c = 0; c < piece->shape.channels; c++) {
            for (int64_t t = 0; t < length; t++) {
                const double value = series_sample(piece, series_values(piece, i), c * length + t);
                add_value(value, ++self->values, &self->mean, &self->squares);
                if (t < shortest)
                    add_value(value, self->series, &self->means[c * shortest + t],
                              &self->squares_by_place);
            }
        }
    }
}

static int measure(const struct comparison *comparison, struct grid_statistics *statistics,
                   struct error *err)
{
    const struct shape *shape = source_shape(comparison->train);
    struct moments moments = {
        .means = allocate(shape->channels * shape->min_length, sizeof(double), "means", err)};
    int rc = moments.means ? 0 : ERR_RESOURCE;
    for (struct range left = {0, shape->count}; range_size(left) > 0 && !rc;) {
        const struct range rows = shape_take(shape, left, PIECE_VALUES);
        struct series_set piece = {0};
        rc = source_read(comparison->context, comparison->train, rows,
                         &comparison->shard.preparation, &piece, err);
        if (!rc)
            add_piece(&moments, &piece, shape->min_length);
        series_set_free(&piece);
        left.begin = context_is_dry(comparison->context) ? left.end : rows.end;
    }
    free(moments.means);
    /* The mean squared difference of two series at one place is twice their variance there. */
    *statistics =
        (struct grid_statistics){sqrt(moments.squares / fmax(moments.values, 1)),
                                 2 * moments.squares_by_place / fmax(moments.series - 1, 1)};
    return rc;
}

int grid_statistics_measure(const struct comparison *comparison, struct grid_statistics *statistics,
                            struct error *err)
{
    struct context *context = comparison->context;
    const int rc = context_is_root(context) ? measure(comparison, statistics, err) : 0;
    return team_broadcast(context->team, rc, statistics, sizeof *statistics, err);
}
