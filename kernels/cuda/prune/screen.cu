#include "kernels/cuda/prune/screen.cuh"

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

struct Variant {
    void (*kernel)(ScreenJob);
    int rows, columns, warps, blocks;
};

template <class Tile, int WARPS, int BLOCKS, bool BANDED>
constexpr Variant make_variant() noexcept
{
    return {screen_warping<Tile, WARPS, BLOCKS, BANDED>, Tile::ROWS, Tile::COLUMNS, WARPS, BLOCKS};
}

/* Indexed by whether a cell takes several tensor-core steps, and by whether there is a band. */
constexpr Variant VARIANTS[2][2] = {{make_variant<HeldColumns<4, 16>, 4, 3, false>(),
                                     make_variant<HeldColumns<4, 16>, 4, 3, true>()},
                                    {make_variant<StreamedColumns<4, 8>, 4, 2, false>(),
                                     make_variant<StreamedColumns<4, 4>, 4, 3, true>()}};

/* The widest band of any pair of the block, with cells counted from the series' ends. */
band widest_band(const PairBlock &block)
{
    return {-metric_band(block.measure, block.queries.min_length, block.training.max_length).high,
            -metric_band(block.measure, block.queries.max_length, block.training.min_length).low};
}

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

/* A block's kernel, and its sizes with the padding that the kernel needs. */
struct Sizes {
    bool is_euclidean, is_banded, sums_in_halves, is_transposed;
    PairBlock block; /* as the kernel sees it: if transposed, its queries are the training series */
    int64_t steps, rows = 1, columns = 1, query_groups, training_groups;
    Variant variant = {};
    const WarpgroupKernel *warpgroups = nullptr; /* in place of the variant */

    explicit Sizes(const PairBlock &given, bool wants_halves = false)
        : is_euclidean(metric_uses_diagonal_kernel(given.measure, &given.training, &given.queries)),
          is_banded(metric_is_banded(given.measure, &given.training, &given.queries)),
          sums_in_halves(wants_halves && Screen::suits_half_sums(given)),
          is_transposed(!is_euclidean && gains_by_transposing(given)), block(given)
    {
        if (is_transposed) {
            block.queries = given.training;
            block.training = given.queries;
        }
        steps = is_euclidean
                    ? ceil_div(block.queries.channels * block.queries.max_length, STEP_HALVES)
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
        variant = VARIANTS[steps > 1][is_banded];
        rows = variant.rows *
               max64(ceil_div(block.queries.max_length, variant.rows), variant.warps + 2);
        columns = round_up(block.training.max_length, int64_t(variant.warps) * variant.columns);
    }

    int64_t tiles() const { return query_groups * training_groups; }

    /* The factor on the series beyond HalfRange's. */
    float scale() const { return sums_in_halves ? HALF_SUMS_SCALE : 1; }

    int64_t edge_bytes() const
    {
        return warpgroups ? warpgroups->edge_bytes(rows) : rows * WARP * int64_t(sizeof(Sums));
    }

    int64_t resident() const
    {
        return int64_t(warpgroups ? warpgroups->blocks : variant.blocks) * block.multiprocessors;
    }

    int64_t fitting_edges() const
    {
        return max64(block.scale.of(MOST_EDGE_BYTES) / edge_bytes(), 1);
    }

    /* As in WarpgroupJob. Blocks share tiles where whole tiles would leave multiprocessors idle.
     * With a band, a strip does not wait for all rows of the one before it, so a slot could not
     * tell when to take a second tile. */
    int64_t slots() const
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

    int64_t blocks() const
    {
        if (is_euclidean)
            return tiles() / (int64_t(BLOCK_ROWS) * PRODUCT_ROWS * BLOCK_COLUMNS * PRODUCT_COLUMNS);
        if (const int64_t shared = slots())
            return min64(resident(), shared * strips_at_once());
        return min64(fitting_edges(), min64(tiles(), resident()));
    }

    /* The diagonals of the widest band, or all. */
    int64_t band_width() const
    {
        const band allowed = widest_band(block);
        return is_banded ? min64(allowed.high - allowed.low + 1, rows + columns) : rows + columns;
    }

    /* Each strip of a shared tile runs some rows behind the one to its left. */
    int64_t strips_at_once() const
    {
        constexpr int64_t ROWS_BEHIND = 80;
        const int64_t width = warpgroups->columns;
        return min64(ceil_div(columns, width), ceil_div(min64(rows, band_width() + width),
                                                        ROWS_BEHIND + (is_banded ? width : 0)));
    }
};

/* The columns in a strip of the square that a set makes with itself. Each strip is one launch, and
 * even the first must keep the GPU busy for a few waves of tasks. */
int64_t strip_width(const Sizes &sizes)
{
    constexpr int64_t MOST_STRIPS = 12, WAVES = 4;
    const double filling = sqrt(double(WAVES * sizes.blocks() * QUERY_GROUP * TRAINING_GROUP));
    return round_up(max64(ceil_div(sizes.block.queries.count, MOST_STRIPS), int64_t(filling)),
                    QUERY_GROUP);
}

/* The part of a job from column `first` on, which starts a group. */
ScreenJob from_column(ScreenJob job, int first)
{
    job.b += int64_t(first / TRAINING_GROUP) * job.columns * job.steps * WARP;
    job.training += first;
    job.training_norms += first;
    job.bounds += first;
    job.training_count -= first;
    job.training_groups -= first / TRAINING_GROUP;
    return job;
}

/* Copies the bounds below a square's diagonal from above it, but for those of its strips' own
 * squares. */
int start_mirroring(const ScreenJob &job, int width, cudaStream_t stream, error *err)
{
    const int side = job.query_count;
    if (width >= side)
        return 0;
    return launch(mirror_bounds<MirrorJob>, ceil_div(int64_t(side) * side, REPACK_THREADS),
                  REPACK_THREADS, stream, MirrorJob{job.bounds, side, width, job.stride}, err);
}

/* With a square, each of its strips but the last ends at the diagonal, and the bounds below are
 * copied from those above. The last strip also takes the columns beyond the square. */
int start_warping(const Sizes &sizes, const ScreenJob &job, bool has_square, cudaStream_t stream,
                  error *err)
{
    const int side = job.query_count, width = has_square ? int(strip_width(sizes)) : side;
    for (int first = 0; first < side; first += width) {
        ScreenJob strip = from_column(job, first);
        if (first + width < side) {
            strip.query_groups = (first + width) / QUERY_GROUP;
            strip.training_groups = width / TRAINING_GROUP;
        }
        const int64_t tasks = int64_t(strip.query_groups) * strip.training_groups;
        TRY(launch(sizes.variant.kernel, min64(sizes.blocks(), tasks), sizes.variant.warps * WARP,
                   stream, strip, err));
    }
    return start_mirroring(job, width, stream, err);
}

int start_warpgroups(const Sizes &sizes, const ScreenJob &screening, bool has_square,
                     DeviceBuffer &counters, cudaStream_t stream, error *err)
{
    const int slots = int(sizes.slots());
    WarpgroupJob job = {screening, slots, has_square && !slots && !sizes.is_transposed,
                        sizes.is_transposed, nullptr};
    const int64_t bytes = sizes.warpgroups->counter_bytes(job);
    TRY(counters.reserve(bytes, err));
    job.counters = counters.as<Progress>();
    TRY(clear(job.counters, bytes, stream, err));
    TRY(sizes.warpgroups->start(job, sizes.blocks(), stream, err));
    return job.has_square ? start_mirroring(job, WARPGROUP_QUERIES, stream, err) : 0;
}

/* This factor also covers the rounding of a bound's own arithmetic, which is always in floats. */
double float_shrink(const PairBlock &block)
{
    metric in_floats = *block.measure;
    in_floats.precision = PRECISION_F32;
    return metric_shrink(&in_floats, &block.training, &block.queries);
}

/* The caller still has to set the allowances for the screen's own rounding. */
template <class T>
Bounding bounding_for(const Screen::Work<T> &work, const Norms *queries, const Norms *training)
{
    const PairBlock &block = work.block;
    const double scale = sizeof(T) == sizeof(float) ? work.range.scale : 1;
    return {queries,
            training,
            work.queries.packed.count,
            work.training.packed.count,
            work.bounds,
            block.measure->sum_roots,
            work.queries.plane > 0,
            0,
            0,
            0,
            0,
            float(float_shrink(block) / scale / scale)};
}

template <class T>
int start_rounding(const Screen::Work<T> &work, Source<T> source, DeviceBuffer &all_norms,
                   Rounder<T> *rounder, error *err, bool sums_in_halves = false)
{
    const float scale = sums_in_halves ? HALF_SUMS_SCALE : 1;
    const float largest_norm = sums_in_halves ? HALF_SUMS_LARGEST_NORM : LARGEST_NORM;
    const int64_t bytes = source.packed.count * int64_t(sizeof(Norms));
    TRY(all_norms.reserve(bytes, err));
    *rounder = {source, work.range.centres.template as<T>(), T(work.range.scale * scale),
                sqrtf(largest_norm / float(source.channels)), all_norms.as<Norms>()};
    return clear(rounder->all_norms, bytes, work.stream, err);
}

PairBlock half2_block(const PairBlock &block)
{
    PairBlock halved = block;
    halved.training.count = ceil_div(block.training.count, 2);
    halved.pairs_in_flight = ceil_div(block.pairs_in_flight, 2);
    return halved;
}

void set_allowances(const Sizes &sizes, ScreenJob *job)
{
    const PairBlock &block = sizes.block;
    const double cells =
        sizes.is_euclidean ? 1 : double(block.queries.max_length + block.training.max_length);
    const double steps = double(sizes.steps), values = steps * STEP_HALVES;
    /* A norm's terms and the few operations on each bound round too. */
    const double summing = (values + 16) * FLT_EPSILON;
    const double running = sizes.steps == 1 && !sizes.warpgroups ? PRODUCT_ERROR : FLT_EPSILON;
    const double lost = sizes.sums_in_halves ? 0x1p-9 : cells * running;
    const float squared_scale = sizes.scale() * sizes.scale();
    job->kept = float(fmax(0, 1 - lost - 16 * FLT_EPSILON));
    /* With sums in halves, each step before the last is rounded too. */
    const double errors =
        steps * PRODUCT_ERROR + (sizes.sums_in_halves ? (steps - 1) * 0x1p-10 : 0);
    job->per_norm = float(cells * (2 * errors + summing) * (1 + summing + errors));
    job->fixed =
        float(cells * (0x1p-15 * squared_scale + (sizes.sums_in_halves ? steps * 0x1p-23 : 0)));
    job->unscale /= squared_scale;
    job->root_of_cells = float(sqrt(cells) * (1 + summing));
}

/* Rounds a set into the fragments of the kernel's queries, or of its training series. */
template <class T>
int round_to_halves(const Screen::Work<T> &work, const Sizes &sizes, Source<T> source,
                    bool as_queries, DeviceBuffer &norms, DeviceBuffer &memory, error *err)
{
    FragmentJob<T> job = {{},
                          as_queries,
                          sizes.is_euclidean,
                          sizes.warpgroups != nullptr,
                          int(as_queries ? sizes.query_groups : sizes.training_groups),
                          int(as_queries ? sizes.rows : sizes.columns),
                          int(sizes.steps),
                          UNIT * sizes.scale() * sizes.scale(),
                          nullptr};
    const int64_t series = int64_t(job.groups) * job.group_size();
    TRY(start_rounding(work, source, norms, &job, err, sizes.sums_in_halves));
    TRY(memory.reserve(series * job.times * job.steps * STEP_HALVES * 2, err));
    job.words = memory.as<unsigned>();
    return launch(make_fragments<FragmentJob<T>>, ceil_div(series * job.parts(), REPACK_THREADS),
                  REPACK_THREADS, work.stream, job, err);
}

double warpgroup_time(const Sizes &sizes)
{
    /* The share of a multiprocessor's speed that one block has by itself. */
    constexpr double ALONE = 0.45, MASKING = 1.2, COLUMNS_OF_EDGES = 8;
    const WarpgroupKernel &kernel = *sizes.warpgroups;
    const double crossed = double(sizes.band_width() + kernel.piece) * MASKING + COLUMNS_OF_EDGES;
    const double tile =
        kernel.slots_per_cell * double(sizes.rows) * fmin(double(sizes.columns), crossed);
    return tile * double(sizes.tiles()) /
           fmin(sizes.block.multiprocessors, ALONE * double(sizes.blocks()));
}

} // namespace

bool Screen::uses_half2(const PairBlock &block)
{
    return block.queries.channels == 1 && block.training.min_length == block.training.max_length &&
           block.queries.max_length + block.training.max_length <= MOST_HALF2_CELLS &&
           !metric_uses_diagonal_kernel(block.measure, &block.training, &block.queries);
}

bool Screen::suits(const PairBlock &block)
{
    const Sizes sizes(block);
    const auto *traits = metric_traits(block.measure);
    return traits->has_screen_bound && !(traits->has_path_per_channel && sizes.is_euclidean) &&
           sizes.steps * STEP_HALVES * max64(sizes.rows, sizes.columns) <= MOST_VALUES;
}

bool Screen::suits_half_sums(const PairBlock &block)
{
    return block.training.count >= MANY_TRAINING &&
           block.queries.max_length + block.training.max_length <= MOST_HALF2_CELLS &&
           !metric_uses_diagonal_kernel(block.measure, &block.training, &block.queries) &&
           find_warpgroup_kernel(steps_of_cell(block), true, false);
}

/* The constants were fitted on an H100. */
int Screen::estimate_time(const PairBlock &block, double *time, error *err, bool sums_in_halves)
{
    const Sizes sizes(block, sums_in_halves);
    if (uses_half2(block) && !sizes.sums_in_halves) {
        Plan<Half2> plan;
        TRY(make_plan(half2_block(block), &plan, err));
        *time = 1.3 * plan.time;
        return 0;
    }
    if (sizes.warpgroups) {
        *time = warpgroup_time(sizes);
        return 0;
    }
    const band allowed = widest_band(block);
    const double share =
        sizes.is_banded && !sizes.is_euclidean
            ? fmin(1, 0.1 + double(allowed.high - allowed.low + 48) / double(sizes.columns))
            : 1;
    const double per_cell =
        sizes.steps == 1 ? 14 : 12 * double(sizes.steps) + (sizes.is_euclidean ? 60 : 10);
    const double tasks = double(sizes.query_groups * sizes.training_groups);
    const double running = fmin(block.multiprocessors, double(sizes.blocks()));
    *time =
        share * per_cell * double(sizes.rows * sizes.columns) * ceil(tasks / running) / SCHEDULERS;
    return 0;
}

double Screen::least_loss(const PairBlock &block)
{
    constexpr double OF_ROUNDING_TO_HALVES = 0x1p-10;
    ScreenJob job = {};
    set_allowances(Sizes(block), &job);
    return 1 - job.kept * float_shrink(block) + OF_ROUNDING_TO_HALVES;
}

bool Screen::mirrors(const PairBlock &block, bool sums_in_halves)
{
    constexpr int64_t MOST_COLUMNS_FOR_A_ROW = 4; /* beyond this, the square is too small a part */
    const Sizes sizes(block, sums_in_halves);
    return (!uses_half2(block) || sizes.sums_in_halves) && !sizes.is_euclidean &&
           block.queries.count >= 2 * (sizes.warpgroups ? WARPGROUP_QUERIES : strip_width(sizes)) &&
           block.training.count <= MOST_COLUMNS_FOR_A_ROW * block.queries.count;
}

int64_t Screen::series_bytes(const PairBlock &block)
{
    const Sizes sizes(block);
    return max64(sizes.rows, sizes.columns) * sizes.steps * STEP_HALVES * 2;
}

template <class T>
int Screen::start(const Work<T> &work, error *err)
{
    return uses_half2(work.block) && !(work.sums_in_halves && suits_half_sums(work.block))
               ? start_half2(work, err)
               : start_tensor_cores(work, err);
}

int Screen::widen(const Work<double> &work, double *bounds, error *err)
{
    const double unscale = 1 / work.range.scale, planes = work.queries.plane + 1;
    const bool takes_roots = work.block.measure->sum_roots;
    const int64_t count = work.block.queries.count * work.block.training.count;
    return launch(widen_bounds<WidenJob>, ceil_div(count, REPACK_THREADS), REPACK_THREADS,
                  work.stream,
                  WidenJob{work.bounds, bounds, count, takes_roots ? unscale : unscale * unscale,
                           planes * (takes_roots ? sqrt(DBL_MIN) : DBL_MIN)},
                  err);
}

template <class T>
int Screen::start_half2(const Work<T> &work, error *err)
{
    const PairBlock block = half2_block(work.block);
    Plan<Half2> plan;
    TRY(make_plan(block, &plan, err));
    CostJob<Half2> job = plan.job_for(block);
    Half2Pairs<T> queries = {}, training = {};
    rounded = {};
    TRY(start_rounding(work, work.queries, query_norms, &queries.rounder, err));
    TRY(start_rounding(work, work.training, training_norms, &training.rounder, err));
    TRY(repacked_queries.make_queries(queries, plan, block.queries.max_length, work.stream,
                                      &job.queries, err));
    TRY(repacked_training.make_training(training, block.training.max_length, work.stream,
                                        &job.training, err));
    TRY(edges.reserve(plan.edge_bytes(), err));
    TRY(half2_costs.reserve(block.queries.count * block.training.count * int64_t(sizeof(Half2)),
                            err));
    TRY(counter.reserve(sizeof(unsigned), err));
    TRY(clear(counter.as<void>(), sizeof(unsigned), work.stream, err));
    job.edges = edges.as<Half2>();
    job.costs = half2_costs.as<Half2>();
    job.tasks_taken = counter.as<unsigned>();
    TRY(launch(plan.kernel, plan.blocks, plan.threads, work.stream, job, err));

    Half2Job finishing = {bounding_for(work, queries.rounder.all_norms, training.rounder.all_norms),
                          job.costs};
    const double cells = double(block.queries.max_length + block.training.max_length);
    finishing.kept = float(pow(1 + 0x1p-11, -cells - 3));
    finishing.fixed = float(cells * 0x1p-24);
    finishing.root_of_cells = float(sqrt(cells + 1));
    return launch(bound_from_half2<Half2Job>,
                  ceil_div(work.block.queries.count * work.block.training.count, REPACK_THREADS),
                  REPACK_THREADS, work.stream, finishing, err);
}

template <class T>
int Screen::start_tensor_cores(const Work<T> &work, error *err)
{
    const Sizes sizes(work.block, work.sums_in_halves);
    const bool turns = sizes.is_transposed;
    TRY(round_to_halves(work, sizes, work.queries, !turns, query_norms, a, err));
    const RoundedAs wanted = {work.key, sizes.warpgroups, turns ? -sizes.rows : sizes.columns};
    if (!work.key.shard || memcmp(&rounded, &wanted, sizeof rounded) != 0) {
        rounded = {};
        TRY(round_to_halves(work, sizes, work.training, turns, training_norms, b, err));
        rounded = wanted;
    }

    const int64_t corner = sizes.columns - sizes.rows;
    const int64_t edge_count = sizes.slots() ? sizes.slots() : sizes.blocks();
    const band allowed = widest_band(sizes.block);
    TRY(edges.reserve(sizes.is_euclidean ? 1 : edge_count * sizes.edge_bytes(), err));
    ScreenJob job = {bounding_for(work, query_norms.as<Norms>(), training_norms.as<Norms>()),
                     (turns ? b : a).as<QueryFragment>(),
                     (turns ? a : b).as<TrainingFragment>(),
                     (turns ? work.training : work.queries).packed.series,
                     (turns ? work.queries : work.training).packed.series,
                     int(sizes.query_groups),
                     int(sizes.training_groups),
                     int(sizes.rows),
                     int(sizes.columns),
                     int(sizes.steps),
                     int(allowed.low + corner),
                     int(allowed.high + corner),
                     work.training.packed.count,
                     edges.as<Sums>()};
    set_allowances(sizes, &job);
    if (sizes.warpgroups)
        return start_warpgroups(sizes, job, work.has_square, counter, work.stream, err);
    return sizes.is_euclidean ? launch(screen_euclidean<ScreenJob>, sizes.blocks(), PRODUCT_THREADS,
                                       work.stream, job, err)
                              : start_warping(sizes, job, work.has_square, work.stream, err);
}

template int Screen::start(const Work<float> &, error *);
template int Screen::start(const Work<double> &, error *);
