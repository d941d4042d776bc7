#include "run/same_inputs.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"

/* A value and its negative, so that one reduction to the largest shows whether ranks differ. */
struct rank_extremes {
    double most, negated_least;
};

static struct rank_extremes extremes_of(uint64_t value)
{
    const double hash = (double)(mix64(value) >> 11);
    return (struct rank_extremes){hash, -hash};
}

/* What a rank gives for a file that it lacks, or that is not being compared. */
static const struct rank_extremes NO_VALUE = {-INFINITY, -INFINITY};

static bool ranks_differ(struct rank_extremes reduced)
{
    return reduced.most > -reduced.negated_least;
}

static int reduce(struct team *team, int rc, struct rank_extremes *values, int64_t count,
                  struct error *err)
{
    return team_max(team, rc, (double *)values, (int)(2 * count), err);
}

static int refuse(const char *name, struct error *err)
{
    return fail(err, ERR_INPUT,
                "%s: is not the same file on every rank; copy it again, or put it on a shared "
                "file system",
                name);
}

static int compare_shapes(struct team *team, int rc, const struct dataset *dataset,
                          struct error *err)
{
    const struct shape *shape = &dataset->shape;
    const int64_t sizes[] = {dataset->files.count, shape->count, shape->channels,
                             rc ? 0 : shape_start(shape, shape->count)};
    uint64_t hash = 0;
    for (int i = 0; i < COUNT_OF(sizes); i++)
        hash = mix64(hash + (uint64_t)sizes[i] + 1);
    struct rank_extremes all = extremes_of(hash);
    rc = reduce(team, rc, &all, 1, err);
    if (rc || !ranks_differ(all))
        return rc;
    return dataset->files.count > 0
               ? refuse(dataset->name, err)
               : fail(err, ERR_INPUT, "%s: is not the same on every rank; pass all of it on each",
                      dataset->name);
}

/* Collective. Fails for the first file whose value is not the same on all ranks. */
static int compare_files(struct team *team, int rc, const struct input_files *files,
                         struct rank_extremes *values, struct error *err)
{
    rc = reduce(team, rc, values, files->count, err);
    for (int64_t i = 0; i < files->count && !rc; i++)
        if (ranks_differ(values[i]))
            rc = refuse(files->each[i].path, err);
    return rc;
}

/* Equal on those ranks of one node that have the very same file. */
static uint64_t identity_on_node(const struct input_file *file)
{
    return file->is_present ? mix64(input_file_version(file) + file->status.st_dev) : 0;
}

/* Each node numbers its mounts of a shared file system in its own way, so across nodes the device
 * is no part of a file's identity. A file on a node's own disk is there taken for a copy. */
static void identify_files(const struct team *team, const struct input_files *files,
                           struct rank_extremes *identities)
{
    const struct input_file *examined = NULL; /* statfs is slow on Lustre, so once for a device */
    bool is_node_local = false;
    for (int64_t i = 0; i < files->count; i++) {
        const struct input_file *file = &files->each[i];
        if (!file->is_present) {
            identities[i] = NO_VALUE;
        } else if (team->local_size == team->size) {
            identities[i] = extremes_of(identity_on_node(file));
        } else {
            if (!examined || examined->status.st_dev != file->status.st_dev)
                is_node_local = input_file_is_node_local(examined = file);
            identities[i] = extremes_of(input_file_version(file) +
                                        (is_node_local ? (uint64_t)team->rank + 1 : 0));
        }
    }
}

/* The files that may be copies, and what the ranks of this node know of them. */
struct copies {
    const struct team *team;
    const struct input_files *files;
    int64_t *indices, count; /* into `files` */
    void *identities;        /* uint64_t [local rank][copy] */
};

static bool shares_copy(const struct copies *self, int local_rank, int64_t copy)
{
    return ((const uint64_t *)self->identities)[local_rank * self->count + copy] ==
           identity_on_node(&self->files->each[self->indices[copy]]);
}

/* The parts rotate from copy to copy, so that many small files are spread over the ranks too. */
static struct file_part own_part(const struct copies *self, int64_t copy)
{
    int before = 0, sharers = 1;
    for (int rank = 0; rank < self->team->local_size; rank++) {
        if (rank != self->team->local_rank && shares_copy(self, rank, copy)) {
            sharers++;
            before += rank < self->team->local_rank;
        }
    }
    return (struct file_part){.part = (int)((before + copy) % sharers), .parts = sharers};
}

/* Collective. Sets the values of the copies to the hashes of this rank's. */
static int hash_copies(struct team *team, struct copies *self, int threads,
                       struct rank_extremes *values, double *hashed_bytes, struct error *err)
{
    uint64_t *own = allocate(self->count, sizeof *own, "comparing files", err);
    if (!own)
        return ERR_RESOURCE;
    const int size = (int)(self->count * (int64_t)sizeof *own);
    for (int64_t copy = 0; copy < self->count; copy++)
        own[copy] = identity_on_node(&self->files->each[self->indices[copy]]);
    int rc = team_gather_node(team, 0, own, size, &self->identities, err);
    for (int64_t copy = 0; copy < self->count && !rc; copy++) {
        const struct input_file *file = &self->files->each[self->indices[copy]];
        struct file_part part = own_part(self, copy);
        rc = file->is_present ? input_file_hash(file, threads, &part, err) : 0;
        own[copy] = part.hash;
        *hashed_bytes += (double)part.bytes;
    }
    void *hashes = NULL;
    rc = team_gather_node(team, rc, own, size, &hashes, err);
    for (int64_t copy = 0; copy < self->count && !rc; copy++) {
        uint64_t sum = 0;
        for (int rank = 0; rank < team->local_size; rank++)
            if (shares_copy(self, rank, copy))
                sum += ((const uint64_t *)hashes)[rank * self->count + copy];
        if (self->files->each[self->indices[copy]].is_present)
            values[self->indices[copy]] = extremes_of(sum);
    }
    free(hashes);
    free(self->identities);
    free(own);
    return team_max(team, rc, hashed_bytes, 1, err);
}

/* Collective. `values` and copies->indices have room for every file. */
static int compare_contents(struct team *team, struct input_files *files, struct copies *copies,
                            struct rank_extremes *values, int threads, struct error *err)
{
    for (int64_t i = 0; i < files->count; i++) {
        const struct input_file *file = &files->each[i];
        values[i] = file->is_present
                        ? extremes_of(mix64((uint64_t)file->status.st_size) + file->reading)
                        : NO_VALUE;
    }
    int rc = compare_files(team, 0, files, values, err);
    if (rc)
        return rc;
    identify_files(team, files, values);
    rc = reduce(team, 0, values, files->count, err);
    for (int64_t i = 0; i < files->count; i++) {
        if (ranks_differ(values[i]))
            copies->indices[copies->count++] = i;
        values[i] = NO_VALUE;
    }
    if (rc || copies->count == 0)
        return rc;
    rc = hash_copies(team, copies, threads, values, &files->hashed_bytes, err);
    return compare_files(team, rc, files, values, err);
}

int same_inputs_check(struct team *team, int rc, struct dataset *dataset, int threads,
                      struct error *err)
{
    if (team->size == 1 || (rc = compare_shapes(team, rc, dataset, err)))
        return rc;
    struct input_files *files = &dataset->files;
    struct copies copies = {.team = team, .files = files};
    struct rank_extremes *values = allocate(files->count, sizeof *values, "comparing files", err);
    copies.indices = allocate(files->count, sizeof *copies.indices, "comparing files", err);
    rc = values && copies.indices ? compare_contents(team, files, &copies, values, threads, err)
                                  : ERR_RESOURCE;
    free(copies.indices);
    free(values);
    return team_agree(team, rc, err);
}
