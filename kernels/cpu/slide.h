/* slide.h - the SIMD kernels that slide one query along a signal.
 *
 * slide.c is compiled once for each instruction set and precision. */
#ifndef KERNELS_CPU_SLIDE_H
#define KERNELS_CPU_SLIDE_H
#include "kernels/cpu/stopping.h"
#include "kernels/scanner.h"

struct slide_task {
    const struct scanner *scanner;
    const struct scan *scan;
    const struct stretch *stretch;
    struct stop_flag *stop;
};

static inline int64_t slide_length(const struct slide_task *task)
{
    return shape_length(&task->scan->queries->shape, task->stretch->query);
}

struct slide_kernel {
    /* The scratch that free_ends needs, aligned as for lanes.h. */
    int64_t (*scratch_bytes)(const struct slide_task *);
    /* Fills the stretch's hits, which start with an infinite cost. */
    void (*free_ends)(const struct slide_task *, void *scratch, struct hit *hits);
    /* LB_Keogh for at most BOUND_WINDOWS windows. A bound may stop growing once it is above the
     * query's threshold. */
    void (*bound_windows)(const struct slide_task *, struct range positions, double *bounds);
};

extern const struct slide_kernel slide_portable_f32, slide_portable_f64;
extern const struct slide_kernel slide_avx2_f32, slide_avx2_f64;
extern const struct slide_kernel slide_avx512_f32, slide_avx512_f64;

#endif
