#include "algo/search/subject_pass.h"

#include <stdlib.h>

#include "core/memory.h"
#include "run/feeding.h"

struct running {
    const struct subject_pass *pass;
    const struct shape *records;
    struct range hashed, stored;
    struct channel_tally *tallies; /* [thread][channel] */
};

/* The samples of a part that lie in some range. */
struct slice {
    int64_t first, count; /* `first` counts through all records */
    const double *values; /* of channel 0 */
};

static struct slice slice_of(const struct running *self, const struct part *part,
                             struct range samples)
{
    const int64_t first = shape_start(self->records, part->series) + part->time.begin;
    const struct range own =
        range_overlap((struct range){first, first + range_size(part->time)}, samples);
    return (struct slice){own.begin, range_size(own),
                          part->values + (range_size(own) ? own.begin - first : 0)};
}

static void add_moments(const struct running *self, const struct part *part,
                        struct channel_tally *tallies)
{
    const struct slice slice = slice_of(self, part, self->pass->summed);
    const int64_t blocks = ceil_div(slice.count, PART_ALIGNMENT);
    const int64_t total = blocks * self->records->channels;
    for (int64_t first = 0; first < total; first += MOMENT_RUNS) {
        const int count = (int)min64(MOMENT_RUNS, total - first);
        struct summed_run runs[MOMENT_RUNS];
        for (int r = 0; r < count; r++) {
            const int64_t c = (first + r) / blocks, at = (first + r) % blocks * PART_ALIGNMENT;
            runs[r] = (struct summed_run){slice.values + c * part->stride + at,
                                          min64(PART_ALIGNMENT, slice.count - at),
                                          .centre = self->pass->scalings[c].centre};
        }
        samples_moments(runs, count);
        for (int r = 0; r < count; r++)
            channel_tally_add(&tallies[(first + r) / blocks], runs[r].sum, runs[r].squares);
    }
}

static void pick_from(const struct running *self, const struct part *part)
{
    const struct slice slice = slice_of(self, part, self->pass->picked);
    const struct picks picks = self->pass->picks;
    if (slice.count == 0)
        return;
    /* This starts at a pick that is not after the slice's first, however the quotient is rounded.
     */
    const double before = (double)slice.first / (double)picks.among * (double)picks.count;
    for (int64_t i = max64((int64_t)before - 1, 0); i < picks.count; i++) {
        const int64_t at = spaced_evenly(i, picks.count, picks.among) - slice.first;
        if (at >= slice.count)
            break;
        for (int64_t c = 0; c < self->records->channels && at >= 0; c++)
            picks.values[c * picks.count + i] = slice.values[c * part->stride + at];
    }
}

static int take_part(void *state, const struct part *part, struct error *err)
{
    (void)err;
    const struct running *self = state;
    const struct subject_pass *pass = self->pass;
    struct channel_tally *tallies = self->tallies + part->thread * self->records->channels;
    const struct slice measured = slice_of(self, part, pass->measured),
                       hashed = slice_of(self, part, self->hashed),
                       stored = slice_of(self, part, self->stored);
    const int64_t start = shape_start(self->records, part->series),
                  length = shape_length(self->records, part->series);
    add_moments(self, part, tallies);
    pick_from(self, part);
    for (int64_t c = 0; c < self->records->channels; c++) {
        const int64_t offset = c * part->stride;
        tallies[c].extremes = extremes_join(
            tallies[c].extremes, samples_extremes(measured.values + offset, measured.count));
        if (hashed.count > 0)
            tallies[c].checksum +=
                samples_checksum_part(hashed.values + offset, hashed.count, part->series,
                                      c * length + hashed.first - start);
        if (stored.count > 0)
            samples_store(stored.values + offset, stored.count,
                          pass->stores_unscaled ? NO_SCALING : pass->scalings[c],
                          pass->into->precision, recording_at(pass->into, c, stored.first));
    }
    return 0;
}

/* The least range that holds all of these that are not empty. */
static struct range hull(const struct range *ranges, int count)
{
    struct range all = {0};
    for (const struct range *one = ranges; one < ranges + count; one++)
        if (range_size(*one) > 0)
            all = range_size(all) > 0
                      ? (struct range){min64(all.begin, one->begin), max64(all.end, one->end)}
                      : *one;
    return all;
}

static void add_tally(const struct subject_pass *pass, int64_t channel,
                      const struct channel_tally *tally)
{
    if (pass->extremes)
        pass->extremes[channel] = extremes_join(pass->extremes[channel], tally->extremes);
    for (int i = 0; pass->sums && i < COUNT_OF(tally->sums); i++)
        for (int word = 0; word < EXACT_SUM_WORDS; word++)
            pass->sums[2 * channel + i].words[word] += tally->sums[i].words[word];
}

/* Visits single samples, which is quicker than a pass for so few. */
static int pick_apart(const struct context *context, struct source *source,
                      const struct running *self, struct error *err)
{
    const struct picks *picks = &self->pass->picks;
    const struct subject_pass picking = {.picked = self->pass->picked, .picks = *picks};
    struct running apart = {&picking, self->records, .tallies = self->tallies};
    int rc = 0;
    for (int64_t i = 0; i < picks->count && !rc; i++) {
        const int64_t at = spaced_evenly(i, picks->count, picks->among);
        if (range_holds(picking.picked, at))
            rc = source_visit_samples(context, source, (struct range){at, at + 1}, take_part,
                                      &apart, err);
    }
    return rc;
}

static int run_on_device(const struct context *context, struct source *source,
                         const struct running *self, struct range samples, struct error *err)
{
    const struct subject_pass *pass = self->pass;
    const struct signal_work work = {pass->scalings, pass->summed, pass->measured,
                                     self->hashed,   self->stored, pass->stores_unscaled};
    struct feed feed = {0};
    int rc = source_feed_samples(context, source, samples, &feed, err);
    rc = rc ? rc : pass->device->take(pass->device, &feed, &work, self->tallies, err);
    free(feed.pieces);
    if (rc != ERR_INPUT)
        return rc ? rc : pick_apart(context, source, self, err);
    /* The host names the first fault. It finds none only if the file has changed meanwhile. */
    struct running checking = {&(struct subject_pass){0}, self->records, .tallies = self->tallies};
    error_prefix(err, "%s", source->dataset.name);
    rc = source_visit_samples(context, source, samples, take_part, &checking, err);
    return rc ? rc : ERR_INPUT;
}

int subject_pass_run(const struct context *context, struct source *source,
                     const struct subject_pass *pass, struct error *err)
{
    const struct shape *records = source_shape(source);
    const struct range none = {0};
    const int64_t count = context->resources.threads * records->channels;
    struct running self = {pass, records, source->skips_checksum ? none : pass->hashed,
                           pass->into ? pass->into->held : none,
                           allocate(count, sizeof *self.tallies, "statistics", err)};
    if (!self.tallies)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < count; i++)
        self.tallies[i].extremes = NO_EXTREMES;
    const struct range ranges[] = {pass->summed, pass->picked, pass->measured, pass->hashed,
                                   self.stored};
    const struct range samples = hull(ranges, COUNT_OF(ranges));
    const int rc = pass->device
                       ? run_on_device(context, source, &self, samples, err)
                       : source_visit_samples(context, source, samples, take_part, &self, err);
    for (int64_t i = 0; i < count; i++) {
        source->checksum += self.tallies[i].checksum;
        add_tally(pass, i % records->channels, &self.tallies[i]);
    }
    free(self.tallies);
    return rc;
}
