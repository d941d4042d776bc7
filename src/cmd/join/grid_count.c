/* A checkpoint has two numbers for each point: its pairs as the first plus one, or 0 if those are
 * not counted yet, and its pairs so far as the second. */
#include <stdlib.h>

#include "cmd/checkpoint.h"
#include "cmd/join/gridded.h"
#include "core/memory.h"

static const char FIRSTS[] = "firsts", SECONDS[] = "seconds";

struct counting {
    struct gridded *gridded;
    uint64_t *numbers; /* by index in the hand, as is the next */
    uint64_t *earlier_seconds;
};

static int restore(struct counting *self, struct error *err)
{
    const struct join *join = self->gridded->join;
    const struct crew *crew = &self->gridded->crew;
    const struct grid_side *side = &self->gridded->grid.a;
    int rc = hand_restore(join->job, 0, &join->hands[0], FIRSTS, self->numbers, err);
    rc = hand_restore(join->job, rc, &join->hands[0], SECONDS, self->earlier_seconds, err);
    for (int64_t at = 0; at < side->count && !rc; at++) {
        const uint64_t first = at < self->gridded->owned ? self->numbers[side->indices[at]] : 0;
        crew->is_counted[at] = first > 0;
        crew->counts.as_first[at] = (uint32_t)(first - (first > 0));
        if (at >= self->gridded->owned)
            self->earlier_seconds[side->indices[at]] = 0;
    }
    return rc;
}

enum { AS_FIRST = 1, AS_SECOND = 2, IS_COUNTED = 4 };

static const uint64_t *add_up(const struct counting *self, int rc, unsigned terms)
{
    const struct crew *crew = &self->gridded->crew;
    const struct grid_side *side = &self->gridded->grid.a;
    for (int64_t at = 0; at < side->count && !rc; at++) {
        const uint32_t index = side->indices[at];
        const uint64_t second = self->earlier_seconds[index] + crew->counts.as_second[at];
        self->numbers[index] = (terms & AS_FIRST ? crew->counts.as_first[at] : 0) +
                               (terms & AS_SECOND ? second : 0) +
                               (terms & IS_COUNTED ? crew->is_counted[at] : 0);
    }
    return self->numbers;
}

static int save(void *context, struct error *err)
{
    const struct counting *self = context;
    struct join *join = self->gridded->join;
    const int64_t count = join_input(join, 0)->dataset.shape.count;
    int rc = crew_gather(&self->gridded->crew, err);
    rc = hand_save(join->job, rc, &join->hands[0], count, FIRSTS,
                   add_up(self, rc, AS_FIRST | IS_COUNTED), err);
    return hand_save(join->job, rc, &join->hands[0], count, SECONDS, add_up(self, rc, AS_SECOND),
                     err);
}

static int count_round(void *context, bool *found_work, struct error *err)
{
    struct gridded *gridded = ((struct counting *)context)->gridded;
    struct crew *crew = &gridded->crew;
    job_enter(gridded->join->job, PHASE_COMPUTE);
    const int rc = crew_count(crew, found_work, err);
    if (*found_work)
        experiment_show(&gridded->join->experiment,
                        (double)crew->considered / (double)crew->candidates);
    return rc;
}

int gridded_count(struct gridded *gridded, int rc, struct error *err)
{
    struct join *join = gridded->join;
    struct job *job = join->job;
    const bool lists_degrees = job->options.join.only_counts && job->options.output;
    const int64_t count = job->checkpoint || lists_degrees ? gridded->grid.a.count : 0;
    struct counting self = {gridded, allocate(count, sizeof *self.numbers, "degrees", err),
                            allocate(count, sizeof *self.earlier_seconds, "degrees", err)};
    rc = team_agree(&job->team, rc || (self.numbers && self.earlier_seconds) ? rc : ERR_RESOURCE,
                    err);
    rc = rc || !job->checkpoint ? rc : restore(&self, err);
    job_enter(job, PHASE_COMPUTE);
    rc = rc ? rc : crew_plan(&gridded->crew, gridded->owned, err);
    rc = checkpoint_run(job, rc, count_round, save, &self, err);
    job_enter(job, PHASE_COMPUTE);
    /* While pairs are listed rank 0 saves alone, so it needs the last counts now. */
    if (!rc)
        rc = job->checkpoint && !job->options.join.only_counts ? save(&self, err)
                                                               : crew_gather(&gridded->crew, err);
    if (lists_degrees)
        rc = listing_add_degrees(join, rc, add_up(&self, rc, AS_FIRST | AS_SECOND), err);
    free(self.numbers);
    free(self.earlier_seconds);
    return rc;
}
