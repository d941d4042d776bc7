/* call.h - running a command as a job of the library: on the caller's data, into a result. */
#ifndef API_CALL_H
#define API_CALL_H
#include "api/data.h"
#include "api/result.h"
#include "cmd/job.h"

/* Where a command looks for a call's two inputs. */
enum input_places {
    AS_TRAIN_AND_TEST,
    AS_SUBJECT_AND_QUERY,
    AS_OPERANDS,
    AS_OPERAND_AND_INIT,
};

struct request {
    const struct command *command;
    enum input_places places;
    warpkin_data *inputs[CALL_INPUTS];
    /* For messages: the names of the arguments that must be given, and else NULL. */
    const char *needed[CALL_INPUTS];
    void *state;  /* for a command of the library's own */
    bool is_bare; /* it needs no summary, progress or result */
};

/* Returns as a public function does. With a bare request, `result` is NULL. */
int call_run(const warpkin_context *context, const char *const *options,
             const struct request *request, warpkin_result **result);

/* For a command of the library's own. Only rank 0 adds to the result. */
warpkin_result *call_result(struct job *job);
void *call_state(struct job *job);

#endif
