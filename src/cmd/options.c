/* Names must match in full. getopt_long would accept abbreviations, and a script that used one
 * would break as soon as a later option shared it. */
#include "cmd/options.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/values.h"
#include "core/memory.h"

const char *const backend_names[] = {"auto", "cuda", "cpu", "reference", NULL};
static const char *const pruning_names[] = {"auto", "none", "bounds", "screen", NULL};
static const char *const index_names[] = {"auto", "grid", "none", NULL};
static const char *const answer_names[] = {"auto", "yes", "no", NULL};
static const char *const decimal_names[] = {"auto", "point", "comma", NULL};

static const char *const combine_names[] = {"auto", "series", "channels", NULL};
static const char *const conflict_names[] = {"refuse", "last", NULL};
static const char *const missing_names[] = {"refuse", "interpolate", NULL};
static const char *const padding_names[] = {"auto", "nan", NULL};
static const char *const stored_names[] = {"auto", "f32", "f64", NULL};

static const char *const weighting_names[] = {"majority", "distance", NULL};
static const char *const tie_names[] = {"nearest", "smallest", NULL};

struct option {
    unsigned group;
    const char *name, *alias;
    const char *value; /* how help shows it; NULL for a switch, whose field is a bool */
    const char *help;
    size_t field;
    value_reader *read;
    const char *const *choices; /* in place of `read`; the field is an enum */
    bool takes_files;           /* or this; the field is a struct names */
};

#define FIELD(member) .field = offsetof(struct options, member)

static const struct option table[] = {
    {TAKES_SETS, "--train", NULL, "FILE...", "the training set; FILE:NAME is an array in it",
     FIELD(train), .takes_files = true},
    {TAKES_SETS, "--test", NULL, "FILE...", "the queries", FIELD(test), .takes_files = true},
    {TAKES_NEIGHBORS, "-k", "--k", "K", "neighbours for each query (default 1)", FIELD(k),
     read_one_count},
    {TAKES_CLASSIFYING, "-k", "--k", "K[,K...]", "neighbours that vote (default 1)", FIELD(k),
     read_count_list},
    {TAKES_NEIGHBORS, "--paths", NULL, NULL, "add the warping path to each neighbour",
     FIELD(paths)},
    {TAKES_CLASSIFYING, "--folds", NULL, "N|loo", "cross-validate: stratified, or leave one out",
     FIELD(split.folds), read_folds},
    {TAKES_CLASSIFYING, "--shuffle", NULL, "SEED", "deal the folds in a random order", FIELD(split),
     read_shuffle},
    {TAKES_CLASSIFYING, "--by-group", NULL, NULL, "keep each of the set's own groups in one fold",
     FIELD(by_group)},
    {TAKES_CLASSIFYING, "--vote", NULL, "HOW", "majority (default), or distance to weigh by it",
     FIELD(weighting), .choices = weighting_names},
    {TAKES_CLASSIFYING, "--ties", NULL, "HOW", "to the nearest member (default), or smallest label",
     FIELD(ties), .choices = tie_names},
    {TAKES_CLASSIFYING, "--radius", NULL, "R[,R...]|auto", "Sakoe-Chiba radii, in samples or as P%",
     FIELD(radii), read_radii},
    {TAKES_SEARCH, "--subject", NULL, "FILE...", "the long signal, in one record or many",
     FIELD(search.subject), .takes_files = true},
    {TAKES_SEARCH, "--query", NULL, "FILE...", "what to look for", FIELD(search.query),
     .takes_files = true},
    {TAKES_SEARCH, "--method", NULL, "NAME", "free ends (default), window, or seeded (not exact)",
     FIELD(search.method), .choices = method_names},
    {TAKES_SEARCH, "--top", NULL, "N", "at most so many matches for each query", FIELD(search.top),
     read_positive},
    {TAKES_SEARCH, "--max-distance", NULL, "D", "only matches within this distance",
     FIELD(search.max_distance), read_amount},
    {TAKES_SEARCH, "--fdr", NULL, "Q", "only discoveries at this false discovery rate",
     FIELD(search.fdr), read_share},
    {TAKES_SEARCH, "--max-p", NULL, "P", "only matches up to this p value", FIELD(search.max_p),
     read_share},
    {TAKES_SEARCH, "--paths", NULL, NULL, "add the warping path to each match", FIELD(paths)},
    {TAKES_SEARCH, "--steps", NULL, "bounded|classic", "of a path with free ends (default bounded)",
     FIELD(search.steps), .choices = steps_names},
    {TAKES_SEARCH, "--stay", NULL, "COST", "of not advancing in the subject (default 0.1)",
     FIELD(search.stay), read_amount},
    {TAKES_SEARCH, "--skip", NULL, "COST", "of advancing by two samples (default 0.1)",
     FIELD(search.skip), read_amount},
    {TAKES_SEARCH, "--query-norm", NULL, "HOW", "none, each, all, running or percentile",
     FIELD(search.query_norm), .choices = query_norm_names},
    {TAKES_SEARCH, "--subject-norm", NULL, "HOW", "none, whole or percentile",
     FIELD(search.subject_norm), .choices = subject_norm_names},
    {TAKES_SEARCH, "--percentile", NULL, "P", "scale by this one and 100 - P (default 16)",
     FIELD(search.percentile), read_amount},
    {TAKES_SEARCH, "--weights", NULL, "W,W,...", "of each channel's squared differences",
     FIELD(search.weights), read_weights},
    {TAKES_SEARCH, "--seeds", NULL, "block|coarse", "for event data, or smooth (default auto)",
     FIELD(search.seeds), .choices = seeds_names},
    {TAKES_SEARCH, "--seed-share", NULL, "S", "of the subject to search exactly (default 0.0625)",
     FIELD(search.seed_share), read_share},
    {TAKES_SEARCH, "--decoys", NULL, "KIND", "reversed, surrogate or subject (default auto)",
     FIELD(search.decoys), .choices = decoys_names},
    {TAKES_SEARCH, "--surrogates", NULL, "K", "decoys for each query (default 40)",
     FIELD(search.surrogates), read_positive},
    {TAKES_SEARCH, "--seed", NULL, "S", "for drawing surrogates (default 0)", FIELD(seed),
     read_whole},
    {TAKES_SEARCH, "--subject-axes", NULL, "A,B,...", "--axes for the subject alone",
     FIELD(search.subject_axes), read_axes},
    {TAKES_SEARCH, "--query-axes", NULL, "A,B,...", "--axes for the queries alone",
     FIELD(search.query_axes), read_axes},
    {TAKES_SEARCH, "--subject-ignore-columns", NULL, "A,B", "in place of --ignore-columns",
     FIELD(search.subject_ignored), read_text},
    {TAKES_SEARCH, "--query-ignore-columns", NULL, "A,B", "the same for the queries",
     FIELD(search.query_ignored), read_text},
    {TAKES_JOIN, "--eps", NULL, "E", "the greatest distance of a pair", FIELD(join.eps),
     read_amount},
    {TAKES_JOIN, "--count", NULL, NULL, "only count the pairs, in all and for each point",
     FIELD(join.only_counts)},
    {TAKES_JOIN, "--index", NULL, "grid|none", "a grid, or all pairs in tiles (default auto)",
     FIELD(join.index), .choices = index_names},
    {TAKES_JOIN, "--gpu-share", NULL, "S", "of a grid's work, from 0 to 1; threads do the rest",
     FIELD(join.gpu_share), read_any_share},
    {TAKES_SYNTHETIC, "--count", "-n", "N", "series (default 1000)", FIELD(count), read_positive},
    {TAKES_SYNTHETIC, "--channels", NULL, "C", "channels (default 1)", FIELD(channels),
     read_positive},
    {TAKES_SYNTHETIC, "--length", NULL, "L", "samples in a channel (default 128)", FIELD(length),
     read_positive},
    {TAKES_SYNTHETIC, "--classes", NULL, "N", "labels to deal out in turn (default 3)",
     FIELD(classes), read_positive},
    {TAKES_SYNTHETIC, "--seed", NULL, "S", "the same seed gives the same data (default 0)",
     FIELD(seed), read_whole},
    {TAKES_BENCH, "--shapes", NULL, "CxL[,CxL...]", "channels and length of the series to time",
     FIELD(shapes), read_size_pairs},
    {TAKES_BENCH, "--seconds", NULL, "S", "aim for timed runs this long (default 0.3)",
     FIELD(seconds), read_seconds},
    {TAKES_BENCH, "--pairs", NULL, "AxB", "time A training series against B queries instead",
     FIELD(pairs), read_size_pair},
    {TAKES_BENCH, "--noise", NULL, NULL, "white noise in place of random walks", FIELD(noise)},
    {TAKES_METRIC, "--metric", NULL, "NAME", "dtw (default; join: ed), ed, dtw-i or ed-i",
     FIELD(metric.kind), .choices = metric_names},
    {TAKES_RADIUS, "--radius", NULL, "N|P%", "Sakoe-Chiba radius, in samples or of the length",
     FIELD(radii), read_radius},
    {TAKES_ROTATION, "--rotate", NULL, NULL, "take the least over circular shifts",
     FIELD(metric.rotate)},
    {TAKES_METRIC, "--sum-roots", NULL, NULL, "add the channels' distances, not their squares",
     FIELD(metric.sum_roots)},
    {TAKES_METRIC, "--znorm", NULL, NULL, "z-normalise each channel of each series",
     FIELD(metric.znorm)},
    {TAKES_METRIC, "--squared", NULL, NULL, "report distances without the final square root",
     FIELD(metric.squared)},
    {TAKES_PRECISION, "--precision", NULL, "f32|f64", "floating-point width (default f32)",
     FIELD(metric.precision), .choices = precision_names},
    {TAKES_READING, "--labels", NULL, "WHERE",
     "first (default), last, none, or a column or dataset", FIELD(reading.labels), read_text},
    {TAKES_SETS, "--train-labels", NULL, "FILE", "training labels, if in a file of their own",
     FIELD(train_labels), read_text},
    {TAKES_SETS, "--test-labels", NULL, "FILE", "the same for the queries", FIELD(test_labels),
     read_text},
    {TAKES_ONE_SET, "--label-file", NULL, "FILE", "labels, if in a file of their own",
     FIELD(reading.label_file), read_text},
    {TAKES_GROUPS, "--groups", NULL, "FILE", "each series' group, such as its subject",
     FIELD(reading.group_file), read_text},
    {TAKES_READING, "--combine", NULL, "HOW", "several files hold more series, or more channels",
     FIELD(reading.combine), .choices = combine_names},
    {TAKES_READING, "--channels", NULL, "C", "every C rows of one channel make a series",
     FIELD(reading.channels), read_positive},
    {TAKES_READING, "--label-conflict", NULL, "HOW", "refuse (default), or take the last channel's",
     FIELD(reading.label_conflict), .choices = conflict_names},
    {TAKES_READING, "--axes", NULL, "A,B,...", "an array's axes (default series,channel,time)",
     FIELD(reading.axes), read_axes},
    {TAKES_READING, "--missing", NULL, "HOW", "refuse (default) or interpolate",
     FIELD(reading.missing), .choices = missing_names},
    {TAKES_READING, "--padding", NULL, "nan", "in arrays too, trailing NaN ends a series",
     FIELD(reading.padding), .choices = padding_names},
    {TAKES_STORED_PRECISION, "--precision", NULL, "f32|f64",
     "as stored (default: whichever loses nothing)", FIELD(stored_precision),
     .choices = stored_names},
    {TAKES_READING, "--ignore-columns", NULL, "A,B",
     "a table's columns to leave out: names, or from 1", FIELD(reading.ignored_columns), read_text},
    {TAKES_READING, "--skip-lines", NULL, "N", "lines to pass over at the top of a table",
     FIELD(reading.skipped_lines), read_whole},
    {TAKES_READING, "--header", NULL, "yes|no", "whether a table has a header row (default auto)",
     FIELD(reading.header), .choices = answer_names},
    {TAKES_READING, "--decimal", NULL, "point|comma", "a table's decimal mark (default auto)",
     FIELD(reading.decimal), .choices = decimal_names},
    {TAKES_READING, "--dtype", NULL, "TYPE",
     "of raw binary: i16, f32 and so on; i16be if big-endian", FIELD(reading.element_type),
     read_text},
    {TAKES_READING, "--signals", NULL, "A,B", "an EDF file's signals to read: names, or from 1",
     FIELD(reading.signals), read_text},
    {TAKES_READING, "--model", NULL, "FILE", "the k-mer model that turns FASTA into a signal",
     FIELD(reading.model), read_text},
    {TAKES_READING, "--events", NULL, "yes|no",
     "cut into events (default: raw reads, with --model)", FIELD(reading.events.wanted),
     .choices = answer_names},
    {TAKES_READING, "--skip-events", NULL, "N", "events to pass over at the start of each read",
     FIELD(reading.events.skipped), read_whole},
    {TAKES_READING, "--max-events", NULL, "N",
     "events to keep of each read (default 256; 0 for all)", FIELD(reading.events.most),
     read_whole},
    {TAKES_READING, "--spread", NULL, NULL,
     "give events and bases their spread as a second channel", FIELD(reading.spread)},
    {TAKES_PRUNING, "--no-prune", NULL, NULL, "compute every cell; the answer is the same",
     FIELD(no_prune)},
    {TAKES_PRUNING, "--prune", NULL, "HOW", "auto (default), none, bounds, or screen on a GPU",
     FIELD(pruning), .choices = pruning_names},
    {TAKES_DEVICE, "--backend", NULL, "NAME", "auto (default), cuda, cpu or reference",
     FIELD(backend), .choices = backend_names},
    {TAKES_THREADS, "--threads", NULL, "N", "for each rank (default: its share of the cores)",
     FIELD(threads), read_threads},
    {TAKES_RESULT, "-o", "--output", "FILE", "the table: FILE.csv, FILE.h5, or - for CSV here",
     FIELD(output), read_result_path},
    {TAKES_SEARCH, "-o", "--output", "FILE", "FILE.csv, FILE.h5, FILE.paf, or - for CSV here",
     FIELD(output), read_match_path},
    {TAKES_STORE, "-o", "--output", "FILE.h5", "the data set to write", FIELD(output),
     read_store_path},
    {TAKES_PAGE, "-o", "--output", "FILE.html", "the page to write", FIELD(output), read_text},
    {TAKES_PAGE, "--subject", NULL, "FILE...", "a search's subject, if it has moved",
     FIELD(search.subject), .takes_files = true},
    {TAKES_PAGE, "--query", NULL, "FILE...", "the same for its queries", FIELD(search.query),
     .takes_files = true},
    {TAKES_QUIET, "--quiet", "-q", NULL, "show no progress", FIELD(quiet)},
};

static bool is_named(struct text name, const char *wanted)
{
    return wanted && strlen(wanted) == text_size(name) &&
           !memcmp(name.begin, wanted, text_size(name));
}

static const struct option *find_option(const struct command *command, struct text name)
{
    for (const struct option *option = table; option < table + COUNT_OF(table); option++)
        if ((option->group & command->groups) &&
            (is_named(name, option->name) || is_named(name, option->alias)))
            return option;
    return NULL;
}

static int store_value(const struct option *option, const char *value, struct options *options,
                       struct error *err)
{
    void *field = (char *)options + option->field;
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
    return rc ? rc : settle_metric(options, err);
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
    for (const struct option *option = table; option < table + COUNT_OF(table); option++) {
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
