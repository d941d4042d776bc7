/* option_parser.h - reading a command line by the table of options. */
#ifndef CMD_OPTION_PARSER_H
#define CMD_OPTION_PARSER_H
#include <stdio.h>

#include "cmd/options.h"

/* `arguments` follow the command's name, and end in NULL. Free the options even on failure. */
int options_parse(const struct command *command, char *const *arguments, struct options *options,
                  struct error *err);

/* Prints a line for each option given that may change the result, other than the inputs' names.
 * Checkpoints store these lines. `options` is a struct options. */
void options_print_settings(const void *options, FILE *stream);

/* An option's value as it was typed, which is empty for a switch; NULL if it was not given. */
const char *options_given(const struct options *options, struct text name);

#endif
