/* model.h - a classifier that fits a model to a training set, and then predicts a test set.
 *
 * It knows nothing of folds, resamples or scores: those call it once for each split, on subsets of
 * the inputs. Apart from that it is an ordinary algorithm. It opens and closes its device, plans
 * its memory, surveys both sources, calls checkpoint_resume, and supports a dry run. */
#ifndef ALGO_CLASSIFY_MODEL_H
#define ALGO_CLASSIFY_MODEL_H
#include "run/sink.h"
#include "run/source.h"

struct model_parameters {
    struct metric metric; /* a model without distances uses only its znorm and precision */
    uint64_t seed;
    int64_t iterations; /* the most; 0 for the model's default */
    bool wants_probabilities;
};

/* Classes are those of the training source's labels. */
struct model_prediction {
    int64_t query, predicted;
    const double *probabilities; /* one for each class, adding up to 1; NULL unless wanted */
    double distance;             /* to the predicted class's centre; NaN for a model without any */
};

struct model_sink {
    struct sink base;
    int (*add)(void *state, const struct model_prediction *, struct error *); /* by query */
};

/* Collective, and returns the same on every rank. Only rank 0 has the labels, and every class of
 * `train` has a series. `description` gets a few words on the fitted model, for the summary. */
enum { MODEL_DESCRIPTION_SIZE = 160 };
typedef int model_runner(struct context *, const struct model_parameters *, struct source *train,
                         struct source *test, const struct model_sink *,
                         char description[MODEL_DESCRIPTION_SIZE], struct error *);

#endif
