/* outlook.h - what a command tells a dry run of its work. */
#ifndef CMD_OUTLOOK_H
#define CMD_OUTLOOK_H
#include "io/output/result.h"

/* Does about `wanted` of some work, and says how much that was. */
typedef int work_sampler(void *context, double wanted, double *done, struct error *);

struct table_outlook {
    struct result *result; /* the job's own, which a dry run never commits; may be NULL */
    double rows;
    work_sampler *write; /* optional: for a command that does more than add rows */
    void *context;
};

struct outlook {
    struct table_outlook table;
    int64_t k;
    bool meets_once; /* each pair of one set */
};

#endif
