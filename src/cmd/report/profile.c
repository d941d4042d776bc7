/* The report's sections on a profile: its course along the signal, and its motifs and discords.
 * They are drawn from the attributes of cmd/profile/overview.h. */
#include <inttypes.h>
#include <stdlib.h>

#include "cmd/profile/overview.h"
#include "cmd/report/alignment.h"
#include "cmd/report/histogram.h"
#include "cmd/report/outline.h"
#include "cmd/report/sections.h"
#include "cmd/report/window_pair.h"
#include "core/memory.h"
#include "core/number.h"

enum { HEIGHT = 210, TIP_SIZE = 96 };

static const struct {
    const char *id, *heading, *noun, *style, *explanation;
} kinds[PATTERN_KINDS] = {
    [MOTIF] = {"motifs", "Motifs", "Motif", "c2", "The closest pairs of windows."},
    [DISCORD] = {"discords", "Discords", "Discord", "c1",
                 "The windows that lie farthest from their nearest neighbour."}};

/* The distances of some consecutive windows. */
struct run {
    int64_t first, last;
    double least, greatest;
};

struct profile_page {
    const struct report *report;
    struct run runs[OVERVIEW_RUNS];
    int run_count;
    struct window_pair pairs[PATTERN_KINDS][OVERVIEW_PATTERNS];
    int pair_counts[PATTERN_KINDS];
    struct search_inputs inputs;
};

static bool take_count(struct text *line, int64_t *count)
{
    return line->begin && number_parse_count(text_split(line, ','), count) && *count <= MAX_VALUES;
}

static bool take_real(struct text *line, double *real)
{
    return line->begin && number_parse(text_split(line, ','), real);
}

static bool parse_run(struct profile_page *self, struct text line)
{
    if (self->run_count == OVERVIEW_RUNS)
        return false;
    struct run *run = &self->runs[self->run_count++];
    return take_count(&line, &run->first) && take_count(&line, &run->last) &&
           take_real(&line, &run->least) && take_real(&line, &run->greatest);
}

static bool parse_pair(struct profile_page *self, struct text line)
{
    const struct text name = text_split(&line, ',');
    const enum pattern_kind kind = text_is(name, pattern_names[MOTIF]) ? MOTIF : DISCORD;
    if (!text_is(name, pattern_names[kind]) || self->pair_counts[kind] == OVERVIEW_PATTERNS)
        return false;
    struct window_pair *pair = &self->pairs[kind][self->pair_counts[kind]++];
    for (struct window_place *place = pair->places; place < pair->places + PAIR_SIDES; place++)
        if (!take_count(&line, &place->record) || !take_count(&line, &place->start))
            return false;
    return take_real(&line, &pair->distance) && take_count(&line, &pair->shift);
}

static int parse_attribute(struct profile_page *self, const char *name,
                           bool (*parse_line)(struct profile_page *, struct text),
                           struct error *err)
{
    char *text = NULL;
    const int rc = result_reader_text(self->report->reader, name, &text, err);
    bool is_valid = !rc && text;
    struct text rest = text_of(is_valid ? text : "");
    (void)text_split(&rest, '\n');
    while (is_valid && rest.begin && rest.begin < rest.end)
        is_valid = parse_line(self, text_split(&rest, '\n'));
    free(text);
    return rc || is_valid ? rc : report_damaged(self->report, name, err);
}

static int check_places(const struct profile_page *self, struct error *err)
{
    const struct shape *records = &self->inputs.subject.dataset.shape;
    const int64_t length = self->inputs.options.profile.length;
    for (int kind = 0; kind < PATTERN_KINDS; kind++) {
        for (int i = 0; i < self->pair_counts[kind] * PAIR_SIDES; i++) {
            const struct window_place place =
                self->pairs[kind][i / PAIR_SIDES].places[i % PAIR_SIDES];
            if (length < 1 || place.record >= records->count ||
                length > shape_length(records, place.record) - place.start)
                return report_damaged(self->report, "profile_patterns", err);
        }
    }
    return 0;
}

/* Marks each discord and both windows of each motif: on the signal as a span, and on the profile as
 * a dot. */
static void draw_marks(const struct profile_page *self, const struct plot *plot, bool as_spans)
{
    const struct shape *records = &self->inputs.subject.dataset.shape;
    const double length = (double)self->inputs.options.profile.length;
    for (int kind = 0; kind < PATTERN_KINDS; kind++) {
        const int sides = kind == MOTIF ? PAIR_SIDES : 1;
        for (int i = 0; i < self->pair_counts[kind] * sides; i++) {
            const struct window_pair *pair = &self->pairs[kind][i / sides];
            const struct window_place place = pair->places[i % sides];
            const double start = (double)(shape_start(records, place.record) + place.start);
            char tip[TIP_SIZE];
            snprintf(tip, sizeof tip, "%s %d, record %" PRId64 ", from %s", pattern_names[kind],
                     i / sides + 1, place.record, grouped(place.start).text);
            if (as_spans)
                plot_box(plot, kinds[kind].style, (struct point){start, plot->y.from},
                         (struct point){start + length, plot->y.to}, tip);
            else
                plot_dot(plot, kinds[kind].style, (struct point){start, pair->distance}, tip);
        }
    }
}

static void draw_distances(const struct profile_page *self, struct plot_axis x)
{
    struct plot_axis y = {"distance to the nearest neighbour", 0, 0, SCALE_LINEAR};
    for (int i = 0; i < self->run_count; i++)
        axis_include(&y, self->runs[i].greatest);
    axis_widen(&y);
    y.from = 0;
    struct plot plot = plot_of(self->report->page, x, y, PLOT_WIDTH, HEIGHT);
    plot.rate = report_subject_rate(self->report);
    plot_begin(&plot, "the profile");
    struct pen pen = pen_down(&plot, "c0");
    for (const struct run *run = self->runs; run < self->runs + self->run_count; run++) {
        const double middle = (double)(run->first + run->last) / 2;
        pen_move(&pen, middle, run->least);
        if (run->last > run->first)
            pen_move(&pen, middle, run->greatest);
    }
    pen_up(&pen);
    if (self->inputs.are_usable) {
        draw_marks(self, &plot, false);
        outline_end(&plot, &self->inputs.subject);
    } else {
        plot_end(&plot);
    }
}

static void draw_course(const struct profile_page *self, FILE *page)
{
    const struct search_input *signal = &self->inputs.subject;
    const struct shape *records = &signal->dataset.shape;
    const bool has_signal = self->inputs.are_usable;
    struct text shape = report_setting(self->report, "subject_shape");
    const bool has_one_record = text_is(text_split(&shape, ' '), "1");
    struct plot_axis x = {outline_title(report_subject_rate(self->report), has_one_record), 0, 1,
                          SCALE_WHOLE};
    for (int i = 0; i < self->run_count; i++)
        axis_include(&x, (double)self->runs[i].last);
    section_begin(page, "profile", "The profile");
    page_say(page, "p",
             "Each window's distance is drawn at its start. It is low where a shape "
             "repeats, and high where it occurs only once.");
    if (has_signal) {
        x.to = (double)shape_start(records, records->count);
        if (signal->is_trusted)
            page_note(page, "The signal is large, and untouched since the run, so only its shape "
                            "was checked. Its outline is from a sample.");
        const bool is_divided = !has_one_record && records->count <= MOST_DIVIDED;
        page_legend(page, (const char *const[]){"faint", "subject", "c0", "profile", "c2", "motif",
                                                "c1", "discord", is_divided ? "ink limit" : NULL,
                                                "start of a record", NULL});
        const struct plot plot =
            outline_begin(self->report, signal, x, "the signal, with its motifs and discords");
        fputs("<g class='span'>", page);
        draw_marks(self, &plot, true);
        fputs("</g>\n", page);
        outline_end(&plot, signal);
    }
    draw_distances(self, x);
    section_end(page);
}

static void list_pairs(const struct profile_page *self, enum pattern_kind kind, FILE *page)
{
    table_begin(page, "list",
                (const char *const[]){"rank", "subject", "start", "neighbor_subject",
                                      "neighbor_start", "distance", NULL});
    for (int i = 0; i < self->pair_counts[kind]; i++) {
        const struct window_pair *pair = &self->pairs[kind][i];
        fprintf(page, "<tr><td>%d</td>", i + 1);
        for (int side = 0; side < PAIR_SIDES; side++)
            fprintf(page, "<td>%s</td><td>%s</td>", grouped(pair->places[side].record).text,
                    grouped(pair->places[side].start).text);
        fprintf(page, "<td>%.5g</td></tr>\n", pair->distance);
    }
    table_end(page);
}

static int draw_pairs_of(struct profile_page *self, enum pattern_kind kind, FILE *page,
                         struct error *err)
{
    struct search_inputs *inputs = &self->inputs;
    const int64_t channels = inputs->subject.dataset.shape.channels;
    page_say(page, "p", "Each is drawn over its neighbour, without warping, %s.",
             inputs->options.metric.znorm ? "and both are z-normalised"
                                          : "in the units of the file");
    if (channels > DRAWN_CHANNELS)
        page_note(page, "Only the first %d of %s channels are drawn.", DRAWN_CHANNELS,
                  grouped(channels).text);
    page_legend(page,
                (const char *const[]){kinds[kind].style, "window", "faint", "its neighbour", NULL});
    fputs("<div class='beside'>", page);
    int rc = 0;
    for (int i = 0; i < self->pair_counts[kind] && inputs->are_usable && !rc; i++) {
        const struct window_pair *pair = &self->pairs[kind][i];
        char heading[2 * TIP_SIZE];
        snprintf(heading, sizeof heading, "%s %d: record %" PRId64 ", from %s, distance %.5g",
                 kinds[kind].noun, i + 1, pair->places[OWN].record,
                 grouped(pair->places[OWN].start).text, pair->distance);
        rc = window_pair_draw(self->report, inputs, pair, heading, kinds[kind].style, err);
    }
    fputs("</div>", page);
    return rc;
}

static int draw_patterns(struct profile_page *self, enum pattern_kind kind, FILE *page,
                         struct error *err)
{
    int64_t listed = 0;
    section_begin(page, kinds[kind].id, kinds[kind].heading);
    page_say(page, "p", "%s", kinds[kind].explanation);
    if (number_parse_count(report_setting(self->report, kinds[kind].id), &listed) &&
        listed > self->pair_counts[kind])
        page_note(page, "Only the first %d of %s are shown.", self->pair_counts[kind],
                  grouped(listed).text);
    list_pairs(self, kind, page);
    const int rc = self->inputs.are_usable ? draw_pairs_of(self, kind, page, err) : 0;
    section_end(page);
    return rc;
}

static int add_distance(void *histogram, const union cell *cells, struct error *err)
{
    (void)err;
    histogram_add(histogram, 0, cells->real);
    return 0;
}

static int draw_histogram(const struct report *report, struct error *err)
{
    static const struct column distance = {"distance", .type = COLUMN_REAL};
    struct histogram distances = {0};
    const int rc = report_visit(report, &distance, 1, add_distance, &distances, err);
    if (rc)
        return rc;
    section_begin(report->page, "distances", "Distance to the nearest neighbour");
    histogram_draw(&distances, report->page, "distance", "windows");
    section_end(report->page);
    return 0;
}

int draw_profile(const struct report *report, struct error *err)
{
    struct profile_page *self = allocate(1, sizeof *self, "the profile", err);
    if (!self)
        return ERR_RESOURCE;
    self->report = report;
    int rc = parse_attribute(self, "profile_outline", parse_run, err);
    rc = rc ? rc : parse_attribute(self, "profile_patterns", parse_pair, err);
    rc = rc ? rc : single_input_open(&self->inputs, RUN_PROFILE, report, err);
    rc = rc || !self->inputs.are_usable ? rc : check_places(self, err);
    if (!rc)
        draw_course(self, report->page);
    for (enum pattern_kind kind = 0; kind < PATTERN_KINDS && !rc; kind++)
        rc = self->pair_counts[kind] ? draw_patterns(self, kind, report->page, err) : 0;
    rc = rc || result_reader_has(report->reader, "kind") ? rc : draw_histogram(report, err);
    search_inputs_close(&self->inputs);
    free(self);
    return rc;
}
