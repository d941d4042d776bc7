/* attributes.h - what a clustering's HDF5 result holds for its report; see docs/clustering.md. */
#ifndef CMD_CLUSTER_ATTRIBUTES_H
#define CMD_CLUSTER_ATTRIBUTES_H
#include "algo/cluster/clustering.h"
#include "io/output/result.h"

int clustering_describe(struct result *result, const struct clustering *clustering,
                        struct error *err);

#endif
