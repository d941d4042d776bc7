/* clock.h - elapsed time. */
#ifndef CORE_CLOCK_H
#define CORE_CLOCK_H
#include <omp.h>

static inline double clock_seconds(void)
{
    return omp_get_wtime();
}

#endif
