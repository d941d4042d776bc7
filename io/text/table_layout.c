#include "io/text/table_layout.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "io/text/fields.h"

enum { SAMPLE_ROWS = 64 };

/* What the fields of one line are. */
struct census {
    int64_t fields, filled; /* `filled` ends at the last that is not empty */
    int64_t leading_empty, numbers, words;
};

struct sample {
    const struct line *rows[SAMPLE_ROWS];
    struct census census[SAMPLE_ROWS];
    int count;
    int first_data;
    const struct line *header;
};

static bool is_number(struct text field)
{
    double value = 0;
    return field_to_sample(field, '.', &value) || field_to_sample(field, ',', &value);
}

static struct census take_census(struct text line, char separator)
{
    struct census census = {0};
    while (line.begin) {
        struct text field = field_next(&line, separator);
        census.fields++;
        if (text_size(field_content(field)) > 0)
            census.filled = census.fields;
        census.leading_empty += census.filled == 0;
        if (!field_is_missing(field))
            ++*(is_number(field) ? &census.numbers : &census.words);
    }
    return census;
}

static struct text field_at(struct text line, char separator, int64_t column)
{
    struct text field = text_of("");
    for (int64_t i = 0; i <= column; i++)
        field = line.begin ? field_next(&line, separator) : text_of("");
    return field_content(field);
}

bool table_line_is_empty(struct text line, const struct table_layout *layout)
{
    /* A label may start with #, but then a series follows it. */
    if (line_is_comment(line)) {
        struct census census = take_census(line, layout->separator);
        return census.words > 1 || census.numbers == 0 ||
               (layout->columns && census.fields < layout->columns);
    }
    while (line.begin)
        if (text_size(field_content(field_next(&line, layout->separator))) > 0)
            return false;
    return true;
}

/* The separator that leaves the most numbers and the fewest words. */
static void choose_separator(const struct line *lines, int64_t count, struct table_layout *layout,
                             struct dataset *dataset)
{
    static const struct {
        char separator;
        const char *name;
    } choices[] = {
        {'\t', "tabs"}, {';', "semicolons"}, {',', "commas"}, {'|', "bars"}, {BLANKS, "blanks"}};
    int64_t best_score = INT64_MIN;
    int best = 0;
    for (int i = 0; i < COUNT_OF(choices); i++) {
        int64_t score = 0;
        for (int64_t row = 0; row < count; row += 1 + count / SAMPLE_ROWS) {
            struct census census = take_census(lines[row].text, choices[i].separator);
            if (census.numbers > 0)
                score += 2 * census.numbers - census.words;
        }
        if (score > best_score) {
            best_score = score;
            best = i;
        }
    }
    layout->separator = choices[best].separator;
    dataset_explain(dataset, "separated by %s", choices[best].name);
}

/* The commonest number of fields; of equally common ones the largest, as a cut row is shorter. */
static int64_t usual_fields(const struct sample *sample)
{
    int64_t usual = 0;
    int most = 0;
    for (int i = 0; i < sample->count; i++) {
        int votes = 0;
        for (int j = 0; j < sample->count; j++)
            votes += sample->census[j].fields == sample->census[i].fields &&
                     sample->census[j].numbers > 0;
        if (votes > most || (votes == most && sample->census[i].fields > usual)) {
            most = votes;
            usual = sample->census[i].fields;
        }
    }
    return usual;
}

/* A row of full width with any number in it is data, so that its faults are reported and the row
 * is not lost. */
static bool is_prose(const struct census *census, int64_t fields)
{
    if (census->numbers == 0)
        return census->words > 0 && (census->words > 1 || census->filled < fields || fields < 3);
    if (census->fields == fields && census->filled >= fields - 1)
        return false;
    return census->words > census->numbers ||
           (census->words > 0 && census->numbers < 4 && census->fields != fields);
}

bool table_names_a_label(struct text name)
{
    static const char *const names[] = {"label", "labels", "class", "target", "y", "classlabel"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (text_is(name, names[i]))
            return true;
    return false;
}

/* Whether a line's numbers count up by one from 0 or 1, as column names often do. */
static bool counts_up(struct text line, char separator)
{
    double value = 0, next = -1;
    int64_t counted = 0;
    while (line.begin) {
        if (!field_to_sample(field_next(&line, separator), '.', &value) || isnan(value))
            continue;
        if (counted++ == 0 ? value != 0 && value != 1 : value != next)
            return false;
        next = value + 1;
    }
    return counted >= 3;
}

static bool has_fractions(const struct line *line, char separator)
{
    return memchr(line->text.begin, '.', text_size(line->text)) ||
           (separator != ',' && memchr(line->text.begin, ',', text_size(line->text)));
}

static bool has_label_name(struct text line, char separator)
{
    while (line.begin)
        if (table_names_a_label(field_content(field_next(&line, separator))))
            return true;
    return false;
}

/* Decides whether the first line that looks like data is a header whose names are numbers. */
static int is_numbered_header(const struct sample *sample, char separator, bool *is_header,
                              struct error *err)
{
    int first = sample->first_data;
    *is_header = false;
    if (first + 1 >= sample->count)
        return 0;
    const struct line *line = sample->rows[first];
    const struct census *own = &sample->census[first], *next = own + 1;
    *is_header = own->words > next->words && has_label_name(line->text, separator);
    if (*is_header || !counts_up(line->text, separator) || has_fractions(line, separator))
        return 0;
    *is_header = own->words > next->words || own->leading_empty > next->leading_empty ||
                 has_label_name(line->text, separator);
    if (*is_header || !has_fractions(sample->rows[first + 1], separator))
        return 0;
    return fail(err, ERR_INPUT,
                "line %" PRId64 " counts up by one, so it may be a header or a series; say which "
                "with --header yes or --header no",
                sample->rows[first]->number);
}

static int find_data(struct sample *sample, const struct read_options *options, char separator,
                     struct error *err)
{
    int64_t fields = usual_fields(sample);
    while (options->header != ANSWER_NO && sample->first_data < sample->count &&
           is_prose(&sample->census[sample->first_data], fields)) {
        if (!sample->header && sample->census[sample->first_data].filled >= max64(fields - 1, 2))
            sample->header = sample->rows[sample->first_data];
        sample->first_data++;
    }
    bool numbered = options->header == ANSWER_YES && !sample->header;
    int rc = 0;
    if (options->header == ANSWER_DETECT && !sample->header)
        rc = is_numbered_header(sample, separator, &numbered, err);
    if (numbered && sample->first_data < sample->count)
        sample->header = sample->rows[sample->first_data++];
    if (!rc && sample->first_data == sample->count)
        rc = fail(err, ERR_INPUT,
                  "has no rows of numbers; expected a label and the samples of one series on each "
                  "line, or another of the formats that 'warpkin info --help' lists");
    return rc;
}

/* Whether "1,234" could as well be a thousand and more. */
static bool could_group_thousands(struct text field)
{
    if (*field.begin == '-' || *field.begin == '+')
        field.begin++;
    struct text whole = text_split(&field, ',');
    return field.begin && text_size(field) == 3 && text_size(whole) >= 1 && text_size(whole) <= 3 &&
           *whole.begin != '0';
}

static int choose_decimal_mark(const struct sample *sample, const struct read_options *options,
                               struct table_layout *layout, struct error *err)
{
    layout->decimal_mark = options->decimal == DECIMAL_COMMA ? ',' : '.';
    struct text doubtful = {0};
    int64_t doubtful_line = 0, commas = 0, points = 0;
    for (int i = sample->first_data; i < sample->count && options->decimal == DECIMAL_DETECT; i++) {
        for (struct text rest = sample->rows[i]->text; rest.begin;) {
            struct text field = field_content(field_next(&rest, layout->separator));
            double value = 0;
            bool as_point = field_to_sample(field, '.', &value);
            bool as_comma = field_to_sample(field, ',', &value);
            points += as_point && !as_comma;
            if (as_point || !as_comma)
                continue;
            if (layout->separator == ';' || !could_group_thousands(field)) {
                commas++;
            } else if (!doubtful.begin) {
                doubtful = field;
                doubtful_line = sample->rows[i]->number;
            }
        }
    }
    if (commas > points)
        layout->decimal_mark = ',';
    else if (doubtful.begin && !points)
        return fail(err, ERR_INPUT,
                    "line %" PRId64 ": '%.*s' may have a decimal comma or a thousands separator; "
                    "use --decimal comma, or save the numbers without separators",
                    doubtful_line, TEXT_EXCERPT(doubtful));
    return 0;
}

/* pandas and R write row names in a first column whose own name is empty, or left out. */
static int64_t measure_columns(const struct sample *sample, struct table_layout *layout,
                               struct dataset *dataset)
{
    int64_t filled = 0, fields = usual_fields(sample), unnamed = 0;
    layout->skipped = fields;
    for (int i = sample->first_data; i < sample->count; i++) {
        if (sample->census[i].fields == fields)
            filled = max64(filled, sample->census[i].filled);
        layout->skipped = min64(layout->skipped, sample->census[i].leading_empty);
    }
    layout->columns = fields;
    layout->label_column = filled - 1;
    if (!sample->header)
        return 0;
    struct census names = take_census(sample->header->text, layout->separator);
    struct text first = field_at(sample->header->text, layout->separator, layout->skipped);
    unnamed = names.fields == fields - 1 && filled == fields && *sample->header->text.begin == '"';
    if (unnamed || text_size(first) == 0 || text_is(first, "Unnamed: 0")) {
        layout->skipped++;
        dataset_explain(dataset, "row names ignored");
    }
    return unnamed;
}

/* The column whose name in the header is `wanted`, or with NULL one that is named like a label. */
static int64_t named_column(const struct sample *sample, char separator, const char *wanted)
{
    struct text rest = sample->header ? sample->header->text : (struct text){0};
    for (int64_t column = 0; rest.begin; column++) {
        struct text name = field_content(field_next(&rest, separator));
        if (wanted ? text_is(name, wanted) : table_names_a_label(name))
            return column;
    }
    return NO_COLUMN;
}

static int choose_label(const struct sample *sample, const struct read_options *options,
                        struct table_layout *layout, struct dataset *dataset, struct error *err)
{
    int64_t shift = measure_columns(sample, layout, dataset);
    const char *wanted = options->labels ? options->labels : "first";
    if (labels_option_is_none(options)) {
        layout->label_column = NO_COLUMN;
        dataset_explain(dataset, "no label column");
        return 0;
    }
    if (strcmp(wanted, "first") == 0) {
        layout->label_column = layout->skipped;
    } else if (strcmp(wanted, "last") != 0) {
        layout->label_column = named_column(sample, layout->separator, wanted);
        if (layout->label_column == NO_COLUMN)
            return fail(err, ERR_INPUT,
                        "has no column named '%s'; give --labels first, last, none or a name in "
                        "its header",
                        wanted);
        layout->label_column += shift;
    }
    dataset->has_labels = true;
    dataset_explain(dataset, "label in column %" PRId64, layout->label_column + 1);
    int64_t likely = named_column(sample, layout->separator, NULL);
    if (!options->labels && sample->header && likely != NO_COLUMN &&
        likely + shift != layout->label_column) {
        struct text name = field_at(sample->header->text, layout->separator, likely);
        dataset_warn(dataset,
                     "labels were taken from the first column, though another is named '%.*s'; "
                     "--labels %.*s chooses that",
                     TEXT_EXCERPT(name), TEXT_EXCERPT(name));
    }
    return 0;
}

int table_layout_detect(const struct line *lines, int64_t count, const struct read_options *options,
                        struct table_layout *layout, struct dataset *dataset, struct error *err)
{
    *layout = (struct table_layout){0};
    choose_separator(lines, count, layout, dataset);
    struct sample sample = {0};
    for (int64_t i = 0; i < count && sample.count < SAMPLE_ROWS; i++) {
        if (table_line_is_empty(lines[i].text, layout))
            continue;
        sample.rows[sample.count] = &lines[i];
        sample.census[sample.count++] = take_census(lines[i].text, layout->separator);
    }
    int rc = find_data(&sample, options, layout->separator, err);
    rc = rc ? rc : choose_decimal_mark(&sample, options, layout, err);
    if (rc)
        return rc;
    layout->first_row = sample.rows[sample.first_data] - lines;
    if (layout->decimal_mark == ',')
        dataset_explain(dataset, "decimal commas");
    if (sample.header)
        dataset_explain(dataset, "header on line %" PRId64, sample.header->number);
    if (sample.first_data > (sample.header != NULL))
        dataset_explain(dataset, "text above line %" PRId64 " ignored",
                        lines[layout->first_row].number);
    return choose_label(&sample, options, layout, dataset, err);
}
