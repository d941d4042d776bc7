/* histogram.h - exact counts of a stream of values whose range is not known in advance.
 *
 * Bins are a power of two wide, and merge in pairs as the range grows. A zeroed struct is empty. */
#ifndef CMD_REPORT_HISTOGRAM_H
#define CMD_REPORT_HISTOGRAM_H
#include "cmd/report/page.h"

enum { HISTOGRAM_BINS = 64, HISTOGRAM_SERIES = 2 };

struct histogram {
    bool is_whole; /* set this first, if the values are whole numbers */
    int64_t total, zeros, not_finite;
    double least, greatest, sum, width;
    int64_t counts[HISTOGRAM_BINS][HISTOGRAM_SERIES]; /* a ring, by floor(value / width) */
};

/* A second series, 1, is drawn beside the first. */
void histogram_add(struct histogram *histogram, int series, double value);

/* With a sentence on the range and the mean. */
void histogram_draw(const struct histogram *histogram, FILE *page, const char *quantity,
                    const char *counted);

#endif
