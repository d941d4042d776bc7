/* The .ts format of the UEA and UCR archives: channels separated by colons, then the label. */
#include <inttypes.h>
#include <string.h>

#include "core/number.h"
#include "io/format.h"
#include "io/text/fields.h"
#include "io/text/records.h"

struct ts_dialect {
    struct dialect base;
    bool labelled, stamped, equal_length, univariate, labels_stated, has_targets;
    int64_t channels, length; /* as the header states them, or 0 */
};

/* Takes the label off the end of a line. */
static struct text split_label(const struct ts_dialect *self, struct text *line)
{
    const char *colon = self->labelled ? memrchr(line->begin, ':', text_size(*line)) : NULL;
    if (!colon)
        return (struct text){0};
    struct text label = text_trim((struct text){colon + 1, line->end});
    line->end = colon;
    return label;
}

/* Like text_split, but a time stamp in brackets may hold the separator. */
static struct text next_piece(const struct ts_dialect *self, struct text *rest, char separator)
{
    if (!self->stamped)
        return text_split(rest, separator);
    const char *c = rest->begin;
    for (bool inside = false; c < rest->end && (inside || *c != separator); c++)
        inside = *c == '(' || (inside && *c != ')');
    struct text piece = {rest->begin, c};
    rest->begin = c < rest->end ? c + 1 : NULL;
    return piece;
}

/* Takes the next "(time,value)" and returns the value. Times are ignored: samples are used in the
 * order given. */
static struct text next_stamped(const struct ts_dialect *self, struct text *channel)
{
    struct text sample = text_trim(next_piece(self, channel, ','));
    const char *comma = memrchr(sample.begin, ',', text_size(sample));
    if (!comma || sample.end[-1] != ')')
        return sample;
    return text_trim((struct text){comma + 1, sample.end - 1});
}

static int differs(const char *what, int64_t found, const char *source, int64_t expected,
                   struct error *err)
{
    return fail(err, ERR_INPUT, "has %" PRId64 " %s, but %s %" PRId64 "; correct one or the other",
                found, what, source, expected);
}

static bool ts_is_empty(const struct dialect *dialect, struct text line)
{
    (void)dialect;
    return line_is_comment(line);
}

static int64_t count_samples(const struct ts_dialect *self, struct text channel, int64_t *present)
{
    if (!self->stamped)
        return fields_count(channel, ',', present);
    int64_t count = 0;
    for (; channel.begin; count++)
        if (!field_is_missing(next_stamped(self, &channel)))
            *present = count + 1;
    return count;
}

static int parse_stamped(const struct ts_dialect *self, struct text text, int64_t channel,
                         int64_t count, double *values, struct error *err)
{
    for (int64_t t = 0; t < count; t++) {
        struct text sample = text.begin ? next_stamped(self, &text) : text_of("");
        if (!field_to_sample(sample, '.', &values[t]))
            return field_is_no_sample(sample, channel, t, err);
    }
    return 0;
}

static int ts_measure(const struct dialect *dialect, struct text line, struct record *record,
                      struct error *err)
{
    const struct ts_dialect *self = (const struct ts_dialect *)dialect;
    record->label = split_label(self, &line);
    if (self->labelled && !record->label.begin)
        return fail(err, ERR_INPUT, "has no ':' before a label; add one");
    int64_t written = 0;
    for (; line.begin; record->channels++) {
        int64_t present = 0, count = count_samples(self, next_piece(self, &line, ':'), &present);
        record->length = max64(record->length, self->equal_length ? count : present);
        if (record->channels > 0 && count != written)
            return fail(err, ERR_INPUT,
                        "has channels of different lengths, with %" PRId64
                        " values in one and %" PRId64
                        " in the first; resample them to one length, or pad the shorter with ? and "
                        "use --missing interpolate",
                        count, written);
        written = count;
    }
    int64_t channels = self->channels ? self->channels : self->univariate;
    if (channels && record->channels != channels)
        return differs("channels", record->channels, "the header says", channels, err);
    if (self->equal_length && self->length && written != self->length)
        return differs("values in a channel", written, "@seriesLength is", self->length, err);
    return 0;
}

static int ts_parse(const struct dialect *dialect, struct text line, const struct record *record,
                    double *values, struct error *err)
{
    const struct ts_dialect *self = (const struct ts_dialect *)dialect;
    (void)split_label(self, &line);
    int rc = 0;
    for (int64_t c = 0; c < record->channels && !rc; c++, values += record->length) {
        struct text channel = line.begin ? next_piece(self, &line, ':') : line;
        rc = self->stamped ? parse_stamped(self, channel, c, record->length, values, err)
                           : fields_parse_channel(channel, c, record->length, values, err);
    }
    return rc;
}

static int take_flag(struct text keyword, struct text *rest, bool *flag, struct error *err)
{
    struct text word = field_next(rest, BLANKS);
    *flag = text_is(word, "true");
    if (*flag || text_is(word, "false"))
        return 0;
    return fail(err, ERR_INPUT, "%.*s is followed by '%.*s'; write true or false",
                TEXT_EXCERPT(keyword), TEXT_EXCERPT(word));
}

static int take_size(struct text keyword, struct text rest, int64_t *size, struct error *err)
{
    if (number_parse_count(rest, size))
        return 0;
    return fail(err, ERR_INPUT, "%.*s is followed by '%.*s'; write a whole number",
                TEXT_EXCERPT(keyword), TEXT_EXCERPT(rest));
}

static int take_keyword(void *dialect, struct text keyword, struct text rest, struct error *err)
{
    struct ts_dialect *self = dialect;
    if (text_is(keyword, "@timestamps"))
        return take_flag(keyword, &rest, &self->stamped, err);
    if (text_is(keyword, "@equallength"))
        return take_flag(keyword, &rest, &self->equal_length, err);
    if (text_is(keyword, "@univariate"))
        return take_flag(keyword, &rest, &self->univariate, err);
    if (text_is(keyword, "@dimensions") || text_is(keyword, "@dimension"))
        return take_size(keyword, rest, &self->channels, err);
    if (text_is(keyword, "@serieslength"))
        return take_size(keyword, rest, &self->length, err);
    if (!text_is(keyword, "@classlabel") && !text_is(keyword, "@targetlabel"))
        return 0;
    bool labelled = false;
    int rc = take_flag(keyword, &rest, &labelled, err);
    self->labelled |= labelled;
    self->has_targets |= labelled && text_is(keyword, "@targetlabel");
    self->labels_stated = true;
    while (!rc && labelled && rest.begin)
        rc = field_append_label(&self->base.declared, field_next(&rest, BLANKS), '.', err);
    return rc;
}

static int ts_header(struct lines *lines, const struct read_options *options,
                     struct dialect *dialect, struct dataset *dataset, struct error *err)
{
    struct ts_dialect *self = (struct ts_dialect *)dialect;
    *dialect = (struct dialect){
        .is_empty = ts_is_empty, .measure = ts_measure, .parse = ts_parse, .decimal_mark = '.'};
    struct error stray = {0};
    int rc = records_read_keywords(lines, take_keyword, self, &stray, err);
    /* Without labels the rows also form a plain table, above which any text is allowed. */
    if (!rc && *stray.message && self->labelled)
        rc = fail(err, ERR_INPUT, "%s", stray.message);
    else if (*stray.message)
        dataset_warn_also(dataset, "%s", stray.message);
    if (!rc && !self->labels_stated)
        rc = fail(err, ERR_INPUT,
                  "the header does not say whether series end in a label; add '@classLabel true' "
                  "or '@classLabel false'");
    dataset->has_labels = self->labelled;
    dataset_explain(dataset, self->labelled ? "label last" : "no labels");
    if (self->has_targets && options->wants_labels && !options->wants_targets &&
        !labels_option_is_none(options))
        dataset_warn(dataset,
                     "its labels are regression targets (@targetLabel), and each distinct "
                     "value is taken as a class; to predict them, use the regress command");
    if (self->stamped)
        dataset_explain(dataset, "time stamps ignored");
    return rc;
}

static bool ts_recognise(const struct probe *probe)
{
    static const char *const keywords[] = {
        "@problemname", "@timestamps",   "@missing",    "@univariate",  "@dimensions", "@dimension",
        "@equallength", "@serieslength", "@classlabel", "@targetlabel", NULL};
    return records_start_with(probe->path, keywords);
}

static int ts_open(const struct probe *probe, const struct read_options *options,
                   struct dataset *dataset, struct error *err)
{
    return records_open(probe->path, options, ts_header, sizeof(struct ts_dialect), dataset, err);
}

const struct format format_ts = {"ts", ts_recognise, .open = ts_open};
