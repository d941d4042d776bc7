/* budget.h - how much of its shard a rank may hold at a time, within its limit on host memory and
 * its GPU's free memory. A "value" is one sample of one channel. */
#ifndef RUN_BUDGET_H
#define RUN_BUDGET_H
#include "run/context.h"

/* What an algorithm needs of one rank. */
struct demand {
    int64_t values;                          /* in the whole shard */
    int64_t fewest_values;                   /* that must be held together */
    double host_per_value, device_per_value; /* bytes for each value held */
    double host_besides; /* bytes that do not depend on those, beyond the work space */
    const char *remedy;  /* ends the message if the fewest do not fit; may be empty */
    /* The part of host_per_value that the values themselves take, if the rest is a margin; or 0. */
    double bare_per_value;
};

/* Collective, before an algorithm and once its inputs are open. Counts `peak_bytes`, which the
 * process has held so far for MPI, labels and open files, against the limit. */
int budget_count_program(struct context *context, double peak_bytes, struct error *err);

/* Local, once the context's work space is declared. `engine` is NULL if the device is not open yet.
 */
int budget_plan(const struct context *context, const struct engine *engine,
                const struct demand *demand, struct budget *budget, struct error *err);

/* Local. The error that says how much memory would hold the demand's fewest values. */
int budget_refuse(const struct context *context, const struct engine *engine,
                  const struct demand *demand, struct error *err);

/* The values at a time that the limits allow, or 0 if not even the fewest fit. */
int64_t budget_values(const struct context *context, const struct engine *engine,
                      const struct demand *demand);

/* For an algorithm that plans by budget_values, when no plan fits; every rank must call it. If the
 * limit on the host's memory is only a default, this warns, removes it and returns true. */
bool budget_drop_default_limit(struct context *context);

/* Collective. Keeps in the context this rank's plan, the most tiles of any rank, and the least work
 * scale. */
int budget_record(struct context *context, struct budget budget, int64_t tiles, struct error *err);

/* Local, after an algorithm. Warns if a rank's peak passed a limit that the plan kept to. */
void budget_check_peak(const struct context *context, double peak_bytes);

#endif
