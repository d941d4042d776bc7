#include "run/inner_runs.h"

#include "core/text.h"
#include "run/checkpoint.h"
#include "run/forecast.h"

/* Beyond this many different warnings, one may be given again. */
enum { REMEMBERED_WARNINGS = 64 };

struct runs {
    struct hooks outer;
    int64_t index, count;
    bool has_reported_devices;
    uint64_t warnings[REMEMBERED_WARNINGS]; /* their hashes */
    int warning_count;
};

static void warn_once(void *state, const char *message)
{
    struct runs *self = state;
    const uint64_t hash = text_hash(text_of(message));
    for (int i = 0; i < self->warning_count; i++)
        if (self->warnings[i] == hash)
            return;
    if (self->warning_count < REMEMBERED_WARNINGS)
        self->warnings[self->warning_count++] = hash;
    if (self->outer.warn)
        self->outer.warn(self->outer.state, message);
}

static void show_progress(void *state, double done)
{
    const struct runs *self = state;
    if (self->outer.progress)
        self->outer.progress(self->outer.state, ((double)self->index + done) / (double)self->count);
}

static void report_devices_once(void *state, const struct device_report *each_rank)
{
    struct runs *self = state;
    if (self->outer.devices_opened && !self->has_reported_devices)
        self->outer.devices_opened(self->outer.state, each_rank);
    self->has_reported_devices = true;
}

static bool should_stop(void *state)
{
    const struct runs *self = state;
    return self->outer.should_stop && self->outer.should_stop(self->outer.state);
}

int inner_runs(struct context *context, int64_t count, inner_run *run, void *state,
               struct error *err)
{
    struct runs self = {context->hooks, .count = count};
    struct forecast *forecast = context->forecast;
    int rc = checkpoint_track_shared(context, &self.index, sizeof self.index, err);
    context->hooks =
        (struct hooks){warn_once, show_progress, report_devices_once, should_stop, &self};
    for (; self.index < (forecast ? 1 : count) && !rc; self.index++) {
        checkpoint_begin_inner(context);
        rc = run(state, self.index, err);
        checkpoint_end_inner(context);
    }
    context->hooks = self.outer;
    if (forecast) {
        forecast->read *= (double)count;
        forecast->compute *= (double)count;
        forecast->write *= (double)count;
    }
    return rc;
}
