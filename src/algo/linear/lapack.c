#include "algo/linear/lapack.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static const char *const LIBRARIES[] = {"libopenblas.so.0", "liblapack.so.3"};

/* Sets a function pointer. The OpenBLAS in SciPy's wheels has a prefix on every name. */
static bool find(void *library, const char *name, void *function)
{
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "scipy_%s", name);
    void *address = dlsym(library, name);
    address = address ? address : dlsym(library, prefixed);
    memcpy(function, (const void *)&address, sizeof address);
    return address;
}

/* Returns NULL, or why the library cannot be used. */
static const char *try_library(struct lapack *self, const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return dlerror();
    find(library, "openblas_get_num_threads", (void *)&self->get_threads);
    find(library, "openblas_set_num_threads", (void *)&self->set_threads);
    return find(library, "dsyrk_", (void *)&self->dsyrk) &&
                   find(library, "dgemm_", (void *)&self->dgemm) &&
                   find(library, "dsyevd_", (void *)&self->dsyevd)
               ? NULL
               : "it lacks dsyrk_, dgemm_ or dsyevd_";
}

int lapack_load(struct lapack *self, struct error *err)
{
    const char *chosen = getenv("WARPKIN_LAPACK");
    if (chosen && *chosen) {
        const char *why = try_library(self, chosen);
        return why ? fail(err, ERR_RESOURCE,
                          "MiniRocket's ridge regression cannot use WARPKIN_LAPACK=%s: %s; unset "
                          "it, or name a LAPACK library with 32-bit integers",
                          chosen, why)
                   : 0;
    }
    for (int i = 0; i < COUNT_OF(LIBRARIES); i++)
        if (!try_library(self, LIBRARIES[i]))
            return 0;
    return fail(err, ERR_RESOURCE,
                "MiniRocket's ridge regression needs LAPACK, but neither %s nor %s could be "
                "loaded; install OpenBLAS or load its module, or set WARPKIN_LAPACK to a library",
                LIBRARIES[0], LIBRARIES[1]);
}

int lapack_set_threads(const struct lapack *self, int threads)
{
    if (!self->get_threads || !self->set_threads)
        return threads;
    const int earlier = self->get_threads();
    self->set_threads(threads);
    return earlier;
}

/* Each call ends with the lengths of its strings, as Fortran expects. */

void lapack_add_gram(const struct lapack *self, struct block a, struct block sum)
{
    const double one = 1;
    self->dsyrk("L", "T", &a.columns, &a.rows, &one, a.values, &a.stride, &one, sum.values,
                &sum.stride, 1, 1);
}

void lapack_multiply(const struct lapack *self, struct block a, bool transposes_a, struct block b,
                     struct block product)
{
    const double one = 1, zero = 0;
    self->dgemm(transposes_a ? "T" : "N", "N", &product.rows, &product.columns, &b.rows, &one,
                a.values, &a.stride, b.values, &b.stride, &zero, product.values, &product.stride, 1,
                1);
}

int lapack_diagonalise(const struct lapack *self, struct block matrix, double *eigenvalues,
                       struct error *err)
{
    const int n = matrix.rows, real_count = 1 + 6 * n + 2 * n * n, integer_count = 3 + 5 * n;
    double *reals = allocate(real_count, sizeof *reals, "LAPACK's work space", err);
    int *integers = allocate(integer_count, sizeof *integers, "LAPACK's work space", err);
    int rc = reals && integers ? 0 : ERR_RESOURCE, info = 0;
    if (!rc)
        self->dsyevd("V", "L", &n, matrix.values, &matrix.stride, eigenvalues, reals, &real_count,
                     integers, &integer_count, &info, 1, 1);
    if (info != 0)
        rc = fail(err, ERR_RESOURCE,
                  "LAPACK's dsyevd failed with status %d; set WARPKIN_LAPACK to another library",
                  info);
    free(reals);
    free(integers);
    return rc;
}
