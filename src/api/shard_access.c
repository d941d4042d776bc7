#include "api/shard_access.h"

#include <stdlib.h>

#include "core/memory.h"
#include "mpi/collectives.h"

/* Asks for series that one rank holds, in the order of core/series.h. */
struct question {
    int64_t input;
    struct range rows;
    struct range time; /* of a single series; empty for whole ones */
};

_Static_assert(sizeof(struct question) <= QUESTION_BYTES, "a question fits its message");

static int64_t values_in(const struct shape *shape, const struct question *question)
{
    return range_size(question->time) > 0 ? range_size(question->time) * shape->channels
                                          : shape_values(shape, question->rows);
}

/* Samples travel as floats if that changes none. */
static enum precision sent_precision(const struct shard_reader *self)
{
    return self->arrays.needs_f64 ? PRECISION_F64 : PRECISION_F32;
}

static int answer(void *access, const void *asked, void *sent, struct error *err)
{
    const struct question *question = asked;
    const struct shard_reader *self = &((struct shard_access *)access)->readers[question->input];
    struct reader *own = self->served.reader;
    const struct shape *shape = &self->served.shape;
    const int64_t count = values_in(shape, question);
    double *values = allocate(count, sizeof *values, "series for another rank", err);
    if (!values)
        return ERR_RESOURCE;
    const int rc =
        range_size(question->time) > 0
            ? own->read_time(own, shape, question->rows.begin, question->time, values, err)
            : own->read(own, shape, question->rows, values, err);
    if (!rc)
        samples_store(values, count, NO_SCALING, sent_precision(self), sent);
    free(values);
    return rc;
}

static int rank_holding(const struct sharding *sharding, int64_t series)
{
    int low = 0;
    for (int high = sharding->ranks - 1; low < high;) {
        const int middle = (low + high) / 2;
        if (sharding->starts[middle + 1] > series)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int ask(const struct shard_reader *self, const struct shape *shape, struct question question,
               double *values, struct error *err)
{
    const struct element type = {'f', (int64_t)precision_size(sent_precision(self)), false};
    const int64_t count = values_in(shape, &question);
    const int rc = server_ask(self->server, rank_holding(self->sharding, question.rows.begin),
                              &question, sizeof question, values, count * type.size, err);
    if (!rc)
        elements_to_samples(type, values, count, values);
    return rc;
}

static int read_series(struct reader *reader, const struct shape *shape, struct range rows,
                       double *values, struct error *err)
{
    const struct shard_reader *self = (struct shard_reader *)reader;
    int rc = 0;
    while (range_size(rows) > 0 && !rc) {
        const int64_t end = self->sharding->starts[rank_holding(self->sharding, rows.begin) + 1];
        const struct range part = {rows.begin, min64(rows.end, end)};
        rc = ask(self, shape, (struct question){self->input, .rows = part}, values, err);
        values += shape_values(shape, part);
        rows.begin = part.end;
    }
    return rc;
}

static int read_time(struct reader *reader, const struct shape *shape, int64_t series,
                     struct range time, double *values, struct error *err)
{
    const struct shard_reader *self = (struct shard_reader *)reader;
    return ask(self, shape, (struct question){self->input, {series, series + 1}, time}, values,
               err);
}

static bool is_sharded(const warpkin_data *data)
{
    return data && data->sharding.starts;
}

static int check_place(const warpkin_data *data, const struct team *team, struct error *err)
{
    if (!is_sharded(data) ||
        (data->sharding.rank == team->rank && data->sharding.ranks == team->size))
        return 0;
    return fail(err, ERR_USAGE,
                "%s: is sharded over %d ranks, so only a call on those ranks, in the same order, "
                "can read it",
                *data->names, data->sharding.ranks);
}

/* Collective. Opening an input may already read other ranks' series, so this comes first. */
static int check_same_sets(struct team *team, int rc, warpkin_data *const inputs[CALL_INPUTS],
                           struct error *err)
{
    double most[CALL_INPUTS][2];
    for (int i = 0; i < CALL_INPUTS; i++) {
        rc = rc ? rc : check_place(inputs[i], team, err);
        most[i][0] = is_sharded(inputs[i]) ? (double)(inputs[i]->hash >> 11) : -1;
        most[i][1] = -most[i][0];
    }
    rc = team_max(team, rc, (double *)most, 2 * CALL_INPUTS, err);
    for (int i = 0; i < CALL_INPUTS && !rc; i++)
        if (most[i][0] != -most[i][1])
            rc = fail(err, ERR_USAGE,
                      "the ranks have not all passed the same sharded set; pass it on each");
    return rc;
}

static int open_reader(struct shard_access *self, int input, const warpkin_data *data,
                       struct error *err)
{
    struct shard_reader *reader = &self->readers[input];
    *reader = (struct shard_reader){{read_series, .read_time = read_time},
                                    &self->server,
                                    input,
                                    &data->sharding,
                                    .arrays = data->arrays};
    reader->arrays.elsewhere = &reader->base;
    return lent_arrays_open(&data->arrays, &(struct read_options){0}, &reader->served, err);
}

int shard_access_open(struct shard_access *self, struct team *team, int rc,
                      warpkin_data *const inputs[CALL_INPUTS], struct error *err)
{
    rc = check_same_sets(team, rc, inputs, err);
    for (int i = 0; i < CALL_INPUTS && !rc; i++)
        rc = is_sharded(inputs[i]) ? open_reader(self, i, inputs[i], err) : 0;
    if (rc || !(is_sharded(inputs[0]) || is_sharded(inputs[1])))
        return rc;
    return team_agree(team, server_start(&self->server, team, answer, self, err), err);
}

const struct lent_arrays *shard_access_arrays(const struct shard_access *self, int input,
                                              const warpkin_data *data)
{
    return is_sharded(data) ? &self->readers[input].arrays : &data->arrays;
}

int shard_access_close(struct shard_access *self, struct error *err)
{
    const int rc = server_stop(&self->server, err);
    for (int i = 0; i < CALL_INPUTS; i++)
        dataset_close(&self->readers[i].served);
    return rc;
}
