#include "algo/classify/scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/number.h"
#include "run/checkpoint.h"

/* So that no sum of squared errors overflows. */
static const double LARGEST_TARGET = 1e100;

int scores_read_targets(const struct labels *labels, const char *name, double **targets,
                        struct error *err)
{
    if (!(*targets = allocate(labels->class_count, sizeof **targets, "targets", err)))
        return ERR_RESOURCE;
    if (labels->numbers)
        memcpy(*targets, labels->numbers, (size_t)labels->class_count * sizeof **targets);
    for (int64_t i = 0; i < labels->class_count; i++)
        if (!(labels->numbers || number_parse(text_of(labels->names[i]), *targets + i)) ||
            !(fabs((*targets)[i]) <= LARGEST_TARGET))
            return fail(err, ERR_INPUT,
                        "%s: has the target '%.40s', which is no number up to %g; correct it, say "
                        "where the targets are with --labels, or use classify",
                        name, labels->names[i], LARGEST_TARGET);
    return 0;
}

static int64_t confusion_cells(const struct scoreboard *self)
{
    const int64_t known = self->known->class_count, truth = self->truth->class_count;
    return max64(known, truth) <= MOST_CONFUSED_CLASSES ? known * truth : 0;
}

static int64_t tallies(const struct scoreboard *self)
{
    return self->truth->class_count + self->folds + self->resamples;
}

int scoreboard_open(struct scoreboard *self, struct error *err)
{
    if (!(self->each = allocate(self->settings, sizeof *self->each, "scores", err)))
        return ERR_RESOURCE;
    for (int i = 0; i < self->settings && !self->targets; i++) {
        struct scores *scores = &self->each[i];
        if (!(scores->by_class = allocate(tallies(self), sizeof(struct tally), "scores", err)))
            return ERR_RESOURCE;
        scores->by_fold = scores->by_class + self->truth->class_count;
        scores->by_resample = scores->by_fold + self->folds;
        if (confusion_cells(self) > 0 &&
            !(scores->confusion = allocate(confusion_cells(self), sizeof(int64_t), "scores", err)))
            return ERR_RESOURCE;
    }
    return 0;
}

double scoreboard_bytes(const struct scoreboard *self)
{
    if (!self->each || self->targets)
        return self->each ? (double)self->truth->class_count * sizeof *self->targets : 0;
    return self->settings * ((double)tallies(self) * sizeof(struct tally) +
                             (double)confusion_cells(self) * sizeof(int64_t));
}

static int track_counts(const struct scoreboard *self, struct scores *scores,
                        struct context *context, struct error *err)
{
    const int64_t size = sizeof scores->all;
    int rc = checkpoint_track(context, &scores->all, size, err);
    rc = rc ? rc : checkpoint_track(context, scores->by_class, tallies(self) * size, err);
    return rc ? rc
              : checkpoint_track(context, scores->confusion,
                                 confusion_cells(self) * (int64_t)sizeof(int64_t), err);
}

int scoreboard_track(struct scoreboard *self, struct context *context, struct error *err)
{
    int rc = 0;
    for (int i = 0; i < self->settings && !rc; i++)
        rc = self->targets
                 ? checkpoint_track(context, &self->each[i].errors, sizeof(struct errors), err)
                 : track_counts(self, &self->each[i], context, err);
    return rc;
}

void scoreboard_free(struct scoreboard *self)
{
    for (int i = 0; self->each && i < self->settings; i++) {
        free(self->each[i].by_class);
        free(self->each[i].confusion);
    }
    free(self->each);
    free(self->targets);
    labels_free(&self->pooled);
}

void scoreboard_add(struct scoreboard *self, int setting, struct outcome outcome)
{
    struct scores *scores = &self->each[setting];
    const int64_t class = self->truth->classes[outcome.query];
    const bool is_right =
        strcmp(self->truth->names[class], self->known->names[outcome.predicted]) == 0;
    struct tally *counted[] = {&scores->all, &scores->by_class[class],
                               &scores->by_fold[outcome.fold],
                               &scores->by_resample[outcome.resample]};
    for (int i = 0; i < COUNT_OF(counted) - (self->resamples == 0); i++) {
        counted[i]->right += is_right;
        counted[i]->total++;
    }
    if (scores->confusion)
        scores->confusion[class * self->known->class_count + outcome.predicted]++;
}

/* The targets' squares are summed by Welford's method. */
void errors_add(struct errors *self, double target, double prediction)
{
    const double step = target - self->target_mean;
    self->count++;
    self->absolute += fabs(prediction - target);
    self->squared += (prediction - target) * (prediction - target);
    self->target_mean += step / self->count;
    self->target_squares += step * (target - self->target_mean);
}

static double share(struct tally tally)
{
    return (double)tally.right / (double)tally.total;
}

/* A part without predictions is left out, as is a class that only the training set has. */
static struct spread spread_of(const struct tally *parts, int64_t count)
{
    double used = 0, sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        used += parts[i].total > 0;
        sum += parts[i].total > 0 ? share(parts[i]) : 0;
    }
    const double mean = sum / fmax(used, 1);
    for (int64_t i = 0; i < count; i++)
        squares += parts[i].total > 0 ? (share(parts[i]) - mean) * (share(parts[i]) - mean) : 0;
    return (struct spread){mean, sqrt(squares / fmax(used, 1))};
}

struct accuracy scoreboard_accuracy(const struct scoreboard *self, int setting)
{
    const struct scores *scores = &self->each[setting];
    return (struct accuracy){
        share(scores->all), spread_of(scores->by_class, self->truth->class_count).mean,
        spread_of(scores->by_fold, self->folds), spread_of(scores->by_resample, self->resamples)};
}

struct regression_fit errors_fit(const struct errors *self)
{
    return (struct regression_fit){
        sqrt(self->squared / self->count), self->absolute / self->count,
        self->target_squares > 0 ? 1 - self->squared / self->target_squares : self->squared == 0};
}
