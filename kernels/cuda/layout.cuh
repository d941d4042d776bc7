/* layout.cuh - how series lie in device memory.
 *
 * Series are aligned at their ends and cut into tiles of a few samples, with padding in front (see
 * PADDING_F32). A tile is [channel][member][sample]. Training tiles interleave BUNDLE members, so
 * that neighbouring lanes read one cache line; query tiles have one member. */
#ifndef KERNELS_CUDA_LAYOUT_CUH
#define KERNELS_CUDA_LAYOUT_CUH
#include <cuda_runtime.h>
#include <float.h>
#include <math.h>
#include <stdint.h>

extern "C" {
#include "core/metric.h"
#include "core/topk.h"
}

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

__device__ __forceinline__ int lane_index()
{
    return int(threadIdx.x % WARP);
}

template <class T>
__device__ __forceinline__ T from_lanes_before(T value, int distance)
{
    return __shfl_up_sync(ALL_LANES, value, distance);
}

/* Each lane gets the sum of its own value and those of the lanes before it. */
template <class T>
__device__ __forceinline__ T running_sum(T value)
{
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        const T earlier = from_lanes_before(value, distance);
        value += lane_index() >= distance ? earlier : 0;
    }
    return value;
}

template <class T>
__device__ __forceinline__ T of_last_lane(T value)
{
    return __shfl_sync(ALL_LANES, value, WARP - 1);
}

constexpr int BUNDLE = 8;
constexpr int TILE_SAMPLES = 4; /* of a training tile */
constexpr int CHANNEL_STRIDE = BUNDLE * TILE_SAMPLES;
/* A bundle has a multiple of this many tiles, and the shard starts with as many of padding. */
constexpr int TILE_GROUP = 2;

template <class T>
constexpr T PADDING = T(sizeof(T) == sizeof(float) ? double(PADDING_F32) : PADDING_F64);

struct Series {
    int64_t end; /* where its first sample would be in the tile after its last */
    int64_t id;
    int length;
    int fold; /* series of one fold are not neighbours */
};

template <class T>
struct Packed {
    const T *values;
    const Series *series;
    int count;
};

/* N numbers that move in as few instructions as the card allows. */
template <class T, int N>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Run {
    T at[N];
};

template <int N, class T>
__device__ __forceinline__ Run<T, N> load_run(const T *address)
{
    return *reinterpret_cast<const Run<T, N> *>(address);
}

struct Totals {
    unsigned tasks, pairs, abandoned;
    float spared_rows; /* by a kernel that abandons each pair by itself */
};

/* The pairs of a block that choose.cuh has listed. */
template <class T>
struct Chosen {
    int *members; /* [query][training series]: the first `counts` of each row, ascending */
    int *counts;
    unsigned *tasks; /* where in `members` each warp's worth begins */
    Totals *totals;
    T *row_limits;
    const T *column_limits; /* may be null */
    bool abandons;
    bool tightens; /* whether any exact cost may become its row's limit at once */

    __device__ __forceinline__ T limit(int64_t row, int column) const
    {
        return column_limits ? fmax(row_limits[row], column_limits[column]) : row_limits[row];
    }
};

/* What a kernel that fills a block of costs is given. */
template <class T>
struct CostJob {
    Packed<T> training; /* by ascending length */
    Packed<T> queries;
    T *costs; /* [query][training series] */
    int channels;
    int radius;
    bool takes_roots, adds; /* a cost goes in as its root; is added to what is there */
    T box_weight;           /* as in struct metric */
    Chosen<T> chosen;       /* if it has members, only those are computed */
    bool is_sampled;        /* only the ribbon: a few of those will do, to estimate `spared_rows` */

    /* For the wavefront, and some for the ribbon. */
    int stages; /* lanes that share a pair */
    int run;    /* queries that a warp takes at a time */
    /* If not null: the one query of each warp's worth of training series. Costs are then a list. */
    const int *listed_queries;
    T *edges; /* edge_size numbers for each warp of the grid */
    int64_t edge_size;
    unsigned *tasks_taken;
};

template <class T>
__device__ __forceinline__ void store_cost(const CostJob<T> &job, int64_t index, T cost)
{
    if (job.box_weight > 0) /* less what squares that underflow may have gained */
        cost =
            fmax(cost * job.box_weight - T(sizeof(T) == sizeof(float) ? FLT_MIN : DBL_MIN), T(0));
    if (job.takes_roots)
        cost = sqrt(cost);
    if (job.chosen.members)
        cost = -cost;
    job.costs[index] = job.adds ? job.costs[index] + cost : cost;
}

/* Costs are never negative, so they order like their bits. Cards with a three-way integer minimum
 * take one instruction; the others take two. */
__device__ __forceinline__ float least(float a, float b, float c)
{
#if CUDART_VERSION >= 12000
    return __int_as_float(__vimin3_s32(__float_as_int(a), __float_as_int(b), __float_as_int(c)));
#else
    return fminf(a, fminf(b, c));
#endif
}

__device__ __forceinline__ double least(double a, double b, double c)
{
    const double earlier = b < c ? b : c;
    return a < earlier ? a : earlier;
}

/* From how far the first box lies over the second, and how far under it. */
__device__ __forceinline__ float gap_between_boxes(float over, float under)
{
#if CUDART_VERSION >= 12000
    return __int_as_float(__vimax_s32_relu(__float_as_int(over), __float_as_int(under)));
#else
    return fmaxf(fmaxf(over, under), 0);
#endif
}

__device__ __forceinline__ double gap_between_boxes(double over, double under)
{
    return fmax(fmax(over, under), 0.0);
}

/* d * d + sum, rounded once. */
__device__ __forceinline__ float add_square(float d, float sum)
{
    return fmaf(d, d, sum);
}

__device__ __forceinline__ double add_square(double d, double sum)
{
    return fma(d, d, sum);
}

#endif
