#include "io/feed.h"

#include <string.h>

#include "core/memory.h"
#include "io/byte_stream.h"

/* A piece is one thread's read. It may be larger than usual to hold one series or one block. */
enum { PIECE_BYTES = 512 << 10, MOST_PIECE_BYTES = 2 << 20 };

static enum sample_type type_of(const struct dataset *dataset)
{
    return dataset_feeds_as_stored(dataset) ? dataset->reader->block.type : SAMPLE_F64;
}

/* Of one time's samples. */
static int64_t sample_bytes(const struct dataset *dataset)
{
    return dataset->shape.channels * sample_type_size(type_of(dataset));
}

/* The most samples of one series in a piece that is a part of it. */
static int64_t part_samples(const struct dataset *dataset)
{
    return max64(PIECE_BYTES / sample_bytes(dataset) / PART_ALIGNMENT, 1) * PART_ALIGNMENT;
}

/* Every part takes the room of the longest, and at least that of a block, so short records would be
 * mostly gaps. */
static bool fills_parts(const struct dataset *dataset)
{
    const struct shape *shape = &dataset->shape;
    const int64_t room = clamp64(shape->max_length, PART_ALIGNMENT, part_samples(dataset));
    return shape->count == 1 || 4 * shape_mean_length(shape) >= (double)room;
}

bool dataset_can_feed(const struct dataset *dataset, bool by_samples)
{
    const struct shape *shape = &dataset->shape;
    const bool is_read_in_pieces =
        by_samples ? reader_is_concurrent_by_time(dataset->reader) && fills_parts(dataset)
                   : dataset->reader->is_concurrent && !shape->starts;
    const int64_t fewest = by_samples ? PART_ALIGNMENT : shape->max_length;
    return is_read_in_pieces && !dataset->interpolates &&
           fewest * sample_bytes(dataset) <= MOST_PIECE_BYTES;
}

static int fetch_bytes(const struct sample_block *block, int64_t offset, void *bytes, int64_t size,
                       struct error *err)
{
    if (block->source)
        return byte_stream_fetch(block->source, offset, bytes, size, err);
    if (block->fetch)
        return block->fetch(bytes, block->values + offset, size, err);
    memcpy(bytes, block->values + offset, (size_t)size);
    return 0;
}

static int read_stored(const struct feed *feed, const struct feed_piece *piece, void *bytes,
                       struct error *err)
{
    const struct sample_block *block = &((struct dataset *)feed->state)->reader->block;
    const int64_t size = sample_type_size(feed->type), samples = range_size(piece->time);
    const int64_t offset = block->offset + piece->start * feed->channels * size;
    if (feed->is_time_major || samples == piece->length)
        return fetch_bytes(block, offset + piece->time.begin * feed->channels * size, bytes,
                           range_size(piece->series) * samples * feed->channels * size, err);
    int rc = 0;
    for (int64_t c = 0; c < feed->channels && !rc; c++)
        rc = fetch_bytes(block, offset + (c * piece->length + piece->time.begin) * size,
                         (char *)bytes + c * samples * size, samples * size, err);
    return rc;
}

static int read_doubles(const struct feed *feed, const struct feed_piece *piece, void *values,
                        struct error *err)
{
    const struct dataset *dataset = feed->state;
    struct reader *reader = dataset->reader;
    return range_size(piece->time) == piece->length
               ? reader->read(reader, &dataset->shape, piece->series, values, err)
               : reader->read_time(reader, &dataset->shape, piece->series.begin, piece->time,
                                   values, err);
}

static struct feed empty_feed(struct dataset *dataset)
{
    return (struct feed){
        type_of(dataset),
        dataset->shape.channels,
        dataset->reader->block.is_time_major,
        .read = dataset_feeds_as_stored(dataset) ? read_stored : read_doubles,
        .state = dataset,
        .on_device = dataset_feeds_from_device(dataset) ? dataset->reader->block.values : NULL};
}

static int add_piece(struct feed *feed, int64_t *capacity, struct range series, struct range time,
                     struct error *err)
{
    const struct shape *shape = &((struct dataset *)feed->state)->shape;
    struct feed_piece *pieces =
        grow(feed->pieces, capacity, feed->count + 1, sizeof *pieces, "reading series", err);
    if (!pieces)
        return ERR_RESOURCE;
    feed->pieces = pieces;
    pieces[feed->count++] = (struct feed_piece){series, time, shape_start(shape, series.begin),
                                                shape_length(shape, series.begin)};
    feed->most_series = max64(feed->most_series, range_size(series));
    feed->most_samples = max64(feed->most_samples, range_size(time));
    return 0;
}

int dataset_feed_series(struct dataset *dataset, struct range rows, struct feed *feed,
                        struct error *err)
{
    const int64_t length = dataset->shape.max_length;
    const int64_t step = max64(PIECE_BYTES / (length * sample_bytes(dataset)), 1);
    int64_t capacity = 0;
    int rc = 0;
    *feed = empty_feed(dataset);
    for (int64_t first = rows.begin; first < rows.end && !rc; first += step)
        rc = add_piece(feed, &capacity, range_from(first, step, rows.end),
                       (struct range){0, length}, err);
    return rc;
}

int dataset_feed_samples(struct dataset *dataset, struct range samples, struct feed *feed,
                         struct error *err)
{
    const struct shape *shape = &dataset->shape;
    const int64_t step = part_samples(dataset);
    int64_t capacity = 0;
    int rc = 0;
    *feed = empty_feed(dataset);
    while (range_size(samples) > 0 && !rc) {
        const int64_t series = shape_find(shape, samples.begin), start = shape_start(shape, series);
        const int64_t first = samples.begin - start;
        const struct range time =
            range_from(first, step - first % PART_ALIGNMENT,
                       min64(samples.end - start, shape_length(shape, series)));
        rc = add_piece(feed, &capacity, (struct range){series, series + 1}, time, err);
        samples.begin += range_size(time);
    }
    return rc;
}
