/* cluster.h - k-means and k-medoids; docs/clustering.md defines them. */
#ifndef ALGO_CLUSTER_CLUSTER_H
#define ALGO_CLUSTER_CLUSTER_H
#include "algo/cluster/clustering.h"

/* Collective, and returns the same on every rank. `init` has a series for each cluster to start
 * from, or is NULL. Every rank gets the clustering; free it even on failure. */
typedef int cluster_runner(struct context *, const struct cluster_parameters *,
                           struct source *series, struct source *init, const struct cluster_sink *,
                           struct clustering *, struct error *);

cluster_runner kmeans_run, kmedoids_run;

#endif
