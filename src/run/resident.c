#include "run/resident.h"

#include <math.h>
#include <string.h>

#include "kernels/shared_gpu.h"

/* The queries that a source is expected to meet while it stays. */
static const double LASTING_QUERIES = 256;

/* The device, and its way to prune, were chosen for the work of the run that loaded it. A run with
 * this many times more chooses again, and loading takes little of its time. */
static const double MOST_GROWTH = 64;

double resident_lasting_work(double work, int64_t queries)
{
    return work * fmax(1, LASTING_QUERIES / (double)queries);
}

static bool fits(const struct resident *self, const struct context *context, double work)
{
    return self->rank == context->team->rank && self->ranks == context->team->size &&
           self->report.threads == context->resources.threads && work <= MOST_GROWTH * self->work;
}

int resident_resume(struct context *context, struct source *source, bool suits, double work,
                    struct device_opening *opening, struct engine **engine, struct error *err)
{
    const struct resident *self = *source->resident;
    double all_can = self && suits && fits(self, context, work);
    const int rc = team_min(context->team, 0, &all_can, 1, err);
    context->resources.query_groups = max64(context->resources.query_groups, 1);
    source->skips_checksum = false; /* a later run may want it */
    if (rc)
        return rc;
    if (!self || all_can == 0) {
        resident_drop(source->resident);
        return 0;
    }
    cuda_make_current(self->gpu_context);
    *engine = self->engine;
    memset(self->engine->settled, 0, sizeof self->engine->settled);
    device_begin_again(opening, context, engine, &self->report);
    source->checksum = self->checksum;
    source->tiny_series = self->tiny_series;
    source->magnitude = self->magnitude;
    return 0;
}

void resident_publish(struct resident *resident, struct source *source,
                      const struct device_opening *opening, double work)
{
    struct engine *engine = *opening->engine;
    *resident = (struct resident){resident->release,
                                  engine,
                                  opening->report,
                                  engine->device_bytes > 0 ? cuda_current_context() : NULL,
                                  opening->context->team->rank,
                                  opening->context->team->size,
                                  work,
                                  source->checksum,
                                  source->tiny_series,
                                  source->magnitude};
    *source->resident = resident;
}

void resident_drop(struct resident **slot)
{
    struct resident *self = *slot;
    if (!self)
        return;
    void *callers = self->gpu_context ? cuda_current_context() : NULL;
    cuda_make_current(self->gpu_context);
    self->release(self);
    device_close(self->engine);
    cuda_make_current(callers);
    free(self);
    *slot = NULL;
}
