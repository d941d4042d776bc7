#include "core/vote.h"

#include <string.h>

static double weight(const struct ballot *ballot, const struct neighbor *list, int64_t i)
{
    if (ballot->weighting == VOTE_MAJORITY)
        return 1;
    struct metric rooted = *ballot->metric;
    rooted.squared = false; /* --squared changes what is reported, and not the vote */
    const double distance = metric_distance(&rooted, list[i].cost);
    return list->cost == 0 ? distance == 0 : 1 / distance;
}

int64_t vote(const struct ballot *ballot, const struct neighbor *list, int64_t k)
{
    const struct labels *labels = ballot->labels;
    double *tally = ballot->tally;
    for (int64_t i = 0; i < k; i++)
        tally[labels->classes[list[i].id]] += weight(ballot, list, i);
    int64_t winner = labels->classes[list[0].id];
    for (int64_t i = 1; i < k; i++) {
        int64_t rival = labels->classes[list[i].id];
        bool wins_tie = tally[rival] == tally[winner] && ballot->ties == TIES_SMALLEST &&
                        label_compare(labels->names[rival], labels->names[winner]) < 0;
        if (tally[rival] > tally[winner] || wins_tie)
            winner = rival;
    }
    for (int64_t i = 0; i < k; i++)
        tally[labels->classes[list[i].id]] = 0;
    return winner;
}

void vote_shares(const struct ballot *ballot, const struct neighbor *list, int64_t k,
                 double *shares)
{
    const struct labels *labels = ballot->labels;
    double total = 0;
    memset(shares, 0, (size_t)labels->class_count * sizeof *shares);
    for (int64_t i = 0; i < k; i++) {
        shares[labels->classes[list[i].id]] += weight(ballot, list, i);
        total += weight(ballot, list, i);
    }
    for (int64_t i = 0; i < labels->class_count; i++)
        shares[i] /= total;
}

double vote_mean(const struct ballot *ballot, const struct neighbor *list, int64_t k)
{
    double sum = 0, total = 0;
    for (int64_t i = 0; i < k; i++) {
        sum += weight(ballot, list, i) * ballot->targets[ballot->labels->classes[list[i].id]];
        total += weight(ballot, list, i);
    }
    return sum / total;
}
