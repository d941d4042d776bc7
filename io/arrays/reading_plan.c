#include "io/arrays/reading_plan.h"

#include <math.h>
#include <string.h>

#include "io/arrays/chunks.h"
#include "io/arrays/stored.h"

/* The bytes that a cache of chunks may take. They do not grow with a very low limit, or the least
 * limit that a refusal names would be refused in its turn. */
static double cache_allowance(double limit)
{
    const double share = 0.25, very_low = 100e6, least = 8e6, without_limit = 1e9;
    return limit > 0 ? fmax(share * (limit - very_low), least) : without_limit;
}

/* The chunks that are begun but unfinished at one time, as series are read in order. A chunk that
 * spans several series waits for the last of them. Otherwise it waits only for later samples, as it
 * does when --channels makes a series of rows, which are then read side by side. */
static struct box layer_of(const struct array *array, const struct axes *axes, int64_t rows)
{
    const int64_t *chunk = array->chunks->sizes;
    const bool spans_series =
        axes->series >= 0 && min64(chunk[axes->series], array->sizes[axes->series]) > 1;
    struct box layer = {.rank = array->rank};
    for (int axis = 0; axis < array->rank; axis++) {
        const bool is_cut = axes->roles[axis] == 't' && axes_have_one_time(axes) && !spans_series;
        const int64_t size = axis == axes->series ? round_up(rows, chunk[axis])
                             : is_cut             ? chunk[axis]
                                                  : array->sizes[axis];
        layer.sides[axis].end = min64(size, array->sizes[axis]);
    }
    return layer;
}

/* Its source is NULL unless a device knows the array's type and the order of its axes. */
static struct sample_block block_of(const struct array *array, const struct axes *axes)
{
    const struct stored_elements *stored = array->stored;
    char order[MAX_RANK + 1] = "";
    for (int axis = 0, count = 0; axis < array->rank; axis++)
        if (array->sizes[axis] > 1)
            order[count++] = axes->roles[axis];
    const char *inner = order + (*order == 's');
    const bool is_time_major = strcmp(inner, "tc") == 0;
    struct sample_block block = {stored->source, stored->offset, .is_time_major = is_time_major};
    const bool is_known = !stored->gap && (is_time_major || strstr("ct", inner)) &&
                          element_as_sample_type(stored->type, &block.type);
    return is_known ? block : (struct sample_block){0};
}

void plan_reading(struct array *array, const struct axes *axes, const struct read_options *options,
                  struct dataset *dataset)
{
    dataset->reader->is_concurrent = array_is_concurrent(array) && !dataset->piece_values;
    if (dataset->reader->is_concurrent)
        dataset->reader->block = block_of(array, axes);
    array->helpers = dataset->reader->is_concurrent ? 0 : (int)max64(options->threads, 1);
    if (!array->chunks)
        return;
    const int64_t rows = max64(max64(options->channels, options->channels_in_each), 1);
    const struct box layer = layer_of(array, axes, dataset->shape.channels == 1 ? rows : 1);
    const double allowance = cache_allowance(options->memory);
    dataset->piece_values = max64(dataset->piece_values, chunks_piece_values(array, &layer));
    dataset->cache_bytes =
        chunks_plan(array, &layer, (int64_t)allowance, reader_piece_values(dataset->piece_values));
}
