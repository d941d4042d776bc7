#include "cmd/paths.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/path.h"

enum { STEP_BYTES = 4 * MIB, WORK_BYTES = 160 * MIB };

/* The steps of some entries' paths, each in a slot of its own. */
struct slots {
    unsigned char *steps;
    int64_t paths, size; /* for each entry; of one path's slot */
};

static int64_t most_steps(const struct experiment *experiment)
{
    return experiment->train.dataset.shape.max_length +
           experiment->queries->dataset.shape.max_length;
}

size_t paths_text_size(const struct experiment *experiment)
{
    int digits = snprintf(NULL, 0, "%" PRId64, most_steps(experiment));
    return (size_t)(metric_paths(&experiment->metric, experiment->train.dataset.shape.channels) *
                    most_steps(experiment) * (2 * digits + 2));
}

/* "0:0 1:0 2:1", query first; the paths of separate channels are joined by bars. */
static void write_text(const struct slots *slots, int64_t index, char *text)
{
    for (int64_t path = 0; path < slots->paths; path++) {
        int64_t i = 0, j = 0;
        text += sprintf(text, "%s0:0", path ? "|" : "");
        for (const unsigned char *step = slots->steps + (index * slots->paths + path) * slots->size;
             *step; step++) {
            i += *step != STEP_NEIGHBOR;
            j += *step != STEP_QUERY;
            text += sprintf(text, " %" PRId64 ":%" PRId64, i, j);
        }
    }
}

static int threads_for(const struct experiment *experiment)
{
    const struct shape *train = &experiment->train.dataset.shape;
    int64_t bytes = path_bytes(experiment->queries->dataset.shape.max_length, train->max_length,
                               train->channels);
    return (int)clamp64(WORK_BYTES / bytes, 1, experiment->job->threads);
}

static int trace_own(const struct experiment *experiment, const struct found *found, int64_t k,
                     struct range entries, const struct slots *slots, struct error *err)
{
    const struct series_set *shard = &experiment->shard;
    int rc = 0;
#pragma omp parallel for schedule(dynamic) num_threads(threads_for(experiment))
    for (int64_t i = 0; i < range_size(entries) * slots->paths; i++) {
        int64_t entry = entries.begin + i / slots->paths, channel = i % slots->paths;
        int64_t member = found->lists[entry].id - shard->first_id;
        struct error cause;
        if (member < 0 || member >= shard->shape.count ||
            !path_find(
                &experiment->metric, (struct path_side){found->queries, entry / k, channel, 0},
                (struct path_side){shard, member, channel, found->lists[entry].shift},
                shard->shape.channels / slots->paths, slots->steps + i * slots->size, &cause))
            continue;
#pragma omp critical(path_failure)
        {
            rc = ERR_RESOURCE;
            *err = cause;
        }
    }
    return rc;
}

int paths_trace(struct experiment *experiment, const struct found *found, int64_t k,
                path_consumer *consume, void *context, struct error *err)
{
    const int64_t word = sizeof(uint64_t), count = range_size(found->rows) * k;
    struct job *job = experiment->job;
    struct slots slots = {
        .paths = metric_paths(&experiment->metric, experiment->train.dataset.shape.channels),
        .size = ceil_div(most_steps(experiment), word) * word};
    const int64_t entry_bytes = slots.paths * slots.size,
                  step = clamp64(STEP_BYTES / entry_bytes, 1, count);
    slots.steps = allocate(step, (size_t)entry_bytes, "warping paths", err);
    char *text = allocate((int64_t)paths_text_size(experiment) + 1, 1, "warping paths", err);
    int rc = team_share(&job->team, slots.steps && text ? 0 : ERR_RESOURCE, found->lists,
                        count * (int64_t)sizeof *found->lists, err);
    bool agreed = rc != 0;
    for (struct range entries = {0, 0}; entries.end < count && !agreed && slots.steps && text;) {
        entries = range_from(entries.end, step, count);
        job_enter(job, PHASE_COMPUTE);
        memset(slots.steps, 0, (size_t)(step * entry_bytes));
        rc = rc ? rc : trace_own(experiment, found, k, entries, &slots, err);
        /* Only one rank writes each slot, so a sum collects them. */
        job_enter(job, PHASE_REDUCE);
        rc = team_sum(&job->team, rc, (uint64_t *)slots.steps,
                      (int)(range_size(entries) * entry_bytes / word), err);
        agreed = rc != 0;
        job_enter(job, PHASE_WRITE);
        for (int64_t entry = entries.begin; entry < entries.end && job_leads(job) && !rc; entry++) {
            write_text(&slots, entry - entries.begin, text);
            rc = consume(context, found, entry, text, err);
        }
    }
    free(slots.steps);
    free(text);
    return rc;
}
