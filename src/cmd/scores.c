#include "cmd/scores.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/checkpoint.h"
#include "core/memory.h"

enum { MOST_SHOWN_CLASSES = 100, LINE_SIZE = 8000 };

int scores_start(struct scores *scores, const struct labels *known, const struct labels *truth,
                 int64_t folds, struct error *err)
{
    bool is_shown = max64(known->class_count, truth->class_count) <= MOST_SHOWN_CLASSES;
    *scores = (struct scores){known, truth, .folds = folds};
    scores->by_class = allocate(truth->class_count, sizeof *scores->by_class, "scores", err);
    scores->by_fold = allocate(folds, sizeof *scores->by_fold, "scores", err);
    if (is_shown)
        scores->confusion = allocate(truth->class_count * known->class_count,
                                     sizeof *scores->confusion, "scores", err);
    return scores->by_class && scores->by_fold && (scores->confusion || !is_shown) ? 0
                                                                                   : ERR_RESOURCE;
}

int scores_track(struct scores *scores, struct job *job, struct error *err)
{
    const int64_t classes = scores->truth->class_count, size = sizeof scores->all;
    const int64_t cells = scores->confusion ? classes * scores->known->class_count : 0;
    int rc = checkpoint_track(job, &scores->all, size, err);
    rc = rc ? rc : checkpoint_track(job, scores->by_class, classes * size, err);
    rc = rc ? rc : checkpoint_track(job, scores->by_fold, scores->folds * size, err);
    return rc ? rc
              : checkpoint_track(job, scores->confusion, cells * (int64_t)sizeof(int64_t), err);
}

void scores_add(struct scores *scores, int64_t query, int64_t fold, int64_t predicted)
{
    int64_t class = scores->truth->classes[query];
    bool is_right = strcmp(scores->truth->names[class], scores->known->names[predicted]) == 0;
    struct tally *tallies[] = {&scores->all, &scores->by_class[class], &scores->by_fold[fold]};
    for (int i = 0; i < COUNT_OF(tallies); i++) {
        tallies[i]->right += is_right;
        tallies[i]->total++;
    }
    if (scores->confusion)
        scores->confusion[class * scores->known->class_count + predicted]++;
}

static double share(struct tally tally)
{
    return (double)tally.right / (double)tally.total;
}

static double mean_share(const struct tally *tallies, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += share(tallies[i]);
    return sum / (double)count;
}

double scores_fold_mean(const struct scores *scores)
{
    return mean_share(scores->by_fold, scores->folds);
}

static void report_share(struct job *job, const char *stem, const char *suffix, double value)
{
    char name[128];
    snprintf(name, sizeof name, "%s%s", stem, suffix);
    job_report(job, name, "%.4f", value);
}

void scores_report(const struct scores *scores, struct job *job, const char *suffix)
{
    report_share(job, "accuracy", suffix, share(scores->all));
    report_share(job, "balanced_accuracy", suffix,
                 mean_share(scores->by_class, scores->truth->class_count));
    if (scores->folds < 2)
        return;
    double mean = scores_fold_mean(scores), squares = 0;
    for (int64_t i = 0; i < scores->folds; i++)
        squares += (share(scores->by_fold[i]) - mean) * (share(scores->by_fold[i]) - mean);
    report_share(job, "fold_mean", suffix, mean);
    report_share(job, "fold_deviation", suffix, sqrt(squares / (double)scores->folds));
}

static int by_label(const void *left, const void *right)
{
    return label_compare(*(const char *const *)left, *(const char *const *)right);
}

int scores_report_confusion(const struct scores *scores, struct job *job, struct error *err)
{
    const struct labels *known = scores->known, *truth = scores->truth;
    if (!scores->confusion) {
        job_report(job, "confusion", "left out, with more than %d classes; count it from the table",
                   MOST_SHOWN_CLASSES);
        return 0;
    }
    const char **names =
        allocate(known->class_count + truth->class_count, sizeof *names, "scores", err);
    if (!names)
        return ERR_RESOURCE;
    int64_t count = 0;
    for (; count < known->class_count; count++)
        names[count] = known->names[count];
    for (int64_t i = 0; i < truth->class_count; i++)
        if (labels_find(known, truth->names[i]) == NO_CLASS)
            names[count++] = truth->names[i];
    qsort((void *)names, (size_t)count, sizeof *names, by_label);
    char line[LINE_SIZE] = "", item[64];
    for (int64_t i = 0; i < count; i++)
        text_append(line, sizeof line, ", ", names[i]);
    job_report(job, "confusion_labels", "%s", line);
    for (int64_t i = 0; i < count; i++) {
        *line = '\0';
        for (int64_t j = 0, row = labels_find(truth, names[i]); j < count; j++) {
            int64_t column = labels_find(known, names[j]);
            snprintf(item, sizeof item, "%" PRId64,
                     row == NO_CLASS || column == NO_CLASS
                         ? 0
                         : scores->confusion[row * known->class_count + column]);
            text_append(line, sizeof line, " ", item);
        }
        snprintf(item, sizeof item, "confusion_%" PRId64, i);
        job_report(job, item, "%s", line);
    }
    free((void *)names);
    return 0;
}

void scores_free(struct scores *scores)
{
    free(scores->by_class);
    free(scores->by_fold);
    free(scores->confusion);
}
