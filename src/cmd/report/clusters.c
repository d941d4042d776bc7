/* The report's sections on a clustering, apart from its centres: the clusters' sizes, the inertia
 * at each iteration, and the distances. */
#include <math.h>
#include <stdlib.h>

#include "cmd/report/histogram.h"
#include "cmd/report/plot.h"
#include "cmd/report/sections.h"
#include "core/memory.h"
#include "core/number.h"

enum { MOST_LISTED = 60, MOST_DOTS = 100, HEIGHT = 260 };

struct numbers {
    double *each;
    int64_t count, capacity;
};

/* Reads an attribute that has a header, and then lines of an index from 0 and a number. */
static int read_numbers(const struct report *report, const char *attribute, struct numbers *numbers,
                        struct error *err)
{
    char *text = NULL;
    int rc = result_reader_text(report->reader, attribute, &text, err);
    struct text rest = text_of(text ? text : "");
    (void)text_split(&rest, '\n');
    while (!rc && rest.begin && text_size(rest) > 0) {
        struct text line = text_split(&rest, '\n');
        double *each = grow(numbers->each, &numbers->capacity, numbers->count + 1, sizeof *each,
                            attribute, err);
        numbers->each = each ? each : numbers->each;
        int64_t index = 0;
        if (!each)
            rc = ERR_RESOURCE;
        else if (!number_parse_count(text_split(&line, ','), &index) || index != numbers->count ||
                 !line.begin || !number_parse(line, &each[numbers->count++]))
            rc = report_damaged(report, attribute, err);
    }
    free(text);
    return rc;
}

static int draw_sizes(const struct report *report, const struct numbers *sizes, struct error *err)
{
    FILE *page = report->page;
    struct histogram histogram = {.is_whole = true};
    for (int64_t i = 0; i < sizes->count; i++)
        histogram_add(&histogram, 0, sizes->each[i]);
    if (histogram.not_finite > 0 || histogram.least < 0 || histogram.sum != (double)report->rows)
        return report_damaged(report, "cluster_sizes", err);
    section_begin(page, "sizes", "Sizes of the clusters");
    if (sizes->count > MOST_LISTED) {
        histogram_draw(&histogram, page, "series in the cluster", "clusters");
    } else {
        table_begin(page, "list", (const char *const[]){"cluster", "series", "", NULL});
        for (int64_t i = 0; i < sizes->count; i++) {
            fprintf(page, "<tr><th>%s</th><td>%s</td>", grouped(i).text,
                    grouped((int64_t)sizes->each[i]).text);
            table_bar_cell(page, sizes->each[i] / histogram.greatest);
            fputs("</tr>\n", page);
        }
        table_end(page);
    }
    section_end(page);
    return 0;
}

static void draw_inertia(const struct numbers *inertia, FILE *page)
{
    struct plot_axis y = axis_empty("inertia");
    for (int64_t i = 0; i < inertia->count; i++)
        axis_include(&y, inertia->each[i]);
    axis_widen(&y);
    const struct plot_axis x = {"iteration", -0.5, (double)inertia->count - 0.5, SCALE_WHOLE};
    const struct plot plot = plot_of(page, x, y, PLOT_WIDTH, HEIGHT);
    section_begin(page, "inertia", "Inertia by iteration");
    page_say(page, "p", "Iteration 0 is the start. Of several restarts, this is the best.");
    plot_begin(&plot, "inertia by iteration");
    struct pen pen = pen_down(&plot, "c0");
    for (int64_t i = 0; i < inertia->count; i++)
        pen_move(&pen, (double)i, inertia->each[i]);
    pen_up(&pen);
    for (int64_t i = 0; i < inertia->count && inertia->count <= MOST_DOTS; i++)
        plot_dot(&plot, "c0", (struct point){(double)i, inertia->each[i]},
                 number_text(inertia->each[i], (char[NUMBER_TEXT_SIZE]){0}));
    plot_end(&plot);
    section_end(page);
}

static int add_distance(void *context, const union cell *cells, struct error *err)
{
    (void)err;
    histogram_add(context, 0, cells->real);
    return 0;
}

static int draw_distances(const struct report *report, struct error *err)
{
    static const struct column column = {"distance", .type = COLUMN_REAL};
    struct histogram distances = {0};
    const int rc = report_visit(report, &column, 1, add_distance, &distances, err);
    section_begin(report->page, "distances", "Distance to the cluster's centre");
    histogram_draw(&distances, report->page, "distance", "series");
    section_end(report->page);
    return rc;
}

int draw_clusters(const struct report *report, struct error *err)
{
    struct numbers sizes = {0}, inertia = {0};
    int rc = read_numbers(report, "cluster_sizes", &sizes, err);
    rc = rc ? rc : read_numbers(report, "cluster_inertia", &inertia, err);
    rc = rc ? rc : draw_centers(report, sizes.count, err);
    rc = rc ? rc : draw_sizes(report, &sizes, err);
    if (!rc && inertia.count > 0)
        draw_inertia(&inertia, report->page);
    free(sizes.each);
    free(inertia.each);
    return rc ? rc : draw_distances(report, err);
}
