/* copy_finder.h - finding exact copies of many queries in a signal, in about one step a sample.
 *
 * A window is a copy of a query if each of its channels is the query's, times a positive gain, plus
 * an offset. Neither changes where a signal rises. So a query is indexed by the rises in a few of
 * its samples, and compared only with the windows that have the same. */
#ifndef CORE_COPY_FINDER_H
#define CORE_COPY_FINDER_H
#include "core/recording.h"

/* The memory for each query while a finder is open. */
enum { COPY_FINDER_BYTES = 72 };

struct copy_rule {
    double slack; /* by which a copy may differ besides rounding, as a share of its range */
    /* A query has copies only if one of its channels changes this often, which is at least once. */
    int64_t fewest_changes;
};

/* Whether the window of `signal` at `start` is a copy of that query. */
bool copy_is_at(const struct recording *signal, int64_t start, const struct series_set *queries,
                int64_t query, struct copy_rule rule);

struct copy_finder;

/* Borrows the queries and the records. Close the finder even on failure. */
int copy_finder_open(const struct series_set *queries, const struct shape *records,
                     struct copy_rule rule, int threads, struct copy_finder **finder,
                     struct error *err);

/* Lowers each query's entry of `starts` to the start of its first copy that lies within the signal
 * and within one record. Starts are doubles, so that INFINITY stands for none. */
void copy_finder_scan(const struct copy_finder *self, const struct recording *signal, int threads,
                      double *starts);

enum { COPY_KEY_BITS = 16, COPY_REGION = 1 << 16 };

/* A few samples of a query, by which a device rules out most of a signal. Every copy has the key,
 * and lies within the tolerance of the levels. Places count from the key's last sample. */
struct copy_probe {
    int32_t channel, bits;
    uint32_t key;            /* a 1 for each step that rises; the latest is lowest */
    int64_t least, greatest; /* the places of the channel's extremes */
    /* The key's samples, from its last: 0 at the least sample and 1 at the greatest. */
    double levels[COPY_KEY_BITS + 1];
};

struct copy_probes {
    struct copy_probe *items; /* by channel, bits and key; free them */
    int64_t count;
    double tolerance; /* in the unit of the levels */
};

int copy_finder_list_probes(const struct copy_finder *finder, struct copy_probes *probes,
                            struct error *err);

void copy_finder_close(struct copy_finder *self);

#endif
