#include "cmd/job_start.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/device_summary.h"
#include "cmd/option_parser.h"
#include "cmd/same_options.h"
#include "cmd/signals.h"
#include "core/clock.h"
#include "core/memory.h"
#include "io/checkpoint/store.h"
#include "io/open.h"
#include "mpi/launcher.h"
#include "mpi/process.h"
#include "run/checkpoint.h"
#include "run/memory_limit.h"

/* Prints the command line, quoted so that a shell would run it again. */
static void print_command_line(const void *arguments, FILE *stream)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%,./:@";
    fputs("warpkin", stream);
    for (char *const *argv = arguments; *argv; argv++) {
        const char *quote = **argv && (*argv)[strspn(*argv, plain)] == '\0' ? "" : "'";
        fprintf(stream, " %s", quote);
        for (const char *c = *argv; *c; c++)
            fprintf(stream, *c == '\'' ? "'\\%c'" : "%c", *c);
        fputs(quote, stream);
    }
}

static int check_output(const struct job *job, const struct command *command, struct error *err)
{
    const struct options *options = &job->options;
    if (!options->output || path_is_standard_output(options->output))
        return 0;
    const char *const label_files[] = {options->train_labels,       options->test_labels,
                                       options->reading.label_file, options->reading.group_file,
                                       options->reading.model,      options->cluster.init,
                                       options->test_groups};
    const struct names inputs[] = {options->train,
                                   options->test,
                                   options->search.subject,
                                   options->search.query,
                                   {label_files, COUNT_OF(label_files)},
                                   command->groups & TAKES_READING ? options->operands
                                                                   : (struct names){0}};
    for (const struct names *files = inputs; files < inputs + COUNT_OF(inputs); files++)
        for (int i = 0; i < files->count; i++)
            if (files->items[i] && dataset_is_at(files->items[i], options->output))
                return fail(err, ERR_USAGE,
                            "%s: is an input, which -o would replace; choose another name",
                            options->output);
    return atomic_check(options->output, err);
}

static void print_warning(void *state, const char *message)
{
    progress_clear(&((struct job *)state)->progress);
    job_warn("%s", message);
}

static void show_progress(void *state, double done)
{
    struct job *job = state;
    if (!job->shows_progress) {
        job->shows_progress = true;
        job->progress = job_start_progress(job);
        job->progress.skipped = done;
    }
    progress_update(&job->progress, done, clock_seconds());
}

static void summarise_devices(void *state, const struct device_report *reports)
{
    device_summary_add(state, reports);
}

static bool should_stop(void *state)
{
    (void)state;
    return stop_is_requested();
}

/* Starting MPI can take seconds, and comes before parsing. A stop signal in that time must wait. */
static void defer_stop_if_checkpointing(char *const *arguments)
{
    for (; *arguments; arguments++)
        if (!strcmp(*arguments, "--checkpoint") ||
            !strncmp(*arguments, "--checkpoint=", strlen("--checkpoint=")))
            stop_defer();
}

static int open_checkpoints(struct job *job, struct error *err)
{
    const struct options *options = &job->options;
    if (!options->checkpoint && !isnan(options->checkpoint_every))
        return fail(err, ERR_USAGE, "--checkpoint-every needs a folder; add --checkpoint DIR");
    if (!options->checkpoint)
        return 0;
    if (!stop_heed())
        return fail(err, ERR_OTHER, "signals cannot be caught here; drop --checkpoint");
    if (options->is_dry)
        return job_leads(job) ? store_check(options->checkpoint, err) : 0;
    if (!(job->settings = print_to_memory(options_print_settings, options, "a checkpoint", err)))
        return ERR_RESOURCE;
    const struct checkpoint_settings settings = {options->checkpoint, options->checkpoint_every,
                                                 job->command->name, job->settings};
    return checkpoint_open(&job->context, &settings, err);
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

/* Without a checkpoint or a bar, only a log waits for the end of a unit, and it has a line every 5
 * seconds at most. Longer units then spare hundreds of ranks most of their collectives. */
static double unit_seconds_of(const struct job *job)
{
    const bool is_awaited =
        job->options.checkpoint || (!job->options.quiet && launcher_shows_terminal());
    return is_awaited ? job->context.unit_seconds : 5;
}

/* Collective. Ranks may be given different memory, pruning and terminals, but those decide which
 * collectives an algorithm calls. So the lowest limit holds for all, and so do --no-prune and the
 * shortest unit. */
static int agree_on_resources(struct job *job, int rc, int local_jobs, struct error *err)
{
    enum { MEMORY, DEFAULT_MEMORY, PRUNES, UNIT };
    struct team *team = &job->team;
    struct resources *resources = &job->context.resources;
    const double by_default = memory_limit_by_default(team->local_size * local_jobs);
    double least[] = {[MEMORY] = resources->memory > 0 ? resources->memory : INFINITY,
                      [DEFAULT_MEMORY] = by_default > 0 ? by_default : INFINITY,
                      [PRUNES] = resources->pruning != PRUNING_NONE,
                      [UNIT] = unit_seconds_of(job)};
    rc = team_min(team, rc, least, COUNT_OF(least), err);
    job->context.unit_seconds = least[UNIT];
    resources->memory_is_default = isinf(least[MEMORY]);
    const double memory = least[resources->memory_is_default ? DEFAULT_MEMORY : MEMORY];
    resources->memory = isfinite(memory) ? memory : 0;
    resources->pruning = least[PRUNES] > 0 ? resources->pruning : PRUNING_NONE;
    return rc;
}

int job_start(struct job *job, const struct command *command, char *const *argv, struct error *err)
{
    struct context *context = &job->context;
    /* The CUDA back end runs two streams at a time, and the driver's default of eight queues takes
     * longer to start and stop. If setenv fails, the default stays. */
    (void)setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
    *job = (struct job){command, .started = clock_seconds(), .team = team_serial()};
    defer_stop_if_checkpointing(argv);
    int rc = command->uses_ranks ? process_start_mpi(&job->team, err) : 0;
    *context = context_create(&job->team);
    context->phase_started = job->started; /* starting MPI belongs to the first phase */
    context->inputs = &job->inputs;
    context->hooks =
        (struct hooks){print_warning, show_progress, summarise_devices, should_stop, job};
    rc = rc ? rc : options_parse(command, argv + 2, &job->options, err);
    rc = same_options_check(&job->team, rc, command, &job->options, &job->output, err);
    if (!rc && !(job->command_line =
                     print_to_memory(print_command_line, argv + 1, "the command line", err)))
        rc = ERR_RESOURCE;
    job->summary = open_memstream(&job->summary_text, &job->summary_size);
    rc = rc ? rc : job_flush_summary(job, err);
    if (!rc && job_leads(job))
        rc = check_output(job, command, err);
    rc = rc ? rc : open_checkpoints(job, err);
    rc = process_undo_default_binding(&job->team, rc, err);
    rc = cores_survey(&job->team, rc, &context->cores, err);
    const struct launch launch = launcher_inspect();
    cores_share_with_jobs(&context->cores, launch.local_jobs);
    context->resources = resources_of(&job->options, context->cores);
    context->resources.local_job = launch.local_job;
    rc = agree_on_resources(job, rc, launch.local_jobs, err);
    job->options.reading.threads = context->resources.threads;
    job->options.reading.wants_targets = command->uses_targets;
    job->options.reading.wants_labels = command->uses_labels;
    return rc;
}

void job_stop(struct job *job, int status)
{
    cuda_mark_phase(NULL);
    result_close(job->result);
    checkpoint_close(&job->context);
    process_stop_mpi(&job->team, status);
    if (job->summary)
        fclose(job->summary);
    free(job->summary_text);
    free(job->command_line);
    free(job->settings);
    free(job->output);
    input_files_free(&job->inputs);
    options_free(&job->options);
}
