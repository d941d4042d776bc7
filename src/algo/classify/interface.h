/* interface.h - what classification and regression take and return. */
#ifndef ALGO_CLASSIFY_INTERFACE_H
#define ALGO_CLASSIFY_INTERFACE_H
#include "algo/classify/model.h"
#include "algo/classify/scores.h"
#include "algo/pairs/comparison.h"
#include "core/folds.h"
#include "core/vote.h"

/* What is chosen by leave-one-out on the training set. */
struct tuning {
    bool radius; /* among all radii */
    bool metric; /* on its usual grid; not together with the radius */
    bool k;      /* if not, the rest is chosen for the first k */
};

static inline bool tunes(struct tuning tuning)
{
    return tuning.radius || tuning.metric || tuning.k;
}

/* A "setting" is one radius with one k, numbered radius_index * k_count + k_index. Whatever is
 * tuned has one value here, which the choice replaces. */
struct classify_parameters {
    struct metric metric; /* its radius is the first of `radii` */
    const int64_t *radii, *k;
    int radius_count, k_count; /* at least 1 */
    enum weighting weighting;
    enum tie_rule ties;
    bool regresses; /* the labels are numbers, and the prediction is the neighbours' mean */
    bool wants_probabilities;

    model_runner *model; /* in place of k-NN, and with one setting; or NULL */
    bool model_has_distances;
    int64_t iterations; /* for the model */

    struct split split; /* without a test set */
    bool keeps_groups;  /* each group stays in one fold, in tuning too */
    struct tuning tuning;
    bool nests_tuning;    /* with folds: tune within each training part */
    int64_t resamples;    /* the given split and further random ones; or 0 */
    int64_t permutations; /* of the labels, to test the first setting; or 0 */
    uint64_t seed;
};

/* Whether there are several training sets or a model, rather than one search for neighbours. */
static inline bool classify_runs_each_split(const struct classify_parameters *parameters)
{
    return parameters->model || parameters->resamples > 0 || parameters->nests_tuning;
}

/* With resamples and a test set, series are numbered through the training set and then the test
 * set. */
struct prediction {
    int64_t query, fold, resample;
    int setting;
    int64_t k;
    struct metric metric;          /* as tuned */
    const char *label, *predicted; /* the label is empty if the test set has none */
    double target, mean;           /* the same for regression, with NaN for no target */
    const double *probabilities;   /* if wanted: for each class of the training set */
    int64_t neighbor, shift;       /* the nearest */
    double distance;
};

/* Predictions come by radius, query and k. If each split is run, they first come by resample and
 * fold. */
struct classify_sink {
    struct sink base;
    int (*add)(void *state, const struct prediction *, struct error *);
};

struct tuning_choice {
    struct metric metric;
    int64_t k, settings; /* how many of the metric's settings were tried */
    double score;        /* on rank 0: the accuracy, or the root mean squared error */
};

struct permutation_test {
    double p, mean_accuracy;
};

struct classify_figures {
    struct pair_figures work;
    struct tuning_choice choice; /* of the last split, if something was tuned */
    int64_t folds;
    char model[MODEL_DESCRIPTION_SIZE];

    /* On rank 0 only. */
    struct scoreboard scores;
    struct permutation_test permutations;
};

#endif
