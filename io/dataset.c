#include "io/dataset.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "core/samples.h"
#include "io/format.h"
#include "io/source.h"

enum { PIECE_VALUES = 1 << 20 };

/* The first to recognise a file takes it. A table has no mark of its own, so it takes the rest. */
static const struct format *const formats[] = {&format_hdf5, &format_ts, &format_table};

bool probe_has_extension(const struct probe *probe, const char *extension)
{
    struct text name = text_of(probe->path);
    if (text_ends_with(name, ".gz"))
        name.end -= strlen(".gz");
    return text_ends_with(name, extension);
}

/* A colon starts a member's name only if the whole is no file and what precedes it is one. */
static int split_name(const char *name, struct probe *probe, struct error *err)
{
    struct stat status;
    probe->path = copy_text(name, strlen(name), err);
    if (!probe->path)
        return ERR_RESOURCE;
    if (stat(name, &status) == 0)
        return 0;
    for (char *colon = probe->path; (colon = strchr(colon, ':')); *colon++ = ':') {
        *colon = '\0';
        if (stat(probe->path, &status) == 0 && !S_ISDIR(status.st_mode)) {
            probe->member = colon + 1;
            break;
        }
    }
    return 0;
}

static int read_head(struct probe *probe, struct error *err)
{
    struct source *source = NULL;
    int64_t got = 0;
    int rc = source_open(probe->path, &source, err);
    if (rc)
        return rc;
    probe->gzipped = source->compressed;
    rc = source_read(source, probe->head, PROBE_BYTES, &got, err);
    source_close(source);
    return rc || got > 0 ? rc : fail(err, ERR_INPUT, "is empty; check how it was made or copied");
}

static int open_probed(const struct probe *probe, const struct read_options *options,
                       struct dataset *dataset, struct error *err)
{
    const struct format *const *format = formats;
    while (format < formats + COUNT_OF(formats) - 1 && !(*format)->recognise(probe))
        format++;
    if (probe->member && !(*format)->has_members)
        return fail(err, ERR_INPUT, "is a %s file, which has no named parts; leave out ':%s'",
                    (*format)->name, probe->member);
    dataset_explain(dataset, "%s%s", probe->gzipped ? "gzipped " : "", (*format)->name);
    int rc = (*format)->open(probe, options, dataset, err);
    if (options->labels && strcmp(options->labels, "none") == 0) {
        dataset->has_labels = false;
        labels_free(&dataset->labels);
    }
    return rc ? rc : shape_check(&dataset->shape, err);
}

int dataset_open(struct dataset *dataset, const char *name, const struct read_options *options,
                 struct error *err)
{
    *dataset = (struct dataset){.name = name};
    struct probe probe = {0};
    int rc = split_name(name, &probe, err);
    rc = rc ? rc : read_head(&probe, err);
    rc = rc ? rc : open_probed(&probe, options, dataset, err);
    if (rc)
        error_prefix(err, "%s", name);
    free(probe.path);
    return rc;
}

static int check_finite(const struct shape *shape, struct range rows, const double *values,
                        struct error *err)
{
    for (int64_t i = rows.begin; i < rows.end; i++) {
        int64_t length = shape_length(shape, i);
        int64_t at = samples_first_nonfinite(values, length * shape->channels);
        if (at >= 0)
            return fail(err, ERR_INPUT,
                        "series %" PRId64 ", channel %" PRId64 ", position %" PRId64
                        " (counting from 0) is %s; fill it in, or drop the series",
                        i, at / length, at % length,
                        isnan(values[at]) ? "missing (NaN)" : "infinite");
        values += length * shape->channels;
    }
    return 0;
}

int dataset_read(struct dataset *dataset, struct range rows, double *values, struct error *err)
{
    if (range_size(rows) == 0)
        return 0;
    int rc = dataset->reader->read(dataset->reader, &dataset->shape, rows, values, err);
    rc = rc ? rc : check_finite(&dataset->shape, rows, values, err);
    if (rc)
        error_prefix(err, "%s", dataset->name);
    return rc;
}

int dataset_visit(struct dataset *dataset, struct range rows, piece_visitor *visit, void *context,
                  struct error *err)
{
    const struct shape *shape = &dataset->shape;
    int64_t room =
        min64(shape_values(shape, rows), max64(PIECE_VALUES, shape->max_length * shape->channels));
    double *values = allocate(room, sizeof *values, "reading series", err);
    int rc = values ? 0 : ERR_RESOURCE;
    while (!rc && rows.begin < rows.end) {
        struct range piece = shape_take(shape, rows, room);
        rc = dataset_read(dataset, piece, values, err);
        rc = rc ? rc : visit(context, piece, values, err);
        rows.begin = piece.end;
    }
    free(values);
    return rc;
}

bool dataset_is_at(const char *name, const char *path)
{
    struct probe probe = {0};
    struct error ignored; /* opening the input reports it */
    struct stat input, output;
    bool same = !split_name(name, &probe, &ignored) && !stat(probe.path, &input) &&
                !stat(path, &output) && input.st_dev == output.st_dev &&
                input.st_ino == output.st_ino;
    free(probe.path);
    return same;
}

void dataset_close(struct dataset *dataset)
{
    if (dataset->reader)
        dataset->reader->close(dataset->reader);
    labels_free(&dataset->labels);
    free(dataset->shape.starts);
    *dataset = (struct dataset){0};
}

void dataset_explain(struct dataset *dataset, const char *format, ...)
{
    char note[sizeof dataset->layout];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    text_append(dataset->layout, sizeof dataset->layout, ", ", note);
}

void dataset_warn(struct dataset *dataset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!dataset->warning[0])
        vsnprintf(dataset->warning, sizeof dataset->warning, format, arguments);
    va_end(arguments);
}
