#include "cmd/cluster/attributes.h"

#include <inttypes.h>

static void print_sizes(const void *clustering, FILE *stream)
{
    const struct clustering *self = clustering;
    fputs("cluster,size\n", stream);
    for (int64_t i = 0; i < self->centers.set.shape.count; i++)
        fprintf(stream, "%" PRId64 ",%" PRId64 "\n", i, self->sizes[i]);
}

static void print_inertia(const void *history, FILE *stream)
{
    const struct history *self = history;
    fputs("iteration,inertia\n", stream);
    for (int64_t i = 0; i <= self->iterations; i++)
        fprintf(stream, "%" PRId64 ",%.17g\n", i, self->inertia[i]);
}

static void print_centers(const void *centers, FILE *stream)
{
    enum { MOST_SAMPLES = 1 << 20 };
    const struct series_set *set = centers;
    const struct shape *shape = &set->shape;
    const struct range listed = shape_take(shape, (struct range){0, shape->count}, MOST_SAMPLES);
    fputs("cluster,channel,samples\n", stream);
    for (int64_t i = 0; i < listed.end; i++) {
        const int64_t length = shape_length(shape, i);
        for (int64_t channel = 0; channel < shape->channels; channel++) {
            fprintf(stream, "%" PRId64 ",%" PRId64, i, channel);
            for (int64_t t = 0; t < length; t++)
                fprintf(stream, ",%.9g",
                        series_sample(set, series_values(set, i), channel * length + t));
            fputc('\n', stream);
        }
    }
}

int clustering_describe(struct result *result, const struct clustering *clustering,
                        struct error *err)
{
    int rc = result_describe_printed(result, "cluster_sizes", print_sizes, clustering, err);
    rc = rc ? rc
            : result_describe_printed(result, "cluster_inertia", print_inertia, clustering->history,
                                      err);
    return rc ? rc
              : result_describe_printed(result, "cluster_centers", print_centers,
                                        &clustering->centers.set, err);
}
