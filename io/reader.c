#include "io/reader.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/stop.h"

enum { PIECE_VALUES = 1 << 20 };

int64_t reader_piece_values(int64_t piece_values)
{
    return max64(piece_values, PIECE_VALUES);
}

int reader_visit(struct reader *reader, const struct shape *shape, struct range rows,
                 int64_t piece_values, piece_visitor *visit, void *context, struct error *err)
{
    return reader_visit_by(reader, shape, rows, reader_piece_values(piece_values), visit, context,
                           err);
}

int reader_visit_by(struct reader *reader, const struct shape *shape, struct range rows,
                    int64_t room, piece_visitor *visit, void *context, struct error *err)
{
    room = min64(max64(room, shape->max_length * shape->channels), shape_values(shape, rows));
    double *values = allocate(room, sizeof *values, "reading series", err);
    int rc = values ? 0 : ERR_RESOURCE;
    while (!rc && rows.begin < rows.end) {
        struct range piece = shape_take(shape, rows, room);
        rc = stop_check(err);
        rc = rc ? rc : reader->read(reader, shape, piece, values, err);
        rc = rc ? rc : visit(context, piece, values, err);
        rows.begin = piece.end;
    }
    free(values);
    return rc;
}

void reader_drop_cache(struct reader *reader)
{
    free(reader->held);
    reader->held = NULL;
}

static int hold(struct reader *reader, const struct shape *shape, int64_t series, struct error *err)
{
    const struct range row = {series, series + 1};
    reader_drop_cache(reader);
    reader->held = allocate(shape_values(shape, row), sizeof(double), "a whole series", err);
    reader->held_series = series;
    int rc = reader->held ? reader->read(reader, shape, row, reader->held, err) : ERR_RESOURCE;
    if (rc)
        reader_drop_cache(reader);
    return rc;
}

int reader_read_time(struct reader *reader, const struct shape *shape, int64_t series,
                     struct range time, double *values, struct error *err)
{
    if (reader->read_time)
        return reader->read_time(reader, shape, series, time, values, err);
    int rc = reader->held && reader->held_series == series ? 0 : hold(reader, shape, series, err);
    int64_t length = shape_length(shape, series), count = range_size(time);
    for (int64_t c = 0; c < shape->channels && !rc; c++)
        memcpy(values + c * count, (double *)reader->held + c * length + time.begin,
               (size_t)count * sizeof *values);
    return rc;
}

int reader_read_each(struct reader *reader, const struct shape *shape, struct range rows,
                     double *values, struct error *err)
{
    int rc = 0;
    for (int64_t i = rows.begin; i < rows.end && !rc; i++)
        rc = reader->read_time(reader, shape, i, (struct range){0, shape_length(shape, i)},
                               values + shape_values(shape, (struct range){rows.begin, i}), err);
    return rc;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    reader_drop_cache(reader);
    reader->close(reader);
}
