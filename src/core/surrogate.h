/* surrogate.h - a series with another's spectrum and nearly its values, and otherwise random. */
#ifndef CORE_SURROGATE_H
#define CORE_SURROGATE_H
#include "core/error.h"
#include "core/random.h"

/* Replaces channels x length values by a surrogate. */
int surrogate_make(double *values, int64_t channels, int64_t length, struct random random,
                   struct error *err);

#endif
