/* Scores every tile with a quarter of the cells, so that only the best need an exact search. A
 * block is the query's last quarter; a coarse seed is the whole of it, averaged in pairs as the
 * subject. */
#include <stdlib.h>
#include <string.h>

#include "cmd/search/unfinished.h"
#include "core/parallel.h"
#include "core/quantile.h"

enum { BLOCKS_IN_A_QUERY = 4 };

static int make_seeds(const struct series_set *queries, bool is_coarse, struct series_set *seeds,
                      struct error *err)
{
    const struct shape *shape = &queries->shape;
    const int64_t size = (int64_t)precision_size(queries->precision);
    struct shape lengths = {.channels = shape->channels};
    int64_t capacity = 0;
    int rc = 0;
    for (int64_t q = 0; q < shape->count && !rc; q++)
        rc = shape_append(&lengths, &capacity,
                          ceil_div(shape_length(shape, q), is_coarse ? 2 : BLOCKS_IN_A_QUERY), err);
    rc = rc ? rc
            : series_set_create(seeds, &lengths, (struct range){0, shape->count},
                                queries->precision, err);
    for (int64_t i = 0; i < shape->count * shape->channels && !rc; i++) {
        const int64_t q = i / shape->channels, c = i % shape->channels;
        const int64_t length = shape_length(shape, q), shorter = shape_length(&lengths, q);
        const char *from = (char *)series_values(queries, q) + c * length * size;
        char *to = (char *)series_values(seeds, q) + c * shorter * size;
        if (is_coarse)
            samples_halve(queries->precision, from, length, to);
        else
            memcpy(to, from + (length - shorter) * size, (size_t)(shorter * size));
    }
    free(lengths.starts);
    return rc;
}

static int keep_best(void *context, int64_t query, struct error *err)
{
    (void)err;
    const struct sweep *self = context;
    const struct track *track = &self->tracks[query];
    const struct tiling *tiling = track->tiling;
    const double kept = ceil(self->search->request->seed_share * (double)track->sample_size);
    /* The sample's worst need not be the subject's. */
    const double limit = kept < (double)track->sample_size
                             ? nth_least(track->sample, track->sample_size, (int64_t)kept - 1)
                             : INFINITY;
    for (int64_t tile = 0; tile < tiling->count; tile++)
        track->states[tile] = track->hits[tile].cost <= limit ? TILE_WANTED : TILE_UNWANTED;
    const int64_t sampled = min64(SEEDED_SAMPLE, tiling->total);
    for (int64_t i = 0; i < sampled; i++) {
        const int64_t tile = tiling_sampled(tiling, i, sampled);
        if (tile >= 0 && tile < tiling->count)
            track->states[tile] = TILE_WANTED;
    }
    return 0;
}

int sweep_seed(struct sweep *self, int rc, struct error *err)
{
    const struct search *search = self->search;
    if (search->request->method != METHOD_SEEDED || unfinished_leg(search) > LEG_SEEDS)
        return team_agree(&search->job->team, rc, err);
    const bool is_coarse = search->request->seeds == SEEDS_COARSE;
    struct series_set seeds = {0};
    const struct view view = {is_coarse ? search->halved.scanner : search->whole.scanner, &seeds,
                              .of_seeds = true, .is_halved = is_coarse};
    rc = rc ? rc : make_seeds(&self->queries, is_coarse, &seeds, err);
    rc = slices_scan(self, rc, view, stretches_scan, self, err);
    series_set_free(&seeds);
    rc = sweep_sample(self, rc, FULL_SAMPLE, err);
    return rc ? rc
              : in_parallel(search->job->threads, self->queries.shape.count, keep_best, self, err);
}
