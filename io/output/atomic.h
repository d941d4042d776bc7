/* atomic.h - an output file that appears complete, or not at all.
 *
 * It is written in the target's folder as a nameless file (O_TMPFILE), or under a temporary name
 * where the file system has no such files, and is renamed once it is on the disk. An existing file
 * at the target survives every failure. Only one may be open at a time. */
#ifndef IO_OUTPUT_ATOMIC_H
#define IO_OUTPUT_ATOMIC_H
#include <stdbool.h>

#include "core/error.h"

enum { NAMELESS_SIZE = 32 };

/* It must not be copied or moved while it is open. */
struct atomic_file {
    const char *path;      /* as the user gave it */
    char *target;          /* `path` with symbolic links resolved */
    const char *temporary; /* the path to write to; an empty file after atomic_begin */

    char *name, nameless[NAMELESS_SIZE]; /* `temporary` points to one of these two */
    int descriptor;
};

/* Call atomic_end even if this fails. */
int atomic_begin(struct atomic_file *file, const char *path, struct error *err);

/* Fails if the file system reports less than `bytes` of free space. */
int atomic_check_space(const struct atomic_file *file, double bytes, struct error *err);

/* Whether an open file is on the same file system. */
bool atomic_is_beside(const struct atomic_file *file, int descriptor);

/* The temporary file's name in the target's folder, or NULL while it is nameless. */
const char *atomic_temporary_name(const struct atomic_file *file);

/* Gives a nameless file its temporary name now. SIGKILL then leaves it behind. */
int atomic_give_name(struct atomic_file *file, struct error *err);

/* Instead of committing this file, renames another to the target: the one at `path`, open as
 * `descriptor`. If that is not possible, `has_moved` is false and both files stay. */
int atomic_adopt(struct atomic_file *file, int descriptor, const char *path, bool *has_moved,
                 struct error *err);

/* Syncs the temporary file and renames it to the target. First close any stream that writes to
 * it. */
int atomic_commit(struct atomic_file *file, struct error *err);

/* Removes the temporary file, if it was not committed. */
void atomic_end(struct atomic_file *file);

/* Removes the temporary file that is being written, if any. It is async-signal-safe, and meant for
 * the handler of a signal that ends the program. */
void atomic_remove_unfinished(void);

/* Finds out now whether `path` could be written. */
int atomic_check(const char *path, struct error *err);

/* Whether two paths have one name in one folder. The file need not exist. */
bool atomic_is_same_target(const char *a, const char *b);

/* Returns the error for a failed write to `path`, with the cause in errno. */
int atomic_write_failure(const char *path, struct error *err);

#endif
