#include "io/dataset.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/samples.h"
#include "io/arrays/binary.h"
#include "io/compose/compose.h"
#include "io/format.h"
#include "io/nanopore/events.h"

const char *labels_option_name(const struct read_options *options)
{
    static const char *const places[] = {"first", "last", "none"};
    for (int i = 0; options->labels && i < COUNT_OF(places); i++)
        if (strcmp(options->labels, places[i]) == 0)
            return NULL;
    return options->labels;
}

bool labels_option_is_none(const struct read_options *options)
{
    return options->labels ? strcmp(options->labels, "none") == 0 : options->label_file != NULL;
}

static int name_after(struct names files, struct dataset *dataset, struct error *err)
{
    struct error name;
    error_set(&name, files.count > 1 ? "%s (and %d more)" : "%s", files.items[0], files.count - 1);
    dataset->name = copy_text(name.message, strlen(name.message), err);
    return dataset->name ? 0 : ERR_RESOURCE;
}

static int attach(struct dataset *dataset, const char *file, bool is_groups,
                  const struct read_options *options, struct error *err)
{
    *(is_groups ? &dataset->has_groups : &dataset->has_labels) = true;
    dataset->labels_are_names &= is_groups;
    dataset_explain(dataset, "%s in %s", is_groups ? "groups" : "labels", file);
    if (!options->wants_labels)
        return 0;
    return label_file_read(file, dataset->shape.count,
                           is_groups ? &dataset->groups : &dataset->labels, err);
}

int dataset_open(struct dataset *dataset, struct names files, const struct read_options *options,
                 struct error *err)
{
    *dataset = (struct dataset){.interpolates = options->missing == MISSING_INTERPOLATE};
    int rc = name_after(files, dataset, err);
    rc = rc ? rc : binary_check_type(options->element_type, err);
    if (rc)
        return rc;
    rc = files.count > 1 ? compose_files(files, options, dataset, err)
                         : format_open(files.items[0], options, dataset, err);
    if (labels_option_is_none(options) && !dataset->labels_are_names) {
        dataset->has_labels = false;
        labels_free(&dataset->labels);
    }
    if (!rc && dataset->shape.count == 0 && dataset->warning[0])
        rc = fail(err, ERR_INPUT, "holds no series (%s); check how it was made", dataset->warning);
    if (!rc && options->channels)
        rc = compose_rows(dataset, options, err);
    if (!rc && options->padding == PADDING_NAN)
        rc = compose_without_padding(dataset, err);
    bool may_be_long = options->role == ROLE_SUBJECT || options->reads_in_parts;
    rc = rc ? rc : (may_be_long ? shape_check_long : shape_check)(&dataset->shape, err);
    if (!rc && events_are_wanted(dataset, options))
        rc = events_replace_samples(dataset, options, err);
    if (rc) {
        error_prefix(err, "%s", dataset->name);
        return rc;
    }
    if (dataset->interpolates) {
        dataset->fits_f32 = false;
        dataset_explain(dataset, "any missing values interpolated");
    }
    if (options->label_file)
        rc = attach(dataset, options->label_file, false, options, err);
    return !rc && options->group_file ? attach(dataset, options->group_file, true, options, err)
                                      : rc;
}

struct checked_visit {
    const struct dataset *dataset;
    piece_visitor *visit;
    void *context;
    bool visitor_failed;
};

int dataset_refuse_sample(const struct dataset *dataset, int64_t series, int64_t channel,
                          struct anchor sample, bool ends_missing, struct error *err)
{
    const char *fault = "is missing (NaN); fill it in, or use --missing interpolate";
    if (isinf(sample.value))
        fault = "is infinite; correct it, or drop the series";
    else if (dataset->interpolates)
        fault = "is missing, and so is the rest of that channel; drop the series";
    else if (ends_missing)
        fault = "is missing (NaN); use --padding nan if that marks the series' end, or else "
                "--missing interpolate";
    return fail(err, ERR_INPUT,
                "series %" PRId64 ", channel %" PRId64 ", position %" PRId64
                " (counting from 0) %s",
                series, channel, sample.at, fault);
}

static int check_channel(const struct dataset *dataset, int64_t series, int64_t channel,
                         double *values, struct error *err)
{
    int64_t length = shape_length(&dataset->shape, series);
    int64_t at = samples_first_nonfinite(values, length);
    if (at >= 0 && dataset->interpolates)
        at = samples_interpolate(values, length);
    return at < 0 ? 0
                  : dataset_refuse_sample(dataset, series, channel, (struct anchor){at, values[at]},
                                          isnan(values[length - 1]), err);
}

int dataset_check_piece(const struct dataset *dataset, struct range rows, double *values,
                        struct error *err)
{
    const struct shape *shape = &dataset->shape;
    int rc = 0;
    for (int64_t i = rows.begin; i < rows.end && !rc; i++)
        for (int64_t c = 0; c < shape->channels && !rc; c++, values += shape_length(shape, i))
            rc = check_channel(dataset, i, c, values, err);
    return rc;
}

static int check_then_visit(void *context, struct range rows, double *values, struct error *err)
{
    struct checked_visit *self = context;
    int rc = dataset_check_piece(self->dataset, rows, values, err);
    if (rc)
        return rc;
    rc = self->visit(self->context, rows, values, err);
    self->visitor_failed = rc != 0;
    return rc;
}

int dataset_visit(struct dataset *dataset, struct range rows, piece_visitor *visit, void *context,
                  struct error *err)
{
    struct checked_visit checked = {dataset, visit, context, false};
    int rc = reader_visit(dataset->reader, &dataset->shape, rows, dataset->piece_values,
                          check_then_visit, &checked, err);
    if (rc && !checked.visitor_failed)
        error_prefix(err, "%s", dataset->name);
    return rc;
}

void dataset_close(struct dataset *dataset)
{
    reader_close(dataset->reader);
    labels_free(&dataset->labels);
    labels_free(&dataset->groups);
    free(dataset->shape.starts);
    free(dataset->name);
    *dataset = (struct dataset){0};
}

__attribute__((format(printf, 4, 0))) static void
append(char *list, size_t size, const char *separator, const char *format, va_list arguments)
{
    struct error note;
    error_set_list(&note, format, arguments);
    text_append(list, size, separator, note.message);
}

void dataset_explain(struct dataset *dataset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(dataset->layout, sizeof dataset->layout, ", ", format, arguments);
    va_end(arguments);
}

void dataset_warn_also(struct dataset *dataset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(dataset->warning, sizeof dataset->warning, "; ", format, arguments);
    va_end(arguments);
}

void dataset_warn(struct dataset *dataset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!dataset->warning[0])
        vsnprintf(dataset->warning, sizeof dataset->warning, format, arguments);
    va_end(arguments);
}
