#include "cmd/values.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "cmd/options.h"
#include "core/memory.h"
#include "core/metric_text.h"
#include "core/number.h"
#include "io/output/result.h"

enum { MOST_THREADS = 1024, MOST_PERCENT_DECIMALS = 7, MOST_EXCLUSION_PERCENT = 1000 };

static int expect(bool holds, const char *what, struct error *err)
{
    return holds ? 0 : fail(err, ERR_USAGE, "expected %s", what);
}

int read_text(const char *text, void *into, struct error *err)
{
    *(const char **)into = text;
    return expect(*text, "a name", err);
}

int read_result_path(const char *text, void *into, struct error *err)
{
    *(const char **)into = text;
    return expect(result_path_is_valid(text),
                  "a name that ends in .csv or .h5, or - for standard output", err);
}

int read_match_path(const char *text, void *into, struct error *err)
{
    *(const char **)into = text;
    return expect(result_path_is_valid(text) || path_is_paf(text),
                  "a name that ends in .csv, .h5 or .paf, or - for standard output", err);
}

int read_store_path(const char *text, void *into, struct error *err)
{
    *(const char **)into = text;
    return expect(path_is_hdf5(text), "a name that ends in .h5", err);
}

int read_whole(const char *text, void *into, struct error *err)
{
    return expect(number_parse_count(text_of(text), into), "a whole number, 0 or more", err);
}

static bool parse_positive(struct text text, int64_t *value)
{
    return text.begin && number_parse_count(text_trim(text), value) && *value > 0;
}

int read_positive(const char *text, void *into, struct error *err)
{
    return expect(parse_positive(text_of(text), into), "a whole number, 1 or more", err);
}

int read_positive_or_auto(const char *text, void *into, struct error *err)
{
    *(int64_t *)into = 0;
    return expect(text_is(text_of(text), "auto") || parse_positive(text_of(text), into),
                  "a whole number, 1 or more, or auto", err);
}

int read_threads(const char *text, void *into, struct error *err)
{
    return expect(parse_positive(text_of(text), into) && *(int64_t *)into <= MOST_THREADS,
                  "a whole number from 1 to 1024", err);
}

static bool parse_amount(struct text text, double *value)
{
    return number_parse(text, value) && *value >= 0 && isfinite(*value);
}

int read_seconds(const char *text, void *into, struct error *err)
{
    return expect(parse_amount(text_of(text), into), "a number of seconds", err);
}

int read_bytes(const char *text, void *into, struct error *err)
{
    static const char units[] = "KMGT";
    const char *end = text + strspn(text, "0123456789."),
               *unit = *end ? strchr(units, toupper(*end)) : NULL;
    const struct text rest = text_of(unit ? end + 1 : end);
    double *bytes = into;
    const bool is_size = parse_amount((struct text){text, end}, bytes) && *bytes > 0 && unit &&
                         (text_is(rest, "") || text_is(rest, "B") || text_is(rest, "iB"));
    *bytes = ldexp(*bytes, is_size ? 10 * (int)(unit - units + 1) : 0);
    return expect(is_size, "a size with its unit, such as 800M or 16G", err);
}

int read_amount(const char *text, void *into, struct error *err)
{
    return expect(parse_amount(text_of(text), into), "a number, 0 or more", err);
}

int read_share(const char *text, void *into, struct error *err)
{
    double *share = into;
    return expect(parse_amount(text_of(text), share) && *share > 0 && *share <= 1,
                  "a number above 0 and up to 1, such as 0.05", err);
}

int read_any_share(const char *text, void *into, struct error *err)
{
    double *share = into;
    return expect(parse_amount(text_of(text), share) && *share <= 1, "a number from 0 to 1", err);
}

int read_weights(const char *text, void *into, struct error *err)
{
    struct weights *weights = into;
    bool valid = true, has_effect = false;
    weights->count = 0;
    for (struct text rest = text_of(text); rest.begin && valid; weights->count++) {
        double *weight = &weights->each[weights->count];
        valid = weights->count < MOST_WEIGHTS &&
                parse_amount(text_trim(text_split(&rest, ',')), weight);
        has_effect |= valid && *weight > 0;
    }
    return expect(valid && has_effect, "up to 256 numbers, 0 or more and not all 0, such as 1,0.5",
                  err);
}

int read_one_count(const char *text, void *into, struct error *err)
{
    struct counts *list = into;
    list->count = 1;
    return read_positive(text, list->values, err);
}

int read_count_list(const char *text, void *into, struct error *err)
{
    struct counts *list = into;
    const bool automatic = text_is(text_of(text), "auto");
    *list = (struct counts){{1}, automatic, automatic};
    for (struct text rest = text_of(text); rest.begin && !automatic;) {
        int64_t value = 0;
        if (list->count == MAX_LIST || !parse_positive(text_split(&rest, ','), &value))
            return expect(false, "auto, or up to 256 whole numbers, 1 or more, such as 1,3,5", err);
        for (int i = 0; i < list->count; i++)
            if (list->values[i] == value)
                return expect(false, "each number once", err);
        list->values[list->count++] = value;
    }
    return 0;
}

int read_size_pairs(const char *text, void *into, struct error *err)
{
    struct counts *list = into;
    list->count = 0;
    for (struct text rest = text_of(text); rest.begin; list->count += 2) {
        struct text second = text_split(&rest, ','), first = text_split(&second, 'x');
        if (list->count == MAX_LIST || !parse_positive(first, &list->values[list->count]) ||
            !parse_positive(second, &list->values[list->count + 1]))
            return expect(false, "sizes such as 3x152", err);
    }
    return 0;
}

int read_size_pair(const char *text, void *into, struct error *err)
{
    int rc = read_size_pairs(text, into, err);
    return rc ? rc : expect(((struct counts *)into)->count == 2, "one size, such as 278x100", err);
}

/* Kept as a fraction of integers, so that 29% of 100 is 29, which 0.29 x 100 is not. */
static bool parse_percentage(struct text text, int64_t most, int64_t *amount, int64_t *per)
{
    if (!text_ends_with(text, "%"))
        return false;
    struct text decimals = {text.begin, text.end - 1}, whole = text_split(&decimals, '.');
    if (!number_parse_count(whole, amount) || *amount > most)
        return false;
    *per = 100;
    if (!decimals.begin)
        return true;
    int64_t fraction = 0;
    if (text_size(decimals) > MOST_PERCENT_DECIMALS || !number_parse_count(decimals, &fraction))
        return false;
    for (size_t i = 0; i < text_size(decimals); i++) {
        *amount *= 10;
        *per *= 10;
    }
    *amount += fraction;
    return *amount <= *per / 100 * most;
}

static bool parse_radius(struct text given, struct radius_request *radius)
{
    *radius = (struct radius_request){.given = !text_is(given, "none")};
    return !radius->given || number_parse_count(given, &radius->amount) ||
           parse_percentage(given, 100, &radius->amount, &radius->per);
}

int read_radius(const char *text, void *into, struct error *err)
{
    struct radii_request *radii = into;
    radii->count = 1;
    return expect(parse_radius(text_of(text), radii->each),
                  "a number of samples such as 15, a share of the length such as 10%, or none",
                  err);
}

int read_radii(const char *text, void *into, struct error *err)
{
    struct radii_request *radii = into;
    *radii = (struct radii_request){.automatic = text_is(text_of(text), "auto")};
    for (struct text rest = text_of(text); rest.begin && !radii->automatic;)
        if (radii->count == MAX_LIST ||
            !parse_radius(text_trim(text_split(&rest, ',')), &radii->each[radii->count++]))
            return expect(false,
                          "auto, or up to 256 radii such as 15, 10% or none, with commas between",
                          err);
    return 0;
}

int read_exclusion(const char *text, void *into, struct error *err)
{
    struct exclusion *zone = into;
    *zone = (struct exclusion){.is_given = true};
    return expect(
        number_parse_count(text_of(text), &zone->amount) ||
            parse_percentage(text_of(text), MOST_EXCLUSION_PERCENT, &zone->amount, &zone->per),
        "a number of samples such as 75, or a share of the length such as 25%, up to 1000%", err);
}

int read_folds(const char *text, void *into, struct error *err)
{
    int64_t *folds = into;
    *folds = LEAVE_ONE_OUT;
    return expect(text_is(text_of(text), "loo") ||
                      (parse_positive(text_of(text), folds) && *folds >= 2),
                  "a whole number, 2 or more, or loo", err);
}

int read_shuffle(const char *text, void *into, struct error *err)
{
    struct split *split = into;
    int64_t seed = 0;
    int rc = read_whole(text, &seed, err);
    split->shuffles = true;
    split->seed = (uint64_t)seed;
    return rc;
}

int read_axes(const char *text, void *into, struct error *err)
{
    static const char *const names[][2] = {
        {"series", "s"}, {"channel", "c"}, {"channels", "c"}, {"time", "t"}, {"length", "t"}};
    char *roles = memset(into, 0, AXES_SIZE);
    int count = 0;
    for (struct text rest = text_of(text); rest.begin; count++) {
        struct text word = text_trim(text_split(&rest, ','));
        char role = 0;
        for (int i = 0; i < COUNT_OF(names); i++)
            if (text_is(word, names[i][0]))
                role = *names[i][1];
        if (!role || count == AXES_SIZE - 1 || (role == 's' && strchr(roles, 's')))
            return expect(
                false, "series (once), channel or time for each axis, such as series,time,channel",
                err);
        roles[count] = role;
    }
    return 0;
}

int read_name_list(const char *text, void *into, struct error *err)
{
    bool valid = true;
    for (struct text rest = text_of(text); rest.begin;)
        valid &= text_size(text_trim(text_split(&rest, ','))) > 0;
    *(const char **)into = text;
    return expect(valid, "names with commas between", err);
}

int read_epoch_window(const char *text, void *into, struct error *err)
{
    struct epoch_window *window = into;
    struct text to = text_of(text), from = text_split(&to, ':');
    return expect(to.begin && number_parse(text_trim(from), &window->from) &&
                      number_parse(text_trim(to), &window->to) && window->from < window->to &&
                      isfinite(window->to - window->from),
                  "two times in seconds, the earlier first, such as -0.2:0.8", err);
}

int read_windows(const char *text, void *into, struct error *err)
{
    struct window_options *windows = into;
    struct text stride = text_of(text), length = text_split(&stride, ':');
    return expect(parse_positive(length, &windows->length) &&
                      parse_positive(stride.begin ? stride : length, &windows->stride) &&
                      windows->length <= MAX_LENGTH && windows->stride <= MAX_VALUES,
                  "a length of 1 to 2^28 samples and perhaps a stride, such as 256 or 256:64", err);
}

int read_choice(const char *text, const char *const *names, int *index, struct error *err)
{
    char list[256] = "";
    for (int i = 0; names[i]; i++) {
        if (text_is(text_of(text), names[i])) {
            *index = i;
            return 0;
        }
        text_append(list, sizeof list, names[i + 1] ? ", " : " or ", names[i]);
    }
    return expect(false, list, err);
}

int read_metric(const char *text, void *into, struct error *err)
{
    struct options *options = into;
    const int rc = metric_parse_tunable(text, &options->metric, &options->tunes_metric, err);
    if (options->tunes_metric) /* WDTW's default could underflow where the start of its grid does
                                  not */
        options->metric.parameters.steepness = 0;
    return rc;
}

int read_slope(const char *text, void *field, struct error *err)
{
    return metric_parse_slope(text, field, err);
}
