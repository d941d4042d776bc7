#include "api/same_arrays.h"

#include "core/memory.h"
#include "core/random.h"
#include "core/samples.h"

struct hashing {
    const struct shape *shape;
    uint64_t hash;
};

static int hash_piece(void *hashing, struct range rows, double *values, struct error *err)
{
    struct hashing *self = hashing;
    (void)err;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t count = shape_length(self->shape, i) * self->shape->channels;
        self->hash += samples_checksum(values, count, i);
        values += count;
    }
    return 0;
}

int same_arrays_hash(const struct lent_arrays *arrays, uint64_t *hash, struct error *err)
{
    struct dataset dataset = {0};
    struct hashing hashing = {.shape = &arrays->shape};
    int rc = lent_arrays_open(arrays, &(struct read_options){0}, &dataset, err);
    rc = rc ? rc
            : reader_visit(dataset.reader, &dataset.shape, (struct range){0, dataset.shape.count},
                           0, hash_piece, &hashing, err);
    dataset_close(&dataset);
    *hash = hashing.hash;
    return rc;
}

int same_arrays_check(struct team *team, warpkin_data *data, struct error *err)
{
    if (team->size == 1 || data->sharding.starts) /* shard_access.c checks those */
        return 0;
    /* Only rank 0's labels and groups are used, but all ranks must know whether there are any. */
    const uint64_t lists = (data->arrays.labels.count > 0) + 2U * (data->arrays.groups.count > 0);
    uint64_t hash = data->hash;
    int rc = hash ? 0 : same_arrays_hash(&data->arrays, &hash, err);
    if (!rc && data->is_kept)
        data->hash = hash;
    const double own = (double)(mix64(hash + lists) >> 11);
    double most[] = {own, -own};
    rc = team_max(team, rc, most, COUNT_OF(most), err);
    return rc || most[0] == -most[1]
               ? rc
               : fail(err, ERR_INPUT,
                      "%s: is not the same on every rank; pass all of it on each, since only "
                      "a set that is made from shards may differ",
                      *data->names);
}
