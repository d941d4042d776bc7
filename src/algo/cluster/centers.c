#include "algo/cluster/centers.h"

#include <string.h>

#include "core/memory.h"
#include "run/checkpoint.h"

static void update_shape(struct centers *self)
{
    struct shape *shape = &self->set.shape;
    shape->min_length = shape->max_length = self->starts[1];
    for (int64_t i = 1; i < shape->count; i++) {
        shape->min_length = min64(shape->min_length, self->starts[i + 1] - self->starts[i]);
        shape->max_length = max64(shape->max_length, self->starts[i + 1] - self->starts[i]);
    }
    shape->starts = shape->min_length < shape->max_length ? self->starts : NULL;
}

int64_t centers_bytes(const struct shape *room, enum precision precision)
{
    return (room->count + 1) * (int64_t)sizeof(int64_t) +
           room->count * room->channels * room->max_length * (int64_t)precision_size(precision);
}

int centers_create(struct centers *self, const struct shape *room, enum precision precision,
                   struct error *err)
{
    self->bytes = centers_bytes(room, precision);
    if (!(self->starts = allocate(self->bytes, 1, "centres", err)))
        return ERR_RESOURCE;
    self->set = (struct series_set){{.count = room->count, .channels = room->channels},
                                    .precision = precision,
                                    .values = self->starts + room->count + 1};
    return 0;
}

void centers_clear(struct centers *self)
{
    memset(self->starts, 0, (size_t)self->bytes);
    update_shape(self);
}

static size_t bytes_of(const struct series_set *set, struct range series)
{
    return (size_t)shape_values(&set->shape, series) * precision_size(set->precision);
}

void centers_resize(struct centers *self, int64_t center, int64_t length)
{
    const struct series_set *set = &self->set;
    const struct range later = {center + 1, set->shape.count};
    const int64_t growth = length - shape_length(&set->shape, center);
    const void *before = series_values(set, later.begin);
    for (int64_t i = later.begin; i <= later.end; i++)
        self->starts[i] += growth;
    update_shape(self);
    memmove(series_values(set, later.begin), before, bytes_of(set, later));
}

void centers_put(struct centers *self, int64_t center, const struct series_set *from, int64_t index)
{
    if (shape_length(&self->set.shape, center) != shape_length(&from->shape, index))
        centers_resize(self, center, shape_length(&from->shape, index));
    memcpy(series_values(&self->set, center), series_values(from, index),
           bytes_of(from, (struct range){index, index + 1}));
}

void centers_copy(struct centers *self, const struct centers *from)
{
    memcpy(self->starts, from->starts, (size_t)self->bytes);
    update_shape(self);
}

int centers_track(struct centers *self, struct context *context, struct error *err)
{
    const int rc = checkpoint_track_shared(context, self->starts, self->bytes, err);
    update_shape(self);
    return rc;
}

void centers_free(struct centers *self)
{
    free(self->starts);
    *self = (struct centers){0};
}
