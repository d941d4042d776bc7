/* sections.h - the sections that each kind of result gets. Each function adds its own to the
 * page. */
#ifndef CMD_REPORT_SECTIONS_H
#define CMD_REPORT_SECTIONS_H
#include "cmd/report/recorded.h"

int draw_classify(const struct report *report, struct error *err);
int draw_accuracy(const struct report *report, struct error *err);
int draw_regress(const struct report *report, struct error *err);

/* The accuracy, or a regression's error, of each group, resample and tuned setting. */
int draw_breakdowns(const struct report *report, struct error *err);

/* The same of each setting that was asked for, if there are several. */
int draw_settings_table(const struct report *report, struct error *err);

int draw_knn(const struct report *report, struct error *err);
int draw_matrix(const struct report *report, struct error *err);
int draw_search(const struct report *report, struct error *err);
int draw_profile(const struct report *report, struct error *err);
int draw_clusters(const struct report *report, struct error *err);
int draw_centers(const struct report *report, int64_t clusters, struct error *err);
int draw_pairs(const struct report *report, struct error *err);
int draw_degrees(const struct report *report, struct error *err);
int draw_ranks(const struct report *report, struct error *err);

/* `limit` is the worst score among the reported matches, or NaN if there are none. */
int draw_decoys(const struct report *report, double limit, struct error *err);

#endif
