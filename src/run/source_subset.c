#include "run/source_subset.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

struct subset_reader {
    struct reader base;
    struct source_pool pool;
    const int64_t *ids;
};

/* Consecutive series of one source are read together. */
static int subset_read(struct reader *reader, const struct shape *shape, struct range rows,
                       double *values, struct error *err)
{
    const struct subset_reader *self = (struct subset_reader *)reader;
    int rc = 0;
    for (int64_t row = rows.begin, run = 0; row < rows.end && !rc; row += run) {
        int64_t first = self->ids[row];
        const struct dataset *from = source_pool_find(self->pool, &first);
        const int64_t most = min64(rows.end - row, from->shape.count - first);
        for (run = 1; run < most && self->ids[row + run] == self->ids[row] + run;)
            run++;
        rc = from->reader->read(from->reader, &from->shape, (struct range){first, first + run},
                                values + shape_values(shape, (struct range){rows.begin, row}), err);
    }
    return rc;
}

static void subset_close(struct reader *reader)
{
    free(reader);
}

int source_from_subset(struct source *subset, struct source_pool pool, const int64_t *ids,
                       int64_t count, const char *name, struct error *err)
{
    const struct dataset *a = &pool.first->dataset, *b = pool.second ? &pool.second->dataset : a;
    struct subset_reader *self = allocate(1, sizeof *self, "a reader", err);
    *subset = (struct source){{.name = copy_text(name, strlen(name), err),
                               .fits_f32 = a->fits_f32 && b->fits_f32,
                               .reader = (struct reader *)self,
                               .piece_values = max64(a->piece_values, b->piece_values),
                               .cache_bytes = a->cache_bytes + (b == a ? 0 : b->cache_bytes),
                               .interpolates = a->interpolates || b->interpolates},
                              .skips_checksum = true};
    if (!self)
        return ERR_RESOURCE;
    *self = (struct subset_reader){
        {subset_read, subset_close,
         .is_concurrent = a->reader->is_concurrent && b->reader->is_concurrent},
        pool,
        ids};
    struct shape *shape = &subset->dataset.shape;
    int rc = subset->dataset.name ? 0 : ERR_RESOURCE;
    for (int64_t i = 0, capacity = 0; i < count && !rc; i++) {
        int64_t index = ids[i];
        const struct shape *from = &source_pool_find(pool, &index)->shape;
        shape->channels = from->channels;
        rc = shape_append(shape, &capacity, shape_length(from, index), err);
    }
    return rc;
}

int source_label_subset(const struct context *context, struct source *subset,
                        struct source_pool pool, const int64_t *ids, struct error *err)
{
    struct dataset *own = &subset->dataset;
    const struct dataset *first = source_pool_find(pool, &(int64_t){ids[0]}),
                         *last = source_pool_find(pool, &(int64_t){ids[own->shape.count - 1]});
    own->has_labels = first->has_labels && last->has_labels;
    own->has_groups = first->has_groups && last->has_groups;
    int rc = 0;
    for (int64_t i = 0; i < own->shape.count && context_is_root(context) && !rc; i++) {
        int64_t index = ids[i];
        const struct dataset *from = source_pool_find(pool, &index);
        if (own->has_labels)
            rc = labels_append_name(&own->labels, text_of(labels_name_of(&from->labels, index)),
                                    err);
        if (own->has_groups && !rc)
            rc = labels_append_name(&own->groups, text_of(labels_name_of(&from->groups, index)),
                                    err);
    }
    return rc;
}
