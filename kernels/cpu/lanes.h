/* lanes.h - the SIMD kernel: a run of queries against one training series in each lane.
 *
 * lanes.c is compiled once for each instruction set and precision. */
#ifndef KERNELS_CPU_LANES_H
#define KERNELS_CPU_LANES_H
#include <stddef.h>

#include "kernels/cpu/lanes_task.h"

struct lanes_needs {
    int64_t longest_run;
    size_t scratch_bytes; /* a multiple of SCRATCH_ALIGNMENT */
};

struct lanes_kernel {
    int lanes;
    struct lanes_needs (*needs)(const struct metric *, const struct shape *shard,
                                const struct shape *queries);
    void (*run)(const struct lanes_task *);
};

extern const struct lanes_kernel lanes_portable_f32, lanes_portable_f64;
extern const struct lanes_kernel lanes_avx2_f32, lanes_avx2_f64;
extern const struct lanes_kernel lanes_avx512_f32, lanes_avx512_f64;

/* The same for the metrics that need the elastic kernels; see elastic.c. */
extern const struct lanes_kernel elastic_portable_f32, elastic_portable_f64;
extern const struct lanes_kernel elastic_avx2_f32, elastic_avx2_f64;
extern const struct lanes_kernel elastic_avx512_f32, elastic_avx512_f64;

/* The same for the series of core/projection.h; see projected.c. With `abandons`, a cost above the
 * limit may come back as any higher number. */
extern const struct lanes_kernel projected_portable_f32, projected_portable_f64;
extern const struct lanes_kernel projected_avx2_f32, projected_avx2_f64;
extern const struct lanes_kernel projected_avx512_f32, projected_avx512_f64;

#endif
