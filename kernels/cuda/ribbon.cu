/* A lane has a pair to itself, and keeps one row of its band in registers. So no cell outside the
 * band is computed, and a lane that abandons its pair takes another while its neighbours go on. */
#include "kernels/cuda/ribbon.cuh"

#include "kernels/cuda/runtime.cuh"

namespace
{

constexpr int THREADS = 128, ROWS = TILE_SAMPLES;

/* Tiles between looks at whether to abandon. */
constexpr int TILES_IN_A_LEG = 4;

/* Hands out a job's pairs to the lanes of one warp, a task at a time. */
struct Dealer {
    const CostJob<float> &job;
    const unsigned tasks = job.chosen.members ? job.chosen.totals->tasks
                                              : (job.listed_queries ? 1 : job.queries.count) *
                                                    ((job.training.count + WARP - 1) / WARP);
    /* A sample is one task for each warp. */
    const unsigned stride = job.is_sampled ? (tasks - 1) / (gridDim.x * (THREADS / WARP)) + 1 : 1;
    int query = 0, place = 0, end = 0; /* what is left of the latest task */

    __device__ explicit Dealer(const CostJob<float> &cost_job) : job(cost_job) {}

    __device__ __forceinline__ bool has_pairs()
    {
        if (place < end)
            return true;
        unsigned task = lane_index() == 0 ? atomicAdd(job.tasks_taken, 1) : 0;
        task = __shfl_sync(ALL_LANES, task, 0) * stride;
        if (task >= tasks)
            return false;
        if (job.chosen.members) {
            query = int(job.chosen.tasks[task] / job.training.count);
            place = int(job.chosen.tasks[task] % job.training.count);
        } else {
            query = job.listed_queries ? job.listed_queries[task] : int(task % job.queries.count);
            place = int(job.listed_queries ? task : task / job.queries.count) * WARP;
        }
        end = min(place + WARP, job.chosen.members ? job.chosen.counts[query] : job.training.count);
        return true;
    }

    /* Gives a pair to each lane that is idle, while there are any. Returns whether this got one. */
    __device__ __forceinline__ bool deal(bool is_idle, int *own_query, int *member)
    {
        const unsigned idle = __ballot_sync(ALL_LANES, is_idle);
        int turn = is_idle ? int(__popc(idle & ((1U << lane_index()) - 1))) : WARP;
        for (int wanted = int(__popc(idle)); wanted > 0 && has_pairs();) {
            const int dealt = min(wanted, end - place);
            if (turn >= 0 && turn < dealt) {
                *own_query = query;
                *member = place + turn;
            }
            turn -= dealt;
            wanted -= dealt;
            place += dealt;
        }
        if (is_idle && turn < 0 && job.chosen.members)
            *member = job.chosen.members[int64_t(*own_query) * job.training.count + *member];
        return is_idle && turn < 0;
    }
};

/* The band's radius is above REACH - ROWS, and at most REACH. Tiles count from the series' end. */
template <int REACH>
struct Ribbon {
    static constexpr int WIDTH = 2 * REACH + 1, TILES_AHEAD = REACH / ROWS;
    static_assert(REACH % ROWS == 0, "the band's columns are whole tiles");

    const CostJob<float> &job;
    const float *query = job.queries.values, *series = nullptr; /* their ends */
    int tile = 0; /* the next; 0 for a lane that is idle */
    unsigned slot = 0;
    float limit = INFINITY;
    float costs[WIDTH] = {}, columns[2 * REACH + ROWS] = {};
    Run<float, ROWS> next_rows = {};

    __device__ explicit Ribbon(const CostJob<float> &cost_job) : job(cost_job) {}

    __device__ __forceinline__ void take_columns(int column_tile, bool exists, int first)
    {
        const Run<float, ROWS> samples = load_run<ROWS>(
            exists ? series - int64_t(column_tile) * CHANNEL_STRIDE : job.training.values);
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            columns[first + i] = samples.at[i];
    }

    /* The path comes down the diagonal, through any padding, at no cost. */
    __device__ __forceinline__ void begin(int query_index, int member)
    {
        const Series own = job.training.series[member];
        series = job.training.values + own.end;
        query = job.queries.values + job.queries.series[query_index].end;
        tile = (own.length + ROWS - 1) / ROWS;
        slot = (job.listed_queries ? 0 : unsigned(query_index) * job.training.count) + member;
        limit = job.chosen.abandons ? job.chosen.limit(query_index, member) : INFINITY;
        next_rows = load_run<ROWS>(query - int64_t(tile) * ROWS);
#pragma unroll
        for (int d = 0; d < WIDTH; d++)
            costs[d] = d == REACH ? 0 : INFINITY;
#pragma unroll
        for (int d = 0; d < REACH; d++)
            columns[d] = PADDING<float>;
#pragma unroll
        for (int ahead = 0; ahead < TILES_AHEAD; ahead++)
            take_columns(tile - ahead, tile > ahead, REACH + ahead * ROWS);
    }

    __device__ __forceinline__ void compute_cell(float row, int r, int d)
    {
        const float best = d == 0           ? fminf(costs[d], costs[d + 1])
                           : d == WIDTH - 1 ? fminf(costs[d - 1], costs[d])
                                            : least(costs[d - 1], costs[d], costs[d + 1]);
        const int offset = d < REACH ? REACH - d : d - REACH;
        const bool is_outside = offset > REACH - ROWS + 1 && offset > job.radius;
        costs[d] = is_outside ? INFINITY : add_square(row - columns[d + r], best);
    }

    /* Each row is two cells behind the one above, so that their cells are independent. */
    __device__ __forceinline__ void compute_tile()
    {
        const Run<float, ROWS> rows = next_rows;
        const bool is_last = tile == 1;
        take_columns(tile - TILES_AHEAD, tile > TILES_AHEAD, 2 * REACH);
        tile = max(tile - 1, 0);
        next_rows = load_run<ROWS>(query - int64_t(tile) * ROWS);
#pragma unroll
        for (int front = 0; front < WIDTH + 2 * (ROWS - 1); front++) {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (front >= 2 * r && front < WIDTH + 2 * r)
                    compute_cell(rows.at[r], r, front - 2 * r);
        }
#pragma unroll
        for (int d = 0; d < 2 * REACH; d++)
            columns[d] = columns[d + ROWS];
        if (is_last)
            store_cost(job, slot, costs[REACH]);
    }

    __device__ __forceinline__ bool is_hopeless() const
    {
        float left = costs[REACH], right = left;
#pragma unroll
        for (int d = 0; d < REACH; d += 2) {
            left = least(left, costs[d], costs[d + 1]);
            right = least(right, costs[REACH + 1 + d], costs[REACH + 2 + d]);
        }
        return tile > 0 && fminf(left, right) > limit;
    }
};

constexpr int resident_blocks(int reach)
{
    return reach <= 20 ? 4 : reach <= 28 ? 3 : 2;
}

template <int REACH>
__global__ void __launch_bounds__(THREADS, resident_blocks(REACH)) ribbon(const CostJob<float> job)
{
    Dealer dealer(job);
    Ribbon<REACH> own(job);
    const int leg = job.chosen.abandons ? TILES_IN_A_LEG : INT32_MAX;
    unsigned abandoned = 0;
    float spared = 0;
    for (;;) {
        int query = 0, member = 0;
        if (dealer.deal(own.tile == 0, &query, &member))
            own.begin(query, member);
        int done = 0;
#pragma unroll 1
        for (; done < leg && __ballot_sync(ALL_LANES, own.tile > 0); done++)
            own.compute_tile();
        if (done == 0)
            break;
        if (own.is_hopeless()) { /* the pair keeps its bound */
            abandoned++;
            spared += float(own.tile);
            own.tile = 0;
        }
    }
    if (abandoned > 0) {
        atomicAdd(&job.chosen.totals->abandoned, abandoned);
        atomicAdd(&job.chosen.totals->spared_rows, spared * float(ROWS * dealer.stride));
    }
}

void (*const KERNELS[])(CostJob<float>) = {
    ribbon<4>,  ribbon<8>,  ribbon<12>, ribbon<16>, ribbon<20>, ribbon<24>, ribbon<28>,
    ribbon<32>, ribbon<36>, ribbon<40>, ribbon<44>, ribbon<48>, ribbon<52>};

} // namespace

/* The constants were fitted on an H100. */
double ribbon_time(const Block &block)
{
    const int64_t length = block.queries.max_length, radius = block.measure->radius;
    if (block.measure->precision != PRECISION_F32 || block.queries.channels != 1 || radius < 1 ||
        radius > int64_t(ROWS) * COUNT_OF(KERNELS) || block.queries.min_length != length ||
        block.training.min_length != length || block.training.max_length != length)
        return INFINITY;
    const int reach = int(round_up(radius, ROWS));
    const double per_tile = (2.0 * reach + 1) * (3 * ROWS + 1) + 50;
    const double per_task = double(ceil_div(length, ROWS)) * per_tile + 4.0 * reach + 200;
    const int64_t lanes = block.pairing == Pairing::chosen ? block.training.count
                                                           : round_up(block.training.count, WARP);
    const double tasks =
        double(block.pairs_in_flight) / double(block.training.count) * double(lanes) / WARP;
    return per_task *
           (fmax(tasks / SCHEDULERS / block.multiprocessors, 1.5) + resident_blocks(reach) / 2.0);
}

int plan_ribbon(const Block &block, Plan<float> *plan, error *err)
{
    const int64_t reach = round_up(block.measure->radius, ROWS);
    int64_t blocks = int64_t(resident_blocks(int(reach))) * block.multiprocessors;
    if (block.pairing != Pairing::chosen) /* then their number is only a guess */
        blocks = min64(blocks, ceil_div(block.queries.count * ceil_div(block.training.count, WARP),
                                        THREADS / WARP));
    *plan = {KERNELS[reach / ROWS - 1], blocks, THREADS, ROWS, 1, 1, 1, 0,
             ribbon_time(block),        true};
    return load_kernel(plan->kernel, err);
}
