#include "cmd/classify_request.h"

#include <inttypes.h>

#include "algo/cluster/centroid.h"
#include "algo/linear/linear.h"
#include "cmd/conditions.h"
#include "cmd/option_parser.h"
#include "cmd/values.h"
#include "core/memory.h"
#include "core/parameter_grid.h"

/* More would take years, and their counts could overflow. */
static const int64_t MOST_REPETITIONS = 1000000000;

#define FOR_NEIGHBORS "-k --vote --ties --nested --permutations --rotate"
#define FOR_DISTANCES "--metric --radius --slope --sum-roots --squared --prune --no-prune"

static const struct classifier {
    const char *name;
    model_runner *run;   /* NULL for k-NN */
    const char *refused; /* options, with blanks between */
    bool has_distances, uses_seed;
} classifiers[] = {
    {"knn", NULL, "--iterations", false, false},
    {"centroid", centroid_run, FOR_NEIGHBORS " --prune --no-prune", true, false},
    {"softmax", softmax_run, FOR_NEIGHBORS " " FOR_DISTANCES " --query-groups", false, false},
    {"minirocket", minirocket_run, FOR_NEIGHBORS " " FOR_DISTANCES " --query-groups", false, true},
};

static int find_classifier(const struct options *options, const struct classifier **found,
                           struct error *err)
{
    const char *names[COUNT_OF(classifiers) + 1] = {0};
    for (int i = 0; i < COUNT_OF(classifiers); i++)
        names[i] = classifiers[i].name;
    int index = 0;
    const int rc = options->classifier ? read_choice(options->classifier, names, &index, err) : 0;
    if (rc)
        error_prefix(err, "--classifier '%s'", options->classifier);
    *found = &classifiers[index];
    return rc;
}

static int check_classifier(const struct options *options, const struct classifier *classifier,
                            const struct classify_parameters *asked, struct error *err)
{
    for (struct text rest = text_of(classifier->refused); rest.begin;) {
        const struct text name = text_split(&rest, ' ');
        if (options_given(options, name))
            return fail(err, ERR_USAGE, "%.*s cannot apply to --classifier %s; drop one of them",
                        TEXT_EXCERPT(name), classifier->name);
    }
    if (classifier->run && (tunes(asked->tuning) || options->radii.count > 1))
        return fail(err, ERR_USAGE,
                    "--classifier %s takes one radius and fixed parameters; drop auto or the list",
                    classifier->name);
    if (options_given(options, text_of("--seed")) && !classifier->uses_seed && !asked->resamples &&
        !asked->permutations)
        return fail(
            err, ERR_USAGE,
            "--seed cannot apply, since nothing is drawn at random; to shuffle folds, write "
            "--shuffle SEED");
    return 0;
}

static int check_split(const struct job *job, const struct classify_parameters *asked,
                       struct error *err)
{
    const struct options *options = &job->options;
    const struct split *split = &asked->split;
    if (!options->train.count || (options->test.count > 0) == (split->folds != 0))
        return fail(err, ERR_USAGE,
                    "%s needs a test set or folds; write --train FILE with either --test "
                    "FILE or --folds N",
                    asked->regresses ? "regress" : "classify");
    if (!split->folds &&
        (split->shuffles || (asked->keeps_groups && !tunes(asked->tuning) && !asked->permutations)))
        return fail(err, ERR_USAGE,
                    "--shuffle, --groups and --by-group shape folds; use them with --folds, or the "
                    "last two with tuning or --permutations");
    if (split->folds && options->test_labels)
        return fail(err, ERR_USAGE,
                    "--test-labels needs a test set; with --folds, use --train-labels");
    return 0;
}

static int check_tuning(const struct options *options, const struct classify_parameters *asked,
                        struct error *err)
{
    const struct tuning tuning = asked->tuning;
    const char *name = metric_traits(&options->metric)->name;
    if (tuning.metric && parameter_grid_has_only_radii(&options->metric) &&
        (options->radii.count > 0 || tuning.radius || options->metric.slope))
        return fail(err, ERR_USAGE, "--metric %s:auto chooses the radius; drop %s", name,
                    options->metric.slope ? "--slope" : "--radius");
    if (tuning.metric && tuning.radius)
        return fail(err, ERR_USAGE,
                    "--metric %s:auto and --radius auto do not go together; fix one of them", name);
    if (tunes(tuning) && options->radii.count > 1)
        return fail(err, ERR_USAGE, "tuning takes one radius; drop the others, or auto");
    if (asked->nests_tuning && !(tunes(tuning) && asked->split.folds))
        return fail(err, ERR_USAGE,
                    "--nested tunes within each fold's training part; use it with --folds, and -k "
                    "auto, --radius auto or --metric NAME:auto");
    return 0;
}

static int check_repetitions(const struct classify_parameters *asked, struct error *err)
{
    if (max64(asked->resamples, asked->permutations) > MOST_REPETITIONS)
        return fail(err, ERR_USAGE, "%s takes at most %" PRId64 "; ask for fewer",
                    asked->resamples > MOST_REPETITIONS ? "--resamples" : "--permutations",
                    MOST_REPETITIONS);
    if (asked->permutations && (asked->resamples || asked->nests_tuning))
        return fail(err, ERR_USAGE,
                    "--permutations reuses one set of neighbours, but with %s there are many; drop "
                    "one of them",
                    asked->resamples ? "--resamples" : "--nested");
    if (asked->resamples && asked->split.folds == LEAVE_ONE_OUT)
        return fail(err, ERR_USAGE,
                    "--folds loo leaves nothing to resample; give a number of folds, or drop "
                    "--resamples");
    if (asked->resamples && asked->keeps_groups && !asked->split.folds)
        return fail(err, ERR_USAGE,
                    "resamples of a test set cannot keep groups apart; use --folds, or drop "
                    "--resamples");
    return 0;
}

int classify_request_read(struct job *job, struct classify_parameters *parameters,
                          struct error *err)
{
    const struct options *options = &job->options;
    const struct classifier *classifier = NULL;
    int rc = find_classifier(options, &classifier, err);
    *parameters = (struct classify_parameters){
        .k = options->k.values,
        .k_count = options->k.count,
        .weighting = options->weighting,
        .ties = options->ties,
        .regresses = job->command->uses_targets,
        .wants_probabilities = options->probabilities,
        .model = classifier->run,
        .model_has_distances = classifier->has_distances,
        .iterations = options->iterations,
        .split = options->split,
        .keeps_groups = options_keep_groups(options),
        .tuning = {options->radii.automatic, options->tunes_metric, options->k.automatic},
        .nests_tuning = options->nests_tuning,
        .resamples = options->resamples,
        .permutations = options->permutations,
        .seed = (uint64_t)options->seed};
    rc = rc ? rc : check_split(job, parameters, err);
    rc = rc ? rc : check_classifier(options, classifier, parameters, err);
    rc = rc ? rc : check_tuning(options, parameters, err);
    rc = rc ? rc : check_repetitions(parameters, err);
    conditions_learn(job, DEALS_FOLDS, rc || options->split.folds != LEAVE_ONE_OUT);
    return rc;
}

int classify_request_complete(const struct options *options, const struct pair_inputs *inputs,
                              struct counts *radii, struct classify_parameters *parameters,
                              struct error *err)
{
    /* Percentages that come to the same number of samples are one radius. */
    for (int i = 0; i < max64(options->radii.count, 1); i++) {
        const int64_t radius =
            options_metric(options, i, source_shape(&inputs->train)->max_length).radius;
        bool is_new = true;
        for (int j = 0; j < radii->count; j++)
            is_new &= radii->values[j] != radius;
        if (is_new)
            radii->values[radii->count++] = radius;
    }
    parameters->metric = inputs->metric;
    parameters->radii = radii->values;
    parameters->radius_count = radii->count;
    if (inputs->test && !inputs->test->dataset.has_labels &&
        (parameters->resamples || parameters->permutations))
        return fail(
            err, ERR_INPUT, "%s: has no labels, which %s needs; give them with --test-labels",
            inputs->test->dataset.name, parameters->resamples ? "--resamples" : "--permutations");
    return 0;
}
