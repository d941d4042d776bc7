/* The report's sections on a classification at its first setting: the confusion matrix, the
 * recalls and the distances. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/report/histogram.h"
#include "cmd/report/predictions.h"
#include "cmd/report/sections.h"
#include "core/memory.h"

enum { MOST_SHOWN = 30, MOST_SPACIOUS = 12, SHORT_NAME = 8 };
enum { CLASS_FIELDS = 1 << FIELD_LABEL | 1 << FIELD_CLASS };

struct class
{
    const char *name;
    int64_t members, right, predicted;
    /* Its row and column in `confusion`; classes that are not shown share the last. */
    int64_t place;
};

struct classes {
    const struct report *report;
    bool has_truth;
    struct labels names;
    struct class_names words; /* shown in place of the labels that they name */
    struct class *each;       /* indexed by the class numbers of `names` */
    int64_t capacity;
    struct histogram distances;

    struct class *shown[MOST_SHOWN];
    int64_t shown_count, places;
    int64_t confusion[MOST_SHOWN + 1][MOST_SHOWN + 1];
};

/* Finds a class by name, adding it if it is new. `*class` is valid until another is added. */
static int find_class(struct classes *self, const char *name, struct class **class,
                      struct error *err)
{
    int64_t number = labels_find(&self->names, name);
    if (number == NO_CLASS) {
        if (!*name)
            return report_damaged(self->report, "table", err);
        number = self->names.class_count;
        struct class *each =
            grow(self->each, &self->capacity, number + 1, sizeof *each, "classes", err);
        if (!each)
            return ERR_RESOURCE;
        self->each = each;
        const int rc = labels_append_name(&self->names, text_of(name), err);
        if (rc)
            return rc;
        each[number] = (struct class){self->names.names[number], .place = MOST_SHOWN};
    }
    *class = &self->each[number];
    return 0;
}

static int count_classes(void *context, const union cell *cells, struct error *err)
{
    struct classes *self = context;
    if (!self->each)
        self->has_truth = *cells[FIELD_LABEL].text;
    const bool is_right = strcmp(cells[FIELD_LABEL].text, cells[FIELD_CLASS].text) == 0;
    histogram_add(&self->distances, self->has_truth && !is_right, cells[FIELD_DISTANCE].real);
    struct class *class = NULL;
    int rc = find_class(self, cells[FIELD_CLASS].text, &class, err);
    if (rc || !class)
        return rc;
    class->predicted++;
    if (!self->has_truth || (rc = find_class(self, cells[FIELD_LABEL].text, &class, err)))
        return rc;
    class->members++;
    class->right += is_right;
    return 0;
}

static int64_t place_of(const struct classes *self, const char *name)
{
    const int64_t number = labels_find(&self->names, name);
    return number == NO_CLASS ? MOST_SHOWN : self->each[number].place;
}

static int count_confusion(void *context, const union cell *cells, struct error *err)
{
    (void)err;
    struct classes *self = context;
    self->confusion[place_of(self, cells[FIELD_LABEL].text)]
                   [place_of(self, cells[FIELD_CLASS].text)]++;
    return 0;
}

/* Orders classes by false positives plus false negatives. Without true labels, that is how often a
 * class is predicted. */
static bool matters_more(const struct class *a, const struct class *b)
{
    const int order = compare64(a->members + a->predicted - 2 * a->right,
                                b->members + b->predicted - 2 * b->right);
    return order ? order > 0 : label_compare(a->name, b->name) < 0;
}

static int by_name(const void *left, const void *right)
{
    return label_compare((*(struct class *const *)left)->name,
                         (*(struct class *const *)right)->name);
}

static void choose_shown(struct classes *self)
{
    for (int64_t i = 0; i < self->names.class_count; i++) {
        int64_t at = self->shown_count;
        self->shown_count = min64(at + 1, MOST_SHOWN);
        for (; at > 0 && matters_more(&self->each[i], self->shown[at - 1]); at--)
            if (at < MOST_SHOWN)
                self->shown[at] = self->shown[at - 1];
        if (at < MOST_SHOWN)
            self->shown[at] = &self->each[i];
    }
    qsort((void *)self->shown, (size_t)self->shown_count, sizeof(struct class *), by_name);
    for (int64_t place = 0; place < self->shown_count; place++)
        self->shown[place]->place = place;
    self->places = self->shown_count + (self->names.class_count > MOST_SHOWN);
}

static void draw_confusion_row(const struct classes *self, FILE *page, int64_t row,
                               const char *name)
{
    int64_t members = 0;
    for (int64_t column = 0; column < self->places; column++)
        members += self->confusion[row][column];
    fputs("<tr><th>", page);
    page_label(page, text_of(name));
    fputs("</th>", page);
    for (int64_t column = 0; column < self->places; column++) {
        const int64_t count = self->confusion[row][column];
        if (count == 0)
            fputs("<td></td>", page);
        else if (row == MOST_SHOWN && column == MOST_SHOWN) /* the pooled classes: right or wrong */
            page_say(page, "td", "%s", grouped(count).text);
        else
            table_shaded_cell(page, (double)count / (double)members, row != column,
                              grouped(count).text);
    }
    if (row < MOST_SHOWN && members > 0)
        page_say(page, "th", "%.1f%%", 100 * (double)self->confusion[row][row] / (double)members);
    else
        fputs("<th></th>", page);
    fputs("</tr>\n", page);
}

static void draw_confusion(const struct classes *self, FILE *page)
{
    const char *headings[MOST_SHOWN + 4] = {"true \\ predicted"};
    size_t longest = 0;
    for (int64_t place = 0; place < self->places; place++) {
        headings[place + 1] = place < MOST_SHOWN
                                  ? class_names_of(&self->words, self->shown[place]->name)
                                  : "(others)";
        longest = strlen(headings[place + 1]) > longest ? strlen(headings[place + 1]) : longest;
    }
    headings[self->places + 1] = "recall";
    const bool is_dense = self->places > MOST_SPACIOUS;
    char style[32];
    snprintf(style, sizeof style, "grid%s%s", is_dense ? " dense" : "",
             longest > (is_dense ? 2 : SHORT_NAME) && self->places > 4 ? " upright" : "");
    section_begin(page, "confusion", "Confusion matrix");
    page_say(page, "p",
             "A row is a true class, and is shaded by the share of it that went to each "
             "prediction.");
    if (self->places > MOST_SHOWN)
        page_note(page,
                  "Of %s classes, only the %d that are in the most mistakes are shown. The others "
                  "are pooled.",
                  grouped(self->names.class_count).text, MOST_SHOWN);
    table_begin(page, style, headings);
    for (int64_t row = 0; row < self->places; row++)
        draw_confusion_row(self, page, row, headings[row + 1]);
    table_end(page);
    section_end(page);
}

static void draw_recalls(const struct classes *self, FILE *page)
{
    struct histogram recalls = {.is_whole = true};
    for (const struct class *class = self->each; class < self->each + self->names.class_count;
         class ++)
        if (class->members > 0)
            histogram_add(&recalls, 0, round(100 * (double)class->right / (double)class->members));
    section_begin(page, "recall", "Recall of all classes");
    histogram_draw(&recalls, page, "share of the class that is predicted rightly (%)", "classes");
    section_end(page);
}

static void draw_predictions(const struct classes *self, FILE *page)
{
    int64_t most = 1;
    for (int64_t place = 0; place < self->shown_count; place++)
        most = max64(most, self->shown[place]->predicted);
    section_begin(page, "predictions", "Predictions");
    page_say(page, "p", "The test set has no labels, so there is no accuracy.");
    if (self->places > MOST_SHOWN)
        page_note(page, "Of %s classes, only the %d that are predicted most are shown.",
                  grouped(self->names.class_count).text, MOST_SHOWN);
    table_begin(page, "list", (const char *const[]){"class", "series", "", NULL});
    for (int64_t place = 0; place < self->shown_count; place++) {
        const struct class *class = self->shown[place];
        fputs("<tr><th>", page);
        page_label(page, text_of(class_names_of(&self->words, class->name)));
        fprintf(page, "</th><td>%s</td>", grouped(class->predicted).text);
        table_bar_cell(page, (double)class->predicted / (double)most);
        fputs("</tr>\n", page);
    }
    table_end(page);
    section_end(page);
}

static int draw_scores(struct classes *self, FILE *page, struct error *err)
{
    const struct report *report = self->report;
    int rc = predictions_visit(report, HEADLINE_ROWS, CLASS_FIELDS, count_confusion, self, err);
    if (rc)
        return rc;
    draw_confusion(self, page);
    if (self->places > MOST_SHOWN)
        draw_recalls(self, page);
    if (predictions_have(report, FIELD_K))
        rc = (predictions_are_nested(report) ? draw_settings_table : draw_accuracy)(report, err);
    return rc ? rc : draw_breakdowns(report, err);
}

static void draw_distances(const struct classes *self, FILE *page)
{
    section_begin(page, "distances",
                  predictions_have(self->report, FIELD_K)
                      ? "Distance to the nearest training series"
                      : "Distance to the nearest centroid");
    if (self->has_truth)
        page_legend(page, (const char *const[]){"c0", "predicted rightly", "c1", "wrongly", NULL});
    histogram_draw(&self->distances, page, "distance", "series");
    section_end(page);
}

static int draw_classes(struct classes *self, FILE *page, struct error *err)
{
    choose_shown(self);
    if (!self->has_truth)
        draw_predictions(self, page);
    const int rc = self->has_truth ? draw_scores(self, page, err) : 0;
    if (predictions_have(self->report, FIELD_DISTANCE))
        draw_distances(self, page);
    return rc;
}

int draw_classify(const struct report *report, struct error *err)
{
    struct classes self = {.report = report};
    const unsigned fields = CLASS_FIELDS | (unsigned)predictions_have(report, FIELD_DISTANCE)
                                               << FIELD_DISTANCE;
    int rc = report_class_names(report, "train", &self.words, err);
    rc = rc ? rc : report_class_names(report, "test", &self.words, err);
    rc = rc ? rc : predictions_visit(report, HEADLINE_ROWS, fields, count_classes, &self, err);
    if (!rc)
        rc = self.each ? draw_classes(&self, report->page, err)
                       : report_damaged(report, "table", err);
    labels_free(&self.names);
    class_names_free(&self.words);
    free(self.each);
    return rc;
}
