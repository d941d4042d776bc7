#include "kernels/crew.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/radix.h"

/* In candidates. A thread's helping is brief, so that the GPU never waits for one. */
enum { HELPING = 1 << 16, GPU_PIECES = 4, THREADS_IN_A_GPU = 1000 };
static const int64_t THREAD_ROUND = (int64_t)1 << 30, GPU_ROUND = (int64_t)1 << 37;

struct queue {
    struct crew *crew;
    struct join_batch all; /* from the heaviest on */
    int64_t *before;       /* the work before each task, and in all */
    struct range waiting;
    int64_t border; /* with a fixed share, the CPU's first task; else -1 */
};

static struct joiner *builder(const struct crew *crew)
{
    return crew->gpu ? crew->gpu : crew->cpu;
}

static int64_t work_of(const struct queue *queue, struct range tasks)
{
    return queue->before[tasks.end] - queue->before[tasks.begin];
}

/* The first tasks of `from`, up to the one that reaches `work`. */
static struct range first_tasks(const struct queue *queue, struct range from, int64_t work)
{
    struct range taken = {from.begin, from.begin};
    while (taken.end < from.end && work_of(queue, taken) < work)
        taken.end++;
    return taken;
}

static struct range take_heavy(struct queue *queue, int64_t work)
{
    const int64_t end = queue->border < 0 ? queue->waiting.end : queue->border;
    const struct range taken = first_tasks(queue, (struct range){queue->waiting.begin, end}, work);
    queue->waiting.begin = taken.end;
    return taken;
}

static struct range take_light(struct queue *queue)
{
    const int64_t begin = max64(queue->waiting.begin, queue->border);
    const int64_t most =
        queue->border < 0 ? work_of(queue, queue->waiting) / THREADS_IN_A_GPU : INT64_MAX;
    struct range taken = {queue->waiting.end, queue->waiting.end};
    while (taken.begin > begin && work_of(queue, taken) < HELPING &&
           work_of(queue, (struct range){taken.begin - 1, taken.end}) <= most)
        taken.begin--;
    queue->waiting.end = taken.begin;
    return taken;
}

/* Threads without a GPU start at the heavy end too, so that they finish together. */
static int serve(struct queue *queue, struct joiner *joiner, struct error *err)
{
    const bool is_gpu = joiner == queue->crew->gpu;
    const int64_t piece = is_gpu ? ceil_div(queue->before[queue->all.count], GPU_PIECES) : HELPING;
    struct join_batch batch = queue->all;
    int rc = 0;
    while (!rc) {
        struct range taken;
#pragma omp critical(crew_queue)
        {
            taken = joiner == builder(queue->crew) ? take_heavy(queue, piece) : take_light(queue);
            joiner->counted += batch.found ? 0 : (uint64_t)work_of(queue, taken);
        }
        batch.tasks = queue->all.tasks + taken.begin;
        batch.count = range_size(taken);
        if (batch.count == 0)
            break;
        rc = joiner->start(joiner, &batch, err);
    }
    return rc;
}

static int empty_queue(struct queue *queue, struct error *err)
{
    const struct crew *crew = queue->crew;
    const double share = crew->gpu && crew->cpu ? crew->gpu_share : NAN;
    queue->waiting = (struct range){0, queue->all.count};
    queue->border = isnan(share)
                        ? -1
                        : first_tasks(queue, queue->waiting,
                                      (int64_t)ceil(share * (double)work_of(queue, queue->waiting)))
                              .end;
    int rc = 0;
#pragma omp parallel num_threads(crew->cpu ? crew->threads : 1)
    {
        struct error own;
        /* The card is current only on the main thread. */
        int failure = crew->gpu && omp_get_thread_num() == 0 ? serve(queue, crew->gpu, &own) : 0;
        failure = failure || !crew->cpu ? failure : serve(queue, crew->cpu, &own);
#pragma omp critical(crew_queue)
        if (failure) {
            rc = failure;
            *err = own;
        }
    }
    struct joiner *joiner = builder(crew);
    return rc || !joiner->finish ? rc : joiner->finish(joiner, &queue->all, err);
}

/* Works within a quarter of each other stay in their order, which keeps caches warm. */
static uint64_t lightness(const struct join_task *task)
{
    const uint64_t work = (uint64_t)join_task_work(task) << 2;
    const int zeros = __builtin_clzll(work);
    return (uint64_t)zeros * 4 + 7 - (work >> (61 - zeros));
}

/* Sets the tasks' places. */
static int run_round(struct crew *crew, struct range round, void *found, struct error *err)
{
    const char *what = "a queue of tasks";
    const int64_t count = range_size(round);
    struct join_task *tasks = crew->tasks + round.begin;
    struct join_task *sorted = allocate(count, sizeof *sorted, what, err);
    uint64_t *keys = allocate(count, sizeof *keys, what, err);
    uint32_t *order = allocate(count, sizeof *order, what, err);
    struct queue queue = {crew,
                          {sorted, count, crew->counts, found},
                          .before = allocate(count + 1, sizeof *queue.before, what, err)};
    int rc = sorted && keys && order && queue.before ? 0 : ERR_RESOURCE;
    for (int64_t i = 0; i < count && !rc; i++)
        keys[i] = lightness(&tasks[i]);
    rc = rc ? rc : radix_sort(keys, order, count, err);
    for (int64_t i = 0, place = 0; i < count && !rc; place += sorted[i++].pairs) {
        tasks[order[i]].place = place;
        sorted[i] = tasks[order[i]];
        queue.before[i + 1] = queue.before[i] + join_task_work(&sorted[i]);
    }
    rc = rc ? rc : empty_queue(&queue, err);
    free(sorted);
    free(keys);
    free(order);
    free(queue.before);
    return rc;
}

/* Short enough to show progress. */
static struct range next_round(const struct crew *crew, int64_t first, int64_t *work,
                               int64_t *pairs)
{
    enum { MOST_TASKS = 1 << 20 };
    const int64_t most_work = crew->gpu ? GPU_ROUND : THREAD_ROUND * crew->threads;
    const int64_t last = min64(crew->task_count, first + MOST_TASKS), work_before = *work;
    struct range round = {first, first};
    *pairs = 0;
    do {
        *work += join_task_work(&crew->tasks[round.end]);
        *pairs += crew->tasks[round.end++].pairs;
    } while (round.end < last && *work - work_before < most_work &&
             *pairs + crew->tasks[round.end].pairs <= crew->round_pairs);
    return round;
}

static int make_tasks(struct crew *crew, int64_t owned, struct error *err)
{
    const struct grid *grid = builder(crew)->grid;
    int64_t capacity = 0;
    for (int64_t cell = 0, first = 0; first < owned; cell += first == grid->a.starts[cell + 1]) {
        const int64_t candidates = grid_candidates(grid, cell, first);
        const int64_t size = clamp64(crew->round_pairs / max64(candidates, 1), 1, TASK_POINTS);
        const struct range points = range_from(first, size, min64(grid->a.starts[cell + 1], owned));
        first = points.end;
        if (candidates == 0)
            continue;
        struct join_task *tasks =
            grow(crew->tasks, &capacity, crew->task_count + 1, sizeof *tasks, "tasks", err);
        if (!tasks)
            return ERR_RESOURCE;
        crew->tasks = tasks;
        tasks[crew->task_count] =
            (struct join_task){(uint32_t)cell, (uint32_t)points.begin, (uint32_t)range_size(points),
                               .candidates = (uint32_t)candidates};
        crew->candidates += (uint64_t)join_task_work(&tasks[crew->task_count++]);
    }
    return 0;
}

int crew_count(struct crew *crew, int64_t owned, crew_watcher *watch, void *context,
               struct error *err)
{
    int rc = make_tasks(crew, owned, err);
    int64_t work = 0, pairs = 0, kept = 0;
    for (struct range round = {0, 0}; round.end < crew->task_count && !rc;) {
        round = next_round(crew, round.end, &work, &pairs);
        rc = run_round(crew, round, NULL, err);
        if (watch)
            watch(context, (double)work / (double)crew->candidates);
    }
    for (int64_t i = 0; i < crew->task_count && !rc; i++) {
        struct join_task task = crew->tasks[i];
        for (uint32_t point = 0; point < task.size; point++)
            task.pairs += crew->counts.as_first[task.first + point];
        crew->pairs += (uint64_t)task.pairs;
        if (task.pairs > 0)
            crew->tasks[kept++] = task;
    }
    crew->task_count = kept;
    return rc;
}

int crew_list(struct crew *crew, found_consumer *consume, crew_watcher *watch, void *context,
              struct error *err)
{
    struct joiner *joiner = builder(crew);
    int64_t work = 0, pairs = 0, listed = 0;
    int rc = 0;
    for (struct range round = {0, 0}; round.end < crew->task_count && !rc; listed += pairs) {
        round = next_round(crew, round.end, &work, &pairs);
        /* The same size each time, since pinning memory anew is slow. */
        const int64_t room = max64(pairs, min64(crew->round_pairs, (int64_t)crew->pairs));
        void *found =
            joiner->room(joiner, room * (int64_t)found_size(joiner->grid->precision), err);
        rc = found ? run_round(crew, round, found, err) : ERR_RESOURCE;
        for (const struct join_task *task = crew->tasks + round.begin;
             task < crew->tasks + round.end && consume && !rc; task++)
            rc = consume(context, found, (struct range){task->place, task->place + task->pairs},
                         err);
        if (watch)
            watch(context, (double)(listed + pairs) / (double)crew->pairs);
    }
    return rc;
}

int crew_open(struct crew *crew, struct engine *engine, struct engine *helper, struct grid *grid,
              const struct series_set *a, const struct series_set *b, struct error *err)
{
    crew->counts =
        (struct pair_counts){allocate(grid->a.count, sizeof(uint32_t), "counts of pairs", err),
                             allocate(grid->a.count, sizeof(uint32_t), "counts of pairs", err)};
    if (!crew->counts.as_first || !crew->counts.as_second)
        return ERR_RESOURCE;
    const int rc = engine->backend->open_joiner(
        engine, grid, a, b, engine->backend == &backend_cuda ? &crew->gpu : &crew->cpu, err);
    return rc || !helper ? rc
                         : helper->backend->open_joiner(helper, grid, NULL, NULL, &crew->cpu, err);
}

void crew_close(struct crew *crew)
{
    joiner_close(crew->gpu);
    joiner_close(crew->cpu);
    free(crew->tasks);
    free(crew->counts.as_first);
    free(crew->counts.as_second);
}
