/* seeding.h - greedy k-means++, and the rule for empty clusters.
 *
 * The first centre is a uniform draw. For each later one a few series are drawn, in proportion to
 * their cost to the nearest centre so far, and the one that lowers the total most is kept. Costs
 * are rounded to integers for that, so the choice does not depend on the ranks. */
#ifndef ALGO_CLUSTER_SEEDING_H
#define ALGO_CLUSTER_SEEDING_H
#include "algo/cluster/members.h"
#include "core/random.h"

/* The series that are drawn for a centre, if there are to be so many. */
int seeding_trials(int64_t centers);

/* Collective; one sweep. The members are assigned to the centres before `center`, and afterwards
 * also to that one. */
int seeding_add_center(struct members *members, struct random random, struct centers *centers,
                       int64_t center, struct error *err);

/* Collective, after members_total. While a centre has no members, it is replaced by the series with
 * the highest cost, in a sweep. That ends when no cost is above 0. The totals are kept up to date.
 */
int seeding_fill_empty(struct members *members, struct centers *centers, struct error *err);

#endif
