#include "algo/search/subject_reading.h"

#include <limits.h>
#include <stdlib.h>

#include "algo/search/scale_warnings.h"
#include "algo/search/scaling.h"
#include "algo/search/subject_pass.h"
#include "core/memory.h"
#include "core/quantile.h"
#include "run/feeding.h"

enum { CENTRING_SAMPLES = 15, PERCENTILE_SAMPLES = 1 << 14, SCALE_SAMPLES = 1021 };

/* An offset of more than this multiple of the spread would cost a float too many of its digits. */
static const double LARGE_OFFSET = 16;

struct reading {
    struct search *search;
    struct source *source;
    const struct shape *records;
    int64_t total;            /* samples that the statistics are taken from */
    struct scaling *scalings; /* for each channel */
    struct picks picks;
    struct subject_scale scale; /* for warnings */
    double raw_magnitude;       /* the largest absolute sample before normalising */

    /* The pass that surveys this rank's samples, and stores them unless they go in pages. If it
     * `stores_unscaled`, it is made together with the statistics; otherwise it follows them. */
    struct subject_pass survey;
};

static int run_pass(struct reading *self, struct subject_pass pass, struct error *err)
{
    pass.scalings = self->scalings;
    if (self->survey.into && range_size(pass.summed) + range_size(pass.measured) > 0)
        pass.device = self->survey.into->on_device;
    return subject_pass_run(self->search->context, self->source, &pass, err);
}

/* Whether storing the samples before they are normalised would not round them. */
static bool stores_exactly(const struct reading *self)
{
    return self->source->dataset.fits_f32 ||
           self->search->matching.metric.precision == PRECISION_F64;
}

/* The pass to which statistics of the rank's share are to be added. If the samples can be stored
 * now and normalised later, that is the survey itself, so that they are read only once. */
static struct subject_pass pass_for_statistics(struct reading *self)
{
    self->survey.stores_unscaled = !self->survey.into || stores_exactly(self);
    return self->survey.stores_unscaled ? self->survey : (struct subject_pass){0};
}

/* Picks up to `most` evenly spaced samples among the first `among`. Those outside `own` stay 0. */
static int pick(struct reading *self, struct subject_pass pass, int64_t most, int64_t among,
                struct range own, struct error *err)
{
    struct picks *picks = &self->picks;
    picks->among = min64(among, self->total);
    picks->count = min64(most, picks->among);
    picks->values = allocate(self->records->channels * picks->count, sizeof *picks->values,
                             "samples of the subject", err);
    pass.picks = *picks;
    pass.picked = range_overlap(own, (struct range){0, picks->among});
    return picks->values ? run_pass(self, pass, err) : ERR_RESOURCE;
}

static double median_pick(const struct reading *self, int64_t channel)
{
    const struct picks picks = self->picks;
    return nth_least(picks.values + channel * picks.count, picks.count, picks.count / 2);
}

/* Summing differences from a typical sample keeps the digits that a large offset would use up. */
static int centre_on_first_samples(struct reading *self, struct error *err)
{
    int rc = pick(self, (struct subject_pass){0}, CENTRING_SAMPLES, CENTRING_SAMPLES,
                  (struct range){0, self->total}, err);
    for (int64_t c = 0; c < self->records->channels && !rc; c++)
        self->scalings[c].centre = median_pick(self, c);
    return rc;
}

/* Collective. Every rank gets up to `most` evenly spaced samples of the whole subject. */
static int pick_everywhere(struct reading *self, struct subject_pass pass, int64_t most,
                           struct error *err)
{
    struct search *search = self->search;
    const int64_t channels = self->records->channels;
    const int rc = pick(self, pass, min64(most, INT_MAX / channels), self->total,
                        search->allotment.share, err);
    return team_sum_disjoint(context_group(search->context), rc, self->picks.values,
                             (int)(channels * self->picks.count), err);
}

static void add_to_scale(struct reading *self, int64_t channel, double mean, double variance)
{
    const double factor = weights_factor(&self->search->parameters->weights, channel);
    if (channel == 0)
        self->scale = (struct subject_scale){mean, sqrt(variance), 0};
    self->scale.variance += factor * factor * variance;
}

/* Collective. Surveys a subject that is not normalised, and estimates its scale on the way. */
static int survey_and_sample(struct reading *self, struct error *err)
{
    const int rc = pick_everywhere(self, self->survey, SCALE_SAMPLES, err);
    const int64_t count = self->picks.count;
    for (int64_t c = 0; c < self->records->channels && !rc; c++) {
        const double *values = self->picks.values + c * count;
        struct summed_run runs[MOMENT_RUNS] = {{values, count, .centre = values[count / 2]}};
        samples_moments(runs, 1);
        const double mean = runs->sum / (double)count;
        add_to_scale(self, c, runs->centre + mean,
                     fmax(runs->squares / (double)count - mean * mean, 0));
    }
    return rc;
}

static int scale_by_percentiles(struct reading *self, struct error *err)
{
    struct search *search = self->search;
    const struct picks *picks = &self->picks;
    const int rc = pick_everywhere(self, pass_for_statistics(self), PERCENTILE_SAMPLES, err);
    for (int64_t c = 0; c < self->records->channels && !rc; c++)
        self->scalings[c] = scaling_by_percentiles(picks->values + c * picks->count, picks->count,
                                                   search->parameters->percentile);
    return rc;
}

/* Windows are z-normalised from the stored samples. If storing them as floats would round them, a
 * large offset is subtracted first. */
static int remove_offset(struct reading *self, struct error *err)
{
    if (stores_exactly(self))
        return 0;
    int rc = scale_by_percentiles(self, err);
    for (int64_t c = 0; c < self->records->channels && !rc; c++) {
        const double middle = median_pick(self, c);
        self->scalings[c] =
            scaling_of(fabs(middle) * self->scalings[c].factor > LARGE_OFFSET ? middle : 0, 1);
    }
    return rc;
}

static int64_t start_of_block(const struct reading *self, int64_t position)
{
    if (position == self->total)
        return position;
    return position - (position - shape_start(self->records, shape_find(self->records, position))) %
                          PART_ALIGNMENT;
}

static int scale_as_a_whole(struct reading *self, struct error *err)
{
    const int64_t channels = self->records->channels;
    const struct range share = self->search->allotment.share;
    struct subject_pass pass = pass_for_statistics(self);
    pass.summed =
        (struct range){start_of_block(self, share.begin), start_of_block(self, share.end)};
    int rc = centre_on_first_samples(self, err);
    if (!rc && !(pass.sums = allocate(2 * channels, sizeof *pass.sums, "statistics", err)))
        rc = ERR_RESOURCE;
    rc = rc ? rc : run_pass(self, pass, err);
    rc = team_sum(context_group(self->search->context), rc, (uint64_t *)pass.sums,
                  (int)(2 * channels * EXACT_SUM_WORDS), err);
    for (int64_t c = 0; c < channels && !rc; c++) {
        const double mean = exact_sum_value(&pass.sums[2 * c]) / (double)self->total;
        const double squares = exact_sum_value(&pass.sums[2 * c + 1]) / (double)self->total;
        const double variance = fmax(squares - mean * mean, 0);
        self->scalings[c] = scaling_of(self->scalings[c].centre + mean, sqrt(variance));
        add_to_scale(self, c, self->scalings[c].centre, variance);
    }
    free(pass.sums);
    return rc;
}

/* Collective. */
static int choose_scalings(struct reading *self, struct error *err)
{
    const struct search_parameters *parameters = self->search->parameters;
    int rc = 0;
    if (parameters->subject_norm == SUBJECT_NORM_WHOLE)
        rc = scale_as_a_whole(self, err);
    else if (parameters->subject_norm == SUBJECT_NORM_PERCENTILE)
        rc = scale_by_percentiles(self, err);
    else if (self->search->matching.metric.znorm)
        rc = remove_offset(self, err);
    for (int64_t c = 0; c < self->records->channels && !rc; c++)
        self->scalings[c].factor *= weights_factor(&parameters->weights, c);
    return rc;
}

/* Scaling and rounding keep the order of samples, so the extremes stay the extremes. */
static void note_magnitudes(struct reading *self)
{
    for (int64_t c = 0; c < self->records->channels && range_size(self->survey.measured) > 0; c++) {
        const struct extremes raw = self->survey.extremes[c];
        const double scaled = fmax(fabs(scaling_apply(self->scalings[c], raw.least)),
                                   fabs(scaling_apply(self->scalings[c], raw.greatest)));
        self->raw_magnitude = fmax(self->raw_magnitude, extremes_magnitude(raw));
        self->source->magnitude = fmax(self->source->magnitude, scaled);
    }
}

int subject_check(const struct search *search, bool is_sample, struct error *err)
{
    const struct source *source = search->loaded_source;
    const enum precision precision = search->matching.metric.precision;
    /* A dry run's sample can show that values are too large, but not that all are too small. */
    const double raw = fmax(search->survey.raw_magnitude, is_sample ? 1 : 0);
    int rc = search->parameters->subject_norm == SUBJECT_NORM_NONE
                 ? 0
                 : scaling_check_raw(source, raw, err);
    rc = rc ? rc : scaling_check(search, source, err);
    const double largest = fmax(
        source->magnitude, search->matching.metric.znorm ? 0 : search->query_source->magnitude);
    if (!rc && !is_sample && largest > 0 && largest < samples_smallest_safe(precision))
        rc = fail(err, ERR_INPUT,
                  "%s: no value is beyond %.2g, so squared differences would vanish in %s; %s",
                  source->dataset.name, largest, precision_names[precision],
                  precision == PRECISION_F32 ? "use --precision f64" : "rescale it");
    if (!rc)
        scale_warnings_give(search, search->survey.scale);
    return rc;
}

static int create_recording(const struct search *self, struct range samples, struct recording *into,
                            struct error *err)
{
    return recording_create(into, self->matching.metric.precision,
                            source_shape(self->loaded_source)->channels, samples, err);
}

/* For the rank's whole part. Coarse seeds are made from the host's copy. */
static int create_on_device_or_host(struct search *self, struct range samples,
                                    struct recording *into, struct error *err)
{
    const enum precision precision = self->matching.metric.precision;
    const int64_t channels = source_shape(self->loaded_source)->channels;
    const int64_t values = range_size(samples) * channels;
    bool feeds = !search_has_coarse_seeds(self) && !matching_takes_window_pairs(&self->matching) &&
                 feeding_pays(&self->opening, self->loaded_source, values, true);
    const int rc =
        feeds ? feeding_await(&self->opening, (double)values * (double)precision_size(precision),
                              &feeds, err)
              : 0;
    if (rc || !feeds)
        return rc ? rc : create_recording(self, samples, into, err);
    *into = (struct recording){precision, channels, .held = samples};
    return self->engine->backend->open_signal(self->engine, into, err);
}

int subject_read(struct search *self, struct range samples, struct recording *into,
                 struct error *err)
{
    const struct subject_pass pass = {self->scalings, .into = into};
    const int rc = create_recording(self, samples, into, err);
    context_enter(self->context, PHASE_READ);
    return rc ? rc : subject_pass_run(self->context, self->loaded_source, &pass, err);
}

int subject_hold(struct search *self, struct range samples, struct recording *reread,
                 const struct recording **signal, struct error *err)
{
    int rc = 0;
    *signal =
        self->page_samples || self->whole.recording.on_device ? reread : &self->whole.recording;
    if (*signal == reread)
#pragma omp critical(reading)
        rc = subject_read(self, samples, reread, err);
    return rc;
}

int subject_survey(struct search *self, struct range held, int64_t end, struct recording *into,
                   struct error *err)
{
    const struct shape *records = source_shape(self->loaded_source);
    struct reading reading = {self, self->loaded_source, records, end, .scalings = self->scalings};
    struct subject_pass *survey = &reading.survey;
    *survey = (struct subject_pass){
        .measured = held,
        .extremes = allocate(records->channels, sizeof *survey->extremes, "statistics", err),
        .hashed = range_overlap(self->allotment.share, held),
        .into = into};
    int rc = survey->extremes ? 0 : ERR_RESOURCE;
    for (int64_t c = 0; c < records->channels && !rc; c++)
        survey->extremes[c] = NO_EXTREMES;
    rc = rc || !survey->into ? rc : create_on_device_or_host(self, held, survey->into, err);
    rc = rc ? rc : choose_scalings(&reading, err);
    if (!rc && self->parameters->subject_norm == SUBJECT_NORM_NONE && scale_warnings_apply(self))
        rc = survey_and_sample(&reading, err);
    else if (!rc && !survey->stores_unscaled)
        rc = run_pass(&reading, *survey, err);
    else if (!rc && into && into->on_device)
        rc = into->on_device->rescale(into->on_device, self->scalings, err);
    else if (!rc && into)
        recording_rescale(survey->into, self->scalings, search_threads(self));
    if (!rc)
        note_magnitudes(&reading);
    rc = source_combine_surveys(self->context, rc, reading.source, NULL, err);
    rc = team_max(self->context->team, rc, &reading.raw_magnitude, 1, err);
    self->survey = (struct subject_survey){reading.scale, reading.raw_magnitude};
    rc = rc ? rc : subject_check(self, end < shape_start(records, records->count), err);
    free(survey->extremes);
    free(reading.picks.values);
    return rc;
}
