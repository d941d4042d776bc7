/* warpkin_data_from_shards. An algorithm divides a set by length and query group, and within one
 * set each rank reads many others' series, so every rank gets a copy of the whole set. */
#include <stdlib.h>
#include <string.h>

#include "api/context.h"
#include "api/data.h"
#include "api/status.h"
#include "core/memory.h"
#include "mpi/variable_size.h"

/* Every rank's bytes, in the order of the ranks. */
struct gathering {
    struct team *team;
    int64_t *starts; /* of each rank's bytes, and then their total */
    char *bytes;
    struct range window; /* that is being exchanged */
};

/* Collective. Makes room for all, of which this rank then fills in `size` at gathering_own. */
static int gathering_open(struct gathering *self, struct team *team, int rc, int64_t size,
                          struct error *err)
{
    const char *what = "every rank's shard";
    *self = (struct gathering){team,
                               .starts = allocate(team->size + 1, sizeof *self->starts, what, err)};
    if (!self->starts)
        return ERR_RESOURCE;
    self->starts[team->rank + 1] = size;
    rc = team_sum(team, rc, (uint64_t *)self->starts, team->size + 1, err);
    for (int rank = 0; rank < team->size; rank++)
        self->starts[rank + 1] += self->starts[rank];
    return rc || (self->bytes = allocate(self->starts[team->size], 1, what, err)) ? rc
                                                                                  : ERR_RESOURCE;
}

static char *gathering_own(const struct gathering *self)
{
    return self->bytes + self->starts[self->team->rank];
}

static int64_t gathering_size(const struct gathering *self)
{
    return self->starts[self->team->size];
}

static int64_t bytes_in_window(const void *gathering, int rank)
{
    const struct gathering *self = gathering;
    return range_size(
        range_overlap(self->window, (struct range){self->starts[rank], self->starts[rank + 1]}));
}

static int gathering_exchange(struct gathering *self, struct error *err)
{
    enum { WINDOW_BYTES = 1 << 30 };
    int rc = 0;
    while (self->window.end < gathering_size(self) && !rc) {
        self->window = range_from(self->window.end, WINDOW_BYTES, gathering_size(self));
        rc = team_allgatherv(self->team, 0, self->bytes + self->window.begin,
                             (struct parts){bytes_in_window, self}, err);
    }
    return rc;
}

/* Whether several ranks gave bytes, and all of those the same. */
static bool gathering_repeats(const struct gathering *self)
{
    int64_t first_size = 0;
    for (int rank = 0; rank < self->team->size; rank++) {
        const int64_t start = self->starts[rank], size = self->starts[rank + 1] - start;
        if (start == 0)
            first_size = size;
        else if (size > 0 && (size != first_size ||
                              memcmp(self->bytes, self->bytes + start, (size_t)size) != 0))
            return false;
    }
    return first_size < gathering_size(self);
}

static void gathering_close(struct gathering *self)
{
    free(self->starts);
    free(self->bytes);
}

/* Collective. `count` is the series of all ranks. */
static int gather_labels(struct team *team, const struct labels *own, int64_t count,
                         const char *what, struct labels *all, struct error *err)
{
    int64_t size = 0;
    for (int64_t i = 0; i < own->count; i++)
        size += (int64_t)strlen(labels_name_of(own, i)) + 1;
    struct gathering names;
    int rc = gathering_open(&names, team, 0, size, err);
    char *next = rc ? NULL : gathering_own(&names);
    for (int64_t i = 0; i < own->count && !rc; i++)
        next = stpcpy(next, labels_name_of(own, i)) + 1;
    rc = rc ? rc : gathering_exchange(&names, err);
    for (int64_t at = 0; !rc && at < gathering_size(&names);
         at += (int64_t)strlen(names.bytes + at) + 1)
        rc = labels_append_name(all, text_of(names.bytes + at), err);
    gathering_close(&names);
    if (!rc && all->count > 0 && all->count != count)
        return fail(err, ERR_INPUT, "only some ranks' shards have %s; give them on all", what);
    return rc ? rc : labels_parse_numbers(all, err);
}

/* What all shards must share. */
struct layout {
    int64_t channels;
    enum precision precision; /* that holds every sample exactly */
};

static int agree_on_layout(struct team *team, int rc, const struct dataset *own,
                           struct layout *layout, struct error *err)
{
    enum { CHANNELS, NEGATED_CHANNELS, NEEDS_F64 };
    const double channels = (double)own->shape.channels;
    double most[] = {[CHANNELS] = channels,
                     [NEGATED_CHANNELS] = own->shape.count > 0 ? -channels : -INFINITY,
                     [NEEDS_F64] = !own->fits_f32};
    rc = team_max(team, rc, most, COUNT_OF(most), err);
    *layout = (struct layout){(int64_t)most[CHANNELS],
                              most[NEEDS_F64] > 0 ? PRECISION_F64 : PRECISION_F32};
    if (!rc && most[CHANNELS] > 0 && most[CHANNELS] != -most[NEGATED_CHANNELS])
        return fail(err, ERR_INPUT,
                    "the ranks' shards have from %.0f to %.0f channels; give all the same",
                    -most[NEGATED_CHANNELS], most[CHANNELS]);
    return rc;
}

struct storing {
    const struct shape *shape;
    enum precision precision;
    void *values;
};

static int store_piece(void *storing, struct range rows, double *values, struct error *err)
{
    const struct storing *self = storing;
    const int64_t first = shape_values(self->shape, (struct range){0, rows.begin});
    (void)err;
    for (int64_t i = 0; i < shape_values(self->shape, rows); i++)
        sample_store(self->precision, self->values, first + i, values[i]);
    return 0;
}

/* Collective. Samples that are not finite pass, so that a call reports or interpolates them. */
static int gather_values(struct team *team, struct dataset *own, struct layout layout,
                         warpkin_data *whole, bool *repeats, struct error *err)
{
    const struct shape *shape = &own->shape;
    struct gathering values;
    int rc = gathering_open(
        &values, team, 0, shape_all_values(shape) * (int64_t)precision_size(layout.precision), err);
    if (!rc && shape->count > 0)
        rc = reader_visit(own->reader, shape, (struct range){0, shape->count}, 0, store_piece,
                          &(struct storing){shape, layout.precision, gathering_own(&values)}, err);
    rc = rc ? rc : gathering_exchange(&values, err);
    *repeats = !rc && gathering_repeats(&values);
    whole->values = values.bytes;
    free(values.starts);
    return rc;
}

/* Makes an array of each run of series that have one length. */
static int add_arrays(warpkin_data *whole, struct layout layout, const int64_t *lengths,
                      int64_t count, struct error *err)
{
    const int64_t size = (int64_t)precision_size(layout.precision);
    const char *values = whole->values;
    int rc = 0;
    for (int64_t first = 0, end = 0; first < count && !rc; first = end) {
        while (end < count && lengths[end] == lengths[first])
            end++;
        const int64_t channel = lengths[first] * size, series = layout.channels * channel;
        const struct lent_array array = {values,
                                         {'f', size, false},
                                         {end - first, layout.channels, lengths[first]},
                                         .strides = {series, channel, size}};
        rc = lent_arrays_add(&whole->arrays, array, err);
        values += (end - first) * series;
    }
    return rc;
}

static int gather_series(struct team *team, int rc, struct dataset *own, warpkin_data *whole,
                         bool *repeats, struct error *err)
{
    struct layout layout;
    struct gathering lengths = {0};
    const int64_t size = sizeof(int64_t);
    rc = agree_on_layout(team, rc, own, &layout, err);
    rc = rc ? rc : gathering_open(&lengths, team, 0, own->shape.count * size, err);
    for (int64_t i = 0; i < own->shape.count && !rc; i++)
        ((int64_t *)gathering_own(&lengths))[i] = shape_length(&own->shape, i);
    rc = rc ? rc : gathering_exchange(&lengths, err);
    rc = rc ? rc : gather_values(team, own, layout, whole, repeats, err);
    rc = rc ? rc
            : add_arrays(whole, layout, (int64_t *)lengths.bytes, gathering_size(&lengths) / size,
                         err);
    gathering_close(&lengths);
    return rc;
}

static int gather_set(struct team *team, const warpkin_data *shard, warpkin_data **whole,
                      bool *repeats, struct error *err)
{
    if (shard->is_files)
        return fail(err, ERR_USAGE, "%s: a shard must be arrays; give all ranks the same files",
                    *shard->names);
    struct dataset own = {0};
    int rc = data_create(*shard->names, whole, err);
    if (rc)
        return rc;
    struct lent_arrays *all = &(*whole)->arrays;
    rc = lent_arrays_open(&shard->arrays, &(struct read_options){0}, &own, err);
    rc = gather_series(team, rc, &own, *whole, repeats, err);
    dataset_close(&own);
    rc = rc ? rc
            : gather_labels(team, &shard->arrays.labels, all->shape.count, "labels", &all->labels,
                            err);
    return rc ? rc
              : gather_labels(team, &shard->arrays.groups, all->shape.count, "groups", &all->groups,
                              err);
}

static void warn_of_repeats(const warpkin_callbacks *callbacks, const char *name)
{
    struct error warning;
    error_set(&warning,
              "%s: the ranks' shards are identical, so the set holds each series several times; "
              "give each rank only its own part",
              name);
    if (callbacks->warn)
        callbacks->warn(callbacks->state, warning.message);
}

int warpkin_data_from_shards(const warpkin_context *context, const warpkin_data *shard,
                             warpkin_data **data)
{
    struct error err;
    struct team team;
    warpkin_data *whole = NULL;
    bool repeats = false;
    int rc = context_lend_team(context, &team, &err);
    rc = rc ? rc : status_need(shard, "shard", &err);
    rc = rc ? rc : status_need(data, "data", &err);
    rc = team_agree(&team, rc ? rc : gather_set(&team, shard, &whole, &repeats, &err), &err);
    if (!rc && repeats && team.rank == 0)
        warn_of_repeats(&context->callbacks, *shard->names);
    context_take_back_team(context, &team);
    return data_hand_over(rc, whole, data, &err);
}
