/* Finds the samples, labels and groups among an archive's arrays. */
#include "io/arrays/archive.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/number.h"
#include "io/arrays/axes.h"
#include "io/arrays/reading_plan.h"

enum { LISTING_SIZE = 300, ANY_COUNT = -1 };

static const char *const sample_names[] = {"X", "x", NULL};
static const char *const label_names[] = {"y", "Y", "labels", NULL};

struct archive_reader {
    struct reader base;
    struct archive *archive;
    struct array *samples;
    struct axes axes;
    bool ragged;
    /* The prefix of the arrays that go with the samples: "run/" for run/X, "test_" for test_X. */
    char folder[ARRAY_NAME_SIZE];
    const char *suffix; /* "_train" for X_train, whose labels are y_train */
};

void archive_close(struct archive *archive)
{
    if (!archive)
        return;
    labels_free(&archive->names);
    archive->close(archive);
}

static int open_in(struct archive *archive, const char *folder, const char *name,
                   const char *suffix, struct array **array, struct error *err)
{
    char path[ARRAY_NAME_SIZE];
    if (snprintf(path, sizeof path, "%s%s%s", *name == '/' ? "" : folder, name + strspn(name, "/"),
                 suffix) >= ARRAY_NAME_SIZE)
        return 0;
    return archive->open(archive, path, array, err);
}

static int open_first(struct archive *archive, const char *folder, const char *const *names,
                      const char *suffix, struct array **array, struct error *err)
{
    int rc = 0;
    for (; *names && !rc && !*array; names++)
        rc = open_in(archive, folder, *names, suffix, array, err);
    return rc;
}

static int no_such_array(const struct archive *archive, const char *name, const char *remedy,
                         struct error *err)
{
    char listing[LISTING_SIZE] = "";
    for (int64_t i = 0; i < archive->names.class_count; i++)
        text_append(listing, sizeof listing, ", ", archive->names.names[i]);
    return fail(err, ERR_INPUT, "has no array %s (it holds %s); %s", name,
                *listing ? listing : "none", remedy);
}

/* The lists that `matrix` stores beside its distances do not count. */
static int open_only_array(struct archive *archive, struct array **array, struct error *err)
{
    static const char *const lists[] = {"/row_label", "/column_label", "/row_group",
                                        "/column_group"};
    const struct labels *names = &archive->names;
    if (names->class_count == 1)
        return open_in(archive, "", names->names[0], "", array, err);
    int64_t count = names->class_count;
    for (int i = 0; i < COUNT_OF(lists); i++)
        count -= labels_find(names, lists[i]) != NO_CLASS;
    return count == 1 ? open_in(archive, "", "distance", "", array, err) : 0;
}

static int read_vector(struct array *array, struct labels *labels, struct error *err)
{
    int long_axes = 0;
    for (int axis = 0; axis < array->rank; axis++)
        long_axes += array->sizes[axis] != 1;
    if (long_axes > 1)
        return fail(err, ERR_INPUT, "%s is a matrix; store one label for each series, not one-hot",
                    array->name);
    return array_span(array, 0, array->rank) > 0 ? array->read_labels(array, labels, err) : 0;
}

int archive_read_labels(struct archive *archive, const char *member, struct labels *labels,
                        struct error *err)
{
    struct array *array = NULL;
    int rc = member ? open_in(archive, "", member, "", &array, err)
                    : open_first(archive, "", label_names, "", &array, err);
    if (!rc && !array && !member)
        rc = open_only_array(archive, &array, err);
    if (!rc)
        rc = array ? read_vector(array, labels, err)
                   : no_such_array(archive, member ? member : "y", "name the labels as FILE:NAME",
                                   err);
    array_close(array);
    return rc;
}

static int find_in_folder(struct archive_reader *self, struct array **offsets, struct error *err)
{
    int rc = open_first(self->archive, self->folder, sample_names, "", &self->samples, err);
    if (!rc && !self->samples)
        rc = open_in(self->archive, self->folder, "offsets", "", offsets, err);
    if (!rc && *offsets)
        rc = open_in(self->archive, self->folder, "values", "", &self->samples, err);
    return rc;
}

static int find_samples(struct archive_reader *self, const char *member, struct array **offsets,
                        struct error *err)
{
    member = member ? member + strspn(member, "/") : "";
    int rc = *member ? open_in(self->archive, "", member, "", &self->samples, err) : 0;
    if (rc || self->samples) {
        const char *slash = strrchr(member, '/'), *leaf = slash ? slash + 1 : member;
        snprintf(self->folder, sizeof self->folder, "%.*s", (int)(leaf - member), member);
        size_t size = strlen(leaf);
        if (size > 1 && (*leaf == 'X' || *leaf == 'x'))
            self->suffix = leaf + 1;
        else if (size > 1 && (text_ends_with(text_of(leaf), "_x") || leaf[size - 1] == 'X'))
            snprintf(self->folder, sizeof self->folder, "%.*s", (int)strlen(member) - 1, member);
        return rc || strcmp(leaf, "values") != 0
                   ? rc
                   : open_in(self->archive, self->folder, "offsets", "", offsets, err);
    }
    bool needs_slash = *member && !text_ends_with(text_of(member), "/");
    snprintf(self->folder, sizeof self->folder, "%s%s", member, needs_slash ? "/" : "");
    rc = find_in_folder(self, offsets, err);
    if (!rc && !self->samples && !*member)
        rc = open_only_array(self->archive, &self->samples, err);
    if (rc || self->samples)
        return rc;
    return no_such_array(self->archive, *member ? member : "X", "name the samples as FILE:NAME",
                         err);
}

static int read_column(struct array *array, const char *kind, const struct read_options *options,
                       struct dataset *dataset, struct labels *labels, struct error *err)
{
    dataset_explain(dataset, "%s in %s", kind, array->name);
    if (!options->wants_labels)
        return 0;
    int64_t count = array_span(array, 0, array->rank);
    /* With --channels there may be one for each row, or one for each series. */
    int64_t rows_to_a_series = dataset->shape.channels == 1 ? max64(options->channels, 1) : 1;
    if (count != dataset->shape.count && count != dataset->shape.count / rows_to_a_series)
        return fail(err, ERR_INPUT,
                    "%s holds %" PRId64 " %s for %" PRId64
                    " series; store one for each, or say which axis counts series with --axes",
                    array->name, count, kind, dataset->shape.count);
    int rc = read_vector(array, labels, err);
    if (!rc && labels->count != count)
        rc = fail(err, ERR_INPUT, "a cell of %s holds several %s; store one in each", array->name,
                  kind);
    return rc;
}

static int find_labels(const struct archive_reader *self, const struct read_options *options,
                       struct dataset *dataset, struct error *err)
{
    if (labels_option_is_none(options))
        return 0;
    const char *wanted = self->archive->is_one_array ? NULL : labels_option_name(options);
    struct array *array = NULL;
    int rc = wanted
                 ? open_in(self->archive, self->folder, wanted, "", &array, err)
                 : open_first(self->archive, self->folder, label_names, self->suffix, &array, err);
    dataset->has_labels = array != NULL;
    if (!rc && array)
        rc = read_column(array, "labels", options, dataset, &dataset->labels, err);
    else if (!rc && wanted)
        rc = no_such_array(self->archive, wanted, "name the labels with --labels", err);
    dataset->heeded |= wanted ? HEEDS_LABELS : 0;
    array_close(array);
    return rc;
}

static int find_groups(const struct archive_reader *self, const struct read_options *options,
                       struct dataset *dataset, struct error *err)
{
    struct array *array = NULL;
    int rc = options->group_file
                 ? 0
                 : open_in(self->archive, self->folder, "groups", self->suffix, &array, err);
    dataset->has_groups = array != NULL;
    if (!rc && array)
        rc = read_column(array, "groups", options, dataset, &dataset->groups, err);
    array_close(array);
    return rc;
}

/* Reads the vector `name` beside the samples, if there is one and it has `count` entries. Another
 * program may have stored anything under such a name, so what does not fit is passed over. */
static int find_names(const struct archive_reader *self, const char *name, int64_t count,
                      struct labels *names, struct error *err)
{
    struct array *array = NULL;
    int rc = open_in(self->archive, self->folder, name, "", &array, err);
    const int64_t found = !rc && array ? array_span(array, 0, array->rank) : 0;
    if (found > 0 && (count == ANY_COUNT || found == count))
        rc = read_vector(array, names, err);
    if (rc || names->count != found)
        labels_free(names);
    array_close(array);
    return rc == ERR_INPUT ? 0 : rc;
}

static int find_descriptions(const struct archive_reader *self, struct dataset *dataset,
                             struct error *err)
{
    if (self->archive->is_one_array)
        return 0;
    struct labels rate = {0};
    struct class_names classes = {0};
    struct labels *channels = &dataset->channel_names;
    int rc = find_names(self, "channel_names", ANY_COUNT, channels, err);
    if (channels->count > 0 && channels->count != dataset->shape.channels) {
        dataset_warn_also(dataset,
                          "its %" PRId64 " channel_names were passed over, since it has %" PRId64
                          " channels; if its axes are in another order, use --axes",
                          channels->count, dataset->shape.channels);
        labels_free(channels);
    }
    rc = rc ? rc : find_names(self, "rate", 1, &rate, err);
    double hertz = 0;
    if (rate.count && number_parse(text_of(*rate.names), &hertz) && hertz > 0 && isfinite(hertz))
        dataset->rate = hertz;
    if (!rc && dataset->labels.count)
        rc = find_names(self, "class_labels", ANY_COUNT, &classes.labels, err);
    rc = rc ? rc : find_names(self, "class_names", classes.labels.count, &classes.names, err);
    if (!rc && classes.names.count)
        rc = class_names_merge(&dataset->class_names, &classes, err);
    labels_free(&rate);
    class_names_free(&classes);
    return rc;
}

static int archive_reader_read(struct reader *reader, const struct shape *shape, struct range rows,
                               double *values, struct error *err)
{
    struct archive_reader *self = (struct archive_reader *)reader;
    return self->ragged ? ragged_read(self->samples, shape, rows, values, err)
                        : axes_read(self->samples, &self->axes, rows, NULL, values, err);
}

static int archive_reader_read_time(struct reader *reader, const struct shape *shape,
                                    int64_t series, struct range time, double *values,
                                    struct error *err)
{
    struct archive_reader *self = (struct archive_reader *)reader;
    return self->ragged ? ragged_read_time(self->samples, shape, series, time, values, err)
                        : axes_read(self->samples, &self->axes, (struct range){series, series + 1},
                                    &time, values, err);
}

/* The order of axes that was asked for or that the file implies; NULL for the usual one. */
static const char *axes_order(const struct archive_reader *self, const struct read_options *options)
{
    const struct array *array = self->samples;
    bool is_signal = options->role != ROLE_SET;
    /* One --axes option serves both the subject and the query. A vector needs none, so it was meant
     * for the other. */
    if (is_signal && array->rank == 1)
        return "t";
    if (*options->axes || self->archive->default_axes)
        return *options->axes ? options->axes : self->archive->default_axes;
    return is_signal && array->rank == 2 && array->sizes[!array->reversed] == 1 ? "tc" : NULL;
}

/* More channels than samples suggest that the axes are the other way round, unless the file has a
 * name for each channel. */
static void warn_of_many_channels(const struct array *array, struct dataset *dataset)
{
    const struct shape *shape = &dataset->shape;
    if (shape->channels > shape->max_length && dataset->channel_names.count == 0)
        dataset_warn_also(
            dataset,
            "%s was read as %" PRId64 " channels of length %" PRId64
            "; confirm that with --axes series,channel,time, or use series,time,channel",
            array->name, shape->channels, shape->max_length);
}

static void archive_reader_close(struct reader *reader)
{
    struct archive_reader *self = (struct archive_reader *)reader;
    array_close(self->samples);
    archive_close(self->archive);
    free(self);
}

int archive_to_dataset(struct archive *archive, const char *member,
                       const struct read_options *options, struct dataset *dataset,
                       struct error *err)
{
    struct archive_reader *self = allocate(1, sizeof *self, "a reader", err);
    if (!self) {
        archive_close(archive);
        return ERR_RESOURCE;
    }
    *self = (struct archive_reader){
        {archive_reader_read, .close = archive_reader_close}, archive, .suffix = ""};
    dataset->reader = &self->base;
    struct array *offsets = NULL;
    int rc = find_samples(self, member, &offsets, err);
    if (!rc && !self->samples->is_numeric)
        rc = fail(err, ERR_INPUT,
                  "%s does not hold real numbers, but text, cells, a struct or complex ones; save "
                  "one numeric array, or name it as FILE:NAME",
                  self->samples->name);
    if (!rc && self->samples->add_files)
        rc = self->samples->add_files(self->samples, &dataset->files, err);
    self->ragged = offsets != NULL;
    if (!rc) {
        const char *order = axes_order(self, options);
        dataset->heeded |= !offsets && order && !strcmp(order, options->axes) ? HEEDS_AXES : 0;
        dataset->fits_f32 = self->samples->fits_f32;
        rc = offsets ? ragged_choose(self->samples, offsets, dataset, err)
                     : axes_choose(self->samples, order, &self->axes, dataset, err);
    }
    array_close(offsets);
    if (self->ragged || axes_have_one_time(&self->axes))
        self->base.read_time = archive_reader_read_time;
    rc = rc ? rc : shape_check_long(&dataset->shape, err);
    if (!rc)
        plan_reading(self->samples, self->ragged ? &RAGGED_AXES : &self->axes, options, dataset);
    rc = rc ? rc : find_labels(self, options, dataset, err);
    rc = rc ? rc : find_groups(self, options, dataset, err);
    rc = rc ? rc : find_descriptions(self, dataset, err);
    if (!rc && !self->ragged && !axes_order(self, options))
        warn_of_many_channels(self->samples, dataset);
    return rc;
}
