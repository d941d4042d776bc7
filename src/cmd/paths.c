#include "cmd/paths.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/number.h"
#include "core/parallel.h"
#include "core/path.h"

enum { STEP_BYTES = 4 * MIB, WORK_BYTES = 160 * MIB };

/* The steps of some entries' paths, each in a slot of its own. */
struct slots {
    const struct tracing *tracing;
    struct range entries;
    unsigned char *steps;
    int64_t size;
};

size_t paths_text_size(struct path_sizes sizes)
{
    int digits = snprintf(NULL, 0, "%" PRId64, max64(sizes.most_steps, sizes.last_position));
    return (size_t)(sizes.paths * sizes.most_steps * (2 * digits + 2));
}

int paths_threads(const struct job *job, struct path_sizes sizes)
{
    return (int)clamp64(WORK_BYTES / sizes.work_bytes, 1, job->threads);
}

/* "0:0 1:0 2:1", query first; the paths of separate channels are joined by bars. */
static void write_text(const struct slots *slots, int64_t entry, char *text)
{
    const struct tracing *tracing = slots->tracing;
    const int64_t first_slot = (entry - slots->entries.begin) * tracing->sizes.paths;
    for (int64_t path = 0; path < tracing->sizes.paths; path++) {
        int64_t i = 0, j = tracing->start ? tracing->start(tracing->context, entry) : 0;
        text = number_write_integer(j, stpcpy(text, path ? "|0:" : "0:"));
        for (const unsigned char *step = slots->steps + (first_slot + path) * slots->size; *step;
             step++) {
            i += *step != STEP_NEIGHBOR;
            j += (*step != STEP_QUERY) + (*step == STEP_SKIP);
            text = number_write_integer(i, stpcpy(text, " "));
            text = number_write_integer(j, stpcpy(text, ":"));
        }
    }
}

static int trace_slot(void *context, int64_t slot, struct error *err)
{
    const struct slots *slots = context;
    const struct tracing *tracing = slots->tracing;
    return tracing->trace(tracing->context, slots->entries.begin + slot / tracing->sizes.paths,
                          slot % tracing->sizes.paths, slots->steps + slot * slots->size, err);
}

int paths_trace(struct job *job, int rc, const struct tracing *tracing, struct error *err)
{
    const int64_t word = sizeof(uint64_t), count = tracing->entries;
    const struct path_sizes sizes = tracing->sizes;
    const int threads = paths_threads(job, sizes);
    struct slots slots = {tracing, .size = ceil_div(sizes.most_steps, word) * word};
    const int64_t entry_bytes = sizes.paths * slots.size,
                  step = clamp64(STEP_BYTES / entry_bytes, 1, count);
    slots.steps = rc ? NULL : allocate(step, (size_t)entry_bytes, "warping paths", err);
    char *text = rc ? NULL : allocate((int64_t)paths_text_size(sizes) + 1, 1, "warping paths", err);
    rc = team_agree(&job->team, rc ? rc : slots.steps && text ? 0 : ERR_RESOURCE, err);
    bool agreed = rc != 0;
    while (slots.entries.end < count && !agreed && slots.steps && text) {
        const struct range entries = slots.entries = range_from(slots.entries.end, step, count);
        job_enter(job, PHASE_COMPUTE);
        memset(slots.steps, 0, (size_t)(step * entry_bytes));
        rc = rc ? rc
                : in_parallel(threads, range_size(entries) * sizes.paths, trace_slot, &slots, err);
        /* Only one rank writes each slot, so a sum collects them. */
        job_enter(job, PHASE_REDUCE);
        rc = team_sum(&job->team, rc, (uint64_t *)slots.steps,
                      (int)(range_size(entries) * entry_bytes / word), err);
        agreed = rc != 0;
        job_enter(job, PHASE_WRITE);
        for (int64_t entry = entries.begin; entry < entries.end && job_leads(job) && !rc; entry++) {
            write_text(&slots, entry, text);
            rc = tracing->consume(tracing->context, entry, text, err);
        }
    }
    free(slots.steps);
    free(text);
    return rc;
}
