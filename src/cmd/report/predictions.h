/* predictions.h - the table of classify or regress, whichever of its optional columns it has.
 *
 * A table may hold several settings of k and radius. The summary's scores, and so the page's
 * headline, are those of the first. */
#ifndef CMD_REPORT_PREDICTIONS_H
#define CMD_REPORT_PREDICTIONS_H
#include "cmd/report/recorded.h"

/* A row's cells. Those before FIELD_METRIC are always read, and are 0 if the table lacks them. */
enum field {
    FIELD_TEST,
    FIELD_RESAMPLE,
    FIELD_K,
    FIELD_RADIUS,
    FIELD_METRIC,
    FIELD_FOLD,
    FIELD_GROUP,
    FIELD_LABEL,
    FIELD_CLASS, /* the prediction, as text */
    FIELD_DISTANCE,
    FIELD_TARGET,
    FIELD_VALUE, /* the prediction, as a number */
    FIELDS
};

bool predictions_have(const struct report *report, enum field field);

/* Whether parameters were tuned inside each fold or resample. They then vary from row to row
 * within a setting, and only a list of k makes several. */
static inline bool predictions_are_nested(const struct report *report)
{
    return text_is(report_setting(report, "tuning"), "nested");
}

enum prediction_rows { HEADLINE_ROWS, ALL_ROWS };

/* `visit` gets FIELDS cells. `fields` has the bit 1 << FIELD of each further one that it needs. */
int predictions_visit(const struct report *report, enum prediction_rows rows, unsigned fields,
                      row_visitor *visit, void *context, struct error *err);

/* Says which setting the headline and the figures are for. */
void predictions_explain(const struct report *report);

#endif
