/* The profile command: each window's nearest other window, or the motifs and discords, as a table.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/conditions.h"
#include "cmd/pair_inputs.h"
#include "cmd/profile/overview.h"

/* Of each kind: those that a table of every window records for its report. */
enum { UNLISTED_PATTERNS = 3 };

struct profile_command {
    struct job *job;
    struct profile_parameters parameters;
    int64_t wanted[PATTERN_KINDS];
    int64_t spacing; /* between the starts of motifs, or of discords */
    struct source signal;
    struct profile profile;
    struct pair_figures figures;
};

static bool lists_patterns(const struct profile_command *self)
{
    return self->wanted[MOTIF] || self->wanted[DISCORD];
}

static int settle(struct profile_command *self, struct error *err)
{
    const struct options *options = &self->job->options;
    const struct profile_request *request = &options->profile;
    const struct cut_options *cut = &options->reading.cut;
    const int64_t length = request->length;
    if (cut->epochs || cut->windows.length)
        return fail(
            err, ERR_USAGE,
            "%s cannot apply, since a profile cuts its own windows by --length; drop it, or "
            "cut the signal into records with 'warpkin convert' first",
            cut->epochs ? "--epochs" : "--windows");
    if (length == 0)
        return fail(err, ERR_USAGE, "the windows have no length; add --length M, in samples");
    if (length > MAX_LENGTH)
        return fail(err, ERR_USAGE, "--length is above 2^28 samples; lower it, and use --decimate");
    struct metric metric = options_metric(options, 0, length);
    metric.precision = options_precision(options, length);
    const int64_t exclusion = options->exclusion.is_given
                                  ? max64(exclusion_samples(options->exclusion, length), 1)
                                  : profile_default_exclusion(&metric, length);
    self->parameters = (struct profile_parameters){metric, length, exclusion};
    self->spacing = options->exclusion.is_given ? exclusion : max64(length, exclusion);
    self->wanted[MOTIF] = request->motifs;
    self->wanted[DISCORD] = request->discords;
    return 0;
}

/* Collective, and returns the same on every rank. */
static int open_signal(struct profile_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct read_options reading = options_reading_signal(&job->options);
    const int rc =
        job_open_source(job, "subject", job->options.operands, &reading, &self->signal, err);
    return rc ? rc : conditions_check_input(job, &self->signal.dataset, err);
}

static int open_table(const struct profile_command *self, struct error *err)
{
    struct job *job = self->job;
    struct column columns[MAX_COLUMNS] = {{"subject", .type = COLUMN_INTEGER},
                                          {"start", .type = COLUMN_INTEGER},
                                          {"neighbor_subject", .type = COLUMN_INTEGER},
                                          {"neighbor_start", .type = COLUMN_INTEGER},
                                          {"distance", .type = COLUMN_REAL}};
    int count = 5;
    if (self->parameters.metric.rotate)
        columns[count++] = (struct column){"shift", .type = COLUMN_INTEGER};
    if (lists_patterns(self)) {
        columns[count++] = (struct column){"kind", COLUMN_TEXT, strlen(pattern_names[DISCORD])};
        columns[count++] = (struct column){"rank", .type = COLUMN_INTEGER};
    }
    job_report_metric(job, &self->parameters.metric, NULL);
    job_report(job, "length", "%" PRId64, self->parameters.length);
    job_report(job, "exclusion", "%" PRId64, self->parameters.exclusion);
    if (job_leads(job) && !job->options.output)
        job_warn(job, "the profile will not be kept; add -o FILE.csv, -o FILE.h5 or -o -");
    return job_open_result(job, columns, count, err);
}

/* `kind` and `rank` are written only if the table has their columns. */
static int add_row(const struct profile_command *self, int64_t window, const char *kind,
                   int64_t rank, struct error *err)
{
    const struct profile_entry *entry = &self->profile.entries[window];
    const struct window_place own = profile_place(&self->profile, window),
                              other = profile_place(&self->profile, entry->neighbor);
    union cell row[8] = {{.integer = own.record},   {.integer = own.start},
                         {.integer = other.record}, {.integer = other.start},
                         {.real = entry->distance}, {.integer = entry->shift}};
    union cell *last = row + 5 + self->parameters.metric.rotate;
    last[0].text = kind;
    last[1].integer = rank;
    return result_add_row(self->job->result, row, err);
}

static int add_window(void *state, int64_t window, struct error *err)
{
    return add_row(state, window, NULL, 0, err);
}

static int find_profile(void *state, struct error *err)
{
    struct profile_command *self = state;
    const struct profile_sink sink = {job_sink(self->job, self),
                                      lists_patterns(self) ? NULL : add_window};
    return profile_run(&self->job->context, &self->parameters, &self->signal, &sink, &self->profile,
                       &self->figures, err);
}

static int list_patterns(const struct profile_command *self, enum pattern_kind kind,
                         const struct patterns *chosen, struct error *err)
{
    static const char *const plurals[PATTERN_KINDS] = {"motifs", "discords"};
    job_report(self->job, plurals[kind], "%" PRId64, chosen->count);
    if (chosen->count < self->wanted[kind])
        job_warn(self->job,
                 "only %" PRId64 " of %" PRId64 " %s start %" PRId64
                 " or more samples apart; for more, lower --length or --exclusion",
                 chosen->count, self->wanted[kind], plurals[kind], self->spacing);
    int rc = 0;
    for (int64_t i = 0; i < chosen->count && !rc; i++)
        rc = add_row(self, chosen->windows[i], pattern_names[kind], i + 1, err);
    return rc;
}

/* On rank 0, once the profile is complete. */
static int conclude(const struct profile_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct metric *metric = &self->parameters.metric;
    struct patterns chosen[PATTERN_KINDS] = {0};
    char definition[DEFINITION_SIZE];
    int rc = 0;
    context_enter(&job->context, PHASE_WRITE);
    job_report(job, "windows", "%" PRId64, profile_size(&self->profile));
    for (enum pattern_kind kind = 0; kind < PATTERN_KINDS && !rc; kind++) {
        rc = patterns_choose(&self->profile, kind,
                             lists_patterns(self) ? self->wanted[kind] : UNLISTED_PATTERNS,
                             self->spacing, &chosen[kind], err);
        rc = rc || !self->wanted[kind] ? rc : list_patterns(self, kind, &chosen[kind], err);
    }
    rc = rc ? rc
            : overview_describe(job->result, &self->profile, source_shape(&self->signal), chosen,
                                err);
    free(chosen[MOTIF].windows);
    free(chosen[DISCORD].windows);
    rc = rc ? rc : job_describe_metric(job, metric, metric_definition(metric, definition), err);
    return rc ? rc : job_describe_source(job, "subject", &self->signal, err);
}

static int run_profile(struct job *job, struct error *err)
{
    struct profile_command self = {.job = job};
    int rc = settle(&self, err);
    rc = rc ? rc : open_signal(&self, err);
    rc = rc ? rc : open_table(&self, err);
    rc = job_run(job, rc, find_profile, &self, err);
    if (!rc && job_leads(job) && !job->options.is_dry)
        rc = conclude(&self, err);
    pair_figures_report(&self.figures, job);
    rc = job_finish(job, rc, err);
    profile_free(&self.profile);
    source_close(&self.signal);
    return rc;
}

const struct command command_profile = {
    .name = "profile",
    .usage = "SIGNAL... --length M -o FILE [options]",
    .purpose = "List each window's nearest other window, or motifs and discords",
    .details =
        "Columns: subject, start, neighbor_subject, neighbor_start, distance; with their\n"
        "options, shift, kind and rank. By default --exclusion is just over a quarter of the\n"
        "length plus the radius, and at most the length.\n",
    .example = "signal.edf --length 256 --znorm --discords 3 -o discords.csv",
    .answers = "windows motifs discords",
    .groups = TAKES_PROFILE | TAKES_PAIRS | TAKES_PRUNING | TAKES_RADIUS,
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .uses_ranks = true,
    .run = run_profile,
};
