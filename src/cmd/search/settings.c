#include "cmd/search/settings.h"

#include <inttypes.h>

#include "core/memory.h"
#include "core/number.h"
#include "core/text.h"

static const double PENALTY = 0.1, LARGEST_PENALTY = 1e20, SEED_SHARE = 0.0625;

/* The 16th and 84th percentiles of a normal distribution lie one deviation from its mean. */
static const double PERCENTILE = 16;

/* The weight of the second channel with --spread: an event's deviation is far noisier than its
 * mean. */
static const double SPREAD_WEIGHT = 0.01;

static int check_combination(const struct options *options, struct error *err)
{
    const struct search_request *asked = &options->search;
    const bool windows = asked->method == METHOD_WINDOW, znorm = options->metric.znorm;
    const bool has_penalty = !isnan(asked->stay) || !isnan(asked->skip);
    const bool tests = !isnan(asked->fdr) || !isnan(asked->max_p);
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
        {!windows && options->metric.slope,
         "free ends have no parallelogram; add --method window, or drop --slope"},
        {!windows && !metric_traits(&options->metric)->allows_free_ends,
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
        {tests && options->exclusion.is_given,
         "--exclusion cannot apply with --fdr or --max-p, since those test only the best match in "
         "each four query lengths; list overlapping matches with --top or --max-distance"},
        {options->exclusion.is_given && !asked->top && isnan(asked->max_distance),
         "--exclusion has no effect on a query's one best match; add --top or --max-distance"},
        {!tests && (asked->decoys || asked->surrogates || asked->decoy_check),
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

/* A norm that was not given follows the other one; docs/search.md has the table. */
static void settle_norms(struct search_parameters *self)
{
    const struct matching matching = search_matching(self);
    if (!self->query_norm)
        self->query_norm = matching.windows && !matching.metric.znorm && !self->subject_norm
                               ? QUERY_NORM_NONE
                           : self->subject_norm == SUBJECT_NORM_PERCENTILE ? QUERY_NORM_PERCENTILE
                           : self->subject_norm == SUBJECT_NORM_NONE       ? QUERY_NORM_NONE
                                                                           : QUERY_NORM_EACH;
    if (!self->subject_norm)
        self->subject_norm = matching.metric.znorm || self->query_norm == QUERY_NORM_NONE
                                 ? SUBJECT_NORM_NONE
                             : self->query_norm == QUERY_NORM_PERCENTILE ? SUBJECT_NORM_PERCENTILE
                                                                         : SUBJECT_NORM_WHOLE;
}

int settings_settle(const struct options *options, struct search_parameters *parameters,
                    struct error *err)
{
    const struct search_request *asked = &options->search;
    const struct radius_request radius = options->radii.each[0];
    *parameters = (struct search_parameters){
        .method = asked->method,
        .metric =
            options_metric(options, 0, radius.per), /* of a percentage, that is its numerator */
        .radius_divisor = radius.per,
        .steps = asked->steps,
        .stay = or_else(asked->stay, PENALTY),
        .skip = or_else(asked->skip, PENALTY),
        .query_norm = asked->query_norm,
        .subject_norm = asked->subject_norm,
        .percentile = or_else(asked->percentile, PERCENTILE),
        .weights = asked->weights,
        .has_default_norms = !asked->query_norm && !asked->subject_norm && !options->metric.znorm,
        .has_default_stay = isnan(asked->stay),
        .has_default_skip = isnan(asked->skip),
        .seeds = asked->seeds,
        .seed_share = or_else(asked->seed_share, SEED_SHARE),
        .top = asked->top,
        .max_distance = or_else(asked->max_distance, INFINITY),
        .fdr = asked->fdr,
        .max_p = asked->max_p,
        .decoys = asked->decoys,
        .surrogates = asked->surrogates,
        .decoy_check = asked->decoy_check,
        .seed = (uint64_t)options->seed,
        .exclusion = options->exclusion,
        .traces_paths = options->paths,
    };
    settle_norms(parameters);
    if (options->reading.spread && !asked->weights.count &&
        !search_matching(parameters).metric.znorm)
        parameters->weights = (struct weights){{1, SPREAD_WEIGHT}, 2};
    if (!asked->top)
        parameters->top =
            isnan(asked->max_distance) && !search_tests_significance(parameters) ? 1 : INT64_MAX;
    return check_combination(options, err);
}

static void report_number(struct job *job, const char *name, double value)
{
    char text[NUMBER_TEXT_SIZE];
    if (isfinite(value))
        job_report(job, name, "%s", number_text(value, text));
}

/* In samples: one number, or its range over the queries. */
static void report_exclusion(struct job *job, struct exclusion exclusion,
                             const struct shape *queries)
{
    const int64_t least = exclusion_samples(exclusion, queries->min_length),
                  most = exclusion_samples(exclusion, queries->max_length);
    if (least < most)
        job_report(job, "exclusion", "%" PRId64 "..%" PRId64, least, most);
    else
        job_report(job, "exclusion", "%" PRId64, most);
}

void settings_report(struct job *job, const struct search_parameters *parameters,
                     const struct shape *queries)
{
    const struct matching matching = search_matching(parameters);
    const struct metric longest = options_metric(&job->options, 0, queries->max_length);
    const int64_t least_radius = options_metric(&job->options, 0, queries->min_length).radius;
    char radii[64];
    snprintf(radii, sizeof radii, "%" PRId64 "..%" PRId64, least_radius, longest.radius);
    job_report(job, "method", "%s", method_names[parameters->method]);
    job_report(job, "exact", parameters->method == METHOD_SEEDED ? "no" : "yes");
    job_report_metric(job, &longest, least_radius < longest.radius ? radii : NULL);
    if (!matching.windows)
        job_report(job, "steps", "%s", steps_names[parameters->steps]);
    if (!matching.windows && parameters->steps == STEPS_BOUNDED) {
        report_number(job, "stay", matching.stay);
        report_number(job, "skip", matching.skip);
    }
    job_report(job, "query_norm", "%s", query_norm_names[parameters->query_norm]);
    job_report(job, "subject_norm", "%s",
               matching.metric.znorm ? "window" : subject_norm_names[parameters->subject_norm]);
    char weights[1024] = "", weight[NUMBER_TEXT_SIZE];
    for (int c = 0; c < parameters->weights.count; c++)
        text_append(weights, sizeof weights, ",", number_text(parameters->weights.each[c], weight));
    if (*weights)
        job_report(job, "weights", "%s", weights);
    if (parameters->method == METHOD_SEEDED)
        report_number(job, "seed_share", parameters->seed_share);
    if (parameters->top < INT64_MAX)
        job_report(job, "top", "%" PRId64, parameters->top);
    report_number(job, "max_distance", parameters->max_distance);
    if (parameters->exclusion.is_given)
        report_exclusion(job, parameters->exclusion, queries);
    report_number(job, "fdr", parameters->fdr);
    report_number(job, "max_p", parameters->max_p);
}

int settings_describe(struct job *job, const struct search_parameters *parameters,
                      const struct shape *queries, struct error *err)
{
    struct metric metric = options_metric(&job->options, 0, queries->max_length);
    metric.radius = queries->starts && metric.radius > 0 ? VARIOUS_RADII : metric.radius;
    char definition[DEFINITION_SIZE];
    if (parameters->method == METHOD_WINDOW)
        metric_definition(&metric, definition);
    else
        snprintf(
            definition, sizeof definition,
            "%sthe least sum of squared differences over all channels along one path with free "
            "ends in the subject, of steps %s; %s arithmetic",
            metric.squared ? "" : "square root of ",
            parameters->steps == STEPS_CLASSIC ? "(1,0), (0,1), (1,1)"
                                               : "(1,1), (1,0) plus stay, (1,2) plus skip",
            precision_names[metric.precision]);
    return job_describe_metric(job, &metric, definition, err);
}
