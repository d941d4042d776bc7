/* dataset_writer.h - writes a data set, a piece at a time. */
#ifndef IO_OUTPUT_DATASET_WRITER_H
#define IO_OUTPUT_DATASET_WRITER_H
#include "core/labels.h"
#include "core/series.h"

/* Each kind's own struct has this as its first member. */
struct dataset_writer {
    /* `values` is in the order of core/series.h. */
    int (*write)(struct dataset_writer *, struct range rows, const double *values, struct error *);
    int (*write_labels)(struct dataset_writer *, const char *name, const struct labels *,
                        struct error *);
    int (*write_rate)(struct dataset_writer *, double hertz, struct error *);
    int (*commit)(struct dataset_writer *, struct error *);
    void (*close)(struct dataset_writer *);
};

/* Opens an HDF5 file, which the commit publishes atomically. `shape` must outlive the writer. Close
 * the writer even if this fails. */
int dataset_writer_open(const char *path, const struct shape *shape, enum precision precision,
                        const char *command_line, struct dataset_writer **writer,
                        struct error *err);

/* Discards a file, unless it was committed. Accepts NULL. */
static inline void dataset_writer_close(struct dataset_writer *writer)
{
    if (writer)
        writer->close(writer);
}

#endif
