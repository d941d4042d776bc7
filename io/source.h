/* source.h - the bytes of a file, uncompressed if it is gzipped.
 *
 * Messages here name the cause; the caller adds the file. */
#ifndef IO_SOURCE_H
#define IO_SOURCE_H
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"

enum { UNKNOWN_SIZE = -1 };

/* Each kind of source begins with this. */
struct source {
    /* Reads at least one byte, or sets *got to 0 at the end. */
    int (*read)(struct source *, char *buffer, int64_t size, int64_t *got, struct error *);
    /* Goes to `offset` or to some place before it, and sets `position`. */
    int (*seek)(struct source *, int64_t offset, struct error *);
    void (*close)(struct source *);
    int64_t position;
    int64_t size; /* UNKNOWN_SIZE in compressed data, until it is measured */
    bool compressed;
};

int source_open(const char *path, struct source **source, struct error *err);

/* Fills the buffer; *got is smaller than `size` only at the end. */
int source_read(struct source *source, void *buffer, int64_t size, int64_t *got, struct error *err);

/* Reads exactly `size` bytes from `offset`. In compressed data going back is slow. */
int source_read_at(struct source *source, int64_t offset, void *buffer, int64_t size,
                   struct error *err);

int source_seek(struct source *source, int64_t offset, struct error *err);

/* Compressed data is read through for this, which also tests its checksum. */
int source_measure(struct source *source, int64_t *size, struct error *err);

/* The failure of finding a file other than it was on opening. */
int source_changed(struct error *err);

/* Accepts NULL. */
void source_close(struct source *source);

#endif
