#include "cmd/report/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/commands.h"
#include "cmd/option_parser.h"
#include "cmd/terminal.h"
#include "core/clock.h"
#include "core/memory.h"
#include "io/open.h"

/* An input of more than MOST_ALWAYS_READ values is read in full only if it may have changed since
 * the search. Otherwise each column of its outline is drawn from SAMPLED_IN_A_COLUMN samples. */
enum { MOST_ALWAYS_READ = 1 << 24, SAMPLED_IN_A_COLUMN = 1024 };

static const struct {
    const struct command *command;
    const char *role;        /* of its subject, in the result's attributes */
    const char *noun, *loss; /* for messages: its subject, and what the page lacks without that */
} runs[] = {
    [RUN_SEARCH] = {&command_search, "subject", "subject", "matches are drawn without the signal"},
    [RUN_PROFILE] = {&command_profile, "subject", "subject", "profile is drawn without the signal"},
    [RUN_CLUSTER] = {&command_cluster, "train", "set", "centres are drawn without their members"}};

struct reopening {
    const struct report *report;
    const char *role;
    struct names files;
    bool has_moved;
    struct read_options reading;
    struct search_input *input;
    uint64_t checksum;
    struct progress progress;
};

/* Splits a shell-quoted command line into words, in place. Apostrophes enclose text, and outside
 * them a backslash escapes the next character. */
static void split_words(char *line, char **words)
{
    for (char *out = line; *line;) {
        bool is_quoted = false;
        for (*words++ = out; *line && (is_quoted || *line != ' '); line++) {
            if (*line == '\'')
                is_quoted = !is_quoted;
            else if (*line == '\\' && !is_quoted && line[1])
                *out++ = *++line;
            else
                *out++ = *line;
        }
        line += *line == ' ';
        *out++ = '\0';
    }
}

static int parse_command_line(struct search_inputs *self, const struct report *report,
                              struct error *err)
{
    const char *line = report->command_line ? report->command_line : "";
    self->characters = copy_text(line, strlen(line), err);
    self->words = allocate((int64_t)strlen(line) + 3, sizeof *self->words, "the command line", err);
    if (!self->characters || !self->words)
        return ERR_RESOURCE;
    split_words(self->characters, self->words);
    const struct command *command = runs[self->kind].command;
    const struct options *options = &self->options;
    const bool is_named = self->words[1] && strcmp(self->words[1], command->name) == 0;
    const int rc = is_named ? options_parse(command, self->words + 2, &self->options, err) : 0;
    const bool has_inputs = self->kind != RUN_SEARCH
                                ? options->operands.count > 0
                                : options->search.subject.count && options->search.query.count;
    if (rc == ERR_RESOURCE || (!rc && has_inputs))
        return rc;
    return fail(err, ERR_INPUT,
                "%s: its command line is not that of a %s that this warpkin knows; use the "
                "warpkin that wrote it",
                report->path, command->name);
}

static int survey_part(void *context, const struct part *part, struct error *err)
{
    (void)err;
    struct reopening *self = context;
    struct outline *outline = &self->input->outline;
    const struct shape *shape = &self->input->dataset.shape;
    const int64_t count = range_size(part->time),
                  first = shape_start(shape, part->series) + part->time.begin;
    self->checksum += part_checksum(shape, part);
    for (int64_t t = 0; t < count;) {
        const int64_t column = (first + t) / outline->step;
        for (const int64_t end = min64((column + 1) * outline->step - first, count); t < end; t++) {
            outline->least[column] = fmin(outline->least[column], part->values[t]);
            outline->greatest[column] = fmax(outline->greatest[column], part->values[t]);
        }
    }
    progress_update(&self->progress, (double)first / (double)shape_start(shape, shape->count),
                    clock_seconds());
    return 0;
}

static int survey(struct reopening *self, struct error *err)
{
    struct dataset *dataset = &self->input->dataset;
    struct outline *outline = &self->input->outline;
    const int64_t total = shape_start(&dataset->shape, dataset->shape.count);
    outline->step = ceil_div(total, OUTLINE_COLUMNS);
    outline->count = ceil_div(total, outline->step);
    for (int64_t column = 0; column < outline->count; column++) {
        outline->least[column] = INFINITY;
        outline->greatest[column] = -INFINITY;
    }
    const bool samples = self->input->is_trusted;
    const int64_t step = samples ? outline->step : total,
                  size = samples ? min64(step, SAMPLED_IN_A_COLUMN) : total;
    self->checksum = 0;
    self->progress = job_start_progress(self->report->job);
    int rc = 0;
    for (int64_t first = 0; first < total && !rc; first += step)
        rc = dataset_visit_samples(dataset, range_from(first, size, total), survey_part, self, err);
    progress_clear(&self->progress);
    return rc;
}

/* Uses ctime, which unlike mtime also changes when an older file is moved or copied into place. */
static bool is_untouched_since(const char *path, const struct stat *result)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           (file.st_ctim.tv_sec != result->st_mtim.tv_sec
                ? file.st_ctim.tv_sec < result->st_mtim.tv_sec
                : file.st_ctim.tv_nsec < result->st_mtim.tv_nsec);
}

static bool may_be_trusted(const struct reopening *self)
{
    const struct shape *shape = &self->input->dataset.shape;
    struct stat result;
    bool may = !self->has_moved && !self->input->dataset.has_companions &&
               shape_all_values(shape) > MOST_ALWAYS_READ &&
               stat(self->report->path, &result) == 0 &&
               (!self->reading.model || is_untouched_since(self->reading.model, &result));
    for (int i = 0; i < self->files.count && may; i++)
        may = is_untouched_since(self->files.items[i], &result);
    return may;
}

static int compare(const struct reopening *self, const char *what, const char *found,
                   struct error *err)
{
    char name[32], *recorded = NULL;
    snprintf(name, sizeof name, "%s_%s", self->role, what);
    int rc = result_reader_text(self->report->reader, name, &recorded, err);
    if (!rc && (!recorded || strcmp(recorded, found) != 0))
        rc = fail(err, ERR_INPUT, "%s: is not the data that the run read: its %s is %s, and was %s",
                  self->input->dataset.name, what, found, recorded ? recorded : "not recorded");
    free(recorded);
    return rc;
}

static int open_and_check(struct reopening *self, struct error *err)
{
    struct search_input *input = self->input;
    const char *output = self->report->job->options.output;
    for (int i = 0; i < self->files.count; i++)
        if (dataset_is_at(self->files.items[i], output))
            return fail(err, ERR_USAGE,
                        "%s: is an input, which -o would replace; choose another name", output);
    char text[SHAPE_TEXT_SIZE];
    dataset_close(&input->dataset);
    int rc = dataset_open(&input->dataset, self->files, &self->reading, err);
    if (rc) /* the options came from the search, so a usage error is not this user's */
        return rc == ERR_RESOURCE ? rc : ERR_INPUT;
    rc = compare(self, "shape", shape_text(&input->dataset.shape, text), err);
    input->is_trusted = !rc && may_be_trusted(self);
    rc = rc ? rc : survey(self, err);
    snprintf(text, sizeof text, "%016" PRIx64, self->checksum);
    return rc || input->is_trusted ? rc : compare(self, "checksum", text, err);
}

/* Tries relative file names again from the result's folder. They were recorded relative to the
 * search's working directory, which is often that folder. */
static int look_beside_result(struct reopening *self, int folder_size, struct error *err)
{
    const int count = self->files.count;
    char **paths = self->input->paths = allocate(count + 2, sizeof *paths, "files' names", err);
    if (!paths)
        return ERR_RESOURCE;
    for (int i = 0; i < count + (self->reading.model != NULL); i++) {
        const char *name = i < count ? self->files.items[i] : self->reading.model;
        const bool stays = *name == '/' || (i < count && self->has_moved);
        const size_t size = (size_t)folder_size + strlen(name) + 1;
        if (!(paths[i] = allocate((int64_t)size, 1, "files' names", err)))
            return ERR_RESOURCE;
        snprintf(paths[i], size, "%.*s%s", stays ? 0 : folder_size, self->report->path, name);
    }
    self->files.items = (const char *const *)paths;
    self->reading.model = paths[count];
    return open_and_check(self, err);
}

static struct read_options reading_of(const struct search_inputs *inputs,
                                      const struct report *report, enum role role)
{
    if (inputs->kind == RUN_CLUSTER)
        return inputs->options.reading;
    struct read_options reading = inputs->kind == RUN_PROFILE
                                      ? options_reading_signal(&inputs->options)
                                      : options_reading(&inputs->options, role);
    reading.first_input = role == ROLE_SUBJECT ? NULL : &inputs->subject.dataset;
    reading.subject_channels = inputs->subject.dataset.shape.channels;
    reading.as_rna = text_is(report_setting(report, "molecule"), "rna");
    reading.as_dna = !reading.as_rna;
    return reading;
}

static int reopen(struct search_inputs *inputs, const struct report *report, enum role role,
                  struct error *err)
{
    const bool is_subject = role == ROLE_SUBJECT;
    const struct search_request *then = &inputs->options.search,
                                *now = &report->job->options.search;
    const struct names moved = is_subject ? now->subject : now->query,
                       recorded = inputs->kind != RUN_SEARCH ? inputs->options.operands
                                  : is_subject               ? then->subject
                                                             : then->query;
    struct reopening self = {report,
                             is_subject ? runs[inputs->kind].role : "query",
                             moved.count ? moved : recorded,
                             moved.count > 0,
                             reading_of(inputs, report, role),
                             .input = is_subject ? &inputs->subject : &inputs->query};
    self.reading.threads = report->job->context.resources.threads;
    const char *slash = strrchr(report->path, '/');
    int rc = open_and_check(&self, err);
    if (rc == ERR_INPUT && slash && (self.reading.model || !self.has_moved)) {
        const bool was_found = self.input->dataset.reader;
        struct error second;
        rc = look_beside_result(&self, (int)(slash + 1 - report->path), &second);
        if (rc && (rc != ERR_INPUT || (!was_found && self.input->dataset.reader)))
            *err = second;
    }
    if (rc == ERR_INPUT) {
        const struct error cause = *err;
        error_set(err, "%s; if the %s is elsewhere, name it with --%s", cause.message,
                  is_subject ? runs[inputs->kind].noun : "query", is_subject ? "subject" : "query");
    }
    return rc;
}

int search_inputs_open(struct search_inputs *inputs, const struct report *report, struct error *err)
{
    *inputs = (struct search_inputs){.are_usable = true};
    int rc = parse_command_line(inputs, report, err);
    rc = rc ? rc : reopen(inputs, report, ROLE_SUBJECT, err);
    rc = rc ? rc : reopen(inputs, report, ROLE_QUERY, err);
    if (!rc && inputs->subject.dataset.shape.channels != inputs->query.dataset.shape.channels)
        return report_damaged(report, "query_shape", err);
    return search_inputs_give_up(inputs, report, rc, err);
}

int single_input_open(struct search_inputs *inputs, enum run_kind kind, const struct report *report,
                      struct error *err)
{
    *inputs = (struct search_inputs){.are_usable = true, .kind = kind};
    int rc = parse_command_line(inputs, report, err);
    rc = rc ? rc : reopen(inputs, report, ROLE_SUBJECT, err);
    return search_inputs_give_up(inputs, report, rc, err);
}

int search_inputs_give_up(struct search_inputs *inputs, const struct report *report, int rc,
                          const struct error *cause)
{
    if (rc != ERR_INPUT)
        return rc;
    inputs->are_usable = false;
    job_warn(report->job, "the %s: %s", runs[inputs->kind].loss, cause->message);
    page_note(report->page, "The %s: %s.", runs[inputs->kind].loss, cause->message);
    return 0;
}

static void close_input(struct search_input *input)
{
    dataset_close(&input->dataset);
    for (char **path = input->paths; path && *path; path++)
        free(*path);
    free((void *)input->paths);
}

void search_inputs_close(struct search_inputs *inputs)
{
    close_input(&inputs->subject);
    close_input(&inputs->query);
    options_free(&inputs->options);
    free((void *)inputs->words);
    free(inputs->characters);
}
