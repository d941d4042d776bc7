/* label_list.h - labels or groups that a result stores beside its numbers. */
#ifndef IO_OUTPUT_LABEL_LIST_H
#define IO_OUTPUT_LABEL_LIST_H
#include "core/labels.h"

enum { MOST_LABEL_LISTS = 4 };

/* Everything is borrowed until the result is committed. */
struct label_list {
    const char *name;
    const struct labels *labels;
    /* A column of the result that holds indices of series. The list then has the label of each
     * row's series. With NULL it has the label of each series. */
    const char *index_column;
    bool is_text; /* even if every label is an integer */
};

#endif
