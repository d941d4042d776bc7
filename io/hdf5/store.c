#include "io/output/store.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/version.h"
#include "io/hdf5/labels.h"
#include "io/output/atomic.h"

struct store {
    struct atomic_file file;
    struct draft draft;
    const struct shape *shape;
    enum precision precision;
    hid_t hdf5, samples;
    void *piece;
    int64_t piece_capacity;
};

static hid_t stored_type(const struct store *store)
{
    return store->precision == PRECISION_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

static bool create_samples(struct store *self, hid_t type)
{
    const struct shape *shape = self->shape;
    if (!shape->starts) {
        hsize_t sizes[] = {(hsize_t)shape->count, (hsize_t)shape->channels,
                           (hsize_t)shape->max_length};
        self->samples = hdf5_create_dataset(self->hdf5, "X", type, COUNT_OF(sizes), sizes, 0);
        return self->samples >= 0;
    }
    hsize_t sizes[] = {(hsize_t)shape->starts[shape->count], (hsize_t)shape->channels},
            count = (hsize_t)shape->count + 1;
    self->samples = hdf5_create_dataset(self->hdf5, "values", type, COUNT_OF(sizes), sizes, 0);
    hid_t offsets = hdf5_create_dataset(self->hdf5, "offsets", H5T_NATIVE_INT64, 1, &count, 0);
    bool done = self->samples >= 0 && offsets >= 0 &&
                hdf5_write_rows(offsets, H5T_NATIVE_INT64, (struct range){0, shape->count + 1},
                                shape->starts) &&
                hdf5_finish_dataset(&offsets);
    hdf5_release(offsets);
    return done;
}

int store_open(const char *path, const struct shape *shape, enum precision precision,
               const char *command_line, struct store **store, struct error *err)
{
    struct store *self = *store = allocate(1, sizeof *self, "a writer", err);
    if (!self)
        return ERR_RESOURCE;
    self->shape = shape;
    self->precision = precision;
    double bytes = (double)shape_values(shape, (struct range){0, shape->count}) *
                   (double)precision_size(precision);
    int rc = atomic_begin(&self->file, path, err);
    rc = rc ? rc : atomic_check_space(&self->file, bytes, err);
    if (rc)
        return rc;
    self->draft = (struct draft){path, .descriptor = self->file.descriptor};
    self->hdf5 = hdf5_open_draft(&self->draft);
    if (self->hdf5 < 0 || !hdf5_stamp(self->hdf5, DATASET_FORMAT, DATASET_FORMAT_VERSION) ||
        !hdf5_set_text(self->hdf5, "command_line", command_line))
        return hdf5_write_failure(path, err);
    return create_samples(self, stored_type(self)) ? 0 : hdf5_write_failure(path, err);
}

/* Puts one series in the stored type and order: unequal lengths go as (time, channel). HDF5 could
 * convert the type, but several times more slowly. */
static void arrange(const struct store *store, int64_t length, const double *values, void *stored)
{
    int64_t channels = store->shape->channels;
    int64_t time_step = store->shape->starts ? channels : 1,
            channel_step = store->shape->starts ? 1 : length;
    for (int64_t c = 0; c < channels; c++, values += length) {
        if (store->precision == PRECISION_F32)
            for (int64_t t = 0; t < length; t++)
                ((float *)stored)[c * channel_step + t * time_step] = (float)values[t];
        else
            for (int64_t t = 0; t < length; t++)
                ((double *)stored)[c * channel_step + t * time_step] = values[t];
    }
}

int store_write(struct store *store, struct range rows, const double *values, struct error *err)
{
    const struct shape *shape = store->shape;
    size_t size = precision_size(store->precision);
    char *stored = grow(store->piece, &store->piece_capacity, shape_values(shape, rows), size,
                        "writing series", err);
    if (!stored)
        return ERR_RESOURCE;
    store->piece = stored;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        int64_t before = shape_values(shape, (struct range){rows.begin, i});
        arrange(store, shape_length(shape, i), values + before, stored + (size_t)before * size);
    }
    if (shape->starts)
        rows = (struct range){shape->starts[rows.begin], shape->starts[rows.end]};
    if (hdf5_write_rows(store->samples, stored_type(store), rows, stored))
        return 0;
    return hdf5_write_failure(store->file.path, err);
}

int store_write_labels(struct store *store, const char *name, const struct labels *labels,
                       struct error *err)
{
    return hdf5_write_labels(store->hdf5, name, labels, store->file.path, err);
}

int store_commit(struct store *store, struct error *err)
{
    if (!hdf5_finish_dataset(&store->samples) || !hdf5_finish_file(&store->hdf5))
        return hdf5_write_failure(store->file.path, err);
    return atomic_commit(&store->file, err);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    hdf5_release(store->samples);
    hdf5_release(store->hdf5);
    atomic_end(&store->file);
    free(store->piece);
    free(store);
}
