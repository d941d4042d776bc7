/* vault.h - a folder of named parts that change together, or not at all.
 *
 * Two manifests are written in turn. Each lists every part's file, size and checksum, so a state
 * that is torn anywhere is found out, and the one before it is used. */
#ifndef IO_OUTPUT_VAULT_H
#define IO_OUTPUT_VAULT_H
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

struct vault;

/* Makes the folder if need be, and keeps other jobs out. Close the vault even on failure. */
int vault_open(const char *folder, struct vault **vault, struct error *err);

/* Finds out whether the folder could be made or used, and leaves it as it is. */
int vault_check(const char *folder, struct error *err);

struct vault_finding {
    bool has_state;
    bool has_damage; /* in a later state than that, if any */
};

/* Judges a state by what only the caller understands. It may read the parts. */
typedef int state_check(void *context, struct vault *, bool *is_whole, struct error *);

/* Takes up the latest whole state, or else an empty one; `check`, unless NULL, sees that last.
 * `identity` is lines of text, in any order; a state with other lines is refused. */
int vault_resume(struct vault *vault, const char *identity, state_check *check, void *context,
                 struct vault_finding *finding, struct error *err);

const char *vault_name(const struct vault *vault);

/* Explains errno. */
int vault_read_failure(const struct vault *vault, struct error *err);

/* The place of a part that the caller writes and checks by itself. The vault only removes it. */
int vault_reserve(struct vault *vault, const char *name, char path[PATH_MAX], struct error *err);

/* Of the part as it was resumed; 0 if there is none. A name is a few small letters or digits. */
int64_t vault_unread(const struct vault *vault, const char *name);

int vault_read(struct vault *vault, const char *name, void *bytes, int64_t size, struct error *err);

/* Adds to a part's end. Between commits, another thread may do so for a part that exists. */
int vault_append(struct vault *vault, const char *name, const void *bytes, int64_t size,
                 struct error *err);

/* The same, but the first call after a commit starts the part anew. */
int vault_put(struct vault *vault, const char *name, const void *bytes, int64_t size,
              struct error *err);

int vault_commit(struct vault *vault, struct error *err);

/* Removes every state. */
void vault_discard(struct vault *vault);

/* Accepts NULL. Parts that were never committed go. So does a folder that is left empty, if the
 * vault made it or was discarded. */
void vault_close(struct vault *vault);

#endif
