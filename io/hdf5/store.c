#include "io/output/store.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/version.h"
#include "io/hdf5/labels.h"
#include "io/output/atomic.h"

struct store {
    struct atomic_file file;
    const struct shape *shape;
    hid_t hdf5, samples;
};

int store_open(const char *path, const struct shape *shape, enum precision precision,
               const char *command_line, struct store **store, struct error *err)
{
    struct store *self = *store = allocate(1, sizeof *self, "a writer", err);
    if (!self)
        return ERR_RESOURCE;
    self->shape = shape;
    double bytes = (double)shape_values(shape, (struct range){0, shape->count}) *
                   (double)precision_size(precision);
    int rc = atomic_begin(&self->file, path, err);
    rc = rc ? rc : atomic_check_space(&self->file, bytes, err);
    if (rc)
        return rc;
    self->hdf5 = hdf5_create(self->file.temporary);
    if (self->hdf5 < 0 || !hdf5_stamp(self->hdf5, DATASET_FORMAT, DATASET_FORMAT_VERSION) ||
        !hdf5_set_text(self->hdf5, "command_line", command_line))
        return hdf5_write_failure(path, err);
    hid_t type = precision == PRECISION_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    hsize_t sizes[] = {(hsize_t)shape->count, (hsize_t)shape->channels, (hsize_t)shape->max_length};
    self->samples = hdf5_create_dataset(self->hdf5, "X", type, COUNT_OF(sizes), sizes, 0);
    return self->samples < 0 ? hdf5_write_failure(path, err) : 0;
}

int store_write(struct store *store, struct range rows, const double *values, struct error *err)
{
    if (hdf5_write_rows(store->samples, H5T_NATIVE_DOUBLE, rows, values))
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
    free(store);
}
