#include "cmd/job_run.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/memory.h"
#include "run/budget.h"
#include "run/checkpoint.h"
#include "run/forecast.h"

/* The phases that users see. To them, refining is part of computing. */
static const enum phase shown_phases[] = {PHASE_START,   PHASE_READ,   PHASE_LOAD,
                                          PHASE_COMPUTE, PHASE_REDUCE, PHASE_WRITE};
enum { SHOWN_PHASES = COUNT_OF(shown_phases) };

static void shown_times(struct job *job, double seconds[SHOWN_PHASES])
{
    struct phase_times times = context_times(&job->context);
    times.seconds[PHASE_COMPUTE] += times.seconds[PHASE_REFINE];
    for (int i = 0; i < SHOWN_PHASES; i++)
        seconds[i] = times.seconds[shown_phases[i]];
}

static double peak_bytes_of(const struct job *job)
{
    return job->host->is_library ? 0 : memory_peak_bytes();
}

static void report_layout(struct job *job, int64_t ranks)
{
    const struct context *context = &job->context;
    job_report(job, "rank_grid", "%" PRId64 " x %d", ranks / context->query_groups,
               context->query_groups);
    job_report(job, "tiles", "%" PRId64, context->tiles);
    if (context->has_fed_device)
        job_report(job, "prepared_on", "device");
    if (context->resources.memory > 0)
        job_report(job, "memory_limit_mb", "%.0f", ceil(context->resources.memory / 1e6));
    else
        job_report(job, "memory_limit_mb", "none");
}

static void report_forecast(struct job *job, int64_t ranks, const struct forecast *forecast)
{
    const struct context *context = &job->context;
    job_report(job, "planned_ranks", "%" PRId64, ranks);
    report_layout(job, ranks);
    job_report(job, "memory_mb", "%.0f", ceil(context->budget.host_bytes / 1e6));
    job_report(job, "device_memory_mb", "%.0f", ceil(context->budget.device_bytes / 1e6));
    job_report(job, "estimate", forecast->is_upper_bound ? "upper bound" : "about");
    job_report(job, "estimated_read", "%.3f", forecast->read);
    job_report(job, "estimated_compute", "%.3f", forecast->compute);
    job_report(job, "estimated_write", "%.3f", forecast->write);
    job_report(job, "estimated_total", "%.3f",
               forecast->start + forecast->read + forecast->compute + forecast->write);
    job->is_summary_closed = true;
}

static int run_dry(struct job *job, int (*algorithm)(void *, struct error *), void *state,
                   struct error *err)
{
    const int64_t ranks = job->options.planned_ranks ? job->options.planned_ranks : job->team.size;
    struct forecast forecast;
    forecast_begin(&job->context, &forecast, (int)min64(ranks, INT_MAX));
    int rc = job_leads(job) ? algorithm(state, err) : device_try_for_dry_run(&job->context, err);
    forecast_end(&job->context);
    rc = team_agree(&job->team, rc, err);
    if (!rc)
        report_forecast(job, ranks, &forecast);
    return rc;
}

int job_run(struct job *job, int rc, int (*algorithm)(void *state, struct error *), void *state,
            struct error *err)
{
    rc = team_agree(&job->team, rc, err);
    if (rc || (rc = budget_count_program(&job->context, peak_bytes_of(job), err)))
        return rc;
    if (job->options.is_dry)
        return run_dry(job, algorithm, state, err);
    rc = algorithm(state, err);
    rc = team_agree(&job->team, rc ? rc : input_files_check_unchanged(&job->inputs, err), err);
    progress_clear(&job->progress);
    report_layout(job, job->team.size);
    return rc;
}

struct rank_time {
    char host[HOST_NAME_MAX + 1];
    double seconds[SHOWN_PHASES];
    double peak_bytes;
};

struct rank_times {
    void *each; /* a struct rank_time for each rank */
    int count;
};

static void print_rank_times(const void *times, FILE *stream)
{
    const struct rank_times *all = times;
    fputs("rank,host", stream);
    for (int i = 0; i < SHOWN_PHASES; i++)
        fprintf(stream, ",%s", phase_names[shown_phases[i]]);
    for (int rank = 0; rank < all->count; rank++) {
        const struct rank_time *own = (const struct rank_time *)all->each + rank;
        fprintf(stream, "\n%d,%s", rank, own->host);
        for (int i = 0; i < SHOWN_PHASES; i++)
            fprintf(stream, ",%.4f", own->seconds[i]);
    }
    fputs("\n", stream);
}

/* Collective. Records every rank's times in the result, and warns of one that took too much
 * memory. */
static int describe_ranks(struct job *job, int rc, struct error *err)
{
    struct rank_time own = {.peak_bytes = peak_bytes_of(job)};
    struct rank_times all = {.count = job->team.size};
    (void)gethostname(own.host, sizeof own.host - 1); /* on failure the name stays empty */
    shown_times(job, own.seconds);
    rc = team_gather(&job->team, rc, &own, sizeof own, &all.each, err);
    rc = rc ? rc : result_describe_printed(job->result, "rank_times", print_rank_times, &all, err);
    double peak_bytes = 0;
    for (int rank = 0; rank < all.count && all.each && !rc; rank++)
        peak_bytes = fmax(peak_bytes, ((const struct rank_time *)all.each)[rank].peak_bytes);
    budget_check_peak(&job->context, peak_bytes);
    free(all.each);
    return rc;
}

static void conclude_checkpoints(struct job *job)
{
    const struct checkpoint_figures figures = checkpoint_discard(&job->context);
    job_report(job, "resumed", figures.has_resumed ? "yes" : "no");
    job_report(job, "checkpoints", "%" PRId64, figures.saved);
    job_report(job, "time_checkpoint", "%.4f", figures.seconds);
}

int job_finish(struct job *job, int rc, struct error *err)
{
    if (job->options.is_dry)
        return team_agree(&job->team, rc, err);
    context_enter(&job->context, PHASE_WRITE);
    rc = describe_ranks(job, rc, err);
    rc = rc ? rc : job_flush_summary(job, err);
    rc = rc ? rc : result_describe(job->result, "summary", job->summary_text, err);
    rc = rc ? rc : result_commit(job->result, err);
    enum { TOTAL = SHOWN_PHASES, MEMORY };
    double worst[] = {
        [TOTAL] = clock_seconds() - job->started, [MEMORY] = peak_bytes_of(job) / 1e6};
    shown_times(job, worst);
    rc = team_max(&job->team, rc, worst, COUNT_OF(worst), err);
    if (rc)
        return rc;
    for (int i = 0; i <= TOTAL; i++)
        fprintf(job->summary, "time_%s: %.4f\n", i < TOTAL ? phase_names[shown_phases[i]] : "total",
                worst[i]);
    job_report(job, "rounds", "%" PRId64, job->context.rounds);
    if (!job->host->is_library)
        job_report(job, "peak_memory_mb", "%.0f", worst[MEMORY]);
    if (job->context.checkpoint)
        conclude_checkpoints(job);
    return 0;
}
