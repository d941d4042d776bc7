#include "cmd/device.h"

#include <stdlib.h>
#include <string.h>

/* About what starting CUDA takes. */
static const double CPU_IS_SOONER_SECONDS = 0.3;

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
    if (work / (*engine)->work_per_second < CPU_IS_SOONER_SECONDS) {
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

/* Each warning is given once, for the lowest rank that it concerns. */
static void warn_of_waste(const struct job *job, const struct device_report *reports)
{
    bool failed = false, shared = false, starved = false, crowded = false;
    for (int rank = 0; rank < job->team.size; rank++) {
        const struct device_report *report = &reports[rank];
        bool on_cpu = strcmp(report->backend, backend_cpu.name) == 0;
        if (report->gpu_failed && !failed)
            job_warn("rank %d uses its CPU, because %s", rank, report->reason);
        if (report->gpu_sharers > 1 && !shared)
            job_warn(
                "%d ranks share the GPU of rank %d; start one rank for each GPU, and let every "
                "rank see all of its node's",
                report->gpu_sharers, rank);
        bool is_starved = on_cpu && report->cores.idle > 0 &&
                          (!job->options.threads || report->threads > report->cores.allowed);
        if (is_starved && !starved)
            job_warn("the launcher bound rank %d to %d of the node's cores and left %d idle; give "
                     "mpirun '--bind-to none' to use them",
                     rank, report->cores.allowed, report->cores.idle);
        /* With --threads the user has chosen; the variable is often inherited unawares. */
        bool is_crowded = on_cpu && !is_starved && !job->options.threads &&
                          report->threads > report->cores.allowed;
        if (is_crowded && !crowded)
            job_warn("rank %d has %d threads but may use only %d of the node's cores; lower "
                     "OMP_NUM_THREADS, or ask for more cores for each rank",
                     rank, report->threads, report->cores.allowed);
        crowded |= is_crowded;
        failed |= report->gpu_failed;
        shared |= report->gpu_sharers > 1;
        starved |= is_starved;
    }
}

static void report_devices(struct job *job, struct device_report *reports)
{
    char names[64] = "", devices[1024] = "", item[sizeof reports->device + 32];
    for (int rank = 0; rank < job->team.size; rank++) {
        if (!reports[rank].device[0])
            continue;
        int alike = 1;
        for (int other = rank + 1; other < job->team.size; other++) {
            if (strcmp(reports[other].device, reports[rank].device) == 0) {
                reports[other].device[0] = '\0';
                alike++;
            }
        }
        snprintf(item, sizeof item, "%d rank%s on %s", alike, alike > 1 ? "s" : "",
                 reports[rank].device);
        text_append(devices, sizeof devices, "; ", item);
        if (!strstr(names, reports[rank].backend))
            text_append(names, sizeof names, ", ", reports[rank].backend);
    }
    job_report(job, "ranks", "%d", job->team.size);
    job_report(job, "threads", "%d", job->threads);
    job_report(job, "backend", "%s", *names ? names : "none");
    if (reports->reason[0])
        job_report(job, "backend_reason", "%s", reports->reason);
    job_report(job, "devices", "%s", *devices ? devices : "none");
}

int device_open_alone(struct job *job, double work, struct engine **engine,
                      struct device_report *report, struct error *err)
{
    job_enter(job, PHASE_START);
    struct placement placement = {.first_device = job->options.first_device,
                                  .local_rank = job->team.local_rank,
                                  .threads = job->threads};
    *report = (struct device_report){.threads = job->threads, .cores = job->cores};
    int rc = job->options.backend == BACKEND_AUTO
                 ? open_automatically(&placement, work, engine, report, err)
                 : backend_find(backend_names[job->options.backend])->open(&placement, engine, err);
    if (rc)
        return rc;
    (*engine)->pruning = device_pruning(job);
    text_append(report->backend, sizeof report->backend, "", (*engine)->backend->name);
    memcpy(report->device, (*engine)->device, sizeof report->device);
    return 0;
}

int device_survey(struct job *job, int rc, const struct engine *engine,
                  struct device_report *report, struct error *err)
{
    rc = count_gpu_sharers(&job->team, rc, engine, &report->gpu_sharers, err);
    void *reports = NULL;
    rc = team_gather(&job->team, rc, report, sizeof *report, &reports, err);
    if (!rc && reports) {
        warn_of_waste(job, reports);
        report_devices(job, reports);
    }
    free(reports);
    return rc;
}

int device_open(struct job *job, int rc, double work, struct engine **engine, struct error *err)
{
    struct device_report report = {0};
    rc = rc ? rc : device_open_alone(job, work, engine, &report, err);
    rc = device_survey(job, rc, *engine, &report, err);
    if (!rc && report.gpu_sharers > 1)
        (*engine)->device_bytes /= report.gpu_sharers;
    return rc;
}

int device_report_pruning(struct job *job, int rc, const struct engine *engine, struct error *err)
{
    static const char *const names[STAGES] = {"settled_by_bounds", "settled_by_screen",
                                              "settled_by_abandoning", "settled_exactly"};
    uint64_t settled[STAGES] = {0}, total = 0;
    if (engine)
        memcpy(settled, engine->settled, sizeof settled);
    rc = team_sum(&job->team, rc, settled, STAGES, err);
    for (int stage = 0; stage < STAGES; stage++)
        total += settled[stage];
    job_report(job, "strategy", "%s",
               engine && *engine->strategy ? engine->strategy : "every cell");
    for (int stage = 0; stage < STAGES && total > 0; stage++)
        job_report(job, names[stage], "%.6f", (double)settled[stage] / (double)total);
    return rc;
}

void device_close(struct engine *engine)
{
    if (engine)
        engine->backend->close(engine);
}
