#include "algo/pairs/shard_feeding.h"

#include <stdlib.h>

#include "core/samples.h"

/* Reads a few series, spread evenly over the shard. */
static int read_sample(struct shard *self, struct error *err)
{
    enum { FEWEST = 8, MOST = 256, USUAL_VALUES = 1 << 20 };
    const struct shape *shape = source_shape(self->source);
    const int64_t all = range_size(self->ids);
    const int64_t count =
        min64(clamp64(USUAL_VALUES / (shape->channels * shape->max_length), FEWEST, MOST), all);
    int rc = series_set_create(&self->sample, shape, (struct range){0, count},
                               self->preparation.metric->precision, err);
    for (int64_t i = 0; i < count && !rc; i++) {
        const int64_t id = self->ids.begin + fraction_of(all, i, count);
        struct series_set shifted = self->sample;
        shifted.first_id = id - i;
        rc = source_read_into(self->context, self->source, (struct range){id, id + 1},
                              &self->preparation, &shifted, err);
    }
    return rc;
}

static int feed_device(struct shard *self, struct error *err)
{
    const struct metric *metric = self->preparation.metric;
    struct source *source = self->source;
    struct feed feed = {0};
    struct feed_survey survey = {0};
    self->loaded =
        (struct series_set){*source_shape(source), self->ids.begin, .precision = metric->precision};
    self->loaded.shape.count = range_size(self->ids);
    int rc = source_feed_series(self->context, source, self->ids, &feed, err);
    rc = rc ? rc
            : self->engine->backend->load_feed(self->engine, shard_lasting(self, &self->loaded),
                                               shard_lasting(self, &self->sample), &feed, metric,
                                               &survey, err);
    free(feed.pieces);
    self->is_fed =
        !rc && survey.least >= samples_smallest_safe(metric->precision) &&
        survey.largest <= samples_largest_safe(metric->precision, self->preparation.terms);
    if (self->is_fed) {
        source->checksum += source->skips_checksum ? 0 : survey.checksum;
        source->magnitude = fmax(source->magnitude, survey.largest);
    }
    return rc;
}

int shard_feed(struct shard *self, struct device_opening *opening, struct error *err)
{
    bool can_feed = false;
    const struct shape *shape = source_shape(self->source);
    const struct demand demand = shard_demand(
        shape, self->preparation.metric, range_size(self->ids), shape_values(shape, self->ids), 0);
    int rc = read_sample(self, err);
    rc = rc ? rc
            : feeding_await(opening, (double)demand.values * demand.device_per_value, &can_feed,
                            err);
    rc = rc || !can_feed ? rc : feed_device(self, err);
    /* The host's reading will name the first fault, whichever was met here. */
    return rc == ERR_INPUT ? 0 : rc;
}
