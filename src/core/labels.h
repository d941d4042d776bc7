/* labels.h - the class of each series in a set.
 *
 * Labels that are the same number, such as 1, 1.0 and 1e+00, are one class with one name. Classes
 * are numbered in order of first appearance. A zeroed struct is an empty list. */
#ifndef CORE_LABELS_H
#define CORE_LABELS_H
#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"
#include "core/text.h"

enum { NO_CLASS = -1 };

struct labels {
    int64_t count, class_count;
    int32_t *classes; /* one for each series */
    char **names;     /* one for each class */

    int64_t capacity, name_capacity;
    uint64_t *slots;    /* a hash table of the classes */
    int64_t slot_count; /* a power of two */
    double *numbers;    /* NULL, or what labels_parse_numbers has found for each class */
    bool is_borrowed;   /* a copy of another list's struct: it frees nothing, and must not grow */
};

/* Adds the next series' label. An empty one is ERR_INPUT. */
int labels_append(struct labels *labels, struct text label, struct error *err);

/* As labels_append, but the text is kept as it is: 007 is not 7. */
int labels_append_name(struct labels *labels, struct text name, struct error *err);

/* Adds a series of a class that `labels` has already. */
int labels_append_class(struct labels *labels, int32_t known, struct error *err);

/* Adds the label of every series in `more`, as it is. */
int labels_append_all(struct labels *labels, const struct labels *more, struct error *err);

/* The class that has this name in `labels`, or NO_CLASS. */
int64_t labels_find(const struct labels *labels, const char *name);
int64_t labels_find_text(const struct labels *labels, struct text name);

/* Brings into the cache what finding up to MOST_PREFETCHED_LABELS `names` will load, so that their
 * cache misses overlap. `labels` must have a class. Each of `classes` is set to a valid class,
 * which nearly always is the name's if it has one. */
enum { MOST_PREFETCHED_LABELS = 32 };
void labels_prefetch(const struct labels *labels, const struct text *names, int count,
                     int64_t *classes);

static inline const char *labels_name_of(const struct labels *labels, int64_t series)
{
    return labels->names[labels->classes[series]];
}

/* Whether a class's name is a 64-bit integer, and which. */
bool label_as_integer(const char *name, int64_t *value);

/* Orders names as strcmp does, but numbers by value, and before all words. */
int label_compare(const char *a, const char *b);

/* The classes in the order of label_compare, and after them each class's place in that order. The
 * caller frees it; NULL means ERR_RESOURCE. */
int64_t *labels_in_order(const struct labels *labels, struct error *err);

/* For a complete list that many runs will use. Sets `numbers`, with NaN for a name that is none. */
int labels_parse_numbers(struct labels *labels, struct error *err);

bool labels_are_integers(const struct labels *labels);

/* How many series each class has. The caller frees it; NULL means ERR_RESOURCE. */
int64_t *labels_class_sizes(const struct labels *labels, struct error *err);

/* The length of the longest class name in bytes, and at least 1. */
size_t labels_longest_name(const struct labels *labels);

void labels_free(struct labels *labels);

#endif
