/* The report's sections that divide the predictions into parts, such as groups, and score each. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cmd/report/histogram.h"
#include "cmd/report/predictions.h"
#include "cmd/report/sections.h"
#include "core/memory.h"

enum { MOST_LISTED = 120, NAME_SIZE = 256 };

struct division {
    const char *id, *singular, *plural;
    enum field field; /* FIELD_METRIC stands for all of a row's parameters */
};

struct scored_part {
    const char *name;
    int64_t count;
    double sum; /* of right predictions, or of squared errors */
    double score, badness;
};

struct breakdown {
    const struct report *report;
    const struct division *division;
    bool is_regression, has[FIELDS];
    struct labels names;
    struct scored_part *parts; /* indexed by the class numbers of `names` */
    int64_t capacity;
};

static const char *name_of_part(const struct breakdown *self, const union cell *row,
                                char name[NAME_SIZE])
{
    const enum field field = self->division->field;
    if (field > FIELD_METRIC)
        return row[field].text;
    if (field < FIELD_METRIC) {
        snprintf(name, NAME_SIZE, "%" PRId64, row[field].integer);
        return name;
    }
    char item[48];
    snprintf(name, NAME_SIZE, "%s", self->has[FIELD_METRIC] ? row[FIELD_METRIC].text : "");
    snprintf(item, sizeof item, "k = %" PRId64, row[FIELD_K].integer);
    if (self->has[FIELD_K])
        text_append(name, NAME_SIZE, ", ", item);
    snprintf(item, sizeof item, "radius = %.32s",
             row[FIELD_RADIUS].integer == NO_BAND ? "none"
                                                  : grouped(row[FIELD_RADIUS].integer).text);
    if (self->has[FIELD_RADIUS])
        text_append(name, NAME_SIZE, ", ", item);
    return name;
}

static int add_prediction(void *context, const union cell *row, struct error *err)
{
    struct breakdown *self = context;
    char buffer[NAME_SIZE];
    const char *name = name_of_part(self, row, buffer);
    if (!*name)
        return report_damaged(self->report, "table", err);
    int64_t number = labels_find(&self->names, name);
    if (number == NO_CLASS) {
        number = self->names.class_count;
        struct scored_part *parts =
            grow(self->parts, &self->capacity, number + 1, sizeof *parts, "scores", err);
        if (!parts)
            return ERR_RESOURCE;
        self->parts = parts;
        const int rc = labels_append_name(&self->names, text_of(name), err);
        if (rc)
            return rc;
        parts[number] = (struct scored_part){.name = self->names.names[number]};
    }
    self->parts[number].count++;
    self->parts[number].sum +=
        self->is_regression
            ? pow(row[FIELD_VALUE].real - row[FIELD_TARGET].real, 2)
            : text_equals(text_of(row[FIELD_LABEL].text), text_of(row[FIELD_CLASS].text));
    return 0;
}

static int by_name(const void *left, const void *right)
{
    return label_compare(((const struct scored_part *)left)->name,
                         ((const struct scored_part *)right)->name);
}

static int worst_first(const void *left, const void *right)
{
    const struct scored_part *a = left, *b = right;
    const int order = (a->badness < b->badness) - (a->badness > b->badness);
    return order ? order : by_name(a, b);
}

static struct numeral score_text(const struct breakdown *self, double score)
{
    struct numeral numeral;
    snprintf(numeral.text, sizeof numeral.text, self->is_regression ? "%.5g" : "%.2f%%", score);
    return numeral;
}

static void draw_table(const struct breakdown *self, int64_t count, double longest_bar)
{
    FILE *page = self->report->page;
    table_begin(page, "list",
                (const char *const[]){self->division->singular, "predictions",
                                      self->is_regression ? "RMSE" : "accuracy", "", NULL});
    for (const struct scored_part *part = self->parts; part < self->parts + count; part++) {
        fputs("<tr><th>", page);
        page_text(page, text_of(part->name)); /* files' names may differ only at their ends */
        fprintf(page, "</th><td>%s</td><td>%s</td>", grouped(part->count).text,
                score_text(self, part->score).text);
        table_bar_cell(page, part->score / longest_bar);
        fputs("</tr>\n", page);
    }
    table_end(page);
}

static void draw_parts(struct breakdown *self)
{
    FILE *page = self->report->page;
    const struct division *division = self->division;
    const int64_t count = self->names.class_count;
    struct histogram scores = {0};
    for (struct scored_part *part = self->parts; part < self->parts + count; part++) {
        const double mean = part->sum / (double)part->count;
        part->score = self->is_regression ? sqrt(mean) : 100 * mean;
        part->badness = self->is_regression ? part->score : -part->score;
        histogram_add(&scores, 0, part->score);
    }
    char heading[64];
    snprintf(heading, sizeof heading, "%s by %s", self->is_regression ? "Error" : "Accuracy",
             division->singular);
    section_begin(page, division->id, heading);
    if (count > 1 && division->field != FIELD_METRIC && division->field != FIELD_K)
        page_say(page, "p", "The %s %s range from %s to %s. Their mean, counting each once, is %s.",
                 grouped(count).text, division->plural, score_text(self, scores.least).text,
                 score_text(self, scores.greatest).text,
                 score_text(self, scores.sum / (double)scores.total).text);
    if (count > MOST_LISTED) {
        histogram_draw(&scores, page, self->is_regression ? "RMSE" : "accuracy (%)",
                       division->plural);
        page_note(page, "Only the %d worst %s are listed.", MOST_LISTED, division->plural);
    }
    qsort(self->parts, (size_t)count, sizeof *self->parts,
          count > MOST_LISTED ? worst_first : by_name);
    draw_table(self, min64(count, MOST_LISTED), self->is_regression ? scores.greatest : 100);
    section_end(page);
}

static int draw_breakdown(const struct report *report, const struct division *division,
                          enum prediction_rows rows, struct error *err)
{
    struct breakdown self = {report, division,
                             .is_regression = predictions_have(report, FIELD_TARGET)};
    for (int field = 0; field < FIELDS; field++)
        self.has[field] = predictions_have(report, field);
    const unsigned fields = (unsigned)self.has[division->field] << division->field |
                            (self.is_regression ? 1 << FIELD_TARGET | 1 << FIELD_VALUE
                                                : 1 << FIELD_LABEL | 1 << FIELD_CLASS);
    const int rc = predictions_visit(report, rows, fields, add_prediction, &self, err);
    if (!rc && self.parts && (rows == HEADLINE_ROWS || self.names.class_count > 1))
        draw_parts(&self);
    labels_free(&self.names);
    free(self.parts);
    return rc;
}

int draw_breakdowns(const struct report *report, struct error *err)
{
    static const struct division groups = {"groups", "group", "groups", FIELD_GROUP},
                                 folds = {"folds", "fold", "folds", FIELD_FOLD},
                                 resamples = {"resamples", "resample", "resamples", FIELD_RESAMPLE},
                                 tuned = {"tuned", "tuned setting", "tuned settings", FIELD_METRIC};
    int rc = 0;
    /* A result from before the column of groups has only the folds that they were kept in. */
    if (predictions_have(report, FIELD_GROUP))
        rc = draw_breakdown(report, &groups, HEADLINE_ROWS, err);
    else if (text_is(report_setting(report, "by_group"), "yes") &&
             predictions_have(report, FIELD_FOLD))
        rc = draw_breakdown(report, &folds, HEADLINE_ROWS, err);
    if (!rc && predictions_have(report, FIELD_RESAMPLE))
        rc = draw_breakdown(report, &resamples, HEADLINE_ROWS, err);
    if (!rc && predictions_are_nested(report))
        rc = draw_breakdown(report, &tuned, HEADLINE_ROWS, err);
    return rc;
}

int draw_settings_table(const struct report *report, struct error *err)
{
    static const struct division settings = {"settings", "setting", "settings", FIELD_METRIC},
                                 k = {"settings", "k", "values of k", FIELD_K};
    if (!predictions_are_nested(report))
        return draw_breakdown(report, &settings, ALL_ROWS, err);
    return text_is(report_setting(report, "k"), "auto") ? 0
                                                        : draw_breakdown(report, &k, ALL_ROWS, err);
}
