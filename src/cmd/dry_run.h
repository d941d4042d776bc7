/* dry_run.h - the memory and time that a job would take, from timing a sample of its own work. */
#ifndef CMD_DRY_RUN_H
#define CMD_DRY_RUN_H
#include "cmd/budget.h"
#include "cmd/experiment.h"
#include "core/random.h"

/* Of one rank, besides what has passed already. */
struct forecast {
    struct demand demand;
    double reading, computing; /* seconds */
    struct table_outlook table;
    bool is_upper_bound;
    int64_t tiles;      /* if they overlap, and so are more than the demand says; else 0 */
    double match_bytes; /* that rank 0 holds besides its budget */
};

static inline int64_t dry_run_ranks(const struct job *job)
{
    return job->options.planned_ranks ? job->options.planned_ranks : job->team.size;
}

/* A made-up one, with as many digits as a real one. */
static inline double dry_run_distance(struct random *random)
{
    return 100 * random_uniform(random);
}

/* Times ever larger samples, from `first` on, until one takes long enough to tell or is `all`. */
int dry_run_rate(work_sampler *sample, void *context, double first, double all, double *per_second,
                 struct error *err);

/* The same for work that needs a longer sample. */
int dry_run_rate_over(double telling_seconds, work_sampler *sample, void *context, double first,
                      double all, double *per_second, struct error *err);

/* Collective. Reports the forecast, and returns ERR_PLANNED. It was begun at `started`. */
int dry_run_report(struct job *job, int rc, const struct engine *engine,
                   const struct forecast *forecast, double started, struct error *err);

/* The time to write such a table. */
int dry_run_writing(struct table_outlook table, double *seconds, struct error *err);

/* Sets rows against the first columns of the loaded shard, as the job would. */
struct rehearsal {
    int (*compare)(void *context, const struct series_set *rows, int64_t columns, struct error *);
    void (*conclude)(void *context, struct forecast *); /* optional; adds what the samples showed */
    void *context;
};

/* Collective. A dry run of every pair of an experiment whose device is open. Without a rehearsal
 * it times lists of neighbours. */
int dry_run_experiment(struct experiment *experiment, int rc, const struct rehearsal *rehearsal,
                       struct error *err);

#endif
