/* matrix_file.h - the file of a matrix of distances, apart from the writing of its cells.
 *
 * The cells go into an HDF5 dataset, through matrix_writer.h. For CSV output that is only the
 * staging file, from which the commit prints the text. */
#ifndef IO_OUTPUT_MATRIX_FILE_H
#define IO_OUTPUT_MATRIX_FILE_H
#include "core/number.h"
#include "io/output/matrix_layout.h"
#include "io/output/result.h"

struct matrix_file;

/* The most disk space, in bytes, that writing the matrix takes, without the padding of chunks. */
double matrix_file_bytes(const char *path, int64_t rows, int64_t columns, enum precision stored);

/* A distance as CSV has it. */
const char *matrix_file_text(double distance, enum precision stored, char text[NUMBER_TEXT_SIZE]);

/* Close matrix_file_result(*file) even on failure. Disk space is checked by result_start. */
int matrix_file_open(const char *path, int64_t rows, int64_t columns, enum precision stored,
                     struct matrix_file **file, struct error *err);

/* Adds a list with an entry for each row, or else for each column. HDF5 stores it as a dataset. CSV
 * gets a column before the distances, or a row above them. */
void matrix_file_add_labels(struct matrix_file *file, struct label_list list, bool is_of_rows);

/* Call after result_start. Makes room for the cells, in chunks of this shape, or contiguous if
 * either side is 1. A resumed file keeps the layout that it has. */
int matrix_file_allocate(struct matrix_file *file, int64_t chunk_rows, int64_t chunk_columns,
                         struct matrix_layout *layout, struct error *err);

/* The file as a result, for result_start, result_describe, result_save, result_commit and
 * result_close. Accepts NULL. */
struct result *matrix_file_result(struct matrix_file *file);

#endif
