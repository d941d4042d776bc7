/* Names must match in full. getopt_long would accept abbreviations, and a script that used one
 * would break as soon as a later option shared it. */
#include "cmd/option_parser.h"

#include <string.h>

#include "cmd/option_table.h"
#include "core/path.h"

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

const char *options_given(const struct options *options, struct text name)
{
    for (int i = 0; i < option_count; i++)
        if (options->given[i] && is_named(name, option_table[i].name))
            return options->given[i];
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

/* Takes `first` and what follows it up to the next option. */
static int take_files(const struct option *option, const char *first, char *const **arguments,
                      struct options *options, struct error *err)
{
    struct names *files = (struct names *)((char *)options + option->field);
    /* When another option is repeated the last wins, so that a script can take overrides. Here
     * that would silently drop a file. */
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

int options_parse(const struct command *command, char *const *arguments, struct options *options,
                  struct error *err)
{
    *options = (struct options){.k = {{1}, .count = 1},
                                .count = 1000,
                                .channels = 1,
                                .length = 128,
                                .classes = 3,
                                .seconds = 0.3,
                                .checkpoint_every = NAN,
                                .metric.kind = command->metric,
                                .search = UNSET_SEARCH_REQUEST,
                                .cluster = UNSET_CLUSTER_REQUEST,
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
    const struct cut_options *cut = &options->reading.cut;
    if (!rc && !cut->epochs == (cut->epoch_window.from < cut->epoch_window.to))
        rc = fail(err, ERR_USAGE,
                  "--epochs and --epoch-window go together; give both, as in --epochs all "
                  "--epoch-window 0:1");
    const struct radii_request *radii = &options->radii;
    const bool has_band = radii->automatic || radii->count > 1 || radii->each[0].given;
    options->has_precision = options_given(options, text_of("--precision")) != NULL;
    if (!rc && options->tunes_metric && !(command->groups & TAKES_PREDICTING))
        rc = fail(err, ERR_USAGE,
                  "--metric NAME:auto tunes by labels, which %s does not use; give the parameters, "
                  "as classify or regress reports them",
                  command->name);
    rc = rc || !options->paths ? rc : path_check_metric(&options->metric, err);
    return rc ? rc : metric_settle(&options->metric, has_band, err);
}

void options_print_settings(const void *options, FILE *stream)
{
    const char *const *given = ((const struct options *)options)->given;
    const unsigned neutral = TAKES_DEVICE | TAKES_THREADS | TAKES_QUIET | TAKES_PRUNING |
                             TAKES_RESULT | TAKES_SCHEDULING;
    for (int i = 0; i < option_count; i++) {
        struct error line; /* error_set replaces line breaks, so a value cannot forge a line */
        if (!given[i] || option_table[i].is_neutral || (option_table[i].group & neutral))
            continue;
        if (option_table[i].neutral_value && !strcmp(given[i], option_table[i].neutral_value))
            continue;
        const bool has_value = option_table[i].value && !option_table[i].is_input;
        error_set(&line, "%s%s%s", option_table[i].name, has_value ? " " : "",
                  has_value ? given[i] : "");
        fprintf(stream, "%s\n", line.message);
    }
}
