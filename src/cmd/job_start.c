#include "cmd/job_start.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/job_context.h"
#include "cmd/option_parser.h"
#include "cmd/same_options.h"
#include "cmd/signals.h"
#include "cmd/terminal.h"
#include "core/clock.h"
#include "core/memory.h"
#include "io/checkpoint/store.h"
#include "io/open.h"
#include "io/output/dataset_writer.h"
#include "mpi/launcher.h"
#include "mpi/process.h"
#include "run/checkpoint.h"
#include "run/memory_limit.h"
#include "run/source_files.h"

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

/* Without a checkpoint or a bar, only a log waits for the end of a unit, and it has a line every 5
 * seconds at most. Longer units then spare hundreds of ranks most of their collectives. */
static double unit_seconds_of(const struct job *job)
{
    const bool is_awaited =
        job->options.checkpoint || (!job->options.quiet && launcher_shows_terminal());
    return is_awaited ? job->context.unit_seconds : 5;
}

static int open_source(struct job *job, struct names files, const struct read_options *options,
                       struct source *source, struct error *err)
{
    return source_from_files(&job->context, source, files, options, err);
}

static int open_table(struct job *job, const struct column *columns, int count,
                      struct result **result, struct error *err)
{
    return result_open(job->options.output, columns, count, result, err);
}

static int open_dataset(struct job *job, const char *path, const struct shape *shape,
                        enum precision precision, struct dataset_writer **writer, struct error *err)
{
    return dataset_writer_open(path, shape, precision, job->command_line, writer, err);
}

static bool should_stop(void *job)
{
    (void)job;
    return stop_is_requested();
}

static const struct job_host program = {
    open_source,    open_table,         open_dataset, job_print_warning,
    job_print_note, job_print_progress, should_stop,  .should_stop_commit = stop_is_requested};

int job_start(struct job *job, const struct command *command, char *const *argv, struct error *err)
{
    /* The CUDA back end runs two streams at a time, and the driver's default of eight queues takes
     * longer to start and stop. If setenv fails, the default stays. */
    (void)setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
    *job = (struct job){command, &program, .started = clock_seconds(), .team = team_serial()};
    defer_stop_if_checkpointing(argv);
    int rc = command->uses_ranks ? process_start_mpi(&job->team, err) : 0;
    rc = job_open(job, rc, err);
    rc = rc ? rc : options_parse(command, argv + 2, &job->options, err);
    rc = same_options_check(&job->team, rc, command, &job->options, &job->output, err);
    if (!rc && !(job->command_line =
                     print_to_memory(print_command_line, argv + 1, "the command line", err)))
        rc = ERR_RESOURCE;
    if (!rc && job_leads(job))
        rc = check_output(job, command, err);
    rc = rc ? rc : open_checkpoints(job, err);
    rc = process_undo_default_binding(&job->team, rc, err);
    const struct launch launch = launcher_inspect();
    struct job_share share = {.memory =
                                  memory_limit_by_default(job->team.local_size * launch.local_jobs),
                              .local_job = launch.local_job};
    rc = cores_survey(&job->team, rc, &share.cores, err);
    cores_share_with_jobs(&share.cores, launch.local_jobs);
    job->context.unit_seconds = unit_seconds_of(job);
    return job_take_resources(job, rc, &share, err);
}

void job_stop(struct job *job, int status)
{
    job_close(job);
    process_stop_mpi(&job->team, status);
}
