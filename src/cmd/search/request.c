#include "cmd/search/request.h"

#include "cmd/options.h"
#include "core/memory.h"

const char *const method_names[] = {"free", "window", "seeded", NULL};
const char *const steps_names[] = {"bounded", "classic", NULL};
const char *const query_norm_names[] = {"auto",    "none",       "each", "all",
                                        "running", "percentile", NULL};
const char *const subject_norm_names[] = {"auto", "none", "whole", "percentile", NULL};
const char *const seeds_names[] = {"auto", "block", "coarse", NULL};
const char *const decoys_names[] = {"auto", "reversed", "surrogate", "subject", NULL};

static const double PENALTY = 0.1, LARGEST_PENALTY = 1e20, SEED_SHARE = 0.0625;

/* The 16th and 84th percentiles of a normal distribution lie one deviation from its mean. */
static const double PERCENTILE = 16;

/* An event's spread is far noisier than its mean. */
static const double SPREAD_WEIGHT = 0.01;

static int check_combination(const struct options *options, struct error *err)
{
    const struct search_request *asked = &options->search;
    const bool windows = asked->method == METHOD_WINDOW, znorm = options->metric.znorm;
    const bool has_penalty = !isnan(asked->stay) || !isnan(asked->skip);
    const bool has_norm = asked->query_norm || asked->subject_norm;
    const struct {
        bool holds;
        const char *message;
    } faults[] = {
        {!asked->subject.count, "the subject is missing; add --subject FILE"},
        {!asked->query.count, "the queries are missing; add --query FILE"},
        {options->reading.ignored_columns != NULL,
         "--ignore-columns does not say of which table; use --subject-ignore-columns or "
         "--query-ignore-columns"},
        {!windows && options->radii.each[0].given,
         "free ends have no band; add --method window, or drop --radius"},
        {!windows && options->metric.kind != METRIC_DTW,
         "free ends need --metric dtw; add --method window for the other metrics"},
        {windows && (has_penalty || asked->steps == STEPS_CLASSIC),
         "--steps, --stay and --skip are for free ends; drop them, or --method window"},
        {has_penalty && asked->steps == STEPS_CLASSIC,
         "classic steps have no penalties; drop --stay and --skip"},
        {asked->stay > LARGEST_PENALTY || asked->skip > LARGEST_PENALTY,
         "a penalty above 1e20 could overflow; lower --stay and --skip"},
        {znorm && has_norm,
         "--znorm already normalises both sides; drop it, or --query-norm and --subject-norm"},
        {znorm && windows && asked->weights.count,
         "normalising each window would undo --weights; drop it, or --znorm"},
        {!isnan(asked->percentile) && asked->query_norm != QUERY_NORM_PERCENTILE &&
             asked->subject_norm != SUBJECT_NORM_PERCENTILE,
         "--percentile is not used; add --query-norm percentile"},
        {asked->percentile >= 50, "--percentile names the lower of two; give one below 50"},
        {asked->method != METHOD_SEEDED && (asked->seeds || !isnan(asked->seed_share)),
         "--seeds and --seed-share are not used; add --method seeded"},
        {!request_tests(asked) && (asked->decoys || asked->surrogates),
         "decoys serve only to test significance; add --fdr or --max-p"},
        {asked->surrogates && asked->decoys && asked->decoys != DECOYS_SURROGATE,
         "--surrogates is not used by those decoys; drop it, or use --decoys surrogate"},
    };
    for (int i = 0; i < COUNT_OF(faults); i++)
        if (faults[i].holds)
            return fail(err, ERR_USAGE, "%s", faults[i].message);
    return 0;
}

static double or_else(double given, double otherwise)
{
    return isnan(given) ? otherwise : given;
}

static void settle_norms(struct search_request *asked, const struct matching *matching)
{
    if (!asked->query_norm)
        asked->query_norm = matching->windows && !matching->metric.znorm && !asked->subject_norm
                                ? QUERY_NORM_NONE
                            : asked->subject_norm == SUBJECT_NORM_PERCENTILE ? QUERY_NORM_PERCENTILE
                            : asked->subject_norm == SUBJECT_NORM_NONE       ? QUERY_NORM_NONE
                                                                             : QUERY_NORM_EACH;
    if (!asked->subject_norm)
        asked->subject_norm = matching->metric.znorm || asked->query_norm == QUERY_NORM_NONE
                                  ? SUBJECT_NORM_NONE
                              : asked->query_norm == QUERY_NORM_PERCENTILE ? SUBJECT_NORM_PERCENTILE
                                                                           : SUBJECT_NORM_WHOLE;
    asked->percentile = or_else(asked->percentile, PERCENTILE);
}

int request_settle(struct options *options, struct matching *matching, struct error *err)
{
    struct search_request *asked = &options->search;
    int rc = check_combination(options, err);
    if (rc)
        return rc;
    *matching = (struct matching){options->metric, asked->method == METHOD_WINDOW, asked->steps,
                                  or_else(asked->stay, PENALTY), or_else(asked->skip, PENALTY)};
    matching->metric.znorm &= matching->windows; /* with free ends it names the default */
    settle_norms(asked, matching);
    if (options->reading.spread && !asked->weights.count && !matching->metric.znorm)
        asked->weights = (struct weights){{1, SPREAD_WEIGHT}, 2};
    asked->seed_share = or_else(asked->seed_share, SEED_SHARE);
    if (!asked->top)
        asked->top = isnan(asked->max_distance) && !request_tests(asked) ? 1 : INT64_MAX;
    asked->max_distance = or_else(asked->max_distance, INFINITY);
    return 0;
}
