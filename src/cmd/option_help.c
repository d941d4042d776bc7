#include "cmd/option_help.h"

#include "cmd/option_table.h"

static const struct {
    const char *heading;
    unsigned groups; /* whose options stand under it, unless their row names another topic */
} topics[TOPICS] = {
    [TOPIC_FILES] = {"Inputs and output", TAKES_SETS | TAKES_ONE_SET | TAKES_GROUPS | TAKES_RESULT |
                                              TAKES_STORE | TAKES_PAGE | TAKES_STORED_PRECISION},
    [TOPIC_TASK] = {"What to compute"},
    [TOPIC_VALIDATION] = {"Validation"},
    [TOPIC_SIGNIFICANCE] = {"Significance"},
    [TOPIC_DISTANCE] = {"Distance", TAKES_METRIC | TAKES_RADIUS | TAKES_ROTATION | TAKES_PRECISION},
    [TOPIC_READING] = {"Reading", TAKES_READING},
    [TOPIC_TABLES] = {"Reading text tables"},
    [TOPIC_RECORDINGS] = {"Cutting recordings"},
    [TOPIC_NANOPORE] = {"Nanopore reads"},
    [TOPIC_RUNNING] = {"Running (none of these changes the answer)",
                       TAKES_PRUNING | TAKES_DEVICE | TAKES_THREADS | TAKES_SCHEDULING |
                           TAKES_QUIET},
};

static int topic_of(const struct option *option)
{
    for (int topic = TOPIC_FILES; topic < TOPICS && !option->topic; topic++)
        if (topics[topic].groups & option->group)
            return topic;
    return option->topic ? (int)option->topic : TOPIC_TASK;
}

static void print_topic(const struct command *command, int topic, FILE *stream)
{
    int printed = 0;
    for (const struct option *option = option_table; option < option_table + option_count;
         option++) {
        if (!(option->group & command->groups) || topic_of(option) != topic)
            continue;
        if (printed++ == 0)
            fprintf(stream, "\n%s:\n", topics[topic].heading);
        char call[64];
        snprintf(call, sizeof call, "%s %s", option->name, option->value ? option->value : "");
        fprintf(stream, "  %-28s %s\n", call, option->help);
    }
}

void options_print_help(const struct command *command, FILE *stream)
{
    fprintf(stream, "usage: warpkin %s %s\n\n%s.\n%s", command->name, command->usage,
            command->purpose, command->details);
    if (command->example)
        fprintf(stream, "\nExample:\n  warpkin %s %s\n", command->name, command->example);
    for (int topic = TOPIC_FILES; topic < TOPICS; topic++)
        print_topic(command, topic, stream);
}
