/* The CUDA back end: cuts a batch into blocks of pairs, and feeds them to two streams in turn. */
#include <new>

#include "kernels/cuda/card.cuh"
#include "kernels/cuda/pipeline.cuh"
#include "kernels/cuda/shard.cuh"

namespace
{

constexpr int PIPELINES = 2;

/* What one block may take. */
constexpr int64_t MOST_TRAINING = 32768, MOST_PAIRS = 32 << 20;
constexpr int64_t MOST_QUERY_BYTES = 24 << 20, MOST_LIST_ENTRIES = 1 << 19;

/* A batch is cut further, so that copies overlap compute, while each piece still fills the card. */
constexpr int64_t PIECES_FOR_OVERLAP = 4, FILLING_PAIRS = 1 << 18;

/* Series of very different lengths get plans of their own, if there are enough to be worth one. */
constexpr int64_t FEWEST_IN_BUCKET = 64;

struct Gpu : engine {
    int multiprocessors = 0;
    metric measure = {};
    DeviceShard shard;
    Pipeline pipelines[PIPELINES];
};

/* At most `limit` series from `begin`, of like length. */
range bucket_from(const SortedSet &set, int64_t begin, int64_t limit)
{
    range bucket = range_from(begin, even_piece(set.count() - begin, limit), set.count());
    const int64_t longest = set.length(begin) + set.length(begin) / 4 + 8;
    while (range_size(bucket) > FEWEST_IN_BUCKET && set.length(bucket.end - 1) > longest)
        bucket.end--;
    return bucket;
}

int64_t most_queries(const SortedSet &training, const knn_batch *batch)
{
    const shape &queries = batch->queries->shape;
    const int64_t columns = min64(training.count(), MOST_TRAINING);
    const int64_t bytes = (queries.max_length + MOST_PADDING_ROWS) * queries.channels *
                          int64_t(precision_size(batch->queries->precision));
    const int64_t fitting = min64(min64(MOST_PAIRS / columns, MOST_QUERY_BYTES / bytes),
                                  MOST_LIST_ENTRIES / min64(batch->k, columns));
    return clamp64(max64(ceil_div(queries.count, PIECES_FOR_OVERLAP), FILLING_PAIRS / columns), 1,
                   fitting);
}

template <class T>
int start_blocks(Gpu &gpu, const SortedSet &queries, const knn_batch *batch, error *err)
{
    const SortedSet &training = gpu.shard.sorted;
    const int64_t limit = most_queries(training, batch);
    int turn = 0;
    for (range rows = {0, 0}; rows.end < queries.count();) {
        rows = bucket_from(queries, rows.end, limit);
        for (range columns = {0, 0}; columns.end < training.count();) {
            columns = bucket_from(training, columns.end, MOST_TRAINING);
            const int64_t in_flight = min64(PIPELINES * range_size(rows) * range_size(columns),
                                            queries.count() * training.count());
            const Block block = {&gpu.measure, training.shape_of(columns), queries.shape_of(rows),
                                 in_flight, gpu.multiprocessors};
            Pipeline &pipeline = gpu.pipelines[turn];
            turn = (turn + 1) % PIPELINES;
            TRY(pipeline.finish(queries, batch, err));
            TRY(pipeline.start(block, gpu.shard.part<T>(columns), queries, rows, batch->k, err));
        }
    }
    return 0;
}

int cuda_nearest(engine *base, const knn_batch *batch, error *err)
{
    Gpu &gpu = *static_cast<Gpu *>(base);
    topk_clear(batch->lists, batch->queries->shape.count * batch->k);
    if (gpu.shard.sorted.count() == 0)
        return 0;
    SortedSet queries;
    TRY(queries.assign(batch->queries, err));
    int rc = gpu.measure.precision == PRECISION_F32
                 ? start_blocks<float>(gpu, queries, batch, err)
                 : start_blocks<double>(gpu, queries, batch, err);
    for (Pipeline &pipeline : gpu.pipelines) { /* after a failure too, so that none stays pending */
        error later;
        const int finished = pipeline.finish(queries, batch, rc ? &later : err);
        rc = rc ? rc : finished;
    }
    return rc;
}

int cuda_load(engine *base, const series_set *shard, const metric *measure, error *err)
{
    Gpu &gpu = *static_cast<Gpu *>(base);
    gpu.measure = *measure;
    cudaStream_t stream = gpu.pipelines[0].stream;
    return measure->precision == PRECISION_F32 ? gpu.shard.upload<float>(shard, stream, err)
                                               : gpu.shard.upload<double>(shard, stream, err);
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
    int rc = card_select(where, gpu, &gpu->multiprocessors, err);
    for (Pipeline &pipeline : gpu->pipelines)
        rc = rc ? rc : pipeline.open(err);
    if (rc)
        cuda_close(gpu);
    else
        *opened = gpu;
    return rc;
}

} // namespace

const backend backend_cuda = {"cuda", cuda_open, cuda_load, cuda_nearest, cuda_close};
