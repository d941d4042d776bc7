#include "run/device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/text.h"
#include "run/forecast.h"

/* A job that the CPU finishes in less than this does not repay starting a GPU. */
static const double CUDA_START_SECONDS = 0.3;

static bool repays_gpu(double work, const struct engine *cpu)
{
    return work / cpu->work_per_second >= CUDA_START_SECONDS;
}

static int open_automatically(const struct placement *placement, double work,
                              struct engine **engine, struct device_report *report,
                              struct error *err)
{
    int rc = backend_cpu.open(placement, engine, err);
    if (rc)
        return rc;
    struct engine *gpu = NULL;
    struct error why;
    const char *reason = "a GPU was found";
    if (!repays_gpu(work, *engine)) {
        reason = "the job is too small to repay starting a GPU";
    } else if (backend_cuda.open(placement, &gpu, &why) == 0) {
        device_close(*engine);
        *engine = gpu;
    } else {
        report->gpu_failed = cuda_is_present();
        why.message[strcspn(why.message, ";")] = '\0'; /* the cause, without the remedy */
        reason = why.message;
    }
    text_append(report->reason, sizeof report->reason, "", reason);
    return 0;
}

static int count_gpu_sharers(struct team *team, int rc, const struct engine *engine, int *sharers,
                             struct error *err)
{
    static const char none[sizeof engine->gpu_identity];
    const char *own = engine ? engine->gpu_identity : none;
    void *all = NULL;
    rc = team_gather_node(team, rc, own, sizeof none, &all, err);
    for (int i = 0; !rc && memcmp(own, none, sizeof none) != 0 && i < team->local_size; i++)
        *sharers += memcmp((char *)all + (size_t)i * sizeof none, own, sizeof none) == 0;
    free(all);
    return rc;
}

/* Every rank that was launched has a device, in a dry run too. */
static struct team *launched_team(const struct context *context)
{
    return context_is_dry(context) ? context->forecast->launched : context->team;
}

static struct placement placement_of(const struct context *context)
{
    const struct resources *resources = &context->resources;
    return (struct placement){.first_device = resources->first_device,
                              .local_rank =
                                  launched_team(context)->local_rank + resources->local_job,
                              .threads = resources->threads};
}

int device_open_locally(struct context *context, double work, struct engine **engine,
                        struct device_report *report, struct error *err)
{
    const struct resources *resources = &context->resources;
    const struct placement placement = placement_of(context);
    context_enter(context, PHASE_START);
    *report = (struct device_report){.threads = resources->threads, .cores = context->cores};
    const int rc = resources->backend ? resources->backend->open(&placement, engine, err)
                                      : open_automatically(&placement, work, engine, report, err);
    if (rc)
        return rc;
    (*engine)->pruning = resources->pruning;
    text_append(report->backend, sizeof report->backend, "", (*engine)->backend->name);
    memcpy(report->device, (*engine)->device, sizeof report->device);
    return 0;
}

int device_survey(struct context *context, int rc, const struct engine *engine,
                  struct device_report *report, struct error *err)
{
    struct team *team = launched_team(context);
    rc = count_gpu_sharers(team, rc, engine, &report->gpu_sharers, err);
    void *reports = NULL;
    rc = team_gather(team, rc, report, sizeof *report, &reports, err);
    if (!rc && reports && context->hooks.devices_opened)
        context->hooks.devices_opened(context->hooks.state, reports);
    free(reports);
    return rc;
}

/* The CUDA context outlasts the engine, so the next opening is quick. That one reports any failure,
 * and makes the GPU current on the thread that will use it. */
static int start_gpu(void *opening, struct error *err)
{
    const struct placement placement = placement_of(((struct device_opening *)opening)->context);
    struct engine *engine = NULL;
    const int rc = backend_cuda.open(&placement, &engine, err);
    device_close(engine);
    return rc;
}

static bool will_try_gpu(const struct device_opening *self)
{
    const struct backend *backend = self->context->resources.backend;
    if (backend)
        return backend == &backend_cuda;
    const struct placement placement = placement_of(self->context);
    struct engine *cpu = NULL;
    struct error reported_later;
    const bool repays =
        backend_cpu.open(&placement, &cpu, &reported_later) == 0 && repays_gpu(self->work, cpu);
    device_close(cpu);
    return repays;
}

int device_await(struct device_opening *self, struct error *err)
{
    if (*self->engine)
        return 0;
    context_enter(self->context, PHASE_START);
    device_abandon(self);
    return device_open_locally(self->context, self->work, self->engine, &self->report, err);
}

static int agree_on_work(struct device_opening *self, struct error *err)
{
    return context_is_dry(self->context) ? team_broadcast(launched_team(self->context), 0,
                                                          &self->work, sizeof self->work, err)
                                         : 0;
}

int device_begin(struct device_opening *self, struct context *context, double work,
                 struct engine **engine, struct error *err)
{
    *self = (struct device_opening){context, work, .engine = engine};
    const int rc = agree_on_work(self, err);
    if (rc || context_is_dry(context) || !will_try_gpu(self))
        return rc ? rc : device_await(self, err);
    background_start(&self->start, start_gpu, self);
    return 0;
}

void device_begin_again(struct device_opening *self, struct context *context,
                        struct engine **engine, const struct device_report *report)
{
    *self =
        (struct device_opening){context, .engine = engine, .report = *report, .is_repeated = true};
    self->report.gpu_failed = false; /* that run has warned */
    self->report.gpu_sharers = 0;    /* they are counted again */
}

/* Without a limit on the host's memory, only the GPU's keeps a shard from filling the host. So a
 * rank holds no more than this before it knows its GPU, and how many ranks share that. */
static double most_bytes_unplanned(const struct context *context)
{
    const double node = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return fmin(16e9, node / 2 / context->team->local_size);
}

int device_plan_reading(struct device_opening *self, const struct demand *demand, bool *holds_all,
                        struct error *err)
{
    static const struct engine large_gpu = {.device_bytes = INFINITY};
    struct context *context = self->context;
    /* A rank may read before its GPU has started if any large card would hold its whole shard. A
     * rank whose back end is open already has nothing to wait for. */
    double all_may_read_first =
        *self->engine ||
        (budget_values(context, &large_gpu, demand) == demand->values &&
         (double)demand->values * demand->host_per_value <= most_bytes_unplanned(context));
    int rc = self->is_finished ? 0 : team_min(context->team, 0, &all_may_read_first, 1, err);
    rc = rc || all_may_read_first > 0 ? rc : device_finish(self, err);
    struct budget budget = {0};
    rc =
        rc ? rc
           : budget_plan(context, *self->engine ? *self->engine : &large_gpu, demand, &budget, err);
    if (rc)
        return rc;
    *holds_all = budget.values == demand->values;
    context->work_space.scale = budget.work_scale;
    return 0;
}

int device_finish(struct device_opening *self, struct error *err)
{
    struct context *context = self->context;
    if (self->is_finished)
        return 0;
    self->is_finished = true;
    int rc = device_await(self, err);
    rc = device_survey(context, rc, *self->engine, &self->report, err);
    if (*self->engine && self->report.gpu_sharers > 1 && !self->is_repeated)
        (*self->engine)->device_bytes /= self->report.gpu_sharers;
    if (context_is_dry(context))
        context->forecast->start = phase_times_sum(context_times(context));
    return rc;
}

void device_abandon(struct device_opening *self)
{
    struct error reported_by_opening;
    (void)background_wait(&self->start, &reported_by_opening);
}

int device_open(struct context *context, double work, struct engine **engine, struct error *err)
{
    struct device_opening opening = {context, work, .engine = engine};
    *engine = NULL;
    const int rc = agree_on_work(&opening, err);
    return rc ? rc : device_finish(&opening, err);
}

int device_try_for_dry_run(struct context *context, struct error *err)
{
    struct engine *engine = NULL;
    const int rc = device_open(context, 0, &engine, err); /* rank 0 supplies the work */
    device_close(engine);
    return rc;
}

int device_total_pruning(struct context *context, int rc, const struct engine *engine,
                         struct totals *totals, struct pruning_figures *figures, struct error *err)
{
    uint64_t *settled = totals->sums + TOTALS_SIZE - STAGES;
    if (!rc) {
        memcpy(figures->strategy, engine->strategy, sizeof figures->strategy);
        memcpy(settled, engine->settled, sizeof engine->settled);
    }
    rc = team_total(context->team, rc, totals, err);
    memcpy(figures->settled, settled, sizeof figures->settled);
    return rc;
}

void device_close(struct engine *engine)
{
    if (engine)
        engine->backend->close(engine);
}
