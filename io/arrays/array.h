/* array.h - files of named arrays: what HDF5, MATLAB, NumPy and the image formats have in common.
 *
 * A format only says which arrays there are and reads parts of them. Which one holds the samples,
 * and what its axes mean, is decided once for all formats. */
#ifndef IO_ARRAYS_ARRAY_H
#define IO_ARRAYS_ARRAY_H
#include "io/dataset.h"

enum { MAX_RANK = 8, ARRAY_NAME_SIZE = 1024 };

/* Each format's own state begins with this. */
struct array {
    char name[ARRAY_NAME_SIZE];
    int rank;
    int64_t sizes[MAX_RANK]; /* as stored: the last axis changes fastest */
    bool reversed;           /* its author lists the axes the other way round, as MATLAB does */
    bool is_numeric, fits_f32;
    bool seeks_slowly; /* it is compressed as a whole */
    /* Reads a box, which is a range for each axis, in stored order. */
    int (*read)(struct array *, const struct range *box, double *values, struct error *);
    /* Appends every element. */
    int (*read_labels)(struct array *, struct labels *, struct error *);
    void (*close)(struct array *);
};

/* Each format's own state begins with this. */
struct archive {
    /* Leaves *array NULL if there is none of that name. Close an array even if this fails, and
     * before its archive. */
    int (*open)(struct archive *, const char *name, struct array **array, struct error *);
    void (*close)(struct archive *);
    struct labels names;      /* of its arrays, in any order; the caller frees them */
    const char *default_axes; /* as in read_options, if the format fixes them */
    bool is_one_array;        /* whatever that is used for */
};

/* How many elements the axes from `first` up to `end` span. A huge number comes back as 2^62. */
int64_t array_span(const struct array *array, int first, int end);

/* Accepts NULL. */
void array_close(struct array *array);

/* Makes `dataset` read from an archive, which it then owns, even on failure. `member` names the
 * samples or their folder, or is NULL. */
int archive_to_dataset(struct archive *archive, const char *member,
                       const struct read_options *options, struct dataset *dataset,
                       struct error *err);

/* Reads the vector `member`, or with NULL the one that is named like labels. */
int archive_read_labels(struct archive *archive, const char *member, struct labels *labels,
                        struct error *err);

/* Accepts NULL. */
void archive_close(struct archive *archive);

#endif
