/* totals.h - a few numbers that are reduced in the same message as the ranks' status. */
#ifndef MPI_TOTALS_H
#define MPI_TOTALS_H
#include <stdint.h>

enum { TOTALS_SIZE = 8 };

/* Unused numbers stay 0. */
struct totals {
    uint64_t sums[TOTALS_SIZE]; /* modulo 2^64 */
    double largest[TOTALS_SIZE];
};

#endif
