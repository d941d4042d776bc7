#include "core/metric_text.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>

#include "core/memory.h"
#include "core/number.h"

static const char *const cost_names[] = {"absolute", "squared"};

static double *value_of(struct metric_parameters *parameters, const struct metric_key *key)
{
    return (double *)((char *)parameters + key->field);
}

static int count_keys(const struct metric_traits *traits)
{
    int count = 0;
    while (count < MOST_KEYS && traits->keys[count].name)
        count++;
    return count;
}

static int refuse_name(struct error *err)
{
    char list[256] = "";
    for (int kind = 0; kind < METRIC_KINDS; kind++)
        if (kind <= METRIC_ED_I || !text_ends_with(text_of(metric_name(kind)), "-i"))
            text_append(list, sizeof list, ", ", metric_name(kind));
    return fail(err, ERR_USAGE, "expected %s, or NAME-i for a path in each channel", list);
}

static int refuse_key(const struct metric_traits *traits, struct text key, struct error *err)
{
    char list[64] = "";
    for (int i = 0; i < count_keys(traits); i++)
        text_append(list, sizeof list, ", ", traits->keys[i].name);
    if (traits->has_cost_key)
        text_append(list, sizeof list, ", ", "cost");
    if (!*list)
        return fail(err, ERR_USAGE, "%s has no parameters; write only its name", traits->name);
    return fail(err, ERR_USAGE, "%s has no parameter '%.*s'; write key=value with a key among: %s",
                traits->name, TEXT_EXCERPT(key), list);
}

/* Takes one key=value. `seen` has a bit for each key so far, with `cost` as key MOST_KEYS. */
static int take_setting(struct text value, struct metric *metric, unsigned *seen, struct error *err)
{
    const struct metric_traits *traits = metric_traits(metric);
    const struct text name = text_trim(text_split(&value, '='));
    int index = traits->has_cost_key && text_is(name, "cost") ? MOST_KEYS : -1;
    for (int i = 0; i < count_keys(traits); i++)
        index = text_is(name, traits->keys[i].name) ? i : index;
    if (index < 0)
        return refuse_key(traits, name, err);
    if (*seen & 1U << index)
        return fail(err, ERR_USAGE, "%.*s is given twice; keep one", TEXT_EXCERPT(name));
    *seen |= 1U << index;
    value = value.begin ? text_trim(value) : text_of("");
    if (index == MOST_KEYS) {
        metric->parameters.squares_cost = text_is(value, cost_names[true]);
        return text_is(value, cost_names[metric->parameters.squares_cost])
                   ? 0
                   : fail(err, ERR_USAGE, "expected cost=absolute or cost=squared");
    }
    const struct metric_key *key = &traits->keys[index];
    double number = NAN;
    if (!number_parse(value, &number) || !(number >= key->least && number <= LARGEST_PARAMETER))
        return fail(err, ERR_USAGE, "expected %s=NUMBER, from %g to %g", key->name, key->least,
                    LARGEST_PARAMETER);
    *value_of(&metric->parameters, key) = number + 0; /* turns -0 into 0 */
    return 0;
}

int metric_parse_tunable(const char *text, struct metric *metric, bool *is_auto, struct error *err)
{
    struct text settings = text_of(text);
    const struct text name = text_split(&settings, ':');
    int kind = 0;
    while (kind < METRIC_KINDS && !text_is(name, metric_name(kind)))
        kind++;
    if (kind == METRIC_KINDS)
        return refuse_name(err);
    metric->kind = (enum metric_kind)kind;
    metric->parameters = (struct metric_parameters){0};
    const struct metric_traits *traits = metric_traits(metric);
    for (int i = 0; i < count_keys(traits); i++)
        *value_of(&metric->parameters, &traits->keys[i]) = traits->keys[i].usual;
    int rc = 0;
    unsigned seen = 0;
    for (*is_auto = false; settings.begin && !rc;) {
        const struct text setting = text_split(&settings, ',');
        if (text_is(text_trim(setting), "auto"))
            *is_auto = true;
        else
            rc = take_setting(setting, metric, &seen, err);
    }
    if (!rc && *is_auto && !traits->warps)
        return fail(err, ERR_USAGE, "%s has nothing to tune; write only its name", traits->name);
    if (!rc && *is_auto && seen % (1U << MOST_KEYS) != 0)
        return fail(err, ERR_USAGE, "auto chooses every number; drop it, or the others");
    return rc;
}

int metric_parse(const char *text, struct metric *metric, struct error *err)
{
    bool is_auto = false;
    const int rc = metric_parse_tunable(text, metric, &is_auto, err);
    return rc || !is_auto ? rc : fail(err, ERR_USAGE, "expected a value for each parameter");
}

int metric_parse_slope(const char *text, int *slope, struct error *err)
{
    double number = NAN;
    if (!number_parse(text_of(text), &number) ||
        round(number * SLOPE_UNIT) / SLOPE_UNIT != number || number < 1 ||
        number * SLOPE_UNIT > STEEPEST_SLOPE)
        return fail(err, ERR_USAGE, "expected a number from 1 to %d with at most two decimals",
                    STEEPEST_SLOPE / SLOPE_UNIT);
    *slope = (int)round(number * SLOPE_UNIT);
    return 0;
}

const char *metric_text(const struct metric *metric, char text[METRIC_TEXT_SIZE])
{
    const struct metric_traits *traits = metric_traits(metric);
    struct metric_parameters parameters = metric->parameters;
    int used = snprintf(text, METRIC_TEXT_SIZE, "%s", traits->name);
    for (int i = 0; i < count_keys(traits); i++) {
        char digits[NUMBER_TEXT_SIZE];
        const double value = *value_of(&parameters, &traits->keys[i]);
        if (!isnan(value))
            used += snprintf(text + used, (size_t)(METRIC_TEXT_SIZE - used), "%c%s=%s",
                             i ? ',' : ':', traits->keys[i].name, number_text(value, digits));
    }
    if (traits->has_cost_key)
        snprintf(text + used, (size_t)(METRIC_TEXT_SIZE - used), ",cost=%s",
                 cost_names[parameters.squares_cost]);
    return text;
}
