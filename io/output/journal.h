/* journal.h - a copy of a table's rows in a vault, from which a later run writes them again. */
#ifndef IO_OUTPUT_JOURNAL_H
#define IO_OUTPUT_JOURNAL_H
#include "io/output/result.h"
#include "io/output/vault.h"

/* Writes the rows that the vault has. From then on the result copies its rows there. */
int journal_attach(struct result *result, struct vault *vault, struct error *err);

/* Hands the vault the rows that are still held. Accepts NULL. */
int journal_flush(struct result *result, struct error *err);

int journal_add_row(struct result *result, const union cell *cells, struct error *err);

#endif
