/* score_summary.h - accuracy and the confusion matrix, or a regression's errors, as lines of the
 * summary. */
#ifndef CMD_SCORE_SUMMARY_H
#define CMD_SCORE_SUMMARY_H
#include "algo/classify/scores.h"
#include "cmd/job.h"

/* `suffix` ends each line's name. */
void scores_report(const struct scoreboard *scores, int setting, struct job *job,
                   const char *suffix);

/* Of the first setting. */
int scores_report_confusion(const struct scoreboard *scores, struct job *job, struct error *err);

#endif
