/* dot.h - the dot product of two vectors, with the same bits on every processor. */
#ifndef CORE_DOT_H
#define CORE_DOT_H
#include <stdint.h>

double dot_product(const double *a, const double *b, int64_t size);

#endif
