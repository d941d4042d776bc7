/* HDF5 input, which includes MATLAB v7.3. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/version.h"
#include "io/arrays/archive.h"
#include "io/arrays/mat.h"
#include "io/format.h"
#include "io/hdf5/built.h"
#include "io/hdf5/labels.h"
#include "io/hdf5/linked_files.h"
#include "io/hdf5/storage.h"

enum { VIRTUAL_CACHE_BYTES = 24 * MIB, CACHE_SLOTS = 20011, MOST_LISTED = 64 };

struct hdf5_archive {
    struct archive base;
    hid_t file;
    char *matlab_path; /* NULL unless MATLAB wrote it */
};

struct hdf5_array {
    struct array base;
    const struct hdf5_archive *owner;
    hid_t dataset;
    struct hdf5_storage storage;
    bool is_matlab_text;
};

static int hdf5_array_read(struct array *array, const struct range *box, double *values,
                           struct error *err)
{
    if (array->stored)
        return stored_read(array, box, values, err);
    if (array->chunks)
        return chunks_read(array, box, values, err);
    HDF5_CAPTURE_ERRORS;
    if (hdf5_read_box(((struct hdf5_array *)array)->dataset, H5T_NATIVE_DOUBLE, 0, array->rank, box,
                      values))
        return 0;
    return hdf5_read_failure(array->name, err);
}

static int hdf5_array_labels(struct array *array, struct labels *labels, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    const struct hdf5_array *self = (struct hdf5_array *)array;
    if (self->is_matlab_text)
        return mat_read_text_labels(self->owner->matlab_path, array->name + 1, labels, err);
    return hdf5_read_labels(self->dataset, array, labels, err);
}

static int hdf5_array_files(struct array *array, struct input_files *files, struct error *err)
{
    const struct hdf5_array *self = (struct hdf5_array *)array;
    return hdf5_add_linked_files(self->owner->file, self->dataset, array->name, files, err);
}

static void hdf5_array_close(struct array *array)
{
    struct hdf5_array *self = (struct hdf5_array *)array;
    hdf5_storage_close(&self->storage);
    hdf5_release(self->dataset);
    free(self);
}

/* H5I_BADID if there is no such object, or it cannot be opened. */
static H5I_type_t kind_of(hid_t file, const char *name)
{
    hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    const H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    hdf5_release(object);
    return kind;
}

/* MATLAB stores a sparse matrix as a group, whose datasets are its values and their indices. */
static bool is_sparse(hid_t file, const char *name)
{
    return H5Aexists_by_name(file, name, "MATLAB_sparse", H5P_DEFAULT) > 0;
}

static bool is_within_sparse(hid_t file, const char *name)
{
    char group[ARRAY_NAME_SIZE];
    const char *slash = strrchr(name, '/');
    snprintf(group, sizeof group, "%.*s", slash ? (int)(slash - name) : 0, name);
    return *group && is_sparse(file, group);
}

/* The size of the library's chunk cache. Samples have their own (io/arrays/chunks.h), so it serves
 * only labels, which need the one chunk that is being decompressed, and the sources of a virtual
 * dataset. */
static size_t cache_bytes(hid_t creation, size_t element_bytes)
{
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(creation) != H5D_CHUNKED)
        return VIRTUAL_CACHE_BYTES;
    size_t bytes = H5Pget_nfilters(creation) > 0 ? element_bytes : 0;
    for (int axis = H5Pget_chunk(creation, H5S_MAX_RANK, chunk); axis > 0; axis--)
        bytes *= chunk[axis - 1];
    return 2 * bytes; /* a string of variable length takes twice as much in the file */
}

/* The policy of eviction is the default. With w0 = 1 the library would never evict a chunk that was
 * read in part, however large the cache grew. */
static int open_with_cache(struct hdf5_array *self, struct error *err)
{
    hid_t plain = H5Dopen2(self->owner->file, self->base.name, H5P_DEFAULT);
    hid_t creation = plain < 0 ? plain : H5Dget_create_plist(plain);
    hid_t type = creation < 0 ? creation : H5Dget_type(plain);
    hid_t access = type < 0 ? type : H5Pcreate(H5P_DATASET_ACCESS);
    H5T_class_t kind = access < 0 ? H5T_NO_CLASS : H5Tget_class(type);
    size_t bytes = access < 0 ? 0 : H5Tget_size(type);
    self->base.is_numeric = kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
    self->base.fits_f32 = bytes <= (kind == H5T_FLOAT ? sizeof(float) : sizeof(int16_t));
    hdf5_release(plain);
    if (access >= 0 && H5Pset_chunk_cache(access, CACHE_SLOTS, cache_bytes(creation, bytes),
                                          H5D_CHUNK_CACHE_W0_DEFAULT) >= 0)
        self->dataset = H5Dopen2(self->owner->file, self->base.name, access);
    int rc = self->dataset > 0 ? 0 : hdf5_read_failure(self->base.name, err);
    hdf5_release(access);
    hdf5_release(type);
    hdf5_release(creation);
    return rc;
}

static int read_sizes(struct hdf5_array *self, struct error *err)
{
    struct array *array = &self->base;
    hsize_t sizes[H5S_MAX_RANK];
    hid_t space = H5Dget_space(self->dataset);
    int rank = space < 0 ? -1 : H5Sget_simple_extent_dims(space, sizes, NULL);
    hdf5_release(space);
    if (rank < 0)
        return hdf5_read_failure(array->name, err);
    if (rank > MAX_RANK)
        return fail(err, ERR_INPUT, "%s has %d axes; reshape it to at most %d", array->name, rank,
                    MAX_RANK);
    array->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        array->sizes[axis] = sizes[axis] > INT64_MAX ? INT64_MAX : (int64_t)sizes[axis];
    return 0;
}

/* Refuses a dataset that was not completely written. The rest would read as its fill value, and a
 * tiny file could claim any size. */
static int check_stored(const struct hdf5_array *self, struct error *err)
{
    const struct array *array = &self->base;
    hid_t creation = H5Dget_create_plist(self->dataset), space = H5Dget_space(self->dataset);
    hsize_t chunk[H5S_MAX_RANK], stored = 0;
    double needed = array_span(array, 0, array->rank) > 0;
    H5D_space_status_t status = H5D_SPACE_STATUS_ERROR;
    bool known = creation >= 0 && space >= 0;
    if (known && H5Pget_layout(creation) == H5D_CHUNKED) {
        known = H5Pget_chunk(creation, H5S_MAX_RANK, chunk) == array->rank &&
                H5Dget_num_chunks(self->dataset, space, &stored) >= 0;
        for (int axis = 0; axis < array->rank && known && needed > 0; axis++)
            needed *= ceil((double)array->sizes[axis] / (double)chunk[axis]);
    } else if (known) {
        known = H5Dget_space_status(self->dataset, &status) >= 0;
        stored = status != H5D_SPACE_STATUS_NOT_ALLOCATED;
    }
    int rc = known ? 0 : hdf5_read_failure(array->name, err);
    if (!rc && H5Pget_layout(creation) == H5D_VIRTUAL)
        rc = hdf5_check_sources(self->dataset, creation, array->name, err);
    hdf5_release(space);
    hdf5_release(creation);
    if (rc || (double)stored >= needed)
        return rc;
    return fail(err, ERR_INPUT,
                "%s was created, but %s never filled; write all of it, even where a fill value "
                "stands for padding",
                array->name, stored ? "part of it was" : "was");
}

static int hdf5_get(struct archive *archive, const char *name, struct array **array,
                    struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    const struct hdf5_archive *owner = (struct hdf5_archive *)archive;
    if (owner->matlab_path && is_sparse(owner->file, name))
        return mat_refuse_sparse(name, err);
    if (H5Lexists(owner->file, name, H5P_DEFAULT) <= 0)
        return 0;
    const H5I_type_t kind = kind_of(owner->file, name);
    if (kind == H5I_BADID) /* to take it for absent would silently choose another array */
        return fail(err, ERR_INPUT,
                    "/%s cannot be opened: it is a link to something missing, is damaged, or needs "
                    "a later HDF5 than %d.%d; mend the link, or write it without "
                    "libver='latest'",
                    name, H5_VERS_MAJOR, H5_VERS_MINOR);
    if (kind != H5I_DATASET)
        return 0;
    if (is_within_sparse(owner->file, name))
        return mat_refuse_sparse(name, err);
    struct hdf5_array *self = allocate(1, sizeof *self, "a reader", err);
    if (!self)
        return ERR_RESOURCE;
    self->base = (struct array){.reversed = owner->matlab_path != NULL,
                                .read = hdf5_array_read,
                                .read_labels = hdf5_array_labels,
                                .add_files = hdf5_array_files,
                                .close = hdf5_array_close};
    *array = &self->base;
    snprintf(self->base.name, sizeof self->base.name, "/%s", name);
    self->owner = owner;
    int rc = open_with_cache(self, err);
    rc = rc ? rc : read_sizes(self, err);
    rc = rc ? rc : check_stored(self, err);
    if (!rc && owner->matlab_path) {
        bool is_characters = hdf5_text_is(self->dataset, "MATLAB_class", "char");
        self->is_matlab_text = is_characters || hdf5_text_is(self->dataset, "MATLAB_class", "cell");
        if (is_characters)
            self->base.sizes[0] = 1; /* a row of characters is one label */
        if (H5Aexists(self->dataset, "MATLAB_empty") > 0)
            self->base.sizes[0] = 0; /* the dataset holds the array's sizes, and not values */
        self->base.is_numeric &=
            !self->is_matlab_text && H5Aexists(self->dataset, "MATLAB_object_decode") == 0;
        if (!self->base.is_numeric && !self->is_matlab_text)
            rc = fail(err, ERR_INPUT,
                      "%s is a MATLAB object, or complex; save it as double, or with cellstr",
                      self->base.name);
    }
    return rc ? rc : hdf5_storage_open(&self->storage, self->dataset, &self->base, err);
}

static void hdf5_archive_close(struct archive *archive)
{
    struct hdf5_archive *self = (struct hdf5_archive *)archive;
    hdf5_release(self->file);
    free(self->matlab_path);
    free(self);
}

/* Lists at most MOST_LISTED datasets, which is enough for messages and for telling whether there is
 * only one. */
static herr_t list_dataset(hid_t group, const char *name, const H5L_info_t *link, void *names)
{
    char path[ARRAY_NAME_SIZE];
    struct error ignored;
    snprintf(path, sizeof path, "/%s", name);
    if (link->type != H5L_TYPE_HARD || *name == '#')
        return 0;
    /* What cannot be opened may be a dataset too. */
    const H5I_type_t kind = kind_of(group, name);
    if (kind == H5I_DATASET || kind == H5I_BADID ? is_within_sparse(group, name)
                                                 : !is_sparse(group, name))
        return 0;
    return labels_append(names, text_of(path), &ignored)
               ? -1
               : ((struct labels *)names)->count == MOST_LISTED;
}

static int hdf5_archive_open(const struct probe *probe, struct archive **archive, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct hdf5_archive *self = allocate(1, sizeof *self, "a reader", err);
    if (!self)
        return ERR_RESOURCE;
    self->base = (struct archive){.open = hdf5_get, .close = hdf5_archive_close};
    *archive = &self->base;
    if (memcmp(probe->head, "MATLAB", strlen("MATLAB")) == 0 &&
        !(self->matlab_path = copy_text(probe->path, strlen(probe->path), err)))
        return ERR_RESOURCE;
    self->file = hdf5_open(probe->path);
    if (self->file < 0 ||
        H5Lvisit(self->file, H5_INDEX_NAME, H5_ITER_INC, list_dataset, &self->base.names) < 0)
        return hdf5_read_failure("it", err);
    int version = 0;
    if (hdf5_has_stamp(self->file, DATASET_FORMAT, &version) && version > DATASET_FORMAT_VERSION)
        return fail(err, ERR_INPUT,
                    "has format version %d, and this warpkin reads up to %d; use a later warpkin",
                    version, DATASET_FORMAT_VERSION);
    return 0;
}

const struct format format_hdf5 = {"HDF5", hdf5_recognise, .open_archive = hdf5_archive_open,
                                   .needs_seeking = true};
const struct format format_mat73 = {"MATLAB v7.3", matlab_recognise,
                                    .open_archive = hdf5_archive_open, .needs_seeking = true};
