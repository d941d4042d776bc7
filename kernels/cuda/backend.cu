/* The CUDA back end: cuts a batch into blocks of pairs, and feeds them to two streams in turn. */
#include <new>

#include "kernels/cuda/align/aligner.cuh"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/integrator.cuh"
#include "kernels/cuda/join/joiner.cuh"
#include "kernels/cuda/pipeline.cuh"
#include "kernels/cuda/search/scanner.cuh"
#include "kernels/cuda/strategy.cuh"

namespace
{

constexpr int PIPELINES = 2;

/* Limits on one block of pairs, which bound the memory that it takes. Those in bytes, pairs and
 * entries shrink with the WorkScale. */
constexpr int64_t MOST_TRAINING = 32768, MOST_PAIRS = 32 << 20, MOST_RETURNED_COSTS = 1 << 21,
                  MOST_LISTED = 1 << 18;
constexpr int64_t MOST_QUERY_BYTES = 24 << 20, MOST_LIST_ENTRIES = 1 << 18;

/* A batch is cut further, so that copies overlap compute, while each piece still fills the card. */
constexpr int64_t PIECES_FOR_OVERLAP = 4, FILLING_PAIRS = 1 << 18;

/* Series of very different lengths get plans of their own, if there are enough to be worth one. */
constexpr int64_t FEWEST_IN_BUCKET = 64;

/* A pruned block takes less time for each pair, so it may be larger. */
constexpr int64_t MOST_PRUNED_TRAINING = 65536, MOST_PRUNED_BYTES = 256 << 20,
                  MOST_FRAGMENT_BYTES = 384 << 20;

constexpr int64_t FEWEST_PRUNED_QUERIES = 128;

/* A block computes at least k pairs for each of its lists that has no tight limit yet. So from this
 * k on, a pruned batch within one set is cut into as few blocks as fit, and those may hold more
 * queries and entries by this factor. */
constexpr int64_t LONG_LIST = 8, LONG_LIST_ROOM = 4;

struct Gpu : engine {
    int multiprocessors = 0, threads = 1;
    int turn = 0;
    DeviceShard on_device;
    HalfRange half_range;
    DeviceBasis basis;
    Uploader uploader;
    Pipeline pipelines[PIPELINES];
    Aligner aligner;

    Strategy preferred;
    int64_t preferred_up_to = 0; /* the most columns of a batch that it serves; 0 if not chosen */
    struct metric preferred_for = {}; /* the radius and parameters that it was chosen for */

    WorkScale scale() const { return WorkScale::beside(device_bytes, on_device.device_bytes()); }
};

/* The next bucket of series of similar length: at most `limit` from `begin`, or a few more to reach
 * a multiple of `multiple`. */
range bucket_from(const SortedSet &set, int64_t begin, int64_t limit, int64_t multiple = 1)
{
    const int64_t even = even_piece(set.count() - begin, limit);
    range bucket =
        range_from(begin, even < multiple ? even : round_up(even, multiple), set.count());
    const int64_t longest = set.length(begin) + set.length(begin) / 4 + 8;
    while (range_size(bucket) > FEWEST_IN_BUCKET && set.length(bucket.end - 1) > longest)
        bucket.end--;
    return bucket;
}

int64_t fitting_queries(const Gpu &gpu, const series_set *queries)
{
    const int64_t values =
        (queries->shape.max_length + MOST_PADDING_ROWS) * queries->shape.channels;
    return gpu.scale().of(MOST_QUERY_BYTES) /
           (values * int64_t(precision_size(queries->precision)));
}

bool wants_few_blocks(const Request &request)
{
    return request.dense->k >= LONG_LIST && refines(*request.dense) &&
           (request.dense->reverse_lists ||
            has_square(request, {0, request.queries.count()}, {0, request.columns.count()}));
}

int64_t most_entries(const Gpu &gpu, bool is_tall)
{
    return gpu.scale().of(MOST_LIST_ENTRIES) * (is_tall ? LONG_LIST_ROOM : 1);
}

int64_t most_queries(const Gpu &gpu, const batch *dense, int64_t columns, bool prunes, bool is_tall)
{
    const int64_t entries = most_entries(gpu, is_tall);
    const int64_t pairs =
        !refines(*dense) ? MOST_RETURNED_COSTS
        : prunes         ? MOST_PRUNED_BYTES / int64_t(precision_size(dense->queries->precision))
                         : MOST_PAIRS;
    /* The screen needs many queries at once to fill the GPU. A pruned block may exceed
     * MOST_QUERY_BYTES for that, since its queries need no pinned memory. */
    const int64_t usual = fitting_queries(gpu, dense->queries);
    const int64_t stretched = is_tall  ? LONG_LIST_ROOM * usual
                              : prunes ? min64(FEWEST_PRUNED_QUERIES, 4 * usual)
                                       : 0;
    const int64_t pieces = is_tall ? 1 : prunes ? PIPELINES : PIECES_FOR_OVERLAP;
    int64_t fitting = min64(gpu.scale().of(pairs) / columns, max64(usual, stretched));
    if (dense->lists)
        fitting = min64(fitting, entries / min64(dense->k, columns));
    if (dense->reverse_lists && dense->k * columns > entries)
        fitting = min64(fitting, entries / columns);
    return clamp64(max64(ceil_div(dense->queries->shape.count, pieces), FILLING_PAIRS / columns), 1,
                   fitting);
}

template <class T>
int start_block(Gpu &gpu, const Request &request, const PairBlock &block, range rows, range columns,
                Strategy strategy, error *err)
{
    Pipeline &pipeline = gpu.pipelines[gpu.turn];
    gpu.turn = (gpu.turn + 1) % PIPELINES;
    TRY(pipeline.finish<T>(request, gpu.settled, err));
    return pipeline.start<T>(request, block, rows, columns, strategy, gpu.half_range, err);
}

PairBlock dense_block(const Gpu &gpu, const Request &request, range rows, range columns)
{
    const int64_t in_flight = min64(PIPELINES * range_size(rows) * range_size(columns),
                                    request.queries.count() * request.columns.count());
    return {&gpu.metric,
            request.columns.shape_of(columns),
            request.queries.shape_of(rows),
            in_flight,
            gpu.multiprocessors,
            Pairing::all,
            gpu.scale()};
}

int64_t most_pruned_columns(const Gpu &gpu, const Request &request)
{
    const PairBlock all =
        dense_block(gpu, request, {0, request.queries.count()}, {0, request.columns.count()});
    return clamp64(gpu.scale().of(MOST_FRAGMENT_BYTES) / ScreenPlan(all).series_bytes(),
                   TRAINING_GROUP, MOST_PRUNED_TRAINING);
}

/* Chooses the pruning strategy, once for each shard and tuning of the metric, from the middle of
 * the first batch that could be pruned. A slice may lie within the queries' own fold, where any
 * bound would seem to do, so a much wider batch then chooses again. */
template <class T>
int prefer_strategy(Gpu &gpu, const Request &request, error *err)
{
    if (request.columns.count() <= gpu.preferred_up_to &&
        metric_is_tuned_alike(&gpu.preferred_for, &gpu.metric))
        return 0;
    const auto middle = [](const SortedSet &set, int64_t most) {
        return bucket_from(set, max64(0, set.count() - most) / 2, most);
    };
    const range columns = middle(request.columns, most_pruned_columns(gpu, request));
    const int64_t wanted = sampled_queries(total_pairs(gpu, request) / double(range_size(columns)));
    const range rows = middle(
        request.queries, max64(1, min64(wanted, fitting_queries(gpu, request.dense->queries))));
    const Chooser<T> chooser = {gpu,
                                request,
                                dense_block(gpu, request, rows, columns),
                                rows,
                                columns,
                                gpu.pipelines[0],
                                gpu.half_range,
                                gpu.basis};
    TRY(chooser.choose(&gpu.preferred, err));
    gpu.preferred_up_to = request.dense->is_slice ? 2 * request.columns.count() : INT64_MAX;
    gpu.preferred_for = gpu.metric;
    describe_strategy(gpu.preferred, chooser.sample, gpu.strategy, sizeof gpu.strategy);
    return 0;
}

/* Each candidate that a loose bound lets through is handled by the host, at far more than a dense
 * pair's cost. Only the bounds from tensor cores are tight enough to gain. */
bool bounds_suit_candidates(const Gpu &gpu, const Request &request)
{
    const PairBlock all =
        dense_block(gpu, request, {0, request.queries.count()}, {0, request.columns.count()});
    return gpu.pruning != PRUNING_AUTO ||
           (gpu.preferred.kind == Strategy::screen && !ScreenPlan::uses_half2(all));
}

template <class T>
int start_dense(Gpu &gpu, const Request &request, error *err)
{
    const SortedSet &queries = request.queries, &training = request.columns;
    const batch *dense = request.dense;
    const bool may_prune = batch_may_prune(dense, &gpu);
    TRY(may_prune ? prefer_strategy<T>(gpu, request, err) : 0);
    const bool prunes = may_prune && gpu.preferred.kind != Strategy::every_cell &&
                        (gpu.preferred.kind != Strategy::abandoning || refines(*dense)) &&
                        (!dense->candidates || bounds_suit_candidates(gpu, request));
    if (dense->candidates)
        dense->candidates->are_costs = !prunes;
    const bool is_tall = prunes && wants_few_blocks(request);
    int64_t widest = prunes ? most_pruned_columns(gpu, request) : MOST_TRAINING;
    if (dense->reverse_lists)
        widest = min64(widest, max64(most_entries(gpu, is_tall) / dense->k, 512));
    const int64_t tallest =
        most_queries(gpu, dense, even_piece(training.count(), widest), prunes, is_tall);
    for (range rows = {0, 0}; rows.end < queries.count();) {
        rows = bucket_from(queries, rows.end, tallest, prunes ? WARPGROUP_QUERIES : 1);
        for (range columns = {0, 0}; columns.end < training.count();) {
            columns = bucket_from(training, columns.end, widest);
            const PairBlock block = dense_block(gpu, request, rows, columns);
            const Strategy strategy =
                prunes && suits(gpu.preferred, block) ? gpu.preferred : Strategy();
            TRY(start_block<T>(gpu, request, block, rows, columns, strategy, err));
        }
    }
    return 0;
}

template <class T>
int start_listed(Gpu &gpu, const Request &request, error *err)
{
    const SortedSet &queries = request.queries;
    const int64_t most_active = max64(fitting_queries(gpu, request.listed->queries), 1);
    for (range rows = {0, 0}; rows.end < queries.count();) {
        int64_t pairs = 0, active = 0;
        for (rows.begin = rows.end;
             rows.end < queries.count() && range_size(rows) < MOST_TRAINING &&
             active < most_active && pairs < gpu.scale().of(MOST_LISTED);
             rows.end++) {
            pairs += range_size(request.pairs_of(rows.end));
            active += range_size(request.pairs_of(rows.end)) > 0;
        }
        if (active == 0)
            continue;
        const shape &whole = gpu.shard->shape;
        const shape training = {ceil_div(pairs, active), queries.channels(), whole.min_length,
                                whole.max_length, nullptr};
        const PairBlock block = {
            &gpu.metric,     training,   queries.shape_of(rows), pairs, gpu.multiprocessors,
            Pairing::listed, gpu.scale()};
        TRY(start_block<T>(gpu, request, block, rows, {0, 0}, {}, err));
    }
    return 0;
}

template <class T>
int serve_as(Gpu &gpu, const Request &request, error *err)
{
    gpu.turn = 0; /* so that calls of one block fill the buffers of only one pipeline */
    int rc =
        request.listed ? start_listed<T>(gpu, request, err) : start_dense<T>(gpu, request, err);
    /* Also after a failure, so that no block stays pending. The older block goes first, which
     * keeps a query's candidates in the order of their lengths. */
    for (int i = 0; i < PIPELINES; i++) {
        Pipeline &pipeline = gpu.pipelines[(gpu.turn + i) % PIPELINES];
        error later;
        const int finished = pipeline.finish<T>(request, gpu.settled, rc ? &later : err);
        rc = rc ? rc : finished;
    }
    return rc;
}

int serve(engine *base, const series_set *queries, const batch *dense, const pair_list *listed,
          error *err)
{
    Gpu &gpu = *static_cast<Gpu *>(base);
    Request request = {&gpu.on_device, dense, listed, &gpu.uploader, gpu.threads, {}, {}};
    TRY(request.queries.assign(queries, {0, queries->shape.count}, &gpu.metric, err));
    if (dense)
        TRY(request.columns.assign(gpu.shard, dense->columns, &gpu.metric, err));
    return gpu.metric.precision == PRECISION_F32 ? serve_as<float>(gpu, request, err)
                                                 : serve_as<double>(gpu, request, err);
}

int cuda_compare(engine *base, const batch *dense, error *err)
{
    batch_clear(dense);
    return range_size(dense->columns) > 0 ? serve(base, dense->queries, dense, nullptr, err) : 0;
}

int cuda_compare_listed(engine *base, const pair_list *listed, error *err)
{
    return serve(base, listed->queries, nullptr, listed, err);
}

int begin_loading(Gpu &gpu, const series_set *shard, const series_set *sample,
                  const metric *measure, error *err)
{
    TRY(engine_check_metric(&gpu, measure, err));
    gpu.shard = shard;
    gpu.metric = *measure;
    gpu.preferred_up_to = 0;
    const bool prunes = gpu.pruning != PRUNING_NONE && shard->shape.count > 0 &&
                        metric_traits(measure)->has_screen_bound;
    TRY(prunes ? gpu.half_range.measure(sample, measure, gpu.pipelines[0].stream, err) : 0);
    return gpu.on_device.lay_out(shard, sample, measure, err);
}

int cuda_load(engine *base, const series_set *shard, const metric *measure, error *err)
{
    Gpu &gpu = *static_cast<Gpu *>(base);
    cudaStream_t stream = gpu.pipelines[0].stream;
    TRY(begin_loading(gpu, shard, shard, measure, err));
    return measure->precision == PRECISION_F64
               ? gpu.on_device.upload<double>(gpu.uploader, gpu.threads, stream, err)
               : gpu.on_device.upload<float>(gpu.uploader, gpu.threads, stream, err);
}

template <class T>
int load_feed_as(Gpu &gpu, const feed &source, feed_survey *survey, error *err)
{
    PrepareJob<T> job = gpu.on_device.preparing<T>();
    job.znorm = gpu.metric.znorm;
    return prepare_shard(job, source,
                         {&gpu.uploader, gpu.pipelines[0].stream, gpu.multiprocessors, gpu.scale()},
                         survey, err);
}

int cuda_load_feed(engine *base, const series_set *shard, const series_set *sample,
                   const feed *source, const metric *measure, feed_survey *survey, error *err)
{
    Gpu &gpu = *static_cast<Gpu *>(base);
    TRY(begin_loading(gpu, shard, sample, measure, err));
    return measure->precision == PRECISION_F64 ? load_feed_as<double>(gpu, *source, survey, err)
                                               : load_feed_as<float>(gpu, *source, survey, err);
}

WorkScale scale_beside(const Gpu &gpu, const recording *subject)
{
    return WorkScale::beside(gpu.device_bytes, range_size(subject->held) * subject->channels *
                                                   int64_t(precision_size(subject->precision)));
}

int cuda_open_signal(engine *base, recording *subject, error *err)
{
    Gpu &gpu = *static_cast<Gpu *>(base);
    return open_gpu_signal(
        subject,
        {&gpu.uploader, gpu.pipelines[0].stream, gpu.multiprocessors, scale_beside(gpu, subject)},
        err);
}

int cuda_open_scanner(engine *base, const recording *subject, const matching *how, scanner **opened,
                      error *err)
{
    Gpu &gpu = *static_cast<Gpu *>(base);
    TRY(engine_check_matching(base, how, err));
    if (matching_takes_window_pairs(how))
        return engine_open_window_pairs(base, subject, how, gpu.threads, opened, err);
    const ScannerRequest request = {subject,
                                    how,
                                    &gpu.uploader,
                                    gpu.pipelines[0].stream,
                                    gpu.multiprocessors,
                                    gpu.threads,
                                    scale_beside(gpu, subject)};
    return how->windows ? open_window_scanner(request, opened, err)
                        : open_free_scanner(request, opened, err);
}

int cuda_open_joiner(engine *base, grid *whole, const series_set *a, const series_set *b,
                     joiner **opened, error *err)
{
    const Gpu &gpu = *static_cast<Gpu *>(base);
    /* The grid's size is not known yet. It takes about half of the card at most, and a join's
     * buffers are so much less than ALL_BYTES that they fit in the rest. */
    const WorkScale scale = WorkScale::beside(gpu.device_bytes, 0);
    return open_gpu_joiner(gpu.multiprocessors, scale, whole, a, b, opened, err);
}

int cuda_integrate(engine *base, range pieces, piece_areas *each, error *err)
{
    return integrate_on_gpu(pieces, each, static_cast<Gpu *>(base)->pipelines[0].stream, err);
}

int cuda_align(engine *base, const align_batch *batch, error *err)
{
    Gpu &gpu = *static_cast<Gpu *>(base);
    return gpu.aligner.align({batch, &gpu.metric, &gpu.on_device, &gpu.uploader,
                              gpu.pipelines[0].stream, gpu.threads, gpu.scale()},
                             err);
}

void cuda_close(engine *base)
{
    delete static_cast<Gpu *>(base);
}

int cuda_open(const placement *where, engine **opened, error *err)
{
    Gpu *gpu = new (std::nothrow) Gpu();
    if (!gpu)
        return fail(err, ERR_RESOURCE, "out of memory for the CUDA back end; ask for more memory");
    gpu->backend = &backend_cuda;
    gpu->threads = where->threads;
    int rc = device_select(where, gpu, &gpu->multiprocessors, err);
    for (Pipeline &pipeline : gpu->pipelines)
        rc = rc ? rc : pipeline.stream.open(err);
    if (rc)
        cuda_close(gpu);
    else
        *opened = gpu;
    return rc;
}

} // namespace

int cuda_driver_version(void)
{
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

const backend backend_cuda = {"cuda",
                              cuda_open,
                              cuda_load,
                              cuda_compare,
                              cuda_compare_listed,
                              cuda_close,
                              cuda_open_scanner,
                              cuda_open_joiner,
                              cuda_integrate,
                              /*is_tuned=*/true,
                              /*lists_candidates=*/true,
                              cuda_load_feed,
                              cuda_open_signal,
                              cuda_open_features,
                              cuda_align};
