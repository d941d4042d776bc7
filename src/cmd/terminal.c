#include "cmd/terminal.h"

#include <unistd.h>

#include "core/clock.h"
#include "mpi/launcher.h"

void job_print_warning(struct job *job, const char *message)
{
    progress_clear(&job->progress);
    fprintf(stderr, "warpkin: warning: %s\n", message);
}

void job_print_note(struct job *job, const char *message)
{
    progress_clear(&job->progress);
    fprintf(stderr, "warpkin: %s\n", message);
}

void job_print_progress(void *job, double done)
{
    struct job *self = job;
    if (!self->shows_progress) {
        self->shows_progress = true;
        self->progress = job_start_progress(self);
        self->progress.skipped = done;
    }
    progress_update(&self->progress, done, clock_seconds());
}

/* The place of a line's name among the command's answers, from 1; or 0. */
static int answer_place(const struct command *command, struct text line)
{
    const struct text name = text_split(&line, ':');
    struct text rest = command->answers ? text_of(command->answers) : (struct text){0};
    for (int place = 1; rest.begin; place++)
        if (text_equals(text_split(&rest, ' '), name))
            return place;
    return 0;
}

void job_print_summary(const struct job *job, FILE *stream)
{
    for (int place = 0, last = 0; place <= last; place++) {
        for (struct text rest = text_of(job->summary_text); rest.begin && rest.begin < rest.end;) {
            const struct text line = text_split(&rest, '\n');
            const int own = answer_place(job->command, line);
            last = own > last ? own : last;
            if (own == place)
                fprintf(stream, "%.*s\n", (int)text_size(line), line.begin);
        }
    }
}

struct progress job_start_progress(const struct job *job)
{
    /* A table on the same terminal would run into the bar. */
    bool has_bar = launcher_shows_terminal() &&
                   !(job_writes_to_stdout(job) && (job->team.mpi || isatty(STDOUT_FILENO)));
    enum progress_style style = !has_bar                ? PROGRESS_LOG
                                : isatty(STDERR_FILENO) ? PROGRESS_BAR
                                                        : PROGRESS_RELAYED_BAR;
    return progress_start(job_leads(job) && !job->options.quiet ? stderr : NULL, style,
                          clock_seconds());
}
