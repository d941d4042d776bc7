#include "algo/search/queries.h"

#include <stdlib.h>
#include <string.h>

#include "algo/search/scaling.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/samples.h"

/* Welford's running statistics. */
struct moments {
    double count, mean, squares;
};

struct loading {
    struct search *search;
    struct moments *moments; /* for each channel */
    struct moments levels;   /* of the queries' means in the first channel */
    double raw_magnitude;    /* the largest absolute sample before normalising */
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

static int survey_piece(void *state, struct range rows, double *values, struct error *err)
{
    (void)err;
    const struct loading *self = state;
    const struct shape *shape = source_shape(self->search->query_source);
    for (int64_t i = rows.begin; i < rows.end; i++)
        for (int64_t c = 0; c < shape->channels; c++, values += shape_length(shape, i))
            moments_add(&self->moments[c], values, shape_length(shape, i));
    return 0;
}

static void normalise(const struct loading *self, int64_t channel, double *values, int64_t length,
                      double *spare)
{
    const struct search_parameters *parameters = self->search->parameters;
    struct moments *moments = &self->moments[channel];
    if (parameters->query_norm == QUERY_NORM_EACH)
        samples_znorm(values, length);
    if (parameters->query_norm == QUERY_NORM_NONE || parameters->query_norm == QUERY_NORM_EACH)
        return;
    if (parameters->query_norm == QUERY_NORM_RUNNING)
        moments_add(moments, values, length);
    const struct scaling scaling =
        parameters->query_norm == QUERY_NORM_PERCENTILE
            ? scaling_by_percentiles(memcpy(spare, values, (size_t)length * sizeof *values), length,
                                     parameters->percentile)
            : scaling_of(moments->mean, sqrt(moments->squares / moments->count));
    for (int64_t t = 0; t < length; t++)
        values[t] = (values[t] - scaling.centre) * scaling.factor;
}

/* Means over the samples of one channel of a query, once it is z-normalised. */
struct form {
    double mirrored;              /* of the product with its mirror image */
    double second, third, fourth; /* of these powers of its steps */
};

static struct form measure_form(const double *values, int64_t length, double *spare)
{
    const double n = (double)length;
    double *z = memcpy(spare, values, (size_t)length * sizeof *values);
    struct form form = {0};
    samples_znorm(z, length);
    for (int64_t t = 0; t < length; t++) {
        const double step = t ? z[t] - z[t - 1] : 0, square = step * step;
        form.second += square / n;
        form.third += square * step / n;
        form.fourth += square * square / n;
        form.mirrored += z[t] * z[length - 1 - t] / n;
    }
    return form;
}

static void add_form(const struct loading *self, struct form form)
{
    const struct shape *shape = source_shape(self->search->query_source);
    const double weight = 1 / ((double)shape->count * (double)shape->channels),
                 second = form.second;
    struct query_traits *traits = &self->search->traits;
    traits->smoothness += weight * (1 - second / 2);
    traits->symmetry += weight * form.mirrored;
    traits->skewness += second > 0 ? weight * form.third / (second * sqrt(second)) : 0;
    traits->kurtosis += second > 0 ? weight * form.fourth / (second * second) : 0;
}

/* Adds a query's first channel to the traits that describe its level and spread. */
static void add_scale(struct loading *self, struct moments moments)
{
    struct search *search = self->search;
    const double weight = 1 / (double)search->query_source->dataset.shape.count;
    const double log_spread = log(moments.squares / moments.count) / 2;
    search->traits.level += weight * moments.mean;
    moments_add(&self->levels, &moments.mean, 1);
    search->traits.level_variance = self->levels.squares / self->levels.count;
    search->traits.log_spread += weight * log_spread;
    search->traits.squared_log_spread += weight * log_spread * log_spread;
}

/* What a thread finds in one query. */
struct finding {
    uint64_t checksum;
    double raw_magnitude, magnitude;
    struct moments first_channel;
};

/* Consecutive queries, as the threads share them. */
struct piece {
    const struct loading *loading;
    struct range rows;
    double *values, *spare;   /* of the same size */
    struct finding *findings; /* [query] */
    struct form *forms;       /* [query][channel] */
};

static int store_query(void *state, int64_t index, struct error *err)
{
    (void)err;
    const struct piece *piece = state;
    struct search *search = piece->loading->search;
    const struct shape *shape = source_shape(search->query_source);
    const int64_t id = piece->rows.begin + index, length = shape_length(shape, id),
                  count = length * shape->channels,
                  offset = shape_values(shape, (struct range){piece->rows.begin, id});
    double *values = piece->values + offset, *spare = piece->spare + offset;
    struct finding finding = {samples_checksum(values, count, id),
                              .raw_magnitude = samples_magnitude(values, count)};
    moments_add(&finding.first_channel, values, length);
    for (int64_t c = 0; c < shape->channels; c++) {
        piece->forms[index * shape->channels + c] =
            measure_form(values + c * length, length, spare);
        normalise(piece->loading, c, values + c * length, length, spare);
        const double factor = weights_factor(&search->parameters->weights, c);
        for (int64_t t = 0; t < length; t++)
            values[c * length + t] *= factor;
    }
    finding.magnitude = samples_magnitude(values, count);
    piece->findings[index] = finding;
    series_set_store(&search->queries, id, values);
    return 0;
}

/* Every rank loads all queries, so on many GPUs one thread would take longer than the search. The
 * findings are added in order, so that no sum depends on the threads. */
static int store_queries(struct loading *self, struct range rows, double *values, struct error *err)
{
    struct source *source = self->search->query_source;
    const int64_t count = range_size(rows), channels = source_shape(source)->channels;
    const bool is_in_order = self->search->parameters->query_norm == QUERY_NORM_RUNNING;
    struct piece piece = {
        self, rows,
        .spare = allocate(shape_values(source_shape(source), rows), sizeof *values, "queries", err),
        .findings = allocate(count, sizeof *piece.findings, "queries", err),
        .forms = allocate(count * channels, sizeof *piece.forms, "queries", err)};
    piece.values = values;
    const int rc = piece.spare && piece.findings && piece.forms
                       ? in_parallel(is_in_order ? 1 : search_threads(self->search), count,
                                     store_query, &piece, err)
                       : ERR_RESOURCE;
    for (int64_t i = 0; i < count && !rc; i++) {
        const struct finding *finding = &piece.findings[i];
        source->checksum += finding->checksum;
        source->magnitude = fmax(source->magnitude, finding->magnitude);
        self->raw_magnitude = fmax(self->raw_magnitude, finding->raw_magnitude);
        add_scale(self, finding->first_channel);
        for (int64_t c = 0; c < channels; c++)
            add_form(self, piece.forms[i * channels + c]);
    }
    free(piece.spare);
    free(piece.findings);
    free(piece.forms);
    return rc;
}

/* Its parts are so small that their work space need not be declared. */
static int store_piece(void *state, struct range rows, double *values, struct error *err)
{
    enum { MOST_QUERIES = 1 << 12, MOST_VALUES = 1 << 17 };
    struct loading *self = state;
    const struct shape *shape = source_shape(self->search->query_source);
    int rc = 0;
    while (range_size(rows) > 0 && !rc) {
        const struct range part =
            shape_take(shape, range_from(rows.begin, MOST_QUERIES, rows.end), MOST_VALUES);
        rc = store_queries(self, part, values, err);
        values += shape_values(shape, part);
        rows.begin = part.end;
    }
    return rc;
}

int queries_load(struct search *self, struct error *err)
{
    const struct dataset *dataset = &self->query_source->dataset;
    const struct range all = {0, dataset->shape.count};
    const enum query_norm norm = self->parameters->query_norm;
    struct loading loading = {
        self,
        .moments = allocate(dataset->shape.channels, sizeof *loading.moments, "statistics", err)};
    context_enter(self->context, PHASE_READ);
    int rc = loading.moments ? 0 : ERR_RESOURCE;
    rc = rc ? rc
            : series_set_create(&self->queries, &dataset->shape, all,
                                self->matching.metric.precision, err);
    if (!rc && norm == QUERY_NORM_ALL)
        rc = source_visit(self->query_source, all, survey_piece, &loading, err);
    rc = rc ? rc : source_visit(self->query_source, all, store_piece, &loading, err);
    if (!rc && norm != QUERY_NORM_NONE && norm != QUERY_NORM_EACH)
        rc = scaling_check_raw(self->query_source, loading.raw_magnitude, err);
    free(loading.moments);
    return rc ? rc : scaling_check(self, self->query_source, err);
}
