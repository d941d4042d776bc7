/* shard_access.h - reading, during one call, the series that other ranks hold of a sharded set.
 *
 * An algorithm divides a set by length and query group, whatever the caller's shards are, and
 * within one set each rank reads many others' series. So the shards together act as a file that all
 * ranks can read: each rank's server sends the others the series that they ask for. */
#ifndef API_SHARD_ACCESS_H
#define API_SHARD_ACCESS_H
#include "api/data.h"
#include "mpi/server.h"

/* One sharded input. */
struct shard_reader {
    struct reader base; /* of the other ranks' series */
    struct server *server;
    int input;
    const struct sharding *sharding;
    struct lent_arrays arrays; /* the data's, with `base` for the series that they lack */
    struct dataset served;     /* from which the server reads */
};

/* It starts zeroed, and must not be moved while it is open. */
struct shard_access {
    struct server server;
    struct shard_reader readers[CALL_INPUTS];
};

/* Collective. Checks that all ranks have the same sharded inputs, which may be none. Close it even
 * on failure. */
int shard_access_open(struct shard_access *self, struct team *team, int rc,
                      warpkin_data *const inputs[CALL_INPUTS], struct error *err);

/* The arrays from which to read the whole of an input. */
const struct lent_arrays *shard_access_arrays(const struct shard_access *self, int input,
                                              const warpkin_data *data);

/* Local. First make sure, by a collective, that every rank has finished reading. */
int shard_access_close(struct shard_access *self, struct error *err);

#endif
