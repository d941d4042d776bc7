#include "cmd/job_context.h"

#include <omp.h>
#include <stdlib.h>

#include "cmd/device_summary.h"
#include "core/memory.h"
#include "run/checkpoint.h"

static void warn(void *job, const char *message)
{
    job_warn(job, "%s", message);
}

static void summarise_devices(void *job, const struct device_report *reports)
{
    device_summary_add(job, reports);
}

int job_open(struct job *job, int rc, struct error *err)
{
    struct context *context = &job->context;
    *context = context_create(&job->team);
    context->phase_started = job->started; /* starting MPI belongs to the first phase */
    context->inputs = &job->inputs;
    context->hooks =
        (struct hooks){warn, job->host->progress, summarise_devices, job->host->should_stop, job};
    job->summary = open_memstream(&job->summary_text, &job->summary_size);
    return rc ? rc : job_flush_summary(job, err);
}

static struct resources resources_of(const struct options *options, struct cores cores)
{
    const int threads = options->threads            ? (int)options->threads
                        : getenv("OMP_NUM_THREADS") ? omp_get_max_threads()
                                                    : cores.share;
    return (struct resources){
        .backend = backend_find(backend_names[options->backend]), /* none is named "auto" */
        .first_device = options->first_device,
        .threads = threads,
        .memory = options->memory,
        .preparing = (enum preparing)options->preparing,
        .query_groups = options->query_groups,
        .pruning = options->no_prune ? PRUNING_NONE : (enum pruning)options->pruning};
}

/* Collective. Ranks may be given different memory, pruning and terminals, but those decide which
 * collectives an algorithm calls. So the lowest limit holds for all, and so do --no-prune and the
 * shortest unit. */
static int agree_on_resources(struct job *job, int rc, double by_default, struct error *err)
{
    enum { MEMORY, DEFAULT_MEMORY, PRUNES, UNIT };
    struct resources *resources = &job->context.resources;
    double least[] = {[MEMORY] = resources->memory > 0 ? resources->memory : INFINITY,
                      [DEFAULT_MEMORY] = by_default > 0 ? by_default : INFINITY,
                      [PRUNES] = resources->pruning != PRUNING_NONE,
                      [UNIT] = job->context.unit_seconds};
    rc = team_min(&job->team, rc, least, COUNT_OF(least), err);
    job->context.unit_seconds = least[UNIT];
    resources->memory_is_default = isinf(least[MEMORY]);
    const double memory = least[resources->memory_is_default ? DEFAULT_MEMORY : MEMORY];
    resources->memory = isfinite(memory) ? memory : 0;
    resources->pruning = least[PRUNES] > 0 ? resources->pruning : PRUNING_NONE;
    return rc;
}

int job_take_resources(struct job *job, int rc, const struct job_share *share, struct error *err)
{
    struct context *context = &job->context;
    context->cores = share->cores;
    context->resources = resources_of(&job->options, share->cores);
    context->resources.local_job = share->local_job;
    job->options.reading.threads = context->resources.threads;
    job->options.reading.wants_targets = job->command->uses_targets;
    job->options.reading.wants_labels = job->command->uses_labels;
    return agree_on_resources(job, rc, share->memory, err);
}

void job_close(struct job *job)
{
    cuda_mark_phase(NULL);
    result_close(job->result);
    checkpoint_close(&job->context);
    if (job->summary)
        fclose(job->summary);
    free(job->summary_text);
    free(job->command_line);
    free(job->settings);
    free(job->output);
    labels_free(&job->warnings.lines);
    input_files_free(&job->inputs);
    options_free(&job->options);
}
