/* job.cuh - the arguments of the kernels that align members with their centres. */
#ifndef KERNELS_CUDA_ALIGN_JOB_CUH
#define KERNELS_CUDA_ALIGN_JOB_CUH
#include "kernels/cuda/pairs/layout.cuh"
#include "kernels/metrics/traced.h"

extern "C" {
#include "kernels/aligner.h"
}

/* A lane computes its pair's cost matrix in strips of TILE_ROWS rows, a tile at a time. The steps
 * of a tile's column, at two bits each, fill one word. */
constexpr int TILE_ROWS = 16, TILE_COLUMNS = 4;
using TileSteps = Vec<unsigned, TILE_COLUMNS>;

/* A warp's work: up to WARP members of one centre. */
struct AlignTask {
    int64_t first; /* in the table of members */
    int center, count;
};

struct Member {
    int64_t end; /* as in Series */
    int length;
};

struct Center {
    int64_t first_sum;
    int length; /* 0 if it is skipped */
};

/* Members, with their samples as layout.cuh has them. */
template <class T>
struct MemberSet {
    const T *values;
    const Member *members;
    int64_t plane_size;
    int channels; /* in a plane */

    __device__ __forceinline__ T sample(Member member, int path, int channel, int time) const
    {
        const int before_end = member.length - 1 - time;
        const int64_t chunk = -1 - before_end / CHUNK_SAMPLES;
        return values[path * plane_size + member.end +
                      (chunk * channels + channel) * CHANNEL_STRIDE +
                      (CHUNK_SAMPLES - 1 - before_end % CHUNK_SAMPLES)];
    }
};

template <class T>
struct AlignJob {
    MemberSet<T> compared;
    const AlignTask *tasks;
    int task_count;
    const Center *centers;
    const T *center_values; /* [centre][channel][tiles x TILE_COLUMNS], filled up with 0 */
    int tiles;              /* across the longest centre */
    int paths, radius, slope;
    bool sums_roots;
    cell_constants<T> constants;

    /* Scratch. Each array has a part for each task, in which the lane is the last index. */
    T *staged;                   /* [channel][row]: the row before a strip, and the strip's rows */
    Vec<T, TILE_COLUMNS> *edges; /* [tile]: the costs of the last row of the latest strip */
    TileSteps *steps;            /* [strip][tile from the strip's first] */
    Vec<int, 2> *runs;           /* [path][column]: the first and the last row */
    int strips, strip_tiles;     /* the sizes of `steps` */

    sum_scale scale;
    exact_sum *costs;
    sample_sum *sums;
};

#endif
