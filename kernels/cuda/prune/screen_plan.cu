#include "kernels/cuda/prune/screen_plan.cuh"

#include "kernels/cuda/prune/warpgroup_screen.cuh"

namespace
{

constexpr int64_t MOST_VALUES = int64_t(1) << 23;

/* The longest path that is summed in half precision. Beyond this the running sum may lose too much.
 */
constexpr int64_t MOST_HALF2_CELLS = 1100;

/* The shortest queries for which several thread blocks may share a tile. */
constexpr int64_t FEWEST_SHARED_ROWS = 256;

/* Fewer training series gain too little from sums in halves, or from transposing. */
constexpr int64_t MANY_TRAINING = 64;

template <class Tile, int WARPS, int BLOCKS, bool BANDED>
constexpr WarpKernel make_kernel() noexcept
{
    return {screen_warping<Tile, WARPS, BLOCKS, BANDED>, Tile::ROWS, Tile::COLUMNS, WARPS, BLOCKS};
}

/* Indexed by whether a cell takes several tensor-core steps, and by whether there is a band. */
constexpr WarpKernel WARP_KERNELS[2][2] = {
    {make_kernel<HeldColumns<4, 16>, 4, 3, false>(), make_kernel<HeldColumns<4, 16>, 4, 3, true>()},
    {make_kernel<StreamedColumns<4, 8>, 4, 2, false>(),
     make_kernel<StreamedColumns<4, 4>, 4, 3, true>()}};

int64_t steps_of_cell(const PairBlock &block)
{
    return ceil_div(block.queries.channels + NORM_HALVES, STEP_HALVES);
}

/* A warpgroup's tile is four times as tall as it is wide, and DTW is symmetric. So the sets change
 * places where that leaves clearly less of the tiles empty. */
bool gains_by_transposing(const PairBlock &block)
{
    constexpr double MOST_SHARE = 0.92;
    const auto padded = [](const shape &tall, const shape &wide) {
        return double(round_up(tall.count, WARPGROUP_QUERIES) *
                      round_up(wide.count, TRAINING_GROUP));
    };
    return block.training.count >= MANY_TRAINING &&
           padded(block.training, block.queries) <
               MOST_SHARE * padded(block.queries, block.training) &&
           find_warpgroup_kernel(steps_of_cell(block), false, false);
}

} // namespace

bool ScreenPlan::uses_half2(const PairBlock &block)
{
    return block.queries.channels == 1 && block.training.min_length == block.training.max_length &&
           block.queries.max_length + block.training.max_length <= MOST_HALF2_CELLS &&
           !metric_uses_diagonal_kernel(block.measure, &block.training, &block.queries);
}

PairBlock ScreenPlan::half2_block(const PairBlock &block)
{
    PairBlock halved = block;
    halved.training.count = ceil_div(block.training.count, 2);
    halved.pairs_in_flight = ceil_div(block.pairs_in_flight, 2);
    return halved;
}

bool ScreenPlan::suits_half_sums(const PairBlock &block)
{
    return block.training.count >= MANY_TRAINING &&
           block.queries.max_length + block.training.max_length <= MOST_HALF2_CELLS &&
           !metric_uses_diagonal_kernel(block.measure, &block.training, &block.queries) &&
           find_warpgroup_kernel(steps_of_cell(block), true, false);
}

ScreenPlan::ScreenPlan(const PairBlock &given, bool wants_halves)
    : is_euclidean(metric_uses_diagonal_kernel(given.measure, &given.training, &given.queries)),
      is_banded(metric_is_banded(given.measure, &given.training, &given.queries)),
      sums_in_halves(wants_halves && suits_half_sums(given)),
      is_half2(!sums_in_halves && uses_half2(given)),
      is_transposed(!is_euclidean && !is_half2 && gains_by_transposing(given)), block(given)
{
    if (is_transposed) {
        block.queries = given.training;
        block.training = given.queries;
    }
    steps = is_euclidean ? ceil_div(block.queries.channels * block.queries.max_length, STEP_HALVES)
                         : steps_of_cell(block);
    query_groups = ceil_div(block.queries.count, QUERY_GROUP);
    training_groups = ceil_div(block.training.count, TRAINING_GROUP);
    if (is_euclidean) {
        query_groups = round_up(query_groups, int64_t(BLOCK_ROWS) * PRODUCT_ROWS);
        training_groups = round_up(training_groups, int64_t(BLOCK_COLUMNS) * PRODUCT_COLUMNS);
        return;
    }
    /* A few short queries would leave most of a warpgroup's tile empty. */
    if (sums_in_halves || query_groups > 1 || block.queries.max_length >= FEWEST_SHARED_ROWS)
        warpgroups = find_warpgroup_kernel(steps, sums_in_halves, is_banded);
    if (warpgroups) {
        steps = warpgroups->steps;
        query_groups = ceil_div(block.queries.count, WARPGROUP_QUERIES);
        rows = round_up(block.queries.max_length, 2);
        columns = round_up(block.training.max_length, warpgroups->piece);
        return;
    }
    warps = WARP_KERNELS[steps > 1][is_banded];
    rows = warps.rows * max64(ceil_div(block.queries.max_length, warps.rows), warps.warps + 2);
    columns = round_up(block.training.max_length, int64_t(warps.warps) * warps.columns);
}

bool ScreenPlan::is_possible() const
{
    const auto *traits = metric_traits(block.measure);
    return traits->has_screen_bound && !(traits->has_path_per_channel && is_euclidean) &&
           steps * STEP_HALVES * max64(rows, columns) <= MOST_VALUES;
}

bool ScreenPlan::mirrors() const
{
    constexpr int64_t MOST_COLUMNS_FOR_A_ROW = 4; /* beyond this, the square is too small a part */
    return !is_half2 && !is_euclidean && !is_transposed &&
           block.queries.count >= 2 * (warpgroups ? WARPGROUP_QUERIES : square_strip()) &&
           block.training.count <= MOST_COLUMNS_FOR_A_ROW * block.queries.count;
}

int64_t ScreenPlan::series_bytes() const
{
    return max64(rows, columns) * steps * STEP_HALVES * 2;
}

float ScreenPlan::scale() const
{
    return sums_in_halves ? HALF_SUMS_SCALE : 1;
}

double ScreenPlan::shrink() const
{
    metric in_floats = *block.measure;
    in_floats.precision = PRECISION_F32;
    return metric_shrink(&in_floats, &block.training, &block.queries);
}

void ScreenPlan::set_allowances(ScreenJob *job) const
{
    const double cells =
        is_euclidean ? 1 : double(block.queries.max_length + block.training.max_length);
    /* A norm's terms and the few operations on each bound round too. */
    const double summing = double(steps * STEP_HALVES + 16) * FLT_EPSILON;
    const double running = steps == 1 && !warpgroups ? PRODUCT_ERROR : FLT_EPSILON;
    const double lost = sums_in_halves ? 0x1p-9 : cells * running;
    const float squared_scale = scale() * scale();
    job->kept = float(fmax(0, 1 - lost - 16 * FLT_EPSILON));
    /* With sums in halves, each step before the last is rounded too. */
    const double errors =
        double(steps) * PRODUCT_ERROR + (sums_in_halves ? double(steps - 1) * 0x1p-10 : 0);
    job->per_norm = float(cells * (2 * errors + summing) * (1 + summing + errors));
    job->fixed =
        float(cells * (0x1p-15 * squared_scale + (sums_in_halves ? double(steps) * 0x1p-23 : 0)));
    job->unscale /= squared_scale;
    job->root_of_cells = float(sqrt(cells) * (1 + summing));
}

double ScreenPlan::least_loss() const
{
    constexpr double OF_ROUNDING_TO_HALVES = 0x1p-10;
    ScreenJob job = {};
    set_allowances(&job);
    return 1 - job.kept * shrink() + OF_ROUNDING_TO_HALVES;
}

band ScreenPlan::widest_band() const
{
    return {-metric_band(block.measure, block.queries.min_length, block.training.max_length).high,
            -metric_band(block.measure, block.queries.max_length, block.training.min_length).low};
}

/* The diagonals of the widest band, or all. */
int64_t ScreenPlan::band_width() const
{
    const band allowed = widest_band();
    return is_banded ? min64(allowed.high - allowed.low + 1, rows + columns) : rows + columns;
}

int64_t ScreenPlan::edge_bytes() const
{
    return warpgroups ? warpgroups->edge_bytes(rows) : rows * WARP * int64_t(sizeof(Sums));
}

int64_t ScreenPlan::resident() const
{
    return int64_t(warpgroups ? warpgroups->blocks : warps.blocks) * block.multiprocessors;
}

int64_t ScreenPlan::fitting_edges() const
{
    return max64(block.scale.of(MOST_EDGE_BYTES) / edge_bytes(), 1);
}

/* Each strip of a shared tile runs some rows behind the one to its left. */
int64_t ScreenPlan::strips_at_once() const
{
    constexpr int64_t ROWS_BEHIND = 80;
    const int64_t width = warpgroups->columns;
    return min64(ceil_div(columns, width), ceil_div(min64(rows, band_width() + width),
                                                    ROWS_BEHIND + (is_banded ? width : 0)));
}

/* Blocks share tiles where whole tiles would leave multiprocessors idle. With a band, a strip does
 * not wait for all rows of the one before it, so a slot could not tell when to take a second tile.
 */
int64_t ScreenPlan::slots() const
{
    constexpr int64_t ENOUGH_WAVES = 8;
    const int64_t fitting = fitting_edges(), running = resident();
    if (!warpgroups || rows < FEWEST_SHARED_ROWS ||
        (tiles() >= ENOUGH_WAVES * running && fitting >= running))
        return 0;
    if (is_banded)
        return tiles() <= min64(fitting, running) ? tiles() : 0;
    const int64_t most = min64(fitting, ceil_div(running, clamp64(strips_at_once(), 1, 4)));
    return ceil_div(tiles(), max64(ceil_div(tiles(), most), 1));
}

int64_t ScreenPlan::blocks() const
{
    if (is_euclidean)
        return tiles() / (int64_t(BLOCK_ROWS) * PRODUCT_ROWS * BLOCK_COLUMNS * PRODUCT_COLUMNS);
    if (const int64_t shared = slots())
        return min64(resident(), shared * strips_at_once());
    return min64(fitting_edges(), min64(tiles(), resident()));
}

/* Each strip is one launch, and even the first must keep the GPU busy for a few waves of tasks. */
int64_t ScreenPlan::square_strip() const
{
    constexpr int64_t MOST_STRIPS = 12, WAVES = 4;
    const double filling = sqrt(double(WAVES * blocks() * QUERY_GROUP * TRAINING_GROUP));
    return round_up(max64(ceil_div(block.queries.count, MOST_STRIPS), int64_t(filling)),
                    QUERY_GROUP);
}

/* The constants were fitted on an H100. */
double ScreenPlan::time_of_warps() const
{
    const band allowed = widest_band();
    const double share =
        is_banded && !is_euclidean
            ? fmin(1, 0.1 + double(allowed.high - allowed.low + 48) / double(columns))
            : 1;
    const double per_cell = steps == 1 ? 14 : 12 * double(steps) + (is_euclidean ? 60 : 10);
    const double running = fmin(block.multiprocessors, double(blocks()));
    return share * per_cell * double(rows * columns) * ceil(double(tiles()) / running) / SCHEDULERS;
}

double ScreenPlan::time_of_warpgroups() const
{
    /* The share of a multiprocessor's speed that one block has by itself. */
    constexpr double ALONE = 0.45, MASKING = 1.2, COLUMNS_OF_EDGES = 8;
    const double crossed = double(band_width() + warpgroups->piece) * MASKING + COLUMNS_OF_EDGES;
    const double tile = warpgroups->slots_per_cell * double(rows) * fmin(double(columns), crossed);
    return tile * double(tiles()) / fmin(block.multiprocessors, ALONE * double(blocks()));
}

int ScreenPlan::estimate_time(double *time, error *err) const
{
    if (!is_half2) {
        *time = warpgroups ? time_of_warpgroups() : time_of_warps();
        return 0;
    }
    Plan<Half2> plan;
    TRY(make_plan(half2_block(block), &plan, err));
    *time = 1.3 * plan.time;
    return 0;
}
