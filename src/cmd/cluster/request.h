/* request.h - the options of the cluster and average commands, as they were given. */
#ifndef CMD_CLUSTER_REQUEST_H
#define CMD_CLUSTER_REQUEST_H
#include <stdbool.h>
#include <stdint.h>

enum cluster_method { KMEANS, KMEDOIDS };

/* Whatever is not given is 0, except the iterations. */
struct cluster_request {
    enum cluster_method method;
    int64_t k, restarts, dba_steps, sample;
    int64_t iterations; /* negative if not given */
    const char *init, *centers;
    bool by_label;
};

#define UNSET_CLUSTER_REQUEST ((struct cluster_request){.iterations = -1})

#endif
