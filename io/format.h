/* format.h - what a file format provides, and how a file finds its format. */
#ifndef IO_FORMAT_H
#define IO_FORMAT_H
#include "io/dataset.h"

enum { PROBE_BYTES = 1024 };

/* What is known of a file before a format takes it. */
struct probe {
    char *path;
    const char *member; /* what followed the colon in path:member, or NULL */
    bool is_folder, gzipped;
    int64_t size;                    /* on the disk */
    unsigned char head[PROBE_BYTES]; /* its first bytes, uncompressed; zeros after its end */
    int64_t head_size;
    const struct format *format;
};

struct archive;

/* A format has one of the two ways to open. The caller releases what they set, even on failure, and
 * adds the file's name to their messages. */
struct format {
    const char *name;
    bool (*recognise)(const struct probe *);
    int (*open)(const struct probe *, const struct read_options *, struct dataset *,
                struct error *);
    int (*open_archive)(const struct probe *, struct archive **, struct error *);
    const char *refusal;   /* in place of both, why it cannot be read */
    bool needs_seeking;    /* so it cannot be gzipped */
    bool comes_in_batches; /* several files are always more series, never more channels */
};

extern const struct format format_har, format_mat73, format_mat, format_npy, format_npz, format_idx,
    format_hdf5, format_binary, format_cifar, format_ts, format_arff, format_folder, format_fast5,
    format_slow5, format_pod5, format_edf, format_fasta, format_table;

/* Splits `name` into path and member, and finds its format. Free the path even on failure. */
int probe_file(const char *name, struct probe *probe, struct error *err);

/* Ignores case, and a final .gz. */
bool probe_has_extension(const struct probe *probe, const char *extension);

/* Whether its head is free of control characters, as bytes or as UTF-16 with a byte-order mark. */
bool probe_is_text(const struct probe *probe);

/* Opens one file as it is, without the options that combine or reshape. The data set starts zeroed
 * but for its name. */
int format_open(const char *name, const struct read_options *options, struct dataset *dataset,
                struct error *err);

/* Reads a file of `count` labels, in any format. Messages name the file. */
int label_file_read(const char *name, int64_t count, struct labels *labels, struct error *err);

#endif
