/* feed.h - cutting a data set into pieces for a device to prepare.
 *
 * Where one block of a file or of memory holds the samples, a piece is its bytes. Any other format
 * that threads can read at once gives doubles. */
#ifndef IO_FEED_H
#define IO_FEED_H
#include "core/feed.h"
#include "io/dataset.h"

/* Whether there can be a feed of whole series, or with `by_samples` of parts of series. */
bool dataset_can_feed(const struct dataset *dataset, bool by_samples);

/* Whether its pieces are the stored bytes. */
static inline bool dataset_feeds_as_stored(const struct dataset *dataset)
{
    return dataset->reader->block.source || dataset->reader->block.values;
}

/* Whether its pieces are on a GPU already. */
static inline bool dataset_feeds_from_device(const struct dataset *dataset)
{
    return dataset->reader->block.fetch != NULL;
}

/* These two need dataset_can_feed, and leave the feed's threads unset. Samples are numbered as by
 * shape_start. Free the feed's pieces even on failure. Its messages do not name the data set. */
int dataset_feed_series(struct dataset *dataset, struct range rows, struct feed *feed,
                        struct error *err);
int dataset_feed_samples(struct dataset *dataset, struct range samples, struct feed *feed,
                         struct error *err);

#endif
