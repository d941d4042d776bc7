#include "io/output/dataset_writer.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/version.h"
#include "io/hdf5/labels.h"
#include "io/output/atomic.h"

struct hdf5_writer {
    struct dataset_writer base;
    struct atomic_file file;
    struct staging_file staging;
    const struct shape *shape;
    enum precision precision;
    hid_t hdf5, samples;
    void *piece;
    int64_t piece_capacity;
};

static hid_t stored_type(const struct hdf5_writer *writer)
{
    return writer->precision == PRECISION_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

static bool create_samples(struct hdf5_writer *self, hid_t type)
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

/* Converts one series to the stored type and order, which for unequal lengths is (time, channel).
 * HDF5 could convert the type, but is several times slower at it. */
static void arrange(const struct hdf5_writer *writer, int64_t length, const double *values,
                    void *stored)
{
    int64_t channels = writer->shape->channels;
    int64_t time_step = writer->shape->starts ? channels : 1,
            channel_step = writer->shape->starts ? 1 : length;
    for (int64_t c = 0; c < channels; c++, values += length) {
        if (writer->precision == PRECISION_F32)
            for (int64_t t = 0; t < length; t++)
                ((float *)stored)[c * channel_step + t * time_step] = (float)values[t];
        else
            for (int64_t t = 0; t < length; t++)
                ((double *)stored)[c * channel_step + t * time_step] = values[t];
    }
}

static int write_series(struct dataset_writer *base, struct range rows, const double *values,
                        struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_writer *writer = (struct hdf5_writer *)base;
    const struct shape *shape = writer->shape;
    size_t size = precision_size(writer->precision);
    char *stored = grow(writer->piece, &writer->piece_capacity, shape_values(shape, rows), size,
                        "writing series", err);
    if (!stored)
        return ERR_RESOURCE;
    writer->piece = stored;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        int64_t before = shape_values(shape, (struct range){rows.begin, i});
        arrange(writer, shape_length(shape, i), values + before, stored + (size_t)before * size);
    }
    if (shape->starts)
        rows = (struct range){shape->starts[rows.begin], shape->starts[rows.end]};
    if (hdf5_write_rows(writer->samples, stored_type(writer), rows, stored))
        return 0;
    return hdf5_write_failure(writer->file.path, err);
}

static int write_labels(struct dataset_writer *base, const char *name, const struct labels *labels,
                        struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_writer *writer = (struct hdf5_writer *)base;
    const struct label_list list = {name, .labels = labels};
    return hdf5_write_label_list(writer->hdf5, &list, writer->file.path, err);
}

static int write_rate(struct dataset_writer *base, double rate, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_writer *writer = (struct hdf5_writer *)base;
    const hsize_t one = 1;
    hid_t dataset = hdf5_create_dataset(writer->hdf5, "rate", H5T_NATIVE_DOUBLE, 1, &one, 0);
    const bool done = dataset >= 0 &&
                      hdf5_write_rows(dataset, H5T_NATIVE_DOUBLE, (struct range){0, 1}, &rate) &&
                      hdf5_finish_dataset(&dataset);
    const int rc = done ? 0 : hdf5_write_failure(writer->file.path, err);
    hdf5_release(dataset);
    return rc;
}

static int commit(struct dataset_writer *base, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_writer *writer = (struct hdf5_writer *)base;
    if (!hdf5_finish_dataset(&writer->samples) || !hdf5_finish_file(&writer->hdf5))
        return hdf5_write_failure(writer->file.path, err);
    return atomic_commit(&writer->file, err);
}

static void close_writer(struct dataset_writer *base)
{
    struct hdf5_writer *writer = (struct hdf5_writer *)base;
    hdf5_release(writer->samples);
    hdf5_release(writer->hdf5);
    atomic_end(&writer->file);
    free(writer->piece);
    free(writer);
}

int dataset_writer_open(const char *path, const struct shape *shape, enum precision precision,
                        const char *command_line, struct dataset_writer **writer, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_writer *self = allocate(1, sizeof *self, "a writer", err);
    if (!self)
        return ERR_RESOURCE;
    self->base =
        (struct dataset_writer){write_series, write_labels, write_rate, commit, close_writer};
    *writer = &self->base;
    self->shape = shape;
    self->precision = precision;
    double bytes = (double)shape_all_values(shape) * (double)precision_size(precision);
    int rc = atomic_begin(&self->file, path, err);
    rc = rc ? rc : atomic_check_space(&self->file, bytes, err);
    if (rc)
        return rc;
    self->staging = (struct staging_file){path, .descriptor = self->file.descriptor};
    self->hdf5 = hdf5_open_staging(&self->staging);
    if (self->hdf5 < 0 || !hdf5_stamp(self->hdf5, DATASET_FORMAT, DATASET_FORMAT_VERSION) ||
        !hdf5_set_text(self->hdf5, "command_line", command_line))
        return hdf5_write_failure(path, err);
    return create_samples(self, stored_type(self)) ? 0 : hdf5_write_failure(path, err);
}
