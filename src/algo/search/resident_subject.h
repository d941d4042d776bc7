/* resident_subject.h - keeping a rank's part of the subject on its back end; see run/resident.h. */
#ifndef ALGO_SEARCH_RESIDENT_SUBJECT_H
#define ALGO_SEARCH_RESIDENT_SUBJECT_H
#include "algo/search/state.h"

/* Collective, for a subject with a slot. Takes up what an earlier search left there and begins the
 * opening, or else prepares to leave this one's. */
int resident_subject_resume(struct search *search, double work, struct error *err);

/* Local, once the scanners are open. A subject in pages does not stay. */
void resident_subject_publish(struct search *search, double work);

#endif
