/* Runs a command line for each line of its input, all in one process, and follows each summary with
 * its exit code. A GPU then starts once for the hundreds of small jobs of sweep.py. */
int run_command_line(int argc, char **argv);

#define main run_command_line
#include "cmd/main.c" // NOLINT(bugprone-suspicious-include)
#undef main

int main(int argc, char **argv)
{
    enum { MOST_WORDS = 64, LINE_SIZE = 4096 };
    for (char line[LINE_SIZE]; argc > 0 && fgets(line, sizeof line, stdin);) {
        char *words[MOST_WORDS + 1] = {argv[0]}, *rest = line;
        int count = 1;
        while (count < MOST_WORDS && (words[count] = strtok_r(rest, " \n", &rest)))
            count++;
        if (printf("exit: %d\n", run_command_line(count, words)) < 0 || fflush(stdout))
            return 1;
    }
    return 0;
}
