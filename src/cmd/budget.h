/* budget.h - how much of its share of the data a rank may hold at a time, within --memory and its
 * GPU's free memory. */
#ifndef CMD_BUDGET_H
#define CMD_BUDGET_H
#include "cmd/job.h"
#include "kernels/backend.h"

/* In bytes, unless they are values. */
struct demand {
    int64_t values, fewest_values; /* in the share; that must be held together */
    double host_per_value, device_per_value;
    double host_besides; /* apart from the usual work space */
    const char *remedy;  /* besides more memory, if the fewest do not fit */
};

struct budget {
    int64_t values; /* at a time */
    double host_bytes, device_bytes;
};

/* Not collective. `engine` is NULL if it is not open yet. */
int budget_plan(const struct job *job, const struct engine *engine, const struct demand *demand,
                struct budget *budget, struct error *err);

/* The values at a time that it would allow, or 0 if it would fail. */
int64_t budget_values(const struct job *job, const struct engine *engine,
                      const struct demand *demand);

/* Collective. Reports the most tiles that any rank has. */
int budget_report(struct job *job, int rc, int64_t tiles, struct error *err);

#endif
