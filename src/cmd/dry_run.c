#include "cmd/dry_run.h"

#include <inttypes.h>
#include <math.h>

#include "core/clock.h"

static const double USUAL_SECONDS = 0.2, REPEATABLE_SECONDS = 2;

static int time_sample(work_sampler *sample, void *context, double wanted, double *done,
                       double *seconds, struct error *err)
{
    const double started = clock_seconds();
    const int rc = sample(context, wanted, done, err);
    *seconds = clock_seconds() - started;
    return rc;
}

int dry_run_rate_over(double telling_seconds, work_sampler *sample, void *context, double first,
                      double all, double *per_second, struct error *err)
{
    /* The first sample also pays for the first use of each kernel, so it never tells. */
    double wanted = fmin(first, all), done = 0, seconds = 0;
    int rc = sample(context, 0, &done, err);
    for (done = 0; !rc;) {
        const double before = done;
        rc = time_sample(sample, context, wanted, &done, &seconds, err);
        if (seconds >= telling_seconds || done >= all ||
            (done > 0 ? done <= before : wanted >= all))
            break;
        wanted = fmin(fmax(done, wanted) * fmin(8, fmax(2, 1.5 * telling_seconds / seconds)), all);
    }
    /* So does the first of a size, for growing buffers and lists. */
    if (!rc && done > 0 && seconds < REPEATABLE_SECONDS)
        rc = time_sample(sample, context, wanted, &done, &seconds, err);
    *per_second = done > 0 ? done / seconds : INFINITY;
    return rc;
}

int dry_run_rate(work_sampler *sample, void *context, double first, double all, double *per_second,
                 struct error *err)
{
    return dry_run_rate_over(USUAL_SECONDS, sample, context, first, all, per_second, err);
}

int dry_run_report(struct job *job, int rc, const struct engine *engine,
                   const struct forecast *forecast, double started, struct error *err)
{
    struct budget budget = {0};
    double writing = 0;
    rc = rc ? rc : budget_plan(job, engine, &forecast->demand, &budget, err);
    rc = rc ? rc : dry_run_writing(forecast->table, &writing, err);
    job_report(job, "planned_ranks", "%" PRId64, dry_run_ranks(job));
    const int64_t fewest = budget.values ? ceil_div(forecast->demand.values, budget.values) : 1;
    rc = budget_report(job, rc, forecast->tiles ? forecast->tiles : fewest, err);
    const double host_bytes = budget.host_bytes + forecast->match_bytes;
    job_report(job, "memory_mb", "%.0f", ceil(host_bytes / 1e6));
    job_report(job, "device_memory_mb", "%.0f", ceil(budget.device_bytes / 1e6));
    job_report(job, "estimate", forecast->is_upper_bound ? "upper bound" : "about");
    job_report(job, "estimated_read", "%.3f", forecast->reading);
    job_report(job, "estimated_compute", "%.3f", forecast->computing);
    job_report(job, "estimated_write", "%.3f", writing);
    job_report(job, "estimated_total", "%.3f",
               started - job->started + forecast->reading + forecast->computing + writing);
    job->is_summary_closed = !rc;
    return rc ? rc : fail(err, ERR_PLANNED, "this was a dry run");
}
