/* arguments.h - a call's options, parsed as the command line's. */
#ifndef API_ARGUMENTS_H
#define API_ARGUMENTS_H
#include "cmd/options.h"

/* The options point into `*storage`; free that and them, even on failure. They have no inputs. */
int arguments_parse(const struct command *command, const char *const *given,
                    struct options *options, void **storage, struct error *err);

/* A hash of the options that may change how a training set or subject is read, prepared or loaded.
 */
uint64_t arguments_settings(const struct options *options);

#endif
