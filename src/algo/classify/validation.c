#include "algo/classify/validation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "algo/pairs/neighbors.h"
#include "core/memory.h"

static int warn_of_small_classes(const struct context *context, const struct dataset *train,
                                 int64_t folds, struct error *err)
{
    int64_t *sizes = labels_class_sizes(&train->labels, err), small = 0;
    if (!sizes)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < train->labels.class_count; i++)
        small += sizes[i] < folds;
    if (small > 0)
        context_warn(context,
                     "%s: %" PRId64
                     " classes have fewer series than there are folds, so the folds are uneven",
                     train->name, small);
    free(sizes);
    return 0;
}

/* On rank 0, which has the labels. */
static int assign_folds(const struct context *context, const struct dataset *train,
                        const struct classify_parameters *parameters, int32_t *folds,
                        struct error *err)
{
    const bool keeps_groups = parameters->keeps_groups;
    if (keeps_groups && !train->has_groups)
        return fail(err, ERR_INPUT,
                    "%s: has no groups; give them with --groups FILE, which may be a table with a "
                    "column 'subject' or 'group', and leave such a column out of the samples with "
                    "--ignore-columns",
                    train->name);
    if (!keeps_groups && train->has_groups)
        context_warn(context,
                     "%s: the folds will split its groups, which flatters the accuracy; --by-group "
                     "keeps them whole",
                     train->name);
    /* Targets are not stratified, so they count as one class. */
    struct labels strata = train->labels;
    if (parameters->regresses) {
        strata = (struct labels){strata.count, 1,
                                 .classes = allocate(strata.count, sizeof(int32_t), "folds", err)};
        if (!strata.classes)
            return ERR_RESOURCE;
    }
    const int rc =
        folds_assign(&parameters->split, &strata, keeps_groups ? &train->groups : NULL, folds, err);
    if (parameters->regresses)
        free(strata.classes);
    if (rc)
        error_prefix(err, "%s", train->name);
    return rc || keeps_groups || parameters->regresses
               ? rc
               : warn_of_small_classes(context, train, parameters->split.folds, err);
}

static int measure_folds(struct folds *folds, int64_t series, struct error *err)
{
    for (int64_t i = 0; i < series; i++)
        folds->count = max64(folds->count, folds->of[i] + 1);
    int32_t *sizes = allocate(folds->count, sizeof *sizes, "folds", err);
    if (!sizes)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < series; i++)
        folds->largest = max64(folds->largest, ++sizes[folds->of[i]]);
    free(sizes);
    return 0;
}

int validation_make_folds(struct context *context, const struct source *train,
                          const struct classify_parameters *parameters, struct folds *folds,
                          struct error *err)
{
    const int64_t series = source_shape(train)->count;
    *folds = (struct folds){0};
    int rc = neighbors_own_folds(train, &folds->of, err);
    if (!rc && context_is_root(context))
        rc = assign_folds(context, &train->dataset, parameters, folds->of, err);
    rc = team_broadcast(context->team, rc, folds->of, series * (int64_t)sizeof *folds->of, err);
    return rc ? rc : measure_folds(folds, series, err);
}

static void warn_of_unknown_classes(const struct context *context, const struct labels *known,
                                    const struct dataset *scored)
{
    int64_t unknown = 0;
    const char *example = NULL;
    for (int64_t i = 0; i < scored->labels.class_count; i++)
        if (labels_find(known, scored->labels.names[i]) == NO_CLASS && unknown++ == 0)
            example = scored->labels.names[i];
    if (unknown > 0)
        context_warn(
            context,
            "%s: %" PRId64
            " of its classes, such as '%s', are not in the training set and can never be predicted",
            scored->name, unknown, example);
}

int validation_open_scores(const struct context *context,
                           const struct classify_parameters *parameters,
                           const struct dataset *train, const struct dataset *scored,
                           struct classify_figures *figures, struct error *err)
{
    struct scoreboard *scores = &figures->scores;
    if (!scored->has_labels)
        return 0;
    *scores =
        (struct scoreboard){&train->labels, &scored->labels, figures->folds, parameters->resamples,
                            .settings = parameters->radius_count * parameters->k_count};
    int rc = 0;
    if (parameters->regresses)
        rc = scores_read_targets(scores->truth, scored->name, &scores->targets, err);
    else
        warn_of_unknown_classes(context, scores->known, scored);
    if (!rc && parameters->resamples > 0 && scored != train) {
        scores->truth = &scores->pooled;
        rc = labels_append_all(&scores->pooled, &train->labels, err);
        rc = rc ? rc : labels_append_all(&scores->pooled, &scored->labels, err);
    }
    return rc ? rc : scoreboard_open(scores, err);
}

int validation_declare(struct context *context, int rc, const struct source *train,
                       const struct scoreboard *scores, double more, struct error *err)
{
    /* Dealing folds takes three numbers for each class, and voting takes no more. */
    double bytes = 3.0 * sizeof(double) * (double)train->dataset.labels.class_count +
                   scoreboard_bytes(scores) + more;
    rc = team_max(context->team, rc, &bytes, 1, err);
    context_declare(context, WORK_SCORES, (struct work_size){.fixed = bytes});
    return rc;
}

int validation_deliver(struct scoreboard *scores, const struct classify_sink *sink,
                       struct prediction *made, struct error *err)
{
    made->label = scores->truth ? labels_name_of(scores->truth, made->query) : "";
    made->target = NAN;
    if (scores->truth && scores->targets) {
        made->target = scores->targets[scores->truth->classes[made->query]];
        errors_add(&scores->each[made->setting].errors, made->target, made->mean);
    } else if (scores->truth) {
        scoreboard_add(scores, made->setting,
                       (struct outcome){made->query, made->fold, made->resample,
                                        labels_find(scores->known, made->predicted)});
    }
    return sink->add(sink->base.state, made, err);
}

void validation_warn_of_overlap(const struct context *context,
                                const struct classify_parameters *parameters,
                                const struct source *train, const struct source *test)
{
    if (!context_is_dry(context) && !train->skips_checksum && train->checksum == test->checksum)
        context_warn(context, "the test set is the training set, so %s; use --folds",
                     parameters->model ? "the score is too good" : "each series finds itself");
    const struct labels *groups = &test->dataset.groups;
    const bool compares = parameters->keeps_groups && !test->dataset.groups_are_series;
    for (int64_t i = 0; compares && i < groups->class_count; i++) {
        if (labels_find(&train->dataset.groups, groups->names[i]) != NO_CLASS) {
            context_warn(context,
                         "group '%s' is in both the training set and the test set, which flatters "
                         "the accuracy; leave it out of one",
                         groups->names[i]);
            return;
        }
    }
}
