/* metric_text.h - a metric as --metric writes it: NAME[:key=value,...]. */
#ifndef CORE_METRIC_TEXT_H
#define CORE_METRIC_TEXT_H
#include "core/metric.h"

/* Sets the metric's kind and parameters, and nothing else. A key that is left out gets its
 * default. */
int metric_parse(const char *text, struct metric *metric, struct error *err);

/* The same, but the text may be NAME:auto. */
int metric_parse_tunable(const char *text, struct metric *metric, bool *is_auto, struct error *err);

/* Reads the slope of Itakura's parallelogram, in the units of struct metric. */
int metric_parse_slope(const char *text, int *slope, struct error *err);

/* The name with every parameter's value, which metric_parse reads back exactly. */
enum { METRIC_TEXT_SIZE = 128 };
const char *metric_text(const struct metric *metric, char text[METRIC_TEXT_SIZE]);

#endif
