/* The report's section that draws each cluster's centre over a sample of its members. */
#include <inttypes.h>
#include <stdlib.h>

#include "cmd/report/alignment.h"
#include "cmd/report/plot.h"
#include "cmd/report/sections.h"
#include "core/memory.h"
#include "core/number.h"

/* A plot is one channel of one cluster. */
enum { MOST_PLOTS = 36, MOST_MEMBERS = 12, WIDTH = PLOT_WIDTH / 3, HEIGHT = 190 };

struct curve {
    double *values;
    int64_t length;
};

struct drawn_cluster {
    struct curve center[DRAWN_CHANNELS];
    int64_t size, seen;
    int64_t members[MOST_MEMBERS], member_count;
};

struct centers {
    const struct report *report;
    struct search_inputs inputs;
    struct drawn_cluster each[MOST_PLOTS];
    int64_t count, channels; /* that are drawn */
    int64_t all_clusters, all_channels;
    int64_t row;
};

static int parse_curve(const struct report *report, struct text samples, struct curve *curve,
                       struct error *err)
{
    curve->values = allocate((int64_t)text_size(samples) / 2 + 2, sizeof(double), "a centre", err);
    if (!curve->values)
        return ERR_RESOURCE;
    while (samples.begin)
        if (!number_parse(text_split(&samples, ','), &curve->values[curve->length++]))
            return report_damaged(report, "cluster_centers", err);
    return 0;
}

/* After a header, each line has a cluster, a channel and that channel's samples. */
static int parse_centers(struct centers *self, struct text rest, struct error *err)
{
    int rc = 0;
    (void)text_split(&rest, '\n');
    while (!rc && rest.begin && text_size(rest) > 0) {
        struct text line = text_split(&rest, '\n');
        int64_t cluster = 0, channel = 0;
        if (!number_parse_count(text_split(&line, ','), &cluster) || !line.begin ||
            !number_parse_count(text_split(&line, ','), &channel) || !line.begin ||
            cluster >= self->all_clusters || channel >= MAX_CHANNELS)
            return report_damaged(self->report, "cluster_centers", err);
        self->all_channels = max64(self->all_channels, channel + 1);
        self->count = max64(self->count, min64(cluster + 1, MOST_PLOTS));
        if (cluster < MOST_PLOTS && channel < DRAWN_CHANNELS &&
            !self->each[cluster].center[channel].values)
            rc = parse_curve(self->report, line, &self->each[cluster].center[channel], err);
    }
    self->channels = min64(self->all_channels, DRAWN_CHANNELS);
    self->count = min64(self->count, MOST_PLOTS / max64(self->channels, 1));
    return rc || self->count > 0 ? rc : report_damaged(self->report, "cluster_centers", err);
}

static int count_member(void *context, const union cell *cells, struct error *err)
{
    struct centers *self = context;
    if (cells->integer < 0 || cells->integer >= self->all_clusters)
        return report_damaged(self->report, "table", err);
    if (cells->integer < self->count)
        self->each[cells->integer].size++;
    return 0;
}

/* The table has a row for each series, in order. */
static int choose_member(void *context, const union cell *cells, struct error *err)
{
    (void)err;
    struct centers *self = context;
    const int64_t series = self->row++;
    if (cells->integer < 0 || cells->integer >= self->count)
        return 0;
    struct drawn_cluster *cluster = &self->each[cells->integer];
    const int64_t wanted = min64(cluster->size, MOST_MEMBERS), place = cluster->seen++;
    if (cluster->member_count < wanted &&
        place == spaced_evenly(cluster->member_count, wanted, cluster->size))
        cluster->members[cluster->member_count++] = series;
    return 0;
}

/* Reads the drawn channels of a series, as the run saw them. */
static int read_member(struct centers *self, int64_t series, struct curve curves[DRAWN_CHANNELS],
                       struct error *err)
{
    struct dataset *set = &self->inputs.subject.dataset;
    const int64_t length = shape_length(&set->shape, series);
    double *values = allocate(set->shape.channels * length, sizeof *values, "a series", err);
    curves[0].values = values;
    const int rc = values ? dataset_read_part(set, series, (struct range){0, length}, values, err)
                          : ERR_RESOURCE;
    for (int64_t channel = 0; channel < self->channels && !rc; channel++) {
        curves[channel] = (struct curve){values + channel * length, length};
        if (self->inputs.options.metric.znorm)
            samples_znorm(curves[channel].values, length);
    }
    return rc;
}

/* The last of the curves is the centre. */
static void draw_channel(const struct centers *self, struct curve (*curves)[DRAWN_CHANNELS],
                         int64_t count, int64_t channel)
{
    char title[TITLE_SIZE];
    const struct dataset unnamed = {.shape.channels = self->all_channels};
    struct plot_axis y = axis_empty(channel_title(
        self->inputs.are_usable ? &self->inputs.subject.dataset : &unnamed, channel, title));
    int64_t longest = 1;
    for (int64_t i = 0; i < count; i++) {
        longest = max64(longest, curves[i][channel].length);
        for (int64_t t = 0; t < curves[i][channel].length; t++)
            axis_include(&y, curves[i][channel].values[t]);
    }
    axis_widen(&y);
    const struct plot_axis x = {"sample", -0.5, (double)longest - 0.5, SCALE_WHOLE};
    const struct plot plot = plot_of(self->report->page, x, y, WIDTH, HEIGHT);
    plot_begin(&plot, "a centre over its members");
    for (int64_t i = 0; i < count; i++) {
        struct pen pen = pen_down(&plot, i + 1 < count ? "faint member" : "c1 center");
        for (int64_t t = 0; t < curves[i][channel].length; t++)
            pen_move(&pen, (double)t, curves[i][channel].values[t]);
        pen_up(&pen);
    }
    plot_end(&plot);
}

static int draw_cluster(struct centers *self, int64_t index, struct error *err)
{
    FILE *page = self->report->page;
    const struct drawn_cluster *cluster = &self->each[index];
    struct curve curves[MOST_MEMBERS + 1][DRAWN_CHANNELS] = {0};
    int64_t read = 0;
    int rc = 0;
    for (; read < cluster->member_count && self->inputs.are_usable && !rc; read++)
        rc = read_member(self, cluster->members[read], curves[read], err);
    rc = search_inputs_give_up(&self->inputs, self->report, rc, err);
    const int64_t first = self->inputs.are_usable ? 0 : read;
    if (!rc) {
        fputs("<figure>", page);
        page_say(page, "h3", "Cluster %" PRId64 ": %s series", index, grouped(cluster->size).text);
        fputs("<div class='beside'>", page);
        for (int64_t channel = 0; channel < self->channels; channel++) {
            curves[read][channel] = cluster->center[channel];
            draw_channel(self, curves + first, read + 1 - first, channel);
        }
        fputs("</div></figure>\n", page);
    }
    for (int64_t i = 0; i < read; i++)
        free(curves[i][0].values);
    return rc;
}

static int draw_all(struct centers *self, struct error *err)
{
    FILE *page = self->report->page;
    const struct shape *shape = &self->inputs.subject.dataset.shape;
    section_begin(page, "centers", "Centres and members");
    int rc = single_input_open(&self->inputs, RUN_CLUSTER, self->report, err);
    if (!rc && self->inputs.are_usable) {
        if (shape->count != self->report->rows || shape->channels != self->all_channels)
            return report_damaged(self->report, "train_shape", err);
        page_say(page, "p",
                 "Each centre is drawn over up to %d of its members, evenly spaced in the order "
                 "of the input. They are %snot warped.",
                 MOST_MEMBERS, self->inputs.options.metric.znorm ? "z-normalised, but " : "");
        page_legend(page, (const char *const[]){"c1", "centre", "faint", "members", NULL});
    }
    if (self->count < self->all_clusters)
        page_note(page, "Only the first %" PRId64 " of %s clusters are drawn.", self->count,
                  grouped(self->all_clusters).text);
    if (self->channels < self->all_channels)
        page_note(page, "Only the first %d of %s channels are drawn.", DRAWN_CHANNELS,
                  grouped(self->all_channels).text);
    fputs("<div class='beside'>", page);
    for (int64_t i = 0; i < self->count && !rc; i++)
        rc = draw_cluster(self, i, err);
    fputs("</div>", page);
    section_end(page);
    return rc;
}

int draw_centers(const struct report *report, int64_t clusters, struct error *err)
{
    static const struct column column = {"cluster", .type = COLUMN_INTEGER};
    struct centers self = {report, .all_clusters = clusters};
    char *text = NULL;
    int rc = result_reader_text(report->reader, "cluster_centers", &text, err);
    rc = rc ? rc : parse_centers(&self, text_of(text ? text : ""), err);
    free(text);
    rc = rc ? rc : report_visit(report, &column, 1, count_member, &self, err);
    rc = rc ? rc : report_visit(report, &column, 1, choose_member, &self, err);
    rc = rc ? rc : draw_all(&self, err);
    for (int i = 0; i < MOST_PLOTS; i++)
        for (int channel = 0; channel < DRAWN_CHANNELS; channel++)
            free(self.each[i].center[channel].values);
    search_inputs_close(&self.inputs);
    return rc;
}
