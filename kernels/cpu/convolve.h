/* convolve.h - the SIMD kernel of MiniRocket's transform, with a different series in each lane.
 *
 * convolve.c is compiled once for each instruction set, in float32. */
#ifndef KERNELS_CPU_CONVOLVE_H
#define KERNELS_CPU_CONVOLVE_H
#include <stdint.h>

struct minirocket;

/* The features of one dilation, for as many series as there are lanes, or fewer. Both buffers are
 * aligned for any vector. */
struct convolve_task {
    const struct minirocket *rocket;
    int dilation, series;
    const float *samples; /* [channel][time][lane] */
    void *scratch;        /* of FEATURE_SCRATCH_BYTES */
    uint16_t *features;   /* the first series' row */
};

struct convolve_kernel {
    int lanes;
    void (*run)(const struct convolve_task *);
};

extern const struct convolve_kernel convolve_portable_f32, convolve_avx2_f32, convolve_avx512_f32;

#endif
