#include "cmd/device_summary.h"

#include <string.h>

#include "cmd/conditions.h"

/* A process can use only the first MIG instance that it sees. The driver names such a device as in
 * "NVIDIA A100-SXM4-40GB MIG 1g.5gb". */
static const char *advice_for_shared_gpu(const struct device_report *report)
{
    return strstr(report->device, " MIG ")
               ? "under MIG, let each rank see only an instance of its own, as 'srun "
                 "--gpus-per-task=1' does"
               : "start one rank for each GPU, and let every rank see either all of its node's or "
                 "only one of its own";
}

/* Each warning is given once, for the lowest rank that it concerns. */
static void warn_of_waste(struct job *job, const struct device_report *reports)
{
    bool failed = false, shared = false, starved = false, crowded = false;
    for (int rank = 0; rank < job->team.size; rank++) {
        const struct device_report *report = &reports[rank];
        bool on_cpu = strcmp(report->backend, backend_cpu.name) == 0;
        if (report->gpu_failed && !failed)
            job_warn(job, "rank %d uses its CPU, because %s", rank, report->reason);
        if (report->gpu_sharers > 1 && !shared)
            job_warn(job, "%d ranks share the GPU of rank %d; %s", report->gpu_sharers, rank,
                     advice_for_shared_gpu(report));
        bool is_starved = on_cpu && report->cores.idle > 0 &&
                          (!job->options.threads || report->threads > report->cores.allowed);
        if (is_starved && !starved)
            job_warn(job,
                     "the launcher bound rank %d to %d of the node's cores and left %d idle; give "
                     "mpirun '--bind-to none' to use them",
                     rank, report->cores.allowed, report->cores.idle);
        /* With --threads the user has chosen; the variable is often inherited unawares. */
        bool is_crowded = on_cpu && !is_starved && !job->options.threads &&
                          report->threads > report->cores.allowed;
        if (is_crowded && !crowded)
            job_warn(job,
                     "rank %d has %d threads but may use only %d of the node's cores; lower "
                     "OMP_NUM_THREADS, or ask for more cores for each rank",
                     rank, report->threads, report->cores.allowed);
        crowded |= is_crowded;
        failed |= report->gpu_failed;
        shared |= report->gpu_sharers > 1;
        starved |= is_starved;
    }
}

/* How many ranks have this rank's device, or 0 if a lower rank has it too. */
static int count_alike(const struct job *job, const struct device_report *reports, int rank)
{
    int alike = 0;
    for (int other = 0; other < job->team.size; other++) {
        const bool is_alike = strcmp(reports[other].device, reports[rank].device) == 0;
        if (is_alike && other < rank)
            return 0;
        alike += is_alike;
    }
    return alike;
}

/* `names` lists the ranks' back ends. */
static void learn_conditions(struct job *job, const char *names)
{
    const struct options *options = &job->options;
    const bool has_gpu = strstr(names, backend_cuda.name),
               has_cpu = strstr(names, backend_cpu.name);
    conditions_learn(job, HAS_GPU_TO_SHARE, has_gpu || options->join.gpu_share == 0);
    conditions_learn(job, MAY_PRUNE, !options->no_prune || options->pruning == PRUNING_NONE);
    conditions_learn(job, CAN_PRUNE_SO,
                     has_gpu || (options->pruning != PRUNING_SCREEN &&
                                 (has_cpu || options->pruning != PRUNING_BOUNDS)));
}

void device_summary_add(struct job *job, const struct device_report *reports)
{
    char names[64] = "", devices[1024] = "", item[sizeof reports->device + 32];
    warn_of_waste(job, reports);
    for (int rank = 0; rank < job->team.size; rank++) {
        const int alike = reports[rank].device[0] ? count_alike(job, reports, rank) : 0;
        if (alike == 0)
            continue;
        snprintf(item, sizeof item, "%d rank%s on %s", alike, alike > 1 ? "s" : "",
                 reports[rank].device);
        text_append(devices, sizeof devices, "; ", item);
        if (!strstr(names, reports[rank].backend))
            text_append(names, sizeof names, ", ", reports[rank].backend);
    }
    learn_conditions(job, names);
    job_report(job, "ranks", "%d", job->team.size);
    job_report(job, "threads", "%d", job->context.resources.threads);
    job_report(job, "backend", "%s", *names ? names : "none");
    if (reports->reason[0])
        job_report(job, "backend_reason", "%s", reports->reason);
    job_report(job, "devices", "%s", *devices ? devices : "none");
}
