#include "run/budget.h"

#include <math.h>

#include "core/memory.h"

/* Host bytes that are set aside for the program and its work space. The least is for small jobs. A
 * shard in tiles leaves up to half of the limit, but no more than AMPLE_RESERVE. A limit with room
 * for AMPLE_RESERVE is never refused: a job that needs more gets a warning, and runs. */
static const double LEAST_RESERVE = 64 * MIB, AMPLE_RESERVE = 300e6;

/* Bytes on the host for a CUDA context, and on the GPU for work space. */
static const double CUDA_CONTEXT = 200e6, MOST_DEVICE_WORK = 5e9;

/* Device buffers are allocated a quarter larger than needed, so that they seldom grow. */
static const double GROWTH = 1.25;

#ifdef __SANITIZE_ADDRESS__
enum { COUNTS_PEAK = false }; /* most of it is the sanitizer's own */
#else
enum { COUNTS_PEAK = true };
#endif

int budget_count_program(struct context *context, double peak_bytes, struct error *err)
{
    enum { BYTES, THREADS };
    double most[] = {
        [BYTES] = COUNTS_PEAK ? peak_bytes : 0, [THREADS] = context->resources.threads};
    const int rc = team_max(context->team, 0, most, COUNT_OF(most), err);
    context->work_space.program_bytes = most[BYTES];
    context->work_space.threads = (int)most[THREADS];
    return rc;
}

static bool has_gpu(const struct engine *engine)
{
    return engine && engine->device_bytes > 0;
}

static double host_limit(const struct context *context)
{
    return context->resources.memory > 0 ? context->resources.memory : INFINITY;
}

static double host_besides(const struct engine *engine, const struct demand *demand)
{
    return demand->host_besides + (has_gpu(engine) ? CUDA_CONTEXT : 0);
}

static double reserve_at(const struct context *context, double scale)
{
    return fmax(work_space_bytes(&context->work_space, scale), LEAST_RESERVE);
}

/* What is set aside beside tiles, if they or the work space could have `half` bytes each. */
static double reserve_beside_tiles(const struct context *context, double half)
{
    return fmax(fmin(fmin(half, AMPLE_RESERVE), reserve_at(context, 1)),
                reserve_at(context, LEAST_WORK_SCALE));
}

static double device_work(const struct engine *engine)
{
    return fmin(MOST_DEVICE_WORK, engine->device_bytes / 2);
}

static double values_on_device(const struct engine *engine, const struct demand *demand)
{
    return has_gpu(engine)
               ? (engine->device_bytes - device_work(engine)) / GROWTH / demand->device_per_value
               : INFINITY;
}

static double fewest_values(const struct demand *demand)
{
    return (double)min64(demand->fewest_values, demand->values);
}

/* One more, because what a process holds at its start varies a little from run to run. */
static double mebibytes_to_ask_for(double bytes)
{
    return ceil(bytes / MIB) + 1;
}

int budget_refuse(const struct context *context, const struct engine *engine,
                  const struct demand *demand, struct error *err)
{
    const double fewest = fewest_values(demand), tile = fewest * demand->host_per_value;
    const double least = host_besides(engine, demand) + tile + reserve_beside_tiles(context, tile);
    if ((host_limit(context) < least && !context->resources.memory_is_default) || !has_gpu(engine))
        return fail(err, ERR_RESOURCE, "--memory is too small; give each rank %.0fM or more%s",
                    mebibytes_to_ask_for(least), demand->remedy);
    return fail(err, ERR_RESOURCE,
                "the GPU has %.3g GB of memory free for this rank, which cannot hold %.3g GB "
                "of data and its work space; free it, use --backend cpu%s",
                engine->device_bytes / 1e9, fewest * demand->device_per_value / 1e9,
                demand->remedy);
}

static int plan_within(const struct context *context, double limit, const struct engine *engine,
                       const struct demand *demand, struct budget *budget, struct error *err)
{
    const double besides = host_besides(engine, demand), room = limit - besides;
    double per_value = demand->host_per_value;
    /* Tiles are slow. So under a limit that the user did not ask for, a shard is held whole if its
     * bare values fit, with whatever margin is left. `spare` is the bytes there are for a value. */
    const double spare = (room - reserve_at(context, 1)) / (double)max64(demand->values, 1);
    if (context->resources.memory_is_default && demand->bare_per_value > 0 &&
        spare > demand->bare_per_value)
        per_value = fmin(per_value, (spare + demand->bare_per_value) / 2);
    double on_host = (room - reserve_beside_tiles(context, room / 2)) / per_value;
    if (on_host < fewest_values(demand)) /* it may still run with a warning; see AMPLE_RESERVE */
        on_host = (room - AMPLE_RESERVE) / per_value;
    if (context->most_held_values > 0)
        on_host = fmin(on_host, (double)max64(context->most_held_values, demand->fewest_values));
    const double most = fmin(on_host, values_on_device(engine, demand));
    if (most < fewest_values(demand))
        return budget_refuse(context, engine, demand, err);
    const double held = floor(fmin((double)demand->values, most));
    const double shard = held * per_value;
    const double scale = work_space_fit(&context->work_space, room - shard);
    *budget = (struct budget){
        (int64_t)held, besides + shard + reserve_at(context, scale),
        has_gpu(engine) ? device_work(engine) + held * demand->device_per_value * GROWTH : 0,
        scale};
    return 0;
}

int budget_plan(const struct context *context, const struct engine *engine,
                const struct demand *demand, struct budget *budget, struct error *err)
{
    const int rc = plan_within(context, host_limit(context), engine, demand, budget, err);
    return rc && context->resources.memory_is_default
               ? plan_within(context, INFINITY, engine, demand, budget, err)
               : rc;
}

int64_t budget_values(const struct context *context, const struct engine *engine,
                      const struct demand *demand)
{
    struct budget budget = {0};
    struct error ignored;
    return plan_within(context, host_limit(context), engine, demand, &budget, &ignored)
               ? 0
               : budget.values;
}

bool budget_drop_default_limit(struct context *context)
{
    if (!context->resources.memory_is_default || context->resources.memory == 0)
        return false;
    context_warn(context, "a rank may exceed its share of the node's memory, %.0fM; ask for more",
                 context->resources.memory / MIB);
    context->resources.memory = 0;
    return true;
}

int budget_record(struct context *context, struct budget budget, int64_t tiles, struct error *err)
{
    enum { TILES, NEGATED_SCALE, EXCEEDING_BYTES };
    const bool exceeds = floor(budget.host_bytes) > ceil(host_limit(context));
    double most[] = {[TILES] = (double)max64(tiles, 1),
                     [NEGATED_SCALE] = -budget.work_scale,
                     [EXCEEDING_BYTES] = exceeds ? budget.host_bytes : 0};
    const int rc = team_max(context->team, 0, most, COUNT_OF(most), err);
    context->budget = budget;
    context->tiles = (int64_t)most[TILES];
    context->work_space.scale = -most[NEGATED_SCALE];
    if (!rc && most[EXCEEDING_BYTES] > 0)
        context_warn(context,
                     "a rank may exceed its %s of %.0fM, since the program itself, labels and "
                     "single series cannot go in tiles; give each rank %.0fM",
                     context->resources.memory_is_default ? "share of the node's memory"
                                                          : "--memory",
                     host_limit(context) / MIB, mebibytes_to_ask_for(most[EXCEEDING_BYTES]));
    return rc;
}

void budget_check_peak(const struct context *context, double peak_bytes)
{
    const double limit = host_limit(context);
    if (COUNTS_PEAK && peak_bytes > limit && context->budget.host_bytes <= ceil(limit))
        context_warn(context,
                     "a rank took more than its limit of %.0fM, as when one query has millions of "
                     "matches or pairs; give each rank %.0fM",
                     limit / MIB, mebibytes_to_ask_for(peak_bytes));
}
