#include "cmd/score_summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"

enum { LINE_SIZE = 8000, NAME_SIZE = 128 };

static const char *name_of(const char *stem, const char *suffix, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s%s", stem, suffix);
    return name;
}

void scores_report(const struct scoreboard *scores, int setting, struct job *job,
                   const char *suffix)
{
    char name[NAME_SIZE];
    if (scores->targets) {
        const struct regression_fit fit = errors_fit(&scores->each[setting].errors);
        job_report(job, name_of("rmse", suffix, name), "%.6g", fit.rmse);
        job_report(job, name_of("mae", suffix, name), "%.6g", fit.mae);
        job_report(job, name_of("r2", suffix, name), "%.6f", fit.r2);
        return;
    }
    const struct accuracy accuracy = scoreboard_accuracy(scores, setting);
    job_report(job, name_of("accuracy", suffix, name), "%.4f", accuracy.overall);
    job_report(job, name_of("balanced_accuracy", suffix, name), "%.4f", accuracy.balanced);
    if (scores->folds > 1) {
        job_report(job, name_of("fold_mean", suffix, name), "%.4f", accuracy.folds.mean);
        job_report(job, name_of("fold_deviation", suffix, name), "%.4f", accuracy.folds.deviation);
    }
    if (scores->resamples > 0) {
        job_report(job, name_of("resample_mean", suffix, name), "%.4f", accuracy.resamples.mean);
        job_report(job, name_of("resample_deviation", suffix, name), "%.4f",
                   accuracy.resamples.deviation);
    }
}

static int by_label(const void *left, const void *right)
{
    return label_compare(*(const char *const *)left, *(const char *const *)right);
}

int scores_report_confusion(const struct scoreboard *scores, struct job *job, struct error *err)
{
    const struct labels *known = scores->known, *truth = scores->truth;
    if (!scores->each->confusion) {
        job_report(job, "confusion", "left out, with more than %d classes; count it from the table",
                   MOST_CONFUSED_CLASSES);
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
                         : scores->each->confusion[row * known->class_count + column]);
            text_append(line, sizeof line, " ", item);
        }
        snprintf(item, sizeof item, "confusion_%" PRId64, i);
        job_report(job, item, "%s", line);
    }
    free((void *)names);
    return 0;
}
