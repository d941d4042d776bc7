/* option_help.h - a command's help, from the table of options. The man page and the completion for
 * bash are made from this text (jobs/install). */
#ifndef CMD_OPTION_HELP_H
#define CMD_OPTION_HELP_H
#include <stdio.h>

#include "cmd/options.h"

void options_print_help(const struct command *command, FILE *stream);

#endif
