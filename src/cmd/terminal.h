/* terminal.h - what the program prints of a job. The library has none of this. */
#ifndef CMD_TERMINAL_H
#define CMD_TERMINAL_H
#include "cmd/job.h"

/* The program's hooks of struct job_host. They print on standard error. */
void job_print_warning(struct job *job, const char *message);
void job_print_note(struct job *job, const char *message);
void job_print_progress(void *job, double done);

/* Once it is flushed. The command's answers come last, where a reader of a log looks first. */
void job_print_summary(const struct job *job, FILE *stream);

/* A progress display. It shows nothing with --quiet, or on ranks other than 0. */
struct progress job_start_progress(const struct job *job);

#endif
