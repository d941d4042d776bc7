/* scale_warnings.h - warning where the scales of the data make a search's settings give wrong
 * matches, with the options that give right ones. */
#ifndef ALGO_SEARCH_SCALE_WARNINGS_H
#define ALGO_SEARCH_SCALE_WARNINGS_H
#include "algo/search/state.h"

/* Whether a warning can apply to the subject that is being loaded. */
bool scale_warnings_apply(const struct search *search);

void scale_warnings_give(const struct search *search, struct subject_scale subject);

#endif
