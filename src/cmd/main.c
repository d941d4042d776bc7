/* Finds the command and runs it. Only this file prints an error or chooses the exit code. */
#include <string.h>

#include "cmd/commands.h"
#include "cmd/job_start.h"
#include "cmd/option_help.h"
#include "cmd/signals.h"
#include "cmd/terminal.h"
#include "core/memory.h"
#include "core/version.h"
#include "io/process.h"
#include "mpi/launcher.h"

#define LIST_COMMAND(name) &command_##name,
static const struct command *const commands[] = {FOR_EACH_COMMAND(LIST_COMMAND)};

static const struct command *find_command(const char *name)
{
    for (int i = 0; name && i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static bool is_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static bool asks_for_help(char *const *arguments)
{
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++)
        if (is_help(*arguments))
            return true;
    return false;
}

static void print_overview(FILE *stream)
{
    fputs("usage: warpkin COMMAND [options]\n\n"
          "Exact dynamic time warping, alone or under mpirun or srun.\n\n",
          stream);
    for (int i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->purpose);
    fputs("\n'warpkin COMMAND --help' lists a command's options; --version gives the version.\n",
          stream);
}

static int print_error(int status, const struct error *err)
{
    if (status)
        fprintf(stderr, "warpkin: %s: %s\n", status == ERR_STOPPED ? "stopped" : "error",
                err->message);
    return status;
}

static int print_summary(struct job *job, struct error *err)
{
    const int rc = job_flush_summary(job, err);
    FILE *stream = job_writes_to_stdout(job) || job->options.summary_to_stderr ? stderr : stdout;
    if (rc || !job_leads(job))
        return rc;
    job_print_summary(job, stream);
    return fflush(stream) || ferror(stream) ? atomic_write_failure("standard output", err) : 0;
}

/* Everything that needs no job: help, the version, and a command that does not exist. */
static int answer_directly(const struct command *command, char *const *argv, struct error *err)
{
    if (!argv[1]) {
        print_overview(stderr);
        return fail(err, ERR_USAGE, "no command was given; choose one of those above");
    }
    bool general_help = is_help(argv[1]) || strcmp(argv[1], "help") == 0;
    command = general_help ? find_command(argv[2]) : command;
    if (command)
        options_print_help(command, stdout);
    else if (general_help)
        print_overview(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("warpkin " WARPKIN_VERSION);
    else
        return fail(err, ERR_USAGE, "there is no command '%s'; see 'warpkin --help'", argv[1]);
    return fflush(stdout) || ferror(stdout) ? atomic_write_failure("standard output", err) : 0;
}

int main(int argc, char **argv)
{
    static struct error err;
    static struct job job;
    io_prepare_process();
    if (argc < 1)
        return ERR_USAGE;
    signals_install();
    const struct command *command = find_command(argv[1]);
    if (!command || asks_for_help(argv + 2)) /* said once, however many copies were launched */
        return launcher_inspect().index > 0
                   ? 0
                   : print_error(answer_directly(command, argv, &err), &err);

    int status = job_start(&job, command, argv, &err);
    status = status ? status : command->run(&job, &err);
    if (!status || job.is_summary_closed) {
        const int unprinted = print_summary(&job, &err);
        status = unprinted ? unprinted : status;
    }
    if (job_leads(&job) || job.team.broken)
        print_error(status, &err);
    job_stop(&job, status);
    return status;
}
