/* align.h - the SIMD kernel of kernels/aligner.h: one centre against one member in each lane.
 *
 * align.c is compiled once for each instruction set and precision. */
#ifndef KERNELS_CPU_ALIGN_H
#define KERNELS_CPU_ALIGN_H
#include "kernels/aligner.h"
#include "kernels/cpu/stopping.h"

struct align_task {
    const struct metric *metric;
    const struct series_set *shard;
    const struct align_batch *batch;
    int64_t center;
    struct range members;    /* indices in the batch's; at least one, and at most one for a lane */
    struct exact_sum *cost;  /* added to, in place of the batch's */
    struct sample_sum *sums; /* the same, from the centre's first */
    void *scratch;
    struct stop_flag *stop;
};

struct align_kernel {
    int lanes;
    size_t (*scratch_bytes)(const struct metric *, const struct shape *shard,
                            const struct shape *centers);
    void (*run)(const struct align_task *);
};

extern const struct align_kernel align_portable_f32, align_portable_f64;
extern const struct align_kernel align_avx2_f32, align_avx2_f64;
extern const struct align_kernel align_avx512_f32, align_avx512_f64;

#endif
