/* feeding.h - whether a GPU prepares a rank's samples itself.
 *
 * The host's threads prepare a small shard while the GPU starts, at no cost in time. A large one
 * would keep the GPU waiting, so it goes there as it is stored, and the host keeps no copy. Both
 * ways give the same bits. */
#ifndef RUN_FEEDING_H
#define RUN_FEEDING_H
#include "io/feed.h"
#include "run/device.h"
#include "run/source.h"

/* Local, once the device has begun to open. Whether `values` of the source should go to the device
 * as whole series, or with `by_samples` in parts of series. */
bool feeding_pays(const struct device_opening *opening, const struct source *source, int64_t values,
                  bool by_samples);

/* Local. Waits for the device, and says whether it can prepare samples that take `bytes` there. */
int feeding_await(struct device_opening *opening, double bytes, bool *can_feed, struct error *err);

/* Local. These two need feeding_pays. Free the feed's pieces even on failure. */
int source_feed_series(const struct context *context, struct source *source, struct range rows,
                       struct feed *feed, struct error *err);
int source_feed_samples(const struct context *context, struct source *source, struct range samples,
                        struct feed *feed, struct error *err);

#endif
