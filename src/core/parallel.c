#include "core/parallel.h"

#include "core/range.h"

enum { TURNS_PER_THREAD = 64 };

int in_parallel(int threads, int64_t count, parallel_step *step, void *context, struct error *err)
{
    const int64_t turn = max64(1, count / threads / TURNS_PER_THREAD);
    int64_t failed = count;
    int rc = 0;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > 1)
    for (int64_t first = 0; first < count; first += turn) {
        struct error cause;
        for (int64_t index = first; index < min64(first + turn, count); index++) {
            int status = step(context, index, &cause);
            if (!status)
                continue;
#pragma omp critical(lowest_failure)
            if (index < failed) {
                failed = index;
                rc = status;
                *err = cause;
            }
        }
    }
    return rc;
}
