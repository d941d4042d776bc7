/* journal.h - a table's rows in a vault. They reach the table only at its end, so resuming costs
 * little. */
#ifndef IO_OUTPUT_JOURNAL_H
#define IO_OUTPUT_JOURNAL_H
#include "io/output/result.h"
#include "io/output/vault.h"

/* Writes all the rows of this run and earlier ones. It may end in ERR_STOPPED. */
int journal_play(struct result *result, struct error *err);

/* Hands the vault the rows that are still held. Accepts NULL. */
int journal_flush(struct result *result, struct error *err);

int journal_add_row(struct result *result, const union cell *cells, struct error *err);

#endif
