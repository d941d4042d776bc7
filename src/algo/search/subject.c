#include "algo/search/subject.h"

#include <stdlib.h>

#include "algo/search/paging.h"
#include "algo/search/query_batch.h"
#include "algo/search/scaling.h"
#include "algo/search/search_space.h"
#include "algo/search/subject_reading.h"
#include "core/memory.h"
#include "run/budget.h"

/* A rough speed of reading pages, by which time slices are sized at first. */
static const double VALUES_READ_IN_A_SECOND = 1e8;

static struct demand subject_demand(const struct search *self, int64_t samples)
{
    enum { FEWEST_LENGTHS = 128 }; /* query lengths: several tiles, each with the longest halo */
    const struct shape *queries = &self->queries.shape;
    const double size = (double)precision_size(self->matching.metric.precision);
    const double stored = size * (search_has_coarse_seeds(self) ? 1.5 : 1);
    return (struct demand){.values = samples * queries->channels,
                           .fewest_values =
                               FEWEST_LENGTHS * queries->max_length * queries->channels,
                           .host_per_value = stored + size / 2,
                           .bare_per_value = stored,
                           .device_per_value = stored,
                           .host_besides = size * (double)shape_all_values(queries),
                           .remedy = ""};
}

/* Opens the scanner on `lasting`, a copy that outlives the search, unless that is NULL. */
static int open_lasting(const struct search *self, struct loaded_samples *own,
                        struct loaded_samples *lasting, struct error *err)
{
    if (!lasting)
        return loaded_open(self, own, err);
    *lasting = *own;
    const int rc = loaded_open(self, lasting, err);
    *own = *lasting;
    return rc;
}

static int open_scanners(struct search *self, struct error *err)
{
    if (self->page_samples) {
        const int rc = paging_open(self, false, &self->whole.scanner, err);
        return rc || !search_has_coarse_seeds(self)
                   ? rc
                   : paging_open(self, true, &self->halved.scanner, err);
    }
    struct resident_subject *resident = self->resident;
    int rc = open_lasting(self, &self->whole, resident ? &resident->whole : NULL, err);
    if (rc || !search_has_coarse_seeds(self))
        return rc;
    rc = recording_halve(&self->whole.recording, self->allotment.records, search_threads(self),
                         &self->halved.recording, err);
    return rc ? rc : open_lasting(self, &self->halved, resident ? &resident->halved : NULL, err);
}

/* What each query costs every rank of its group, whatever the rank's share, as a number of values
 * that take as long to receive. That is its tables of tiles, its sample of their costs in a search
 * by significance, and about one tile of scanning, for the halo and for rounding to whole tiles. */
static double query_overhead(const struct search *self)
{
    enum { TABLES = 1024, SAMPLE = FULL_SAMPLE * sizeof(double) / sizeof(float) };
    const double work_per_value = 16e3; /* of a GPU, beside a network of 5 GB a second */
    const int64_t length = (int64_t)shape_mean_length(&self->queries.shape);
    return TABLES + (search_tests_significance(self->parameters) ? SAMPLE : 0) +
           (double)(TILE_LENGTHS * length) * search_position_work(self, length) / work_per_value;
}

int subject_divide(struct search *self, struct error *err)
{
    const struct shape *records = self->allotment.records, *queries = &self->queries.shape;
    const double values = (double)shape_all_values(queries);
    const struct grid_sizes sizes = {
        subject_demand(self, shape_start(records, records->count)), queries->count,
        .query_values =
            search_passes(self) * (values + query_overhead(self) * (double)queries->count)};
    int rc = rank_grid_needs_memory(self->context, &sizes) ? device_finish(&self->opening, err) : 0;
    rc = rc ? rc : rank_grid_open(self->context, self->engine, &sizes, err);
    const struct partition partition = self->context->partition;
    self->allotment.share = allotment_share(records, partition.shard, partition.shards);
    search_space_declare(self); /* again, since query groups may have enlarged the share */
    return rc;
}

int subject_plan(struct search *self, struct error *err)
{
    const int64_t held = range_size(subject_held(self)), channels = self->queries.shape.channels;
    const struct demand demand = subject_demand(self, held);
    struct budget budget = {0};
    int rc = budget_plan(self->context, self->engine, &demand, &budget, err);
    if (rc)
        return rc;
    const bool is_whole = budget.values >= demand.values || search_is_resident(self);
    self->page_samples = is_whole ? 0 : budget.values / channels;
    if (self->page_samples)
        self->reading_work =
            (double)channels * self->engine->work_per_second / VALUES_READ_IN_A_SECOND;
    rc = team_max(self->context->team, 0, &self->reading_work, 1, err);
    const int64_t pages = self->page_samples ? ceil_div(held, self->page_samples) : 1;
    return rc ? rc : budget_record(self->context, budget, pages, err);
}

/* Collective. Reads the samples `held`, normalised by the source's first `end`. */
static int survey(struct search *self, struct source *source, struct range held, int64_t end,
                  bool holds_all, struct error *err)
{
    const int64_t channels = source_shape(source)->channels;
    context_enter(self->context, PHASE_READ);
    subject_unload(self);
    self->loaded_source = source;
    if (!(self->scalings = allocate(channels, sizeof *self->scalings, "statistics", err)))
        return ERR_RESOURCE;
    for (int64_t c = 0; c < channels; c++)
        self->scalings[c] = scaling_of(0, 1);
    return subject_survey(self, held, end, holds_all ? &self->whole.recording : NULL, err);
}

static int survey_whole(struct search *self, struct source *source, bool holds_all,
                        struct error *err)
{
    const struct shape *records = source_shape(source);
    return survey(self, source, subject_held(self), shape_start(records, records->count), holds_all,
                  err);
}

int subject_read_first(struct search *self, struct source *source, struct error *err)
{
    if (search_is_resident(self))
        return subject_check(self, false, err);
    const struct demand demand = subject_demand(self, range_size(subject_held(self)));
    bool holds_all = false;
    const int rc = device_plan_reading(&self->opening, &demand, &holds_all, err);
    return rc ? rc : survey_whole(self, source, holds_all, err);
}

int subject_open_scanners(struct search *self, struct error *err)
{
    context_enter(self->context, PHASE_LOAD);
    if (self->page_samples) /* the GPU may have less room than the host had */
        loaded_close(&self->whole);
    self->context->has_fed_device = self->whole.recording.on_device != NULL;
    return team_agree(self->context->team, search_is_resident(self) ? 0 : open_scanners(self, err),
                      err);
}

int subject_load(struct search *self, struct source *source, struct error *err)
{
    const int rc = survey_whole(self, source, !self->page_samples, err);
    return rc ? rc : subject_open_scanners(self, err);
}

int subject_load_start(struct search *self, int64_t samples, struct error *err)
{
    self->allotment.share = (struct range){0, samples};
    self->page_samples = 0;
    self->reading_work = 0;
    const int rc = survey(self, self->subject, self->allotment.share, samples, true, err);
    return rc ? rc : subject_open_scanners(self, err);
}

void subject_unload(struct search *self)
{
    self->figures->windows_measured += self->whole.scanner ? self->whole.scanner->measured : 0;
    if (search_is_resident(self))
        return;
    loaded_close(&self->whole);
    loaded_close(&self->halved);
    free(self->scalings);
    self->scalings = NULL;
}
