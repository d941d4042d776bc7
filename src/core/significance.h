/* significance.h - from the costs of tiles to p and q values.
 *
 * A score is a tile's log cost, less its query's median, over its query's interquartile range.
 * Scores are rounded to a fixed scale of grades, so that ranks need only add up how many tests
 * have each grade. Grade 0 is the best. */
#ifndef CORE_SIGNIFICANCE_H
#define CORE_SIGNIFICANCE_H
#include <stdint.h>

enum { GRADES = 1 << 17 };

struct yardstick {
    double median, spread; /* of log costs */
};

/* Equal costs count once, so that a flat stretch of the subject does not set the scale. It
 * overwrites the costs, of which there is at least one. */
struct yardstick yardstick_of(double *costs, int64_t count);

int32_t grade_of(struct yardstick yardstick, double cost);

/* The score that a grade stands for. 1 + |score| is kept to one part in 4096. */
double grade_score(int32_t grade);

struct tally_of_grades {
    uint64_t tests; /* also those that got no grade */
    uint64_t graded[GRADES];
};

/* For each grade: (1 + decoys that are at least as good) / (1 + decoy tests). */
void significance_p(const struct tally_of_grades *decoys, double p[GRADES]);

/* For each grade: Benjamini and Hochberg's q over all the targets' tests. */
void significance_q(const struct tally_of_grades *targets, const double p[GRADES],
                    double q[GRADES]);

#endif
