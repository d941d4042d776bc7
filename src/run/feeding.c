#include "run/feeding.h"

#include "run/reading_space.h"

/* The values for each thread from which the device is quicker. Stored bytes reach it as fast as
 * prepared ones, and only its kernels' first use must be repaid. Doubles take longer to send, and
 * gain only where the host would still be reading once the GPU had started. */
enum { FEWEST_STORED_VALUES = 1 << 22, FEWEST_DOUBLES = 1 << 25 };

/* A piece of a subject has at most one record, so short records would make too many. */
enum { FEWEST_RECORD_VALUES = 1 << 15 };

bool feeding_pays(const struct device_opening *opening, const struct source *source, int64_t values,
                  bool by_samples)
{
    const struct resources *resources = &opening->context->resources;
    const struct engine *engine = *opening->engine; /* NULL while a GPU starts */
    const struct dataset *dataset = &source->dataset;
    if (resources->preparing == PREPARING_ON_HOST || context_is_dry(opening->context) ||
        values == 0 || (engine && !engine->backend->load_feed) ||
        !dataset_can_feed(dataset, by_samples))
        return false;
    const int64_t fewest = dataset_feeds_as_stored(dataset) ? FEWEST_STORED_VALUES : FEWEST_DOUBLES;
    const int64_t in_record = shape_all_values(&dataset->shape) / dataset->shape.count;
    return resources->preparing == PREPARING_ON_DEVICE || dataset_feeds_from_device(dataset) ||
           (values / resources->threads >= fewest &&
            (!by_samples || in_record >= FEWEST_RECORD_VALUES));
}

int feeding_await(struct device_opening *opening, double bytes, bool *can_feed, struct error *err)
{
    const double margin = 2; /* for the work space */
    struct context *context = opening->context;
    const int rc = device_await(opening, err);
    const struct engine *engine = *opening->engine;
    /* Until the ranks have compared their GPUs, all of the node's may share this one. */
    const int sharers = opening->is_finished ? 1 : context->team->local_size;
    *can_feed =
        !rc && engine->backend->load_feed && margin * bytes * sharers <= engine->device_bytes;
    context_enter(context, PHASE_READ);
    return rc;
}

int source_feed_series(const struct context *context, struct source *source, struct range rows,
                       struct feed *feed, struct error *err)
{
    const int rc = dataset_feed_series(&source->dataset, rows, feed, err);
    feed->threads = reading_space_threads(context, &source->dataset, false);
    return rc;
}

int source_feed_samples(const struct context *context, struct source *source, struct range samples,
                        struct feed *feed, struct error *err)
{
    const int rc = dataset_feed_samples(&source->dataset, samples, feed, err);
    feed->threads = reading_space_threads(context, &source->dataset, true);
    return rc;
}
