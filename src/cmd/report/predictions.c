#include "cmd/report/predictions.h"

#include <string.h>

#include "core/memory.h"

static const struct column columns[FIELDS] = {
    [FIELD_TEST] = {"test", .type = COLUMN_INTEGER},
    [FIELD_RESAMPLE] = {"resample", .type = COLUMN_INTEGER},
    [FIELD_K] = {"k", .type = COLUMN_INTEGER},
    [FIELD_RADIUS] = {"radius", .type = COLUMN_INTEGER},
    [FIELD_METRIC] = {"metric", .type = COLUMN_TEXT},
    [FIELD_FOLD] = {"fold", .type = COLUMN_TEXT},
    [FIELD_GROUP] = {"group", .type = COLUMN_TEXT},
    [FIELD_LABEL] = {"label", .type = COLUMN_TEXT},
    [FIELD_CLASS] = {"prediction", .type = COLUMN_TEXT},
    [FIELD_DISTANCE] = {"distance", .type = COLUMN_REAL},
    [FIELD_TARGET] = {"target", .type = COLUMN_REAL},
    [FIELD_VALUE] = {"prediction", .type = COLUMN_REAL}};

struct reading {
    row_visitor *visit;
    void *context;
    enum prediction_rows rows;
    bool is_nested, has_begun;
    int fields[FIELDS], count;         /* the field of each column that is read */
    union cell headline[FIELD_METRIC]; /* the latest row of the first setting */
};

bool predictions_have(const struct report *report, enum field field)
{
    return result_reader_has(report->reader, columns[field].name);
}

/* A series' rows for all k are consecutive. Only the first counts, even if its k was given twice.
 */
static bool is_of_headline(const struct reading *self, const union cell *row)
{
    bool is_same[FIELD_METRIC];
    for (int field = 0; field < FIELD_METRIC; field++)
        is_same[field] = row[field].integer == self->headline[field].integer;
    return !self->has_begun || ((self->is_nested || (is_same[FIELD_K] && is_same[FIELD_RADIUS])) &&
                                !(is_same[FIELD_TEST] && is_same[FIELD_RESAMPLE]));
}

static int pass_on(void *context, const union cell *cells, struct error *err)
{
    struct reading *self = context;
    union cell row[FIELDS] = {0};
    for (int i = 0; i < self->count; i++)
        row[self->fields[i]] = cells[i];
    if (self->rows == HEADLINE_ROWS && !is_of_headline(self, row))
        return 0;
    self->has_begun = true;
    memcpy(self->headline, row, sizeof self->headline);
    return self->visit(self->context, row, err);
}

int predictions_visit(const struct report *report, enum prediction_rows rows, unsigned fields,
                      row_visitor *visit, void *context, struct error *err)
{
    struct reading self = {visit, context, rows, .is_nested = predictions_are_nested(report)};
    struct column chosen[FIELDS];
    for (int field = 0; field < FIELDS; field++)
        if (field == FIELD_TEST || fields >> field & 1 ||
            (field < FIELD_METRIC && predictions_have(report, field))) {
            chosen[self.count] = columns[field];
            self.fields[self.count++] = field;
        }
    return report_visit(report, chosen, self.count, pass_on, &self, err);
}

enum { SETTING_SIZE = 400 };

/* Appends "name = value" if the summary has such a line. Returns its number of values, which for a
 * list of k or of radii may be more than the one that is appended. */
static int append_setting(const struct report *report, const char *name, bool is_list, char *text)
{
    struct text rest = report_setting(report, name);
    if (text_size(rest) == 0)
        return 1;
    const struct text first = text_split(&rest, is_list ? ',' : '\n');
    char item[SETTING_SIZE];
    snprintf(item, sizeof item, "%s = %.*s", name, (int)text_size(first), first.begin);
    text_append(text, SETTING_SIZE, ", ", item);
    int count = 1;
    for (; rest.begin; count++)
        (void)text_split(&rest, ',');
    return count;
}

void predictions_explain(const struct report *report)
{
    char setting[SETTING_SIZE] = "", others[96] = "";
    int count = append_setting(report, "classifier", false, setting);
    count *= append_setting(report, "k", true, setting);
    count *= append_setting(report, "radius", true, setting);
    count *= append_setting(report, "slope", false, setting);
    count *= append_setting(report, "metric", false, setting);
    if (count > 1)
        snprintf(others, sizeof others,
                 " That is the first of %d settings, and need not be the best.", count);
    const char *tuning = predictions_are_nested(report)
                             ? " For auto, a value was tuned inside each training part."
                         : text_size(report_setting(report, "tuning")) > 0
                             ? " That was chosen by tuning on the training set."
                             : "";
    if (*setting)
        page_say(report->page, "p id='setting'", "The scores and figures are for %s.%s%s%s",
                 setting, others, tuning,
                 predictions_have(report, FIELD_RESAMPLE) ? " The figures pool all resamples."
                                                          : "");
}
