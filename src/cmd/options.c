/* Names must match in full. getopt_long would accept abbreviations, and a script that used one
 * would break as soon as a later option shared it. */
#include "cmd/options.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/option_table.h"

static bool is_named(struct text name, const char *wanted)
{
    return wanted && strlen(wanted) == text_size(name) &&
           !memcmp(name.begin, wanted, text_size(name));
}

static const struct option *find_option(const struct command *command, struct text name)
{
    for (const struct option *option = option_table; option < option_table + option_count; option++)
        if ((option->group & command->groups) &&
            (is_named(name, option->name) || is_named(name, option->alias)))
            return option;
    return NULL;
}

static int store_value(const struct option *option, const char *value, struct options *options,
                       struct error *err)
{
    void *field = (char *)options + option->field;
    options->given[option - option_table] = value ? value : "";
    if (!option->value && value)
        return fail(err, ERR_USAGE, "%s takes no value; leave out '=%s'", option->name, value);
    if (!option->value) {
        *(bool *)field = true;
        return 0;
    }
    if (!value)
        return fail(err, ERR_USAGE, "%s needs a value; write %s %s", option->name, option->name,
                    option->value);
    int rc = option->choices ? read_choice(value, option->choices, field, err)
                             : option->read(value, field, err);
    if (rc)
        error_prefix(err, "%s '%s'", option->name, value);
    return rc;
}

static bool is_option(const char *argument)
{
    return argument[0] == '-' && argument[1];
}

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

/* Takes `first` and what follows it up to the next option. */
static int take_files(const struct option *option, const char *first, char *const **arguments,
                      struct options *options, struct error *err)
{
    struct names *files = (struct names *)((char *)options + option->field);
    /* The last of a setting wins, so a script can take overrides; a second file would be lost. */
    if (files->count > 0)
        return fail(err, ERR_USAGE, "%s is given twice; list all its files after one",
                    option->name);
    int rc = names_add(files, first, err);
    while (!rc && **arguments && !is_option(**arguments))
        rc = names_add(files, *(*arguments)++, err);
    return rc;
}

/* Takes --name value, --name=value, -k value or -kvalue, and advances past them. */
static int take_option(const struct command *command, char *const **arguments,
                       struct options *options, struct error *err)
{
    const char *argument = *(*arguments)++, *value = NULL;
    struct text name = {argument, argument[1] == '-' ? strchrnul(argument, '=') : argument + 2};
    if (*name.end)
        value = name.end + (*name.end == '=');
    const struct option *option = find_option(command, name);
    if (!option)
        return fail(err, ERR_USAGE, "%s has no option '%s'; see 'warpkin %s --help'", command->name,
                    argument, command->name);
    const char *next = **arguments;
    if (option->value && !value && next && strncmp(next, "--", 2) != 0)
        value = *(*arguments)++;
    if (option->takes_files && value)
        return take_files(option, value, arguments, options, err);
    return store_value(option, value, options, err);
}

static int settle_metric(struct options *options, struct error *err)
{
    struct metric *metric = &options->metric;
    bool has_band =
        options->radii.automatic || options->radii.count > 1 || options->radii.each[0].given;
    if (metric->kind == METRIC_ED && metric->sum_roots)
        metric->kind = METRIC_ED_I;
    metric->sum_roots |= metric->kind == METRIC_ED_I;
    if (has_band && metric_is_euclidean(metric))
        return fail(
            err, ERR_USAGE,
            "--metric %s does not warp, so it has no --radius; drop that, or use --metric dtw",
            metric_names[metric->kind]);
    if (metric->sum_roots && metric->kind == METRIC_DTW)
        return fail(err, ERR_USAGE,
                    "--sum-roots needs a path for each channel; add --metric dtw-i");
    if (metric->sum_roots && metric->squared)
        return fail(err, ERR_USAGE,
                    "a sum of roots has no final root to leave out; drop --squared");
    return 0;
}

int options_parse(const struct command *command, char *const *arguments, struct options *options,
                  struct error *err)
{
    *options = (struct options){.k = {{1}, 1},
                                .count = 1000,
                                .channels = 1,
                                .length = 128,
                                .classes = 3,
                                .seconds = 0.3,
                                .checkpoint_every = NAN,
                                .metric.kind = command->metric,
                                .search = UNSET_SEARCH_REQUEST,
                                .join = {.eps = NAN, .gpu_share = NAN},
                                .reading.events = {.skipped = AUTOMATIC_SKIP, .most = 256}};
    if (command->translate)
        return command->translate(arguments, options, err);
    bool only_operands = false;
    int rc = 0;
    while (*arguments && !rc) {
        const char *argument = *arguments;
        if (!only_operands && strcmp(argument, "--") == 0) {
            only_operands = true;
            arguments++;
        } else if (!only_operands && is_option(argument)) {
            rc = take_option(command, &arguments, options, err);
        } else if (options->operands.count < command->most_operands) {
            rc = names_add(&options->operands, *arguments++, err);
        } else {
            rc = fail(err, ERR_USAGE, "did not expect '%s'; write: warpkin %s %s", argument,
                      command->name, command->usage);
        }
    }
    if (!rc && options->operands.count < command->fewest_operands)
        rc = fail(err, ERR_USAGE, "an argument is missing; write: warpkin %s %s", command->name,
                  command->usage);
    if (!rc && options->planned_ranks && !options->is_dry)
        rc = fail(err, ERR_USAGE,
                  "--ranks only plans; add --dry-run, or start ranks with mpirun or srun");
    return rc ? rc : settle_metric(options, err);
}

void options_print_settings(const struct options *options, FILE *stream)
{
    const unsigned neutral = TAKES_DEVICE | TAKES_THREADS | TAKES_QUIET | TAKES_PRUNING |
                             TAKES_RESULT | TAKES_SCHEDULING;
    for (int i = 0; i < option_count; i++) {
        struct error line; /* which can hold no line break */
        if (!options->given[i] || option_table[i].is_neutral || (option_table[i].group & neutral))
            continue;
        const bool has_value = option_table[i].value && !option_table[i].is_input;
        error_set(&line, "%s%s%s", option_table[i].name, has_value ? " " : "",
                  has_value ? options->given[i] : "");
        fprintf(stream, "%s\n", line.message);
    }
}

void options_free(struct options *options)
{
    free((void *)options->operands.items);
    free((void *)options->train.items);
    free((void *)options->test.items);
    free((void *)options->search.subject.items);
    free((void *)options->search.query.items);
}

void options_print_help(const struct command *command, FILE *stream)
{
    fprintf(stream, "usage: warpkin %s %s\n\n%s.\n%s\n", command->name, command->usage,
            command->purpose, command->details);
    for (const struct option *option = option_table; option < option_table + option_count;
         option++) {
        char call[64];
        snprintf(call, sizeof call, "%s %s", option->name, option->value ? option->value : "");
        if (option->group & command->groups)
            fprintf(stream, "  %-28s %s\n", call, option->help);
    }
}

struct read_options options_reading(const struct options *options, enum role role)
{
    struct read_options reading = options->reading;
    const char *axes =
        role == ROLE_SUBJECT ? options->search.subject_axes : options->search.query_axes;
    reading.role = role;
    reading.ignored_columns =
        role == ROLE_SUBJECT ? options->search.subject_ignored : options->search.query_ignored;
    if (*axes)
        memcpy(reading.axes, axes, sizeof reading.axes);
    return reading;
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
