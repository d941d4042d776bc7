/* format.h - what a file format provides. dataset.c holds the table of them. */
#ifndef IO_FORMAT_H
#define IO_FORMAT_H
#include "io/dataset.h"

enum { PROBE_BYTES = 1024 };

/* What is known of a file before a format takes it. */
struct probe {
    char *path;
    const char *member; /* what followed the colon in path:/member, or NULL */
    bool gzipped;
    unsigned char head[PROBE_BYTES]; /* its first bytes, uncompressed; zeros after its end */
};

struct format {
    const char *name;
    bool (*recognise)(const struct probe *);
    /* Sets the shape, labels and reader, which the caller releases even on failure. Messages leave
     * the file's name to the caller. */
    int (*open)(const struct probe *, const struct read_options *, struct dataset *,
                struct error *);
    bool has_members;
};

extern const struct format format_hdf5, format_ts, format_table;

/* Ignores case, and a final .gz. */
bool probe_has_extension(const struct probe *probe, const char *extension);

#endif
