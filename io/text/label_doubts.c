#include "io/text/label_doubts.h"

#include <math.h>

#include "core/number.h"

/* Warns if the labels look like samples or row names: fractions, or nearly all different. */
static void warn_of_odd_labels(struct dataset *dataset)
{
    const struct labels *labels = &dataset->labels;
    const char *reason = NULL;
    if (labels->count >= 10 && labels->class_count > labels->count / 10 * 9)
        reason = "nearly all its values differ";
    for (int64_t i = 0; i < labels->class_count; i++) {
        double value = 0;
        if (number_parse(text_of(labels->names[i]), &value) && value != floor(value))
            reason = "it holds fractions";
    }
    if (reason)
        dataset_warn(dataset,
                     "labels were taken from the first column, but %s; say where they are with "
                     "--labels first, last, none or a column's name",
                     reason);
}

/* Whether a series' label is a word that no other series has, and moreover names a total, or is the
 * only word among numbers, or the other labels form large classes. */
static bool stands_out(const struct labels *labels, int64_t series)
{
    double value = 0;
    int64_t alike = 0, words = 0;
    for (int64_t i = 0; i < labels->count; i++)
        alike += labels->classes[i] == labels->classes[series];
    for (int64_t i = 0; i < labels->class_count; i++)
        words += !number_parse(text_of(labels->names[i]), &value);
    bool is_word = !number_parse(text_of(labels_name_of(labels, series)), &value);
    const struct text name = text_of(labels_name_of(labels, series));
    const bool names_a_total = text_is(name, "total") || text_is(name, "sum") ||
                               text_is(name, "mean") || text_is(name, "average");
    return alike == 1 && is_word && labels->count > 2 &&
           (names_a_total || words == 1 || labels->count >= 3 * labels->class_count);
}

/* Warns if the first or last row has an unusual label, which suggests a header or a row of
 * totals. */
static void warn_of_odd_ends(struct dataset *dataset, const struct read_options *options)
{
    const struct labels *labels = &dataset->labels;
    if (labels->count > 0 && options->header != ANSWER_NO && stands_out(labels, 0))
        dataset_warn(dataset,
                     "the first row that was read has a label of its own, '%.40s'; if it is no "
                     "series, pass over it with --skip-lines",
                     labels_name_of(labels, 0));
    if (labels->count == dataset->shape.count && labels->count > 0 &&
        stands_out(labels, labels->count - 1))
        dataset_warn(dataset,
                     "the last row has a label of its own, '%.40s'; if it holds totals, remove it",
                     labels_name_of(labels, labels->count - 1));
}

void table_warn_of_labels(const struct read_options *options, struct dataset *dataset)
{
    if (!options->labels && !options->wants_targets)
        warn_of_odd_labels(dataset);
    warn_of_odd_ends(dataset, options);
}
