/* Reads the queries and normalises them. Every rank does the same. */
#include <stdlib.h>
#include <string.h>

#include "cmd/search/scaling.h"
#include "core/memory.h"
#include "core/samples.h"

/* Welford's running statistics. */
struct moments {
    double count, mean, squares;
};

struct loading {
    struct search *search;
    struct moments *moments; /* for each channel */
    double *spare;
    double raw_magnitude;
};

static void moments_add(struct moments *moments, const double *values, int64_t count)
{
    for (int64_t t = 0; t < count; t++) {
        double step = values[t] - moments->mean;
        moments->count++;
        moments->mean += step / moments->count;
        moments->squares += step * (values[t] - moments->mean);
    }
}

static int survey_piece(void *context, struct range rows, double *values, struct error *err)
{
    (void)err;
    const struct loading *self = context;
    const struct shape *shape = &self->search->query.dataset.shape;
    for (int64_t i = rows.begin; i < rows.end; i++)
        for (int64_t c = 0; c < shape->channels; c++, values += shape_length(shape, i))
            moments_add(&self->moments[c], values, shape_length(shape, i));
    return 0;
}

static void normalise(const struct loading *self, int64_t channel, double *values, int64_t length)
{
    const struct search_request *request = self->search->request;
    struct moments *moments = &self->moments[channel];
    if (request->query_norm == QUERY_NORM_EACH)
        samples_znorm(values, length);
    if (request->query_norm == QUERY_NORM_NONE || request->query_norm == QUERY_NORM_EACH)
        return;
    if (request->query_norm == QUERY_NORM_RUNNING)
        moments_add(moments, values, length);
    const struct scaling scaling =
        request->query_norm == QUERY_NORM_PERCENTILE
            ? scaling_by_percentiles(memcpy(self->spare, values, (size_t)length * sizeof *values),
                                     length, request->percentile)
            : scaling_of(moments->mean, sqrt(moments->squares / moments->count));
    for (int64_t t = 0; t < length; t++)
        values[t] = (values[t] - scaling.centre) * scaling.factor;
}

static void add_traits(const struct loading *self, const double *values, int64_t length)
{
    const struct shape *shape = &self->search->query.dataset.shape;
    const double n = (double)length, weight = 1 / ((double)shape->count * (double)shape->channels);
    double *z = memcpy(self->spare, values, (size_t)length * sizeof *values);
    double mirrored = 0, second = 0, third = 0, fourth = 0;
    samples_znorm(z, length);
    for (int64_t t = 0; t < length; t++) {
        const double step = t ? z[t] - z[t - 1] : 0, square = step * step;
        second += square / n;
        third += square * step / n;
        fourth += square * square / n;
        mirrored += z[t] * z[length - 1 - t] / n;
    }
    struct traits *traits = &self->search->traits;
    traits->smoothness += weight * (1 - second / 2);
    traits->symmetry += weight * mirrored;
    traits->skewness += second > 0 ? weight * third / (second * sqrt(second)) : 0;
    traits->kurtosis += second > 0 ? weight * fourth / (second * second) : 0;
}

static void add_scale(struct search *search, const double *values, int64_t length)
{
    const double weight = 1 / (double)search->query.dataset.shape.count;
    struct moments moments = {0};
    moments_add(&moments, values, length);
    const double log_spread = log(moments.squares / moments.count) / 2;
    search->traits.level += weight * moments.mean;
    search->traits.log_spread += weight * log_spread;
    search->traits.squared_log_spread += weight * log_spread * log_spread;
}

static int store_piece(void *context, struct range rows, double *values, struct error *err)
{
    (void)err;
    struct loading *self = context;
    struct input *input = &self->search->query;
    const struct shape *shape = &input->dataset.shape;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t length = shape_length(shape, i), count = length * shape->channels;
        input->checksum += samples_checksum(values, count, i);
        self->raw_magnitude = fmax(self->raw_magnitude, samples_magnitude(values, count));
        add_scale(self->search, values, length);
        for (int64_t c = 0; c < shape->channels; c++) {
            add_traits(self, values + c * length, length);
            normalise(self, c, values + c * length, length);
            const double factor = weights_factor(&self->search->request->weights, c);
            for (int64_t t = 0; t < length; t++)
                values[c * length + t] *= factor;
        }
        input->magnitude = fmax(input->magnitude, samples_magnitude(values, count));
        series_set_store(&self->search->queries, i, values);
        values += count;
    }
    return 0;
}

int queries_load(struct search *self, struct error *err)
{
    struct dataset *dataset = &self->query.dataset;
    const struct range all = {0, dataset->shape.count};
    const enum query_norm norm = self->request->query_norm;
    struct loading loading = {
        self, allocate(dataset->shape.channels, sizeof *loading.moments, "statistics", err),
        .spare = allocate(dataset->shape.max_length, sizeof *loading.spare, "a query", err)};
    int rc = loading.moments && loading.spare ? 0 : ERR_RESOURCE;
    rc = rc ? rc
            : series_set_create(&self->queries, &dataset->shape, all,
                                self->matching.metric.precision, err);
    if (!rc && norm == QUERY_NORM_ALL)
        rc = dataset_visit(dataset, all, survey_piece, &loading, err);
    rc = rc ? rc : dataset_visit(dataset, all, store_piece, &loading, err);
    if (!rc && norm != QUERY_NORM_NONE && norm != QUERY_NORM_EACH)
        rc = scaling_check_raw(&self->query, loading.raw_magnitude, err);
    free(loading.moments);
    free(loading.spare);
    return rc ? rc : scaling_check(self, &self->query, err);
}
