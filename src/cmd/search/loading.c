/* Hands the engine a rank's part of the subject: whole if it fits, and else in pages. */
#include <stdlib.h>

#include "cmd/search/paging.h"
#include "cmd/search/scaling.h"
#include "core/memory.h"

static const double VALUES_READ_IN_A_SECOND = 1e8;

static bool halves(const struct search *self)
{
    return self->request->method == METHOD_SEEDED && self->request->seeds == SEEDS_COARSE;
}

struct demand subject_demand(const struct search *self, int64_t samples)
{
    enum { FEWEST_LENGTHS = 128 }; /* several tiles, each with the longest halo */
    const struct shape *queries = &self->queries.shape;
    const double size = (double)precision_size(self->matching.metric.precision);
    const double stored = size * (halves(self) ? 1.5 : 1);
    return (struct demand){samples * queries->channels,
                           FEWEST_LENGTHS * queries->max_length * queries->channels,
                           stored + size / 2,
                           stored,
                           size * (double)shape_values(queries, (struct range){0, queries->count}),
                           ""};
}

int loaded_open(const struct search *self, struct loaded *loaded, struct error *err)
{
    return self->engine->backend->open_scanner(self->engine, &loaded->recording, &self->matching,
                                               &loaded->scanner, err);
}

void loaded_close(struct loaded *loaded)
{
    scanner_close(loaded->scanner);
    free(loaded->recording.values);
    *loaded = (struct loaded){0};
}

int subject_choose(struct search *self, struct input *subject, struct error *err)
{
    const int64_t channels = subject->dataset.shape.channels;
    subject_unload(self);
    self->source = subject;
    self->scalings = allocate(channels, sizeof *self->scalings, "statistics", err);
    for (int64_t c = 0; c < channels && self->scalings; c++)
        self->scalings[c] = scaling_of(0, 1);
    return self->scalings ? 0 : ERR_RESOURCE;
}

int subject_open_scanners(struct search *self, struct error *err)
{
    if (self->page_samples) {
        const int rc = paging_open(self, false, &self->whole.scanner, err);
        return rc || !halves(self) ? rc : paging_open(self, true, &self->halved.scanner, err);
    }
    int rc = loaded_open(self, &self->whole, err);
    if (rc || !halves(self))
        return rc;
    rc = recording_halve(&self->whole.recording, self->allotment.records, &self->halved.recording,
                         err);
    return rc ? rc : loaded_open(self, &self->halved, err);
}

int subject_plan(struct search *self, int rc, struct error *err)
{
    const int64_t held =
        range_size(allotment_held(&self->allotment, self->queries.shape.max_length));
    const struct demand demand = subject_demand(self, held);
    struct budget budget = {0};
    rc = rc ? rc : budget_plan(self->job, self->engine, &demand, &budget, err);
    self->page_samples =
        budget.values < demand.values ? budget.values / self->queries.shape.channels : 0;
    if (self->page_samples)
        self->reading_work = (double)self->queries.shape.channels * self->engine->work_per_second /
                             VALUES_READ_IN_A_SECOND;
    rc = team_max(&self->job->team, rc, &self->reading_work, 1, err);
    return budget_report(self->job, rc, self->page_samples ? ceil_div(held, self->page_samples) : 1,
                         err);
}

int subject_load(struct search *self, int rc, struct input *subject, struct error *err)
{
    const struct shape *records = &subject->dataset.shape;
    job_enter(self->job, PHASE_READ);
    rc = team_agree(&self->job->team, rc ? rc : subject_choose(self, subject, err), err);
    rc = rc ? rc
            : subject_survey(self, allotment_held(&self->allotment, self->queries.shape.max_length),
                             shape_start(records, records->count), err);
    job_enter(self->job, PHASE_LOAD);
    return team_agree(&self->job->team, rc ? rc : subject_open_scanners(self, err), err);
}

void subject_unload(struct search *self)
{
    self->measured += self->whole.scanner ? self->whole.scanner->measured : 0;
    loaded_close(&self->whole);
    loaded_close(&self->halved);
    free(self->scalings);
    self->scalings = NULL;
}
