/* The report's sections on a regression: predictions against targets, and the errors. */
#include <math.h>

#include "cmd/report/histogram.h"
#include "cmd/report/plot.h"
#include "cmd/report/predictions.h"
#include "cmd/report/sections.h"

enum { MOST_DOTS = 2048, WIDTH = 560, HEIGHT = 530 };

struct regression {
    struct histogram predictions, errors;
    struct plot_axis range;       /* of all targets and predictions */
    struct point dots[MOST_DOTS]; /* one for every `step` predictions */
    int64_t count, step;
};

static int add_prediction(void *context, const union cell *row, struct error *err)
{
    (void)err;
    struct regression *self = context;
    const struct point dot = {row[FIELD_TARGET].real, row[FIELD_VALUE].real};
    histogram_add(&self->predictions, 0, dot.y);
    histogram_add(&self->errors, 0, dot.y - dot.x);
    axis_include(&self->range, dot.x);
    axis_include(&self->range, dot.y);
    if (self->count == MOST_DOTS * self->step) {
        for (int64_t i = 0; i < MOST_DOTS / 2; i++)
            self->dots[i] = self->dots[2 * i];
        self->step *= 2;
    }
    if (self->count % self->step == 0)
        self->dots[self->count / self->step] = dot;
    self->count++;
    return 0;
}

static void draw_scatter(const struct regression *self, FILE *page)
{
    struct plot_axis x = self->range;
    axis_widen(&x);
    struct plot_axis y = x;
    y.title = "prediction";
    const struct plot plot = plot_of(page, x, y, WIDTH, HEIGHT);
    section_begin(page, "scatter", "Predictions against targets");
    page_say(page, "p", "An exact prediction lies on the dashed line.");
    plot_begin(&plot, "predictions against targets");
    plot_segment(&plot, "ink limit", (struct point){plot.left, plot.bottom},
                 (struct point){plot.right, plot.top});
    for (int64_t i = 0; i < ceil_div(self->count, self->step); i++)
        plot_dot(&plot, "c0 dot", self->dots[i], NULL);
    plot_end(&plot);
    if (self->step > 1)
        page_note(page, "Of %s predictions, one in every %s is drawn.", grouped(self->count).text,
                  grouped(self->step).text);
    section_end(page);
}

int draw_regress(const struct report *report, struct error *err)
{
    FILE *page = report->page;
    struct regression self = {.range = axis_empty("target"), .step = 1};
    int rc = predictions_visit(report, HEADLINE_ROWS, 1 << FIELD_TARGET | 1 << FIELD_VALUE,
                               add_prediction, &self, err);
    if (rc || self.count == 0)
        return rc ? rc : report_damaged(report, "table", err);
    if (self.errors.total == 0) {
        section_begin(page, "predictions", "Predictions");
        page_say(page, "p", "The test set has no targets, so there are no errors.");
        histogram_draw(&self.predictions, page, "prediction", "series");
        section_end(page);
        return 0;
    }
    draw_scatter(&self, page);
    section_begin(page, "errors", "Errors");
    histogram_draw(&self.errors, page, "prediction minus target", "series");
    section_end(page);
    rc = draw_settings_table(report, err);
    return rc ? rc : draw_breakdowns(report, err);
}
