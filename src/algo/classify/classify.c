#include "algo/classify/classify.h"

#include "algo/classify/nearest.h"
#include "algo/classify/splits.h"

int classify_run(struct context *context, const struct classify_parameters *parameters,
                 struct source *train, struct source *test, const struct classify_sink *sink,
                 struct classify_figures *figures, struct error *err)
{
    *figures = (struct classify_figures){.folds = 1};
    if (!train->dataset.has_labels)
        return fail(
            err, ERR_INPUT,
            "%s: has no labels; say where they are with --labels or --train-labels, or use knn",
            train->dataset.name);
    return classify_runs_each_split(parameters)
               ? splits_run(context, parameters, train, test, sink, figures, err)
               : nearest_run(context, parameters, train, test, sink, figures, err);
}

void classify_figures_free(struct classify_figures *figures)
{
    scoreboard_free(&figures->scores);
}
