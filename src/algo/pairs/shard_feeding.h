/* shard_feeding.h - loading a shard that the device prepares itself; see run/feeding.h. */
#ifndef ALGO_PAIRS_SHARD_FEEDING_H
#define ALGO_PAIRS_SHARD_FEEDING_H
#include "algo/pairs/shard.h"
#include "run/feeding.h"

/* Local. Surveys and loads the whole shard, and sets its `is_fed`. That stays false if the device
 * cannot, or if any sample needs a message or a warning: the host must then read the shard. */
int shard_feed(struct shard *self, struct device_opening *opening, struct error *err);

#endif
