/* commands.h - every command, in the order that help lists them. Each is defined as
 * `command_NAME`, usually in NAME.c. */
#ifndef CMD_COMMANDS_H
#define CMD_COMMANDS_H
#include "cmd/job_run.h"

// clang-format off
#define FOR_EACH_COMMAND(X) \
    X(classify) X(regress) X(knn) X(matrix) X(search) X(profile) X(join) X(cluster) X(average) \
    X(info) X(convert) X(generate) X(bench) X(doctor) X(report) X(mtss)
// clang-format on

#define DECLARE_COMMAND(name) extern const struct command command_##name;
FOR_EACH_COMMAND(DECLARE_COMMAND)

#endif
