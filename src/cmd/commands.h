/* commands.h - every command. Each is defined in the file of its name. */
#ifndef CMD_COMMANDS_H
#define CMD_COMMANDS_H
#include "cmd/job.h"

extern const struct command command_classify, command_knn, command_matrix, command_search,
    command_join, command_mtss, command_info, command_convert, command_generate, command_bench,
    command_doctor, command_report;

#endif
