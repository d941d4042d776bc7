#include "cmd/report/recorded.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/terminal.h"
#include "core/clock.h"
#include "core/number.h"

enum { ROWS_BETWEEN_UPDATES = 1 << 22 };

struct text report_setting(const struct report *report, const char *name)
{
    for (struct text rest = text_of(report->summary ? report->summary : ""); rest.begin;) {
        struct text line = text_split(&rest, '\n');
        if (text_is(text_split(&line, ':'), name) && line.begin)
            return text_trim(line);
    }
    return text_of("");
}

int report_set_size(const struct report *report, const char *role, int64_t *size, struct error *err)
{
    const bool is_train = strcmp(role, "train") == 0 || report_is_of_one_set(report);
    struct text shape = report_setting(report, is_train ? "train_shape" : "test_shape");
    return number_parse_count(text_split(&shape, ' '), size) && *size > 0 && *size <= MAX_VALUES
               ? 0
               : report_damaged(report, "summary", err);
}

int report_class_names(const struct report *report, const char *role, struct class_names *names,
                       struct error *err)
{
    static const char *const suffixes[] = {"class_labels", "class_names"};
    char *lists[2] = {NULL, NULL}, attribute[64];
    int rc = 0;
    for (int i = 0; i < 2 && !rc; i++) {
        snprintf(attribute, sizeof attribute, "%s_%s", role, suffixes[i]);
        rc = result_reader_text(report->reader, attribute, &lists[i], err);
    }
    struct text labels = text_of(lists[0] ? lists[0] : ""),
                words = text_of(lists[1] ? lists[1] : "");
    while (!rc && labels.begin && words.begin) {
        const struct text label = text_split(&labels, '\n'), name = text_split(&words, '\n');
        rc = text_size(label) && text_size(name) ? class_names_add(names, label, name, err) : 0;
    }
    free(lists[0]);
    free(lists[1]);
    return rc;
}

double report_subject_rate(const struct report *report)
{
    double rate = 0;
    return number_parse(report_setting(report, "subject_rate"), &rate) && isnormal(rate) && rate > 0
               ? rate
               : 0;
}

int report_visit(const struct report *report, const struct column *columns, int count,
                 row_visitor *visit, void *context, struct error *err)
{
    struct progress progress = job_start_progress(report->job);
    int rc = 0;
    for (int64_t first = 0; first < report->rows && !rc; first += ROWS_BETWEEN_UPDATES) {
        const struct range rows = range_from(first, ROWS_BETWEEN_UPDATES, report->rows);
        rc = result_reader_visit(report->reader, columns, count, rows, visit, context, err);
        progress_update(&progress, (double)rows.end / (double)report->rows, clock_seconds());
    }
    progress_clear(&progress);
    return rc;
}

int report_damaged(const struct report *report, const char *part, struct error *err)
{
    return fail(err, ERR_INPUT, "%s: its %s is not as warpkin writes it; copy or write it again",
                report->path, part);
}
