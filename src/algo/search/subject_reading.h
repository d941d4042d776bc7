/* subject_reading.h - reading and normalising samples of the subject or the decoy subject.
 *
 * To normalise the subject as a whole, the ranks first survey their shares, in ways whose result
 * does not depend on where the shares were cut. */
#ifndef ALGO_SEARCH_SUBJECT_READING_H
#define ALGO_SEARCH_SUBJECT_READING_H
#include "algo/search/state.h"

/* Collective. Sets search->scalings from the first `end` samples of search->loaded_source, then
 * reads and checks the samples `held`. It keeps them in `into`, unless that is NULL. */
int subject_survey(struct search *self, struct range held, int64_t end, struct recording *into,
                   struct error *err);

/* Reads surveyed samples again, normalised. Free the recording's values even on failure. */
int subject_read(struct search *self, struct range samples, struct recording *into,
                 struct error *err);

/* Points *signal at a recording that holds these samples of the rank's part. If the host does not
 * hold that, they are read again into `reread`, which starts zeroed, and whose values the caller
 * frees even on failure. Several threads may call this at once. */
int subject_hold(struct search *self, struct range samples, struct recording *reread,
                 const struct recording **signal, struct error *err);

/* Local; the end of subject_survey. Refuses magnitudes that do not suit the queries or the
 * precision, and warns of their scales. `is_sample` means that only the start was surveyed. */
int subject_check(const struct search *search, bool is_sample, struct error *err);

#endif
