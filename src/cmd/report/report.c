/* The report command: finds out which kind of result it was given, and puts the page together. */
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/report/predictions.h"
#include "cmd/report/sections.h"
#include "core/memory.h"
#include "core/number.h"
#include "io/open.h"

enum { MOST_SUMMARY_LINES = 300 };

struct kind {
    const char *command;
    const char *column; /* identifies this kind: no later kind has it. NULL for a matrix */
    int (*draw)(const struct report *, struct error *);
};

static const struct kind kinds[] = {
    {"regress", "target", draw_regress},
    {"classify", "prediction", draw_classify},
    {"cluster", "cluster", draw_clusters},
    {"knn", "neighbor", draw_knn},
    {"profile", "neighbor_start", draw_profile},
    {"search", "start", draw_search},
    {"join", "degree", draw_degrees},
    {"join", "j", draw_pairs},
    {"matrix", NULL, draw_matrix},
};

static int check_usage(const struct report *report, struct error *err)
{
    const char *output = report->job->options.output;
    if (!output)
        return fail(err, ERR_USAGE, "the page has no name; add -o FILE.html");
    if (path_is_standard_output(output))
        return 0;
    if (dataset_is_at(report->path, output))
        return fail(err, ERR_USAGE,
                    "%s: is the result, which -o would replace; choose another name", output);
    if (!text_ends_with(text_of(output), ".html") && !text_ends_with(text_of(output), ".htm"))
        return fail(err, ERR_USAGE, "-o '%s': expected a name that ends in .html, or -", output);
    return 0;
}

static int open_result(struct report *report, const struct kind **kind, struct error *err)
{
    const struct search_request *moved = &report->job->options.search;
    int rc = result_reader_open(report->path, &report->reader, err);
    rc = rc ? rc : result_reader_text(report->reader, "summary", &report->summary, err);
    rc = rc ? rc : result_reader_text(report->reader, "command_line", &report->command_line, err);
    if (rc)
        return rc;
    if (result_reader_has(report->reader, "cells_per_second") ||
        result_reader_has(report->reader, "stored_series"))
        return fail(
            err, ERR_INPUT,
            "%s: is a table of doctor, bench or info, which has no page; give " RESULTS_WITH_PAGES,
            report->path);
    while ((*kind)->column && !result_reader_has(report->reader, (*kind)->column))
        ++*kind;
    const bool has_one_input = (*kind)->draw == draw_profile || (*kind)->draw == draw_clusters;
    if (has_one_input && moved->query.count)
        return fail(err, ERR_USAGE, "%s: is the result of %s, which has no queries; drop --query",
                    report->path, (*kind)->command);
    if ((*kind)->draw != draw_search && !has_one_input &&
        (moved->subject.count || moved->query.count))
        return fail(err, ERR_USAGE, "%s: is not the result of a search; drop --subject and --query",
                    report->path);
    return (*kind)->column
               ? result_reader_sizes(report->reader, (*kind)->column, 1, &report->rows, err)
               : 0;
}

static void draw_headlines(const struct report *report, const struct kind *kind)
{
    static const char *const names[] = {"accuracy",
                                        "balanced_accuracy",
                                        "rmse",
                                        "mae",
                                        "r2",
                                        "resample_mean",
                                        "resample_deviation",
                                        "permutation_p",
                                        "permutation_mean",
                                        "inertia",
                                        "adjusted_rand",
                                        "iterations",
                                        "converged",
                                        "exact",
                                        "matches",
                                        "pairs",
                                        "train_shape",
                                        "test_shape",
                                        "subject_shape",
                                        "query_shape",
                                        "length",
                                        "exclusion",
                                        "classifier",
                                        "method",
                                        "metric",
                                        "eps",
                                        "fdr",
                                        "max_p",
                                        "folds",
                                        "resamples",
                                        "permutations",
                                        "backend",
                                        "ranks"};
    fputs("<dl>", report->page);
    for (int i = 0; i < COUNT_OF(names); i++) {
        const struct text value = report_setting(report, names[i]);
        /* Other commands also report "pairs", but as work done and not as their answer. */
        if (text_size(value) == 0 ||
            (strcmp(names[i], "pairs") == 0 && strcmp(kind->command, "join") != 0))
            continue;
        fprintf(report->page, "<div><dt>%s</dt><dd>", names[i]);
        int64_t count = 0;
        if (number_parse_count(value, &count))
            fputs(grouped(count).text, report->page);
        else
            page_label(report->page, value);
        fputs("</dd></div>\n", report->page);
    }
    fputs("</dl>\n", report->page);
}

static int draw_warnings(const struct report *report, struct error *err)
{
    char *warnings = NULL;
    const int rc = result_reader_text(report->reader, "warnings", &warnings, err);
    if (!rc && warnings && *warnings) {
        section_begin(report->page, "warnings", "Warnings of the run");
        fputs("<ul class='note'>", report->page);
        for (struct text rest = text_of(warnings); rest.begin && text_size(rest) > 0;) {
            fputs("<li>", report->page);
            page_text(report->page, text_split(&rest, '\n'));
            fputs("</li>\n", report->page);
        }
        fputs("</ul>\n", report->page);
        section_end(report->page);
    }
    free(warnings);
    return rc;
}

static void draw_fact(FILE *page, struct text name, struct text value)
{
    fputs("<tr><th>", page);
    page_label(page, name);
    fputs("</th><td>", page);
    page_text(page, text_trim(value));
    fputs("</td></tr>\n", page);
}

/* Lists the summary, apart from the confusion matrix, which has its own section. A positive result
 * is the number of lines that were left out. */
static int64_t draw_summary(const struct report *report)
{
    static const char confusion[] = "confusion";
    int64_t lines = 0;
    for (struct text rest = text_of(report->summary ? report->summary : ""); rest.begin;) {
        struct text line = text_split(&rest, '\n');
        const struct text name = text_split(&line, ':');
        if (line.begin && strncmp(name.begin, confusion, sizeof confusion - 1) != 0 &&
            lines++ < MOST_SUMMARY_LINES)
            draw_fact(report->page, name, line);
    }
    return lines - MOST_SUMMARY_LINES;
}

static int draw_run(const struct report *report, struct error *err)
{
    static const char *const attributes[] = {"metric_definition", "train_checksum",
                                             "test_checksum",     "subject_checksum",
                                             "query_checksum",    "warpkin_version"};
    section_begin(report->page, "summary", "Summary");
    table_begin(report->page, "facts", NULL);
    const int64_t left_out = draw_summary(report);
    int rc = 0;
    for (int i = 0; i < COUNT_OF(attributes) && !rc; i++) {
        char *value = NULL;
        rc = result_reader_text(report->reader, attributes[i], &value, err);
        if (!rc && value)
            draw_fact(report->page, text_of(attributes[i]), text_of(value));
        free(value);
    }
    table_end(report->page);
    if (left_out > 0)
        page_note(report->page, "The summary is cut; the result has %s more lines of it.",
                  grouped(left_out).text);
    section_end(report->page);
    return rc;
}

struct drawing {
    struct report *report;
    const struct kind *kind;
    int *rc;
    struct error *err;
};

static void draw_page(const void *context, FILE *page)
{
    const struct drawing *self = context;
    struct report *report = self->report;
    const char *slash = strrchr(report->path, '/');
    report->page = page;
    page_begin(page, self->kind->command, slash ? slash + 1 : report->path);
    draw_headlines(report, self->kind);
    if (predictions_have(report, FIELD_CLASS))
        predictions_explain(report);
    if (report->command_line)
        page_say(page, "pre", "%s", report->command_line);
    int rc = draw_warnings(report, self->err);
    rc = rc ? rc : self->kind->draw(report, self->err);
    rc = rc ? rc : draw_ranks(report, self->err);
    *self->rc = rc ? rc : draw_run(report, self->err);
    page_end(page);
}

static int write_file(const struct atomic_file *file, const char *html, struct error *err)
{
    FILE *stream = fopen(file->temporary, "w");
    if (!stream)
        return atomic_write_failure(file->path, err);
    const int rc = fputs(html, stream) == EOF ? atomic_write_failure(file->path, err) : 0;
    return fclose(stream) && !rc ? atomic_write_failure(file->path, err) : rc;
}

static int publish(const char *path, const char *html, struct error *err)
{
    if (path_is_standard_output(path))
        return fputs(html, stdout) == EOF || fflush(stdout)
                   ? atomic_write_failure("standard output", err)
                   : 0;
    struct atomic_file file;
    int rc = atomic_begin(&file, path, err);
    rc = rc ? rc : write_file(&file, html, err);
    rc = rc ? rc : atomic_commit(&file, err);
    atomic_end(&file);
    return rc;
}

static int run_report(struct job *job, struct error *err)
{
    struct report report = {.job = job, .path = job->options.operands.items[0]};
    const struct kind *kind = kinds;
    char *html = NULL;
    int rc = check_usage(&report, err);
    rc = rc ? rc : open_result(&report, &kind, err);
    /* The page is built in memory, so that a failure never leaves half of one on standard
     * output. */
    if (!rc && !(html = print_to_memory(draw_page, &(struct drawing){&report, kind, &rc, err},
                                        "the page", err)))
        rc = ERR_RESOURCE;
    rc = rc ? rc : publish(job->options.output, html, err);
    if (!rc) {
        job_report(job, "result", "%s", report.path);
        job_report(job, "kind", "%s", kind->command);
        job_report(job, "page", "%s", job->options.output);
        job_report(job, "page_bytes", "%zu", strlen(html));
    }
    free(html);
    free(report.command_line);
    free(report.summary);
    result_reader_close(report.reader);
    return rc;
}

const struct command command_report = {
    .name = "report",
    .usage = "RESULT.h5 -o FILE.html [options]",
    .purpose = "Draw a result as one page for a browser",
    .details = "Takes " RESULTS_WITH_PAGES " as HDF5.\nThe page needs no network and no scripts.\n",
    .example = "result.h5 -o result.html",
    .groups = TAKES_PAGE | TAKES_QUIET,
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run_report,
};
