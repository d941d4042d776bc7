#include "io/hdf5/result_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/version.h"
#include "io/hdf5/library.h"

enum { PIECE_BYTES = MIB, LONG_TEXTS_AT_A_TIME = 64 };

struct result_reader {
    const char *path;
    hid_t file;
};

enum storage { AS_CELL, AS_INTEGER_FOR_TEXT, AS_FIXED_TEXT, AS_LONG_TEXT };

struct open_column {
    hid_t dataset, memory_type;
    enum storage storage;
    size_t size; /* of an item in memory */
    char *items;
    char digits[24];
};

static int read_failure(const struct result_reader *self, const char *what, struct error *err)
{
    const int rc = hdf5_read_failure(what, err);
    error_prefix(err, "%s", self->path);
    return rc;
}

static int check_stamp(const struct result_reader *self, struct error *err)
{
    int version = 0;
    if (hdf5_has_stamp(self->file, DATASET_FORMAT, &version))
        return fail(err, ERR_INPUT, "%s: is a data set, not a result; give " RESULTS_WITH_PAGES,
                    self->path);
    if (!hdf5_has_stamp(self->file, RESULT_FORMAT, &version))
        return fail(err, ERR_INPUT,
                    "%s: is HDF5, but not a result of warpkin; give " RESULTS_WITH_PAGES,
                    self->path);
    if (version > RESULT_FORMAT_VERSION)
        return fail(err, ERR_INPUT,
                    "%s: has format version %d, and this warpkin reads up to %d; use a later "
                    "warpkin",
                    self->path, version, RESULT_FORMAT_VERSION);
    return 0;
}

int result_reader_open(const char *path, struct result_reader **reader, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct result_reader *self = *reader = allocate(1, sizeof *self, "the result", err);
    if (!self)
        return ERR_RESOURCE;
    self->path = path;
    struct stat status;
    if (stat(path, &status) || access(path, R_OK))
        return fail(err, ERR_INPUT, "%s: cannot be opened: %s; check its name and permissions",
                    path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(err, ERR_INPUT, "%s: is not an ordinary file; name the result itself", path);
    self->file = hdf5_open(path);
    if (self->file >= 0)
        return check_stamp(self, err);
    if (H5Fis_hdf5(path) == 0)
        return fail(err, ERR_INPUT,
                    "%s: is not HDF5, and only that records a run; run the command again with -o "
                    "FILE.h5",
                    path);
    return read_failure(self, "it", err);
}

int result_reader_text(const struct result_reader *reader, const char *name, char **text,
                       struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    *text = NULL;
    const htri_t exists = H5Aexists(reader->file, name);
    if (exists <= 0)
        return exists ? read_failure(reader, name, err) : 0;
    const int rc = hdf5_read_text(reader->file, name, text, err);
    if (rc)
        error_prefix(err, "%s", reader->path);
    return rc;
}

bool result_reader_has(const struct result_reader *reader, const char *column)
{
    HDF5_CAPTURE_ERRORS;
    return H5Lexists(reader->file, column, H5P_DEFAULT) > 0;
}

struct listing {
    const struct result_reader *reader;
    entry_visitor *visit;
    void *context;
    struct error *err;
};

/* For both of these, HDF5 stops at a result other than 0, and returns it. */
static herr_t list_dataset(hid_t file, const char *name, const H5L_info_t *link, void *listing)
{
    const struct listing *self = listing;
    (void)link;
    const hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    const hid_t space = dataset < 0 ? dataset : H5Dget_space(dataset);
    const hid_t type = space < 0 ? space : H5Dget_type(dataset);
    const int rc = type < 0 ? read_failure(self->reader, name, self->err) : 0;
    struct result_entry entry = {.name = name};
    if (!rc) {
        const H5T_class_t class = H5Tget_class(type);
        entry.axes = H5Sget_simple_extent_ndims(space);
        entry.type = class == H5T_STRING  ? COLUMN_TEXT
                     : class == H5T_FLOAT ? COLUMN_REAL
                                          : COLUMN_INTEGER;
        entry.is_single = class == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
    }
    hdf5_release(type);
    hdf5_release(space);
    hdf5_release(dataset);
    return rc || entry.axes < 1 ? rc : self->visit(self->context, &entry, self->err);
}

static herr_t list_attribute(hid_t file, const char *name, const H5A_info_t *about, void *listing)
{
    const struct listing *self = listing;
    (void)about;
    const hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
    const hid_t type = attribute < 0 ? attribute : H5Aget_type(attribute);
    const int rc = type < 0 ? read_failure(self->reader, name, self->err) : 0;
    const bool is_text = !rc && H5Tget_class(type) == H5T_STRING;
    hdf5_release(type);
    hdf5_release(attribute);
    const struct result_entry entry = {name, .type = COLUMN_TEXT};
    return is_text ? self->visit(self->context, &entry, self->err) : rc;
}

int result_reader_list(const struct result_reader *reader, entry_visitor *visit, void *context,
                       struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    struct listing self = {reader, visit, context, err};
    herr_t rc = H5Literate(reader->file, H5_INDEX_NAME, H5_ITER_INC, NULL, list_dataset, &self);
    rc = rc ? rc
            : H5Aiterate2(reader->file, H5_INDEX_NAME, H5_ITER_INC, NULL, list_attribute, &self);
    return rc < 0 ? read_failure(reader, "its contents", err) : rc;
}

int result_reader_sizes(const struct result_reader *reader, const char *name, int rank,
                        int64_t *sizes, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    if (!result_reader_has(reader, name))
        return fail(err, ERR_INPUT, "%s: has no /%s; copy or write it again", reader->path, name);
    hsize_t found[H5S_MAX_RANK];
    const hid_t dataset = H5Dopen2(reader->file, name, H5P_DEFAULT);
    const hid_t space = dataset < 0 ? dataset : H5Dget_space(dataset);
    const int axes = space < 0 ? -1 : H5Sget_simple_extent_dims(space, found, NULL);
    int rc = axes < 0 ? read_failure(reader, name, err) : 0;
    for (int axis = 0; axis < rank && !rc; axis++) {
        if (axes == rank && found[axis] < INT64_MAX / 2)
            sizes[axis] = (int64_t)found[axis];
        else
            rc = fail(err, ERR_INPUT, "%s: /%s is not a %s; copy or write it again", reader->path,
                      name, rank == 1 ? "column" : "matrix");
    }
    hdf5_release(space);
    hdf5_release(dataset);
    return rc;
}

static bool choose_memory_type(struct open_column *column, enum column_type wanted, hid_t stored)
{
    column->size = sizeof(union cell);
    if (wanted < COLUMN_TEXT || H5Tget_class(stored) != H5T_STRING) {
        column->storage = wanted < COLUMN_TEXT ? AS_CELL : AS_INTEGER_FOR_TEXT;
        column->memory_type = H5Tcopy(wanted == COLUMN_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64);
        return column->memory_type >= 0;
    }
    const bool is_long = H5Tis_variable_str(stored) > 0;
    column->storage = is_long ? AS_LONG_TEXT : AS_FIXED_TEXT;
    column->size = is_long ? sizeof(char *) : H5Tget_size(stored) + 1;
    column->memory_type = H5Tcopy(H5T_C_S1);
    return column->memory_type >= 0 &&
           H5Tset_size(column->memory_type, is_long ? H5T_VARIABLE : column->size) >= 0 &&
           H5Tset_cset(column->memory_type, H5Tget_cset(stored)) >= 0;
}

static int open_column(const struct result_reader *self, const struct column *wanted, int64_t rows,
                       struct open_column *column, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    int64_t size = 0;
    int rc = result_reader_sizes(self, wanted->name, 1, &size, err);
    if (rc)
        return rc;
    if (size < rows)
        return fail(err, ERR_INPUT,
                    "%s: /%s is shorter than the other columns; copy or write it again", self->path,
                    wanted->name);
    column->dataset = H5Dopen2(self->file, wanted->name, H5P_DEFAULT);
    const hid_t stored = column->dataset < 0 ? column->dataset : H5Dget_type(column->dataset);
    if (stored < 0 || !choose_memory_type(column, wanted->type, stored))
        rc = read_failure(self, wanted->name, err);
    hdf5_release(stored);
    return rc;
}

static union cell cell_at(struct open_column *column, int64_t row)
{
    const char *item = column->items + (size_t)row * column->size;
    union cell cell = {.text = item};
    if (column->storage != AS_FIXED_TEXT)
        memcpy(&cell, item, sizeof cell);
    if (column->storage == AS_INTEGER_FOR_TEXT) {
        snprintf(column->digits, sizeof column->digits, "%" PRId64, cell.integer);
        cell.text = column->digits;
    }
    if (column->storage == AS_LONG_TEXT && !cell.text)
        cell.text = "";
    return cell;
}

static int read_piece(const struct result_reader *self, const char *name,
                      const struct open_column *column, struct range rows, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    return hdf5_read_part(column->dataset, column->memory_type, 0, rows, column->items)
               ? 0
               : read_failure(self, name, err);
}

static void free_long_texts(const struct open_column *column, int64_t count)
{
    char **texts = (char **)column->items;
    for (int64_t i = 0; i < count && column->storage == AS_LONG_TEXT; i++) {
        H5free_memory(texts[i]);
        texts[i] = NULL;
    }
}

static int visit_piece(struct open_column *columns, int count, int64_t rows, row_visitor *visit,
                       void *context, struct error *err)
{
    union cell cells[MAX_COLUMNS];
    int rc = 0;
    for (int64_t row = 0; row < rows && !rc; row++) {
        for (int i = 0; i < count; i++)
            cells[i] = cell_at(&columns[i], row);
        rc = visit(context, cells, err);
    }
    return rc;
}

int result_reader_visit(const struct result_reader *reader, const struct column *columns, int count,
                        struct range rows, row_visitor *visit, void *context, struct error *err)
{
    struct open_column open[MAX_COLUMNS] = {0};
    int64_t step = range_size(rows);
    int rc = 0;
    for (int i = 0; i < count && !rc; i++) {
        rc = open_column(reader, &columns[i], rows.end, &open[i], err);
        const int64_t fitting = PIECE_BYTES / max64((int64_t)open[i].size, 1);
        step = clamp64(open[i].storage == AS_LONG_TEXT ? LONG_TEXTS_AT_A_TIME : fitting, 1, step);
    }
    for (int i = 0; i < count && !rc; i++)
        if (!(open[i].items = allocate(step, open[i].size, "result rows", err)))
            rc = ERR_RESOURCE;
    for (int64_t first = rows.begin; first < rows.end && !rc; first += step) {
        const struct range piece = range_from(first, step, rows.end);
        for (int i = 0; i < count && !rc; i++)
            rc = read_piece(reader, columns[i].name, &open[i], piece, err);
        rc = rc ? rc : visit_piece(open, count, range_size(piece), visit, context, err);
        for (int i = 0; i < count; i++)
            free_long_texts(&open[i], range_size(piece));
    }
    for (int i = 0; i < count; i++) {
        free(open[i].items);
        hdf5_release(open[i].memory_type);
        hdf5_release(open[i].dataset);
    }
    return rc;
}

int result_reader_rows(const struct result_reader *reader, const char *name, struct range rows,
                       struct range columns, double *values, struct error *err)
{
    HDF5_CAPTURE_ERRORS;
    const struct range box[] = {rows, columns};
    /* With a chunk cache, HDF5 would read all rows of each chunk that it meets. */
    const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    const hid_t dataset = access >= 0 && H5Pset_chunk_cache(access, 0, 0, 0) >= 0
                              ? H5Dopen2(reader->file, name, access)
                              : H5I_INVALID_HID;
    hdf5_release(access);
    const bool done = dataset >= 0 && hdf5_read_box(dataset, H5T_NATIVE_DOUBLE, 0, 2, box, values);
    const int rc = done ? 0 : read_failure(reader, name, err);
    hdf5_release(dataset);
    return rc;
}

void result_reader_close(struct result_reader *reader)
{
    if (reader)
        hdf5_release(reader->file);
    free(reader);
}
