/* draft.h - the bytes of a result while it is written.
 *
 * A draft that is kept in a vault is written only once, and becomes the result. Each write also
 * goes into a ledger: as a checksum if its bytes are final, and otherwise whole. So the ledger
 * takes the file back to a checkpoint, whatever was written after that. */
#ifndef IO_OUTPUT_DRAFT_H
#define IO_OUTPUT_DRAFT_H
#include <limits.h>

#include "io/output/ledger.h"

/* One that is not kept needs only its first two members, and borrows the descriptor. */
struct draft {
    const char *name; /* for messages */
    int descriptor;
    int64_t size, size_sent; /* the latter is on its way to the disk */

    const char *target;           /* the result's place; may be NULL */
    char path[PATH_MAX];          /* empty unless it is kept */
    struct vault *vault;          /* while the ledger is written */
    struct ledger_writer *ledger; /* from the first write on */
};

/* Makes it the vault's file, as the state that is taken up left it; or finds that state damaged.
 * It is a state_check. */
int draft_recover(void *draft, struct vault *vault, bool *is_whole, struct error *err);

/* These leave the cause of a failure in errno. Final bytes are never replaced by different ones.
 * Past the end, a draft reads as zeros. */
bool draft_write(struct draft *draft, int64_t offset, const void *bytes, int64_t size,
                 bool is_final);
bool draft_read(const struct draft *draft, int64_t offset, void *bytes, int64_t size);
bool draft_resize(struct draft *draft, int64_t size);

/* Call before the vault's commit. */
int draft_save(struct draft *draft, struct error *err);

/* Call when no commit will follow. */
void draft_end_ledger(struct draft *draft);

/* It may end in ERR_STOPPED. */
int draft_copy(const struct draft *draft, int descriptor, const char *name, struct error *err);

void draft_close(struct draft *draft);

#endif
