/* vault.h - a folder of named parts that change together, or not at all.
 *
 * Two manifests are written in turn. Each lists every part's file, size and checksum, so a state
 * that is torn anywhere is found out, and the one before it is used. */
#ifndef IO_OUTPUT_VAULT_H
#define IO_OUTPUT_VAULT_H
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

struct vault;

/* Makes the folder if need be, and keeps other jobs out. Close the vault even on failure. */
int vault_open(const char *folder, struct vault **vault, struct error *err);

struct vault_finding {
    bool has_state;
    bool has_damage; /* in a later state than that, if any */
};

/* Takes up the latest whole state. `identity` is lines of text, in any order; a state with other
 * lines is refused. */
int vault_resume(struct vault *vault, const char *identity, struct vault_finding *finding,
                 struct error *err);

/* Of the part as it was resumed; 0 if there is none. A name is a few small letters or digits. */
int64_t vault_unread(const struct vault *vault, const char *name);

int vault_read(struct vault *vault, const char *name, void *bytes, int64_t size, struct error *err);

/* Makes all that a part has now unread. */
int vault_rewind(struct vault *vault, const char *name, struct error *err);

/* Adds to a part's end. */
int vault_append(struct vault *vault, const char *name, const void *bytes, int64_t size,
                 struct error *err);

/* The same, but the first call after a commit starts the part anew. */
int vault_put(struct vault *vault, const char *name, const void *bytes, int64_t size,
              struct error *err);

int vault_commit(struct vault *vault, struct error *err);

/* Removes every state. */
void vault_discard(struct vault *vault);

/* Accepts NULL. A folder that is left empty is removed, if the vault made it or was discarded. */
void vault_close(struct vault *vault);

#endif
