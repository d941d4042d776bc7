#include "core/parallel.h"

#include <stdbool.h>
#ifdef _OPENMP /* the fuzzers are built without it */
#include <omp.h>
#endif

#include "core/range.h"
#include "core/stop.h"

enum { TURNS_PER_THREAD = 64 };

/* As run_steps. Even a team of one thread takes OpenMP a microsecond, and a system call, to form.
 */
static int run_alone(int64_t count, parallel_step *step, void *context, bool stops_early,
                     int64_t *failed, struct error *err)
{
    int rc = 0;
    *failed = count;
    for (int64_t index = 0; index < count && !(rc && stops_early); index++) {
        struct error cause;
        const int status = step(context, index, &cause);
        if (status && !rc) {
            *failed = index;
            rc = status;
            *err = cause;
        }
    }
    return rc;
}

static int run_steps(int threads, int64_t count, parallel_step *step, void *context,
                     bool stops_early, int64_t *failed, struct error *err)
{
    /* Within another team, a step must still find that it is on thread 0. */
    if ((threads == 1 || count <= 1) && parallel_thread() == 0)
        return run_alone(count, step, context, stops_early, failed, err);
    const int64_t turn = max64(1, count / threads / TURNS_PER_THREAD);
    _Atomic int64_t lowest = count;
    const struct stop_request callers = stop_current();
    int rc = 0;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > 1)
    for (int64_t first = 0; first < count; first += turn) {
        const struct stop_request own = stop_exchange(callers);
        struct error cause;
        for (int64_t index = first; index < min64(first + turn, count); index++) {
            int status = stops_early && index > lowest ? 0 : step(context, index, &cause);
            if (!status)
                continue;
#pragma omp critical(lowest_failure)
            if (index < lowest) {
                lowest = index;
                rc = status;
                *err = cause;
            }
        }
        (void)stop_exchange(own);
    }
    *failed = lowest;
    return rc;
}

int in_parallel(int threads, int64_t count, parallel_step *step, void *context, struct error *err)
{
    int64_t failed = 0;
    return run_steps(threads, count, step, context, false, &failed, err);
}

int in_parallel_until_failure(int threads, int64_t count, parallel_step *step, void *context,
                              int64_t *failed, struct error *err)
{
    return run_steps(threads, count, step, context, true, failed, err);
}

int parallel_thread(void)
{
#ifdef _OPENMP
    return omp_get_thread_num();
#else
    return 0;
#endif
}
