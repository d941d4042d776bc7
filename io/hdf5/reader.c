/* HDF5 input: /X, or /values and /offsets for unequal lengths, with labels in /y. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/version.h"
#include "io/format.h"
#include "io/hdf5/labels.h"

enum { NAME_SIZE = 1024, CACHE_BYTES = 24 * MIB, CACHE_SLOTS = 20011, LISTING_SIZE = 300 };

struct hdf5_reader {
    struct reader base;
    hid_t file, samples;
    char group[NAME_SIZE], name[NAME_SIZE]; /* the group ends in a slash */
    bool ragged;
};

/* Stored series are (time, channel); in memory they are (channel, time). */
static int transpose_each(const struct shape *shape, struct range rows, double *values,
                          struct error *err)
{
    double *stored = allocate(shape->max_length * shape->channels, sizeof *stored, "a series", err);
    if (!stored)
        return ERR_RESOURCE;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        int64_t length = shape_length(shape, i);
        memcpy(stored, values, (size_t)(length * shape->channels) * sizeof *values);
        for (int64_t c = 0; c < shape->channels; c++)
            for (int64_t t = 0; t < length; t++)
                *values++ = stored[t * shape->channels + c];
    }
    free(stored);
    return 0;
}

static int hdf5_reader_read(struct reader *reader, const struct shape *shape, struct range rows,
                            double *values, struct error *err)
{
    const struct hdf5_reader *self = (struct hdf5_reader *)reader;
    struct range stored = rows;
    if (self->ragged)
        stored = (struct range){shape_start(shape, rows.begin), shape_start(shape, rows.end)};
    if (!hdf5_read_rows(self->samples, H5T_NATIVE_DOUBLE, stored, values))
        return hdf5_read_failure(self->name, err);
    return self->ragged && shape->channels > 1 ? transpose_each(shape, rows, values, err) : 0;
}

static void hdf5_reader_close(struct reader *reader)
{
    struct hdf5_reader *self = (struct hdf5_reader *)reader;
    hdf5_release(self->samples);
    hdf5_release(self->file);
    free(self);
}

static H5I_type_t kind_of(hid_t file, const char *name)
{
    hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    hdf5_release(object);
    return kind;
}

/* Writes the path of `name`, taken from the reader's group, and says whether it is a dataset. */
static bool find_dataset(const struct hdf5_reader *self, const char *name, char path[NAME_SIZE])
{
    return snprintf(path, NAME_SIZE, "%s%s", *name == '/' ? "" : self->group, name) < NAME_SIZE &&
           kind_of(self->file, path) == H5I_DATASET;
}

static herr_t list_dataset(hid_t group, const char *name, const H5L_info_t *link, void *listing)
{
    char path[NAME_SIZE];
    snprintf(path, sizeof path, "/%s", name);
    if (link->type == H5L_TYPE_HARD && kind_of(group, name) == H5I_DATASET)
        text_append(listing, LISTING_SIZE, ", ", path);
    return strlen(listing) + 1 == LISTING_SIZE;
}

static int no_such_dataset(const struct hdf5_reader *self, const char *name, const char *remedy,
                           struct error *err)
{
    char listing[LISTING_SIZE] = "";
    if (H5Lvisit(self->file, H5_INDEX_NAME, H5_ITER_INC, list_dataset, listing) < 0)
        return hdf5_read_failure("its list of datasets", err);
    return fail(err, ERR_INPUT, "has no dataset %s (it holds %s); %s", name,
                *listing ? listing : "none", remedy);
}

static int locate_samples(struct hdf5_reader *self, const char *member, struct error *err)
{
    bool is_group = !member || !*member || kind_of(self->file, member) == H5I_GROUP;
    member = member ? member + strspn(member, "/") : "";
    const char *slash = strrchr(member, '/');
    int size = (int)(is_group ? strlen(member) : slash ? (size_t)(slash - member) : 0);
    snprintf(self->group, NAME_SIZE, "/%.*s%s", size, member,
             size && member[size - 1] != '/' ? "/" : "");
    char offsets[NAME_SIZE];
    self->ragged =
        is_group && !find_dataset(self, "X", self->name) && find_dataset(self, "offsets", offsets);
    const char *leaf = self->ragged ? "values" : is_group ? "X" : slash ? slash + 1 : member;
    if (find_dataset(self, leaf, self->name))
        return 0;
    return no_such_dataset(self, self->name, "name the samples as FILE:/path", err);
}

/* A chunk that does not fit the cache is uncompressed again for every piece read from it. */
static int open_samples(struct hdf5_reader *self, struct error *err)
{
    hid_t plain = H5Dopen2(self->file, self->name, H5P_DEFAULT);
    hid_t creation = plain < 0 ? plain : H5Dget_create_plist(plain);
    hid_t type = creation < 0 ? creation : H5Dget_type(plain);
    hid_t access = type < 0 ? type : H5Pcreate(H5P_DATASET_ACCESS);
    H5T_class_t kind = access < 0 ? H5T_NO_CLASS : H5Tget_class(type);
    size_t bytes = access < 0 ? 0 : H5Tget_size(type);
    hsize_t chunk[H5S_MAX_RANK];
    if (access >= 0 && H5Pget_layout(creation) == H5D_CHUNKED)
        for (int axis = H5Pget_chunk(creation, H5S_MAX_RANK, chunk); axis > 0; axis--)
            bytes *= chunk[axis - 1];
    hdf5_release(plain);
    if (access >= 0 &&
        H5Pset_chunk_cache(access, CACHE_SLOTS, bytes > CACHE_BYTES ? bytes : CACHE_BYTES, 1) >= 0)
        self->samples = H5Dopen2(self->file, self->name, access);
    int rc = self->samples > 0 ? 0 : hdf5_read_failure(self->name, err);
    if (!rc && kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM)
        rc = fail(err, ERR_INPUT, "%s does not hold real numbers; name the samples as FILE:/path",
                  self->name);
    hdf5_release(access);
    hdf5_release(type);
    hdf5_release(creation);
    return rc;
}

/* Sizes beyond 2^62 come back as 2^62, which every limit refuses. */
static int read_sizes(hid_t dataset, const char *name, int *rank, int64_t sizes[H5S_MAX_RANK],
                      struct error *err)
{
    hsize_t stored[H5S_MAX_RANK];
    hid_t space = dataset < 0 ? dataset : H5Dget_space(dataset);
    *rank = space < 0 ? -1 : H5Sget_simple_extent_dims(space, stored, NULL);
    hdf5_release(space);
    for (int axis = 0; axis < *rank; axis++)
        sizes[axis] = stored[axis] >> 62 ? (int64_t)1 << 62 : (int64_t)stored[axis];
    return *rank < 0 ? hdf5_read_failure(name, err) : 0;
}

static int bad_offsets(const char *name, int64_t index, struct error *err)
{
    return fail(err, ERR_INPUT,
                "%s is wrong at entry %" PRId64
                "; it must be a vector that rises from 0 to the number of rows in the values",
                name, index);
}

static int read_offsets(const struct hdf5_reader *self, int64_t samples, struct shape *shape,
                        struct error *err)
{
    char name[NAME_SIZE];
    (void)find_dataset(self, "offsets", name);
    hid_t dataset = H5Dopen2(self->file, name, H5P_DEFAULT);
    int64_t sizes[H5S_MAX_RANK] = {0}, piece[4096], previous = 0, capacity = 0;
    int rank = 0, rc = read_sizes(dataset, name, &rank, sizes, err);
    if (!rc && rank != 1)
        rc = bad_offsets(name, 0, err);
    for (int64_t i = 0; i < sizes[0] && !rc; i++) {
        int64_t at = i % COUNT_OF(piece);
        if (at == 0 && !hdf5_read_rows(dataset, H5T_NATIVE_INT64,
                                       range_from(i, COUNT_OF(piece), sizes[0]), piece))
            rc = hdf5_read_failure(name, err);
        else if (i == 0 ? piece[at] != 0 : piece[at] <= previous || piece[at] > samples)
            rc = bad_offsets(name, i, err);
        else if (i > 0)
            rc = shape_append(shape, &capacity, piece[at] - previous, err);
        previous = rc ? previous : piece[at];
    }
    hdf5_release(dataset);
    return rc || previous == samples ? rc : bad_offsets(name, shape->count, err);
}

static int read_shape(const struct hdf5_reader *self, struct dataset *dataset, struct error *err)
{
    int64_t sizes[H5S_MAX_RANK] = {0};
    int rank = 0, rc = read_sizes(self->samples, self->name, &rank, sizes, err);
    if (rc)
        return rc;
    const char *axes = self->ragged ? "(samples, channels)"
                       : rank == 2  ? "(series, length)"
                                    : "(series, channels, length)";
    if (rank != 2 && rank != (self->ragged ? 1 : 3))
        return fail(err, ERR_INPUT, "%s has %d axes; store it as %s", self->name, rank, axes);
    dataset_explain(dataset, "%s as %s", self->name, axes);
    if (self->ragged) {
        dataset->shape.channels = rank == 2 ? sizes[1] : 1;
        return read_offsets(self, sizes[0], &dataset->shape, err);
    }
    dataset->shape =
        (struct shape){sizes[0], rank == 3 ? sizes[1] : 1, sizes[rank - 1], sizes[rank - 1], NULL};
    return 0;
}

/* Unwritten parts of a dataset read as its fill value, and its stated size can be anything. */
static int check_stored(const struct hdf5_reader *self, struct error *err)
{
    H5D_space_status_t status = H5D_SPACE_STATUS_ERROR;
    if (H5Dget_space_status(self->samples, &status) < 0)
        return hdf5_read_failure(self->name, err);
    if (status != H5D_SPACE_STATUS_NOT_ALLOCATED)
        return 0;
    return fail(err, ERR_INPUT, "%s was created but never filled; write the file again",
                self->name);
}

static int read_labels(const struct hdf5_reader *self, const struct read_options *options,
                       struct dataset *dataset, struct error *err)
{
    const char *wanted = options->labels;
    if (wanted && strcmp(wanted, "none") == 0)
        return 0;
    /* first and last speak of a table, which the other input may be. */
    bool named = wanted && strcmp(wanted, "first") != 0 && strcmp(wanted, "last") != 0;
    char name[NAME_SIZE];
    dataset->has_labels = find_dataset(self, named ? wanted : "y", name);
    if (!dataset->has_labels)
        return named ? no_such_dataset(self, name, "name the labels with --labels", err) : 0;
    dataset_explain(dataset, "labels in %s", name);
    if (!options->wants_labels)
        return 0;
    return hdf5_read_labels(self->file, name, dataset->shape.count, &dataset->labels, err);
}

static int check_version(hid_t file, struct error *err)
{
    int version = 0;
    if (hdf5_has_stamp(file, DATASET_FORMAT, &version) && version > DATASET_FORMAT_VERSION)
        return fail(err, ERR_INPUT,
                    "has format version %d, and this warpkin reads up to %d; use a later warpkin",
                    version, DATASET_FORMAT_VERSION);
    return 0;
}

static int hdf5_reader_open(const struct probe *probe, const struct read_options *options,
                            struct dataset *dataset, struct error *err)
{
    if (probe->gzipped)
        return fail(err, ERR_INPUT, "is gzipped HDF5, which cannot be read in place; gunzip it");
    struct hdf5_reader *self = allocate(1, sizeof *self, "a reader", err);
    if (!self)
        return ERR_RESOURCE;
    self->base = (struct reader){hdf5_reader_read, hdf5_reader_close};
    dataset->reader = &self->base;
    self->file = hdf5_open(probe->path);
    int rc = self->file < 0 ? hdf5_read_failure("it", err) : check_version(self->file, err);
    rc = rc ? rc : locate_samples(self, probe->member, err);
    rc = rc ? rc : open_samples(self, err);
    rc = rc ? rc : read_shape(self, dataset, err);
    rc = rc ? rc : shape_check(&dataset->shape, err);
    rc = rc ? rc : check_stored(self, err);
    return rc ? rc : read_labels(self, options, dataset, err);
}

static bool hdf5_recognise(const struct probe *probe)
{
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    const size_t size = sizeof signature - 1, user_block = 512;
    return !memcmp(probe->head, signature, size) ||
           !memcmp(probe->head + user_block, signature, size) ||
           probe_has_extension(probe, ".h5") || probe_has_extension(probe, ".hdf5");
}

const struct format format_hdf5 = {"HDF5", hdf5_recognise, hdf5_reader_open, .has_members = true};
