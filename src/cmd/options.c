#include "cmd/options.h"

#include <stdlib.h>
#include <string.h>

#include "core/parameter_grid.h"

int names_add(struct names *names, const char *name, struct error *err)
{
    const char **items = realloc((void *)names->items, (size_t)(names->count + 1) * sizeof *items);
    if (!items)
        return fail(err, ERR_RESOURCE, "out of memory for the command line; ask for more memory");
    items[names->count++] = name;
    names->items = items;
    return *name ? 0
                 : fail(err, ERR_USAGE, "an argument is empty; check the variables in your script");
}

void options_free(struct options *options)
{
    free((void *)options->operands.items);
    free((void *)options->train.items);
    free((void *)options->test.items);
    free((void *)options->search.subject.items);
    free((void *)options->search.query.items);
}

struct read_options options_reading(const struct options *options, enum role role)
{
    struct read_options reading = options->reading;
    const char *axes =
        role == ROLE_SUBJECT ? options->search.subject_axes : options->search.query_axes;
    reading.role = role;
    reading.is_one_of_two = true;
    reading.ignored_columns =
        role == ROLE_SUBJECT ? options->search.subject_ignored : options->search.query_ignored;
    if (*axes)
        memcpy(reading.axes, axes, sizeof reading.axes);
    return reading;
}

struct read_options options_reading_signal(const struct options *options)
{
    struct read_options reading = options->reading;
    reading.role = ROLE_SUBJECT;
    return reading;
}

enum precision options_precision(const struct options *options, int64_t longest)
{
    const struct metric extreme =
        options->tunes_metric ? parameter_grid_extreme(&options->metric) : options->metric;
    const bool widens = !options->has_precision && metric_underflows(&extreme, longest);
    return widens ? PRECISION_F64 : options->metric.precision;
}

struct metric options_metric(const struct options *options, int which, int64_t length)
{
    struct metric metric = options->metric;
    struct radius_request radius = options->radii.each[which];
    if (!radius.given)
        metric.radius = metric_is_euclidean(&metric) ? 0 : NO_BAND;
    else
        metric.radius = radius.per ? length * radius.amount / radius.per : radius.amount;
    return metric;
}
