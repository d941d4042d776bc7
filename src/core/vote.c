#include "core/vote.h"

int64_t vote(const struct neighbor *list, int64_t k, const struct labels *labels, double *tally)
{
    for (int64_t i = 0; i < k; i++)
        tally[labels->classes[list[i].id]]++;
    int64_t winner = labels->classes[list[0].id];
    for (int64_t i = 1; i < k; i++) {
        int64_t rival = labels->classes[list[i].id];
        if (tally[rival] > tally[winner])
            winner = rival;
    }
    for (int64_t i = 0; i < k; i++)
        tally[labels->classes[list[i].id]] = 0;
    return winner;
}
