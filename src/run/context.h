/* context.h - what an algorithm runs in: the ranks, this rank's resources, and the caller's hooks.
 *
 * A context knows no options, file names or streams. Functions of src/run and src/algo that are
 * called collective follow mpi/collectives.h: they may return early on a failure, and their status
 * may be this rank's alone until the team_agree that ends an algorithm. */
#ifndef RUN_CONTEXT_H
#define RUN_CONTEXT_H
#include "kernels/backend.h"
#include "mpi/collectives.h"
#include "mpi/cores.h"
#include "run/work_space.h"

/* Where a rank's time goes. */
enum phase {
    PHASE_START, /* starting MPI, and opening and closing the device */
    PHASE_READ,
    PHASE_LOAD,    /* handing data to the back end */
    PHASE_COMPUTE, /* computing whose time grows with the pairs compared */
    PHASE_REFINE,  /* computing whose time grows with the results, such as their warping paths */
    PHASE_REDUCE,
    PHASE_WRITE,
    PHASES
};

extern const char *const phase_names[PHASES];

struct phase_times {
    double seconds[PHASES];
};

static inline double phase_times_sum(struct phase_times times)
{
    double sum = 0;
    for (int phase = 0; phase < PHASES; phase++)
        sum += times.seconds[phase];
    return sum;
}

/* Which part of the training set or subject this rank works on, and in which query group; see
 * rank_grid.h. It follows the team, except in a dry run, where one rank stands in for rank 0 of the
 * planned ranks. */
struct partition {
    int shard, shards;
    int group, groups;
};

/* With one query group. */
static inline struct partition partition_of(int rank, int ranks)
{
    return (struct partition){rank, ranks, 0, 1};
}

/* Where a shard's samples are checked, normalised and packed for a GPU; see run/feeding.h. */
enum preparing { PREPARING_AUTO, PREPARING_ON_HOST, PREPARING_ON_DEVICE };

/* What a rank may use. None of it changes a result. */
struct resources {
    const struct backend *backend; /* NULL to choose by the size of the job */
    int first_device;              /* the GPU of a node's first rank */
    int local_job; /* among independent jobs on this node; it moves the GPU as a local rank does */
    int threads;
    double memory; /* host bytes; 0 for no limit */
    /* The limit is only this rank's even share of its node's, so a job that cannot keep to it may
     * still run. It gets a warning in place of an error. */
    bool memory_is_default;
    enum pruning pruning;
    enum preparing preparing;
    int64_t query_groups; /* 0 to choose by the size of the job */
};

struct device_report;

/* Each hook may be NULL. All but `should_stop` are called on rank 0 only. */
struct hooks {
    void (*warn)(void *state, const char *message);
    /* `done` runs from 0 to 1. In a resumed run, the first call tells what earlier runs did. */
    void (*progress)(void *state, double done);
    /* Tells which device each launched rank has opened. */
    void (*devices_opened)(void *state, const struct device_report *each_rank);
    /* Whether to end with ERR_STOPPED, after saving any checkpoint; see context_may_stop. */
    bool (*should_stop)(void *state);
    void *state;
};

/* How much of its shard a rank holds at a time, and the memory that it then needs; see budget.h. */
struct budget {
    int64_t values;
    double host_bytes, device_bytes;
    double work_scale; /* see work_space.h */
};

struct context {
    struct team *team;
    struct team *group; /* see context_group */
    struct partition partition;
    struct cores cores;
    struct resources resources;
    struct work_space work_space;
    /* An algorithm's own limit on the values of a shard that are held at a time, or 0. It is for
     * series that are far larger than the input that they are made from. */
    int64_t most_held_values;
    struct hooks hooks;
    struct input_files *inputs;    /* those of every source; NULL not to watch them for changes */
    struct checkpoint *checkpoint; /* NULL without checkpoints */
    struct forecast *forecast;     /* NULL except in a dry run */
    bool stops_unsaved;  /* should_stop is asked without checkpoints too; the same on every rank */
    double unit_seconds; /* how long a unit of a pass should take, on all ranks; see pass.h */

    enum phase phase;
    double phase_started; /* by clock_seconds */
    struct phase_times times;

    /* For the caller to report, once the algorithm has called budget_record. */
    struct budget budget;
    int64_t tiles; /* the most pieces in which any rank loads its shard */
    int query_groups;
    int64_t rounds;      /* units of lockstep passes so far */
    bool has_fed_device; /* this rank's device prepared its shard; see run/feeding.h */
};

/* A context with one thread, no hooks and no limits, which the caller then adjusts. It borrows the
 * team. Its clock starts now, in PHASE_START. */
struct context context_create(struct team *team);

/* Rank 0 holds the labels, feeds the sink and keeps the checkpoints. */
static inline bool context_is_root(const struct context *context)
{
    return context->team->rank == 0;
}

/* The ranks of this rank's query group, among which the training set or subject is sharded. */
static inline struct team *context_group(const struct context *context)
{
    return context->group ? context->group : context->team;
}

/* The ranks of the job; in a dry run, the planned ones. */
static inline int context_ranks(const struct context *context)
{
    return context->partition.shards * context->partition.groups;
}

static inline bool context_is_dry(const struct context *context)
{
    return context->forecast != NULL;
}

/* Whether the run may be asked to stop, so that no unit of work may take long. */
static inline bool context_may_stop(const struct context *context)
{
    return context->checkpoint || context->stops_unsaved;
}

static inline bool context_should_stop(const struct context *context)
{
    return context_may_stop(context) && context->hooks.should_stop &&
           context->hooks.should_stop(context->hooks.state);
}

/* This rank's consecutive series of a set, of about an equal summed length. They may be none. */
static inline struct range context_shard(const struct context *context, const struct shape *shape)
{
    return shape_share(shape, context->partition.shard, context->partition.shards);
}

/* The same for a set that is divided among the ranks of all query groups. */
static inline struct range context_rank_share(const struct context *context,
                                              const struct shape *shape)
{
    return shape_share(shape, context->team->rank, context_ranks(context));
}

/* Tells the budget of a buffer, in place of any earlier one of that kind; see work_space.h. */
static inline void context_declare(struct context *context, enum work_buffer kind,
                                   struct work_size size)
{
    context->work_space.buffers[kind] = size;
}

/* A buffer's capacity in any unit, once the memory is planned. It is the same on every rank. */
static inline int64_t context_scaled(const struct context *context, int64_t usual)
{
    return max64((int64_t)(context->work_space.scale * (double)usual), 1);
}

/* Time from now on counts toward `phase`. Inside a parallel region or a background task this
 * does nothing. */
void context_enter(struct context *context, enum phase phase);

/* The seconds spent in each phase up to now. */
struct phase_times context_times(struct context *context);

/* The seconds spent in each phase since context_times returned `earlier`. */
struct phase_times context_times_since(struct context *context, struct phase_times earlier);

/* These call the hooks. On ranks other than 0 they do nothing. */
void context_warn(const struct context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void context_show_progress(const struct context *context, double done);

#endif
