/* ledger.h - the record of every write to a draft, kept as a part of a vault.
 *
 * Where there is a second core, a thread reads the writes back from the file and records them, so
 * the writer does not wait for that. Functions leave the cause of a failure in errno. */
#ifndef IO_OUTPUT_LEDGER_H
#define IO_OUTPUT_LEDGER_H
#include "io/output/vault.h"

#define LEDGER_PART "ledger"

enum { MOST_IN_A_PIECE = 1 << 20 };

/* Final bytes: `count` pieces of `size`, `stride` apart. With a count of 0, the bytes follow; and
 * if there are none, the offset is the file's size. */
struct ledger_entry {
    int64_t offset, size, stride, count;
    uint64_t checksum;
};

struct draft;

/* NULL means failure. */
struct ledger_writer *ledger_open(const struct draft *draft);

/* Of a piece that has just been written. It may report an earlier one's failure. */
bool ledger_note(struct ledger_writer *writer, int64_t offset, const char *bytes, int64_t size,
                 bool is_final);

/* Leaves all that was noted, and the draft's size, ready for the vault's commit. */
bool ledger_settle(struct ledger_writer *writer);

/* Accepts NULL. What is not settled may be left out. */
void ledger_close(struct ledger_writer *writer);

#endif
