/* lapack.h - the few routines of BLAS and LAPACK that ridge regression needs. Everything is local.
 *
 * The library is loaded when it is first needed, so that no other job waits for it or needs it.
 * Matrices are of doubles, by columns. */
#ifndef ALGO_LINEAR_LAPACK_H
#define ALGO_LINEAR_LAPACK_H
#include <stdbool.h>
#include <stddef.h>

#include "core/error.h"

struct lapack {
    void (*dsyrk)(const char *, const char *, const int *, const int *, const double *,
                  const double *, const int *, const double *, double *, const int *, size_t,
                  size_t);
    void (*dgemm)(const char *, const char *, const int *, const int *, const int *, const double *,
                  const double *, const int *, const double *, const int *, const double *,
                  double *, const int *, size_t, size_t);
    void (*dsyevd)(const char *, const char *, const int *, double *, const int *, double *,
                   double *, const int *, int *, const int *, int *, size_t, size_t);
    /* OpenBLAS's; NULL in other libraries. */
    int (*get_threads)(void);
    void (*set_threads)(int);
};

/* A block of a matrix. */
struct block {
    double *values;
    int rows, columns;
    int stride; /* from one column to the next */
};

/* Loads the library that WARPKIN_LAPACK names, or else the system's. It stays loaded. */
int lapack_load(struct lapack *self, struct error *err);

/* Returns the earlier number. OpenBLAS rounds differently with each number of threads. */
int lapack_set_threads(const struct lapack *self, int threads);

/* Adds the transpose of `a`, times `a`, to the lower triangle of `sum`. */
void lapack_add_gram(const struct lapack *self, struct block a, struct block sum);

/* Sets `product` to `a`, or its transpose, times `b`. */
void lapack_multiply(const struct lapack *self, struct block a, bool transposes_a, struct block b,
                     struct block product);

/* Replaces a symmetric matrix, given by its lower triangle, with its eigenvectors. The eigenvalues
 * ascend. It takes room for two more such matrices. */
int lapack_diagonalise(const struct lapack *self, struct block matrix, double *eigenvalues,
                       struct error *err);

#endif
