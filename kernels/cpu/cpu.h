/* cpu.h - the CPU back end's state, which its files share. */
#ifndef KERNELS_CPU_CPU_H
#define KERNELS_CPU_CPU_H
#include "core/projection.h"
#include "kernels/backend.h"
#include "kernels/cpu/align.h"
#include "kernels/cpu/convolve.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/slide.h"
#include "kernels/cpu/stopping.h"
#include "kernels/cpu/wavefront.h"
#include "kernels/cpu/within.h"

struct instruction_set {
    const char *name;
    bool usable;
    double work_per_second;
    /* By enum precision. */
    const struct lanes_kernel *lanes[2], *elastic[2], *projected[2];
    const struct slide_kernel *slide[2];
    const struct wavefront_kernel *wavefront[2];
    join_kernel *within[2];
    const struct convolve_kernel *convolve;
    const struct align_kernel *align[2];
};

enum { MOST_LEVELS = 3 };

/* One lower bound: from boxes or from a projection. The other member is 0. */
struct level_kind {
    int64_t segment;    /* samples in a box */
    int64_t components; /* principal components */
};

/* The lower bounds that are tried in turn, cheapest first. */
struct cascade {
    bool is_chosen;
    struct metric metric; /* that the levels were chosen for */
    int levels;
    struct level_kind kinds[MOST_LEVELS];
};

struct cpu {
    struct engine base;
    struct instruction_set instructions;
    int threads;
    const struct lanes_kernel *kernel;
    struct cascade cascade;
    /* Of the cascade's projections. It is NULL until one is wanted, since clearing it takes longer
     * than comparing two short series. */
    struct basis *basis;
    struct stop_flag stop;
};

static inline void *scratch_aligned(void *memory)
{
    return (char *)memory + -(uintptr_t)memory % SCRATCH_ALIGNMENT;
}

scanner_opener cpu_open_scanner;

#endif
