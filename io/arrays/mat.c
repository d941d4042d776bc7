#include "io/arrays/mat.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "io/arrays/archive.h"
#include "io/arrays/element.h"
#include "io/arrays/mat_check.h"
#include "io/format.h"

int mat_refuse_sparse(const char *name, struct error *err)
{
    return fail(err, ERR_INPUT, "%s is, or is part of, a sparse matrix; save it with full()", name);
}

#ifdef HAVE_MATIO
#include <matio.h>

#include "io/hdf5/errors.h"

struct mat_archive {
    struct archive base;
    mat_t *file;
    int64_t largest; /* the size of the largest variable, in bytes */
    bool is_version_4;
};

struct mat_array {
    struct array base;
    mat_t *file;
    matvar_t *variable;
    struct element type;
};

/* matio reports some failures only through its log. */
static char last_error[256];

static void remember_error(int level, const char *message)
{
    if (level == MATIO_LOG_LEVEL_ERROR || level == MATIO_LOG_LEVEL_CRITICAL)
        snprintf(last_error, sizeof last_error, "%s", message);
}

static int mat_failure(const char *what, struct error *err)
{
    return fail(err, ERR_INPUT,
                "cannot read %s (matio: %s); if the file is damaged, copy or save it again", what,
                *last_error ? last_error : "no reason given");
}

/* Mat_LogInitFunc also replaces HDF5's error handler, and matio reads through HDF5 whenever a
 * header says v7.3. So every entry into this file has HDF5_CAPTURE_ERRORS. */
static mat_t *open_file(const char *path)
{
    /* Versions of matio differ in whether the message is const. */
    Mat_LogInitFunc("warpkin", (void *)remember_error);
    *last_error = '\0';
    return Mat_Open(path, MAT_ACC_RDONLY);
}

/* The element type that matio returns for a variable. Its kind is 0 unless the variable holds real
 * numbers. */
static struct element type_of(const matvar_t *variable)
{
    enum matio_classes kind = variable->class_type;
    if (variable->isComplex || kind < MAT_C_DOUBLE || kind > MAT_C_UINT64)
        return (struct element){0};
    bool is_signed =
        kind == MAT_C_INT8 || kind == MAT_C_INT16 || kind == MAT_C_INT32 || kind == MAT_C_INT64;
    return (struct element){(char)(kind <= MAT_C_SINGLE ? 'f'
                                   : is_signed          ? 'i'
                                                        : 'u'),
                            (int64_t)Mat_SizeOfClass((int)kind), false};
}

static int64_t element_count(const matvar_t *variable)
{
    int64_t count = 1;
    for (int axis = 0; axis < variable->rank; axis++)
        count *= (int64_t)variable->dims[axis];
    return count;
}

/* Decodes the character at byte `*at` and moves past it. matio gives bytes, 16-bit units or
 * UTF-8. */
static uint32_t next_character(const matvar_t *text, size_t *at)
{
    const unsigned char *bytes = text->data;
    uint16_t unit = 0;
    if (*at >= text->nbytes)
        return 0;
    if (text->data_type == MAT_T_UINT16 || text->data_type == MAT_T_UTF16) {
        memcpy(&unit, bytes + *at, sizeof unit);
        *at += sizeof unit;
        return unit;
    }
    uint32_t character = bytes[(*at)++];
    if (text->data_type != MAT_T_UTF8 || character < 0xc0)
        return character;
    character &= character < 0xe0 ? 0x1f : character < 0xf0 ? 0x0f : 0x07;
    while (*at < text->nbytes && (bytes[*at] & 0xc0) == 0x80)
        character = character << 6 | (bytes[(*at)++] & 0x3fU);
    return character;
}

/* Each row of a character matrix is a label. */
static int append_rows(const matvar_t *text, struct labels *labels, struct error *err)
{
    int64_t count = element_count(text), rows = max64((int64_t)text->dims[0], 1),
            width = count / rows;
    uint32_t *characters = allocate(count, sizeof *characters, "labels", err);
    if (!characters)
        return ERR_RESOURCE;
    size_t at = 0;
    for (int64_t i = 0; i < count; i++)
        characters[i % rows * width + i / rows] = next_character(text, &at);
    const struct element row = {'U', width * (int64_t)sizeof *characters, false};
    int rc = 0;
    for (int64_t i = 0; i < rows && !rc; i++)
        rc = element_append_label(row, characters + i * width, labels, err);
    free(characters);
    return rc;
}

static int append_plain(const matvar_t *variable, const char *name, struct labels *labels,
                        struct error *err)
{
    if (variable && variable->class_type == MAT_C_CHAR && variable->data)
        return append_rows(variable, labels, err);
    struct element type = variable && variable->data ? type_of(variable) : (struct element){0};
    if (!type.kind)
        return fail(err, ERR_INPUT,
                    "%s holds neither numbers nor text; save labels as double, or with cellstr",
                    name);
    int rc = 0;
    for (int64_t i = 0; i < element_count(variable) && !rc; i++)
        rc = element_append_label(type, (char *)variable->data + i * type.size, labels, err);
    return rc;
}

static int append_variable(mat_t *file, const char *name, struct labels *labels, struct error *err)
{
    *last_error = '\0';
    matvar_t *variable = file ? Mat_VarRead(file, name) : NULL;
    int rc = variable && !*last_error ? 0 : mat_failure(name, err);
    if (!rc && variable->class_type != MAT_C_CELL)
        rc = append_plain(variable, name, labels, err);
    for (int i = 0; !rc && variable->class_type == MAT_C_CELL && i < element_count(variable); i++)
        rc = append_plain(Mat_VarGetCell(variable, i), name, labels, err);
    Mat_VarFree(variable);
    return rc;
}

int mat_read_text_labels(const char *path, const char *name, struct labels *labels,
                         struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    mat_t *file = open_file(path);
    int rc = append_variable(file, name, labels, err);
    if (file)
        Mat_Close(file);
    return rc;
}

static int read_box(struct mat_array *self, int *start, int *edge, void *items, struct error *err)
{
    int stride[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        stride[axis] = 1;
    *last_error = '\0';
    if (Mat_VarReadData(self->file, self->variable, items, start, stride, edge) || *last_error)
        return mat_failure(self->base.name, err);
    return 0;
}

static int mat_read(struct array *array, const struct range *box, double *values, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct mat_array *self = (struct mat_array *)array;
    int start[MAX_RANK] = {0}, edge[MAX_RANK] = {0};
    int64_t count = 1;
    for (int stored = 0; stored < array->rank; stored++) {
        int own = array->rank - 1 - stored;
        start[own] = (int)box[stored].begin;
        edge[own] = (int)range_size(box[stored]);
        count *= edge[own];
    }
    int rc = read_box(self, start, edge, values, err);
    if (!rc)
        elements_to_samples(self->type, values, count, values);
    return rc;
}

static int mat_read_labels(struct array *array, struct labels *labels, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    return append_variable(((struct mat_array *)array)->file, array->name, labels, err);
}

static void mat_array_close(struct array *array)
{
    HDF5_CAPTURE_ERRORS;
    Mat_VarFree(((struct mat_array *)array)->variable);
    free(array);
}

/* Refuses a variable that claims more values than the file can hold. In version 5 a value may take
 * as little as a byte, and mat_check_whole has made the exact check of numbers. */
static int check_size(const struct mat_array *self, const struct mat_archive *owner,
                      struct error *err)
{
    const double count = (double)array_span(&self->base, 0, self->base.rank),
                 size = owner->is_version_4 ? (double)Mat_SizeOf(self->variable->data_type) : 1;
    if (count * size <= (double)owner->largest && count <= INT32_MAX)
        return 0;
    return fail(
        err, ERR_INPUT,
        "the header of %s promises %.0f values, more than the file holds; copy or save it again",
        self->base.name, count);
}

static int mat_get(struct archive *archive, const char *name, struct array **array,
                   struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    const struct mat_archive *owner = (struct mat_archive *)archive;
    if (labels_find(&archive->names, name) == NO_CLASS)
        return 0;
    struct mat_array *self = allocate(1, sizeof *self, "a reader", err);
    if (!self)
        return ERR_RESOURCE;
    self->base = (struct array){.reversed = true,
                                .seeks_slowly = true,
                                .read = mat_read,
                                .read_labels = mat_read_labels,
                                .close = mat_array_close};
    *array = &self->base;
    snprintf(self->base.name, sizeof self->base.name, "%s", name);
    self->file = owner->file;
    const matvar_t *variable = self->variable = Mat_VarReadInfo(self->file, name);
    if (!variable || variable->rank > MAX_RANK || (variable->rank > 0 && !variable->dims))
        return mat_failure(name, err);
    if (variable->class_type == MAT_C_SPARSE)
        return mat_refuse_sparse(name, err);
    self->type = type_of(variable);
    self->base.is_numeric = element_is_numeric(self->type);
    self->base.fits_f32 = element_fits_f32(self->type);
    self->base.rank = variable->rank;
    for (int axis = 0; axis < variable->rank; axis++)
        self->base.sizes[variable->rank - 1 - axis] = (int64_t)variable->dims[axis];
    int rc = check_size(self, owner, err);
    if (variable->class_type == MAT_C_CHAR)
        self->base.sizes[0] = 1; /* a row of characters is one label */
    return rc;
}

static void mat_close(struct archive *archive)
{
    HDF5_CAPTURE_ERRORS;
    struct mat_archive *self = (struct mat_archive *)archive;
    if (self->file)
        Mat_Close(self->file);
    free(self);
}

static int mat_open(const struct probe *probe, struct archive **archive, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct mat_archive *self = allocate(1, sizeof *self, "a reader", err);
    if (!self)
        return ERR_RESOURCE;
    *self = (struct mat_archive){{.open = mat_get, .close = mat_close}, .largest = probe->size};
    *archive = &self->base;
    self->is_version_4 = memchr(probe->head, '\0', 4); /* which has no header */
    int rc = self->is_version_4 ? 0 : mat_check_whole(probe->path, &self->largest, err);
    if (!rc && !(self->file = open_file(probe->path)))
        rc = mat_failure("it", err);
    for (matvar_t *variable = NULL; !rc && (variable = Mat_VarReadNextInfo(self->file));) {
        if (variable->name && *variable->name)
            rc = labels_append(&self->base.names, text_of(variable->name), err);
        Mat_VarFree(variable);
    }
    return rc;
}

#else

static int lacks_matio(struct error *err)
{
    return fail(err, ERR_INPUT,
                "needs matio, which this warpkin was built without; install it (Debian: "
                "libmatio-dev) and rebuild, or save with -v7.3 and numeric labels");
}

int mat_read_text_labels(const char *path, const char *name, struct labels *labels,
                         struct error *err)
{
    (void)path;
    (void)name;
    (void)labels;
    return lacks_matio(err);
}

static int mat_open(const struct probe *probe, struct archive **archive, struct error *err)
{
    (void)probe;
    (void)archive;
    return lacks_matio(err);
}

#endif

static bool mat_recognise(const struct probe *probe)
{
    return memcmp(probe->head, "MATLAB 5.0 MAT", 14) == 0 ||
           (probe_has_extension(probe, ".mat") && memchr(probe->head, '\0', 4));
}

const struct format format_mat = {"MATLAB", mat_recognise, .open_archive = mat_open,
                                  .needs_seeking = true};
