/* classify_request.h - what the options of classify or regress ask for, and what they may not. */
#ifndef CMD_CLASSIFY_REQUEST_H
#define CMD_CLASSIFY_REQUEST_H
#include "algo/classify/interface.h"
#include "cmd/pair_inputs.h"

/* Local, before the inputs are opened. Sets all parameters but the metric and the radii. They
 * borrow from the options. */
int classify_request_read(struct job *job, struct classify_parameters *parameters,
                          struct error *err);

/* Local. Sets the rest. `radii` gets those asked for, in samples, and the parameters borrow them.
 */
int classify_request_complete(const struct options *options, const struct pair_inputs *inputs,
                              struct counts *radii, struct classify_parameters *parameters,
                              struct error *err);

#endif
