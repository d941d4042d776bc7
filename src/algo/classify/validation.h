/* validation.h - holding series out of the training set, and scoring their predictions. */
#ifndef ALGO_CLASSIFY_VALIDATION_H
#define ALGO_CLASSIFY_VALIDATION_H
#include "algo/classify/interface.h"

struct folds {
    int32_t *of;            /* each series' fold; free it */
    int64_t count, largest; /* folds, and series in one */
};

/* Collective. Assigns the training series to the folds that the parameters ask for. Every rank gets
 * them. */
int validation_make_folds(struct context *context, const struct source *train,
                          const struct classify_parameters *parameters, struct folds *folds,
                          struct error *err);

/* On rank 0. Opens the figures' scores for predictions of `scored`, if that has labels. With
 * resamples, the training set is scored along with it. */
int validation_open_scores(const struct context *context,
                           const struct classify_parameters *parameters,
                           const struct dataset *train, const struct dataset *scored,
                           struct classify_figures *figures, struct error *err);

/* Collective. Declares the memory of voting and of the scores, and `more` bytes besides. Only rank
 * 0 knows the classes, but every rank must plan alike. */
int validation_declare(struct context *context, int rc, const struct source *train,
                       const struct scoreboard *scores, double more, struct error *err);

/* On rank 0. Gives a prediction its true label or target, scores it, and hands it to the sink. */
int validation_deliver(struct scoreboard *scores, const struct classify_sink *sink,
                       struct prediction *made, struct error *err);

/* Once both sources are surveyed. */
void validation_warn_of_overlap(const struct context *context,
                                const struct classify_parameters *parameters,
                                const struct source *train, const struct source *test);

#endif
