/* paging.h - a scanner for a share that is too large to hold. For each scan it reads the subject
 * again, a page at a time, and hands each page's stretches to the back end. */
#ifndef CMD_SEARCH_PAGING_H
#define CMD_SEARCH_PAGING_H
#include "cmd/search/search.h"

/* Sets *scanner only on success. */
int paging_open(struct search *search, bool is_halved, struct scanner **scanner, struct error *err);

#endif
