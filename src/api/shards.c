/* warpkin_data_from_shards. Every rank gets all series' lengths, labels and groups. The samples
 * stay where they are, and a call reads them through shard_access.h. */
#include <stdlib.h>
#include <string.h>

#include "api/context.h"
#include "api/data.h"
#include "api/same_arrays.h"
#include "api/status.h"
#include "core/memory.h"
#include "core/random.h"
#include "mpi/server.h"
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
    const char *what = "the lengths and labels of all shards";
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

/* Collective. Sets what all shards must share. */
static int agree_on_layout(struct team *team, const struct lent_arrays *own,
                           struct lent_arrays *all, struct error *err)
{
    enum { CHANNELS, NEGATED_CHANNELS, NEEDS_F64 };
    const double channels = (double)own->shape.channels;
    double most[] = {[CHANNELS] = channels,
                     [NEGATED_CHANNELS] = own->shape.count > 0 ? -channels : -INFINITY,
                     [NEEDS_F64] = own->needs_f64};
    const int rc = team_max(team, 0, most, COUNT_OF(most), err);
    all->shape.channels = (int64_t)most[CHANNELS];
    all->needs_f64 = most[NEEDS_F64] > 0;
    if (!rc && most[CHANNELS] > 0 && most[CHANNELS] != -most[NEGATED_CHANNELS])
        return fail(err, ERR_INPUT,
                    "the ranks' shards have from %.0f to %.0f channels; give all the same",
                    -most[NEGATED_CHANNELS], most[CHANNELS]);
    return rc;
}

/* Collective. Sets the whole set's shape, and places this rank's arrays in it. */
static int gather_lengths(struct team *team, const struct lent_arrays *own, warpkin_data *whole,
                          struct error *err)
{
    const int64_t size = sizeof(int64_t);
    struct lent_arrays *all = &whole->arrays;
    struct gathering lengths;
    int rc = gathering_open(&lengths, team, 0, own->shape.count * size, err);
    for (int64_t i = 0; i < own->shape.count && !rc; i++)
        ((int64_t *)gathering_own(&lengths))[i] = shape_length(&own->shape, i);
    rc = rc ? rc : gathering_exchange(&lengths, err);
    for (int64_t i = 0; !rc && i < gathering_size(&lengths) / size; i++)
        rc = shape_append(&all->shape, &all->shape_capacity, ((int64_t *)lengths.bytes)[i], err);
    rc = rc ? rc : lent_arrays_place(all, own, lengths.starts[team->rank] / size, err);
    if (!rc && team->size > 1) {
        for (int rank = 0; rank <= team->size; rank++)
            lengths.starts[rank] /= size;
        whole->sharding = (struct sharding){team->rank, team->size, lengths.starts};
        lengths.starts = NULL;
    }
    gathering_close(&lengths);
    return rc;
}

/* Collective. Sets the whole set's hash from those of the shards that have series. */
static int gather_hashes(struct team *team, const struct lent_arrays *own, warpkin_data *whole,
                         bool *repeats, struct error *err)
{
    uint64_t hash = 0;
    const int64_t size = own->shape.count > 0 ? sizeof hash : 0;
    struct gathering hashes;
    int rc = gathering_open(&hashes, team, same_arrays_hash(own, &hash, err), size, err);
    if (!rc)
        memcpy(gathering_own(&hashes), &hash, (size_t)size);
    rc = rc ? rc : gathering_exchange(&hashes, err);
    for (int64_t i = 0; !rc && i < gathering_size(&hashes) / (int64_t)sizeof hash; i++)
        whole->hash = mix64(whole->hash + ((uint64_t *)hashes.bytes)[i]);
    *repeats = !rc && gathering_repeats(&hashes);
    gathering_close(&hashes);
    return rc;
}

static int gather_set(struct team *team, const warpkin_data *shard, warpkin_data **whole,
                      bool *repeats, struct error *err)
{
    if (shard->is_files || shard->sharding.starts)
        return fail(err, ERR_USAGE,
                    "%s: a shard must be this rank's own arrays; pass files or a whole set as they "
                    "are",
                    *shard->names);
    int rc = team->size > 1 ? server_check_mpi(team, err) : 0;
    rc = rc ? rc : data_create(*shard->names, whole, err);
    if (rc)
        return rc;
    const struct lent_arrays *own = &shard->arrays;
    struct lent_arrays *all = &(*whole)->arrays;
    rc = agree_on_layout(team, own, all, err);
    rc = rc ? rc : gather_lengths(team, own, *whole, err);
    rc = rc || team->size == 1 ? rc : gather_hashes(team, own, *whole, repeats, err);
    rc = rc ? rc : gather_labels(team, &own->labels, all->shape.count, "labels", &all->labels, err);
    return rc ? rc
              : gather_labels(team, &own->groups, all->shape.count, "groups", &all->groups, err);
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
    rc = context_take_back_team(context, &team, rc, &err);
    return data_hand_over(rc, whole, data, &err);
}
