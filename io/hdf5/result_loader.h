/* result_loader.h - reading all of a result in HDF5. */
#ifndef IO_HDF5_RESULT_LOADER_H
#define IO_HDF5_RESULT_LOADER_H
#include "io/output/result_writer.h"

/* Where the contents go. Names and texts are valid only during a call. */
struct result_loader {
    /* A column's cells follow it, one by one. */
    int (*start_column)(void *state, const struct column *, struct error *);
    int (*add_cell)(void *state, const union cell *, struct error *);
    /* Sets *cells to room for a matrix, of floats if `is_single` and else of doubles. */
    int (*start_matrix)(void *state, int64_t rows, int64_t columns, bool is_single, void **cells,
                        struct error *);
    int (*add_text)(void *state, const char *name, const char *text, struct error *);
    void *state;
};

/* Every message names the file. */
int result_file_load(const char *path, const struct result_loader *loader, struct error *err);

#endif
