/* inputs.h - reopens a search's subject and queries, a profile's signal or a clustering's set,
 * with the options in the recorded command line. */
#ifndef CMD_REPORT_INPUTS_H
#define CMD_REPORT_INPUTS_H
#include "cmd/report/recorded.h"

enum { OUTLINE_COLUMNS = 860 };

/* The least and greatest value of the first channel in each run of `step` samples, counted through
 * all records. */
struct outline {
    int64_t step, count;
    double least[OUTLINE_COLUMNS], greatest[OUTLINE_COLUMNS];
};

struct search_input {
    struct dataset dataset;
    char **paths;    /* file names in the result's folder, if those were tried; ends in NULL */
    bool is_trusted; /* large and unchanged: the checksum was skipped, the outline sampled */
    struct outline outline;
};

/* The one input of a profile or a clustering counts as the subject, and there are no queries. */
enum run_kind { RUN_SEARCH, RUN_PROFILE, RUN_CLUSTER };

struct search_inputs {
    bool are_usable;
    enum run_kind kind;
    struct search_input subject, query;
    char *characters, **words; /* a copy of the command line, which `options` points into */
    struct options options;
};

/* A missing or changed file is not an error: this warns, on the page too, and clears are_usable.
 * Close the inputs even on failure. */
int search_inputs_open(struct search_inputs *inputs, const struct report *report,
                       struct error *err);

/* The same for the result of a profile or a clustering. */
int single_input_open(struct search_inputs *inputs, enum run_kind kind, const struct report *report,
                      struct error *err);

/* Handles a later failure to read the inputs in the same way: ERR_INPUT becomes a warning and 0.
 * Any other `rc` is returned. */
int search_inputs_give_up(struct search_inputs *inputs, const struct report *report, int rc,
                          const struct error *cause);

void search_inputs_close(struct search_inputs *inputs);

#endif
