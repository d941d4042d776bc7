/* warning_log.h - the warnings of a run, kept for its result and its checkpoints.
 *
 * Each is kept once, in the order of arrival. A zeroed struct is an empty log. */
#ifndef IO_OUTPUT_WARNING_LOG_H
#define IO_OUTPUT_WARNING_LOG_H
#include "core/labels.h"
#include "io/checkpoint/store.h"

struct warning_log {
    struct labels lines;
    bool is_incomplete; /* memory ran out, which the next warning_log_text reports */
};

/* Any thread may call this. The message has no line break. */
void warning_log_add(struct warning_log *log, struct text message);

/* Any thread may call this too. The warning of that index, or NULL after the last. */
const char *warning_log_line(const struct warning_log *log, int64_t index);

/* A line for each warning, which the caller frees. NULL means ERR_RESOURCE. */
char *warning_log_text(const struct warning_log *log, struct error *err);

/* Makes the warnings part of the store's next commit. Accepts a NULL log. */
int warning_log_save(const struct warning_log *log, struct store *store, struct error *err);

/* Adds the warnings of the store's loaded state, if it has any. Accepts a NULL log. */
int warning_log_restore(struct warning_log *log, struct store *store, struct error *err);

#endif
