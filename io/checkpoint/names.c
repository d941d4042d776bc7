#include "io/checkpoint/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/range.h"

/* The part holds each name with its terminator. */
static int restore(struct store *store, const char *part, struct labels *labels, struct error *err)
{
    const int64_t size = store_unread(store, part);
    char *text = allocate(size + 1, 1, "names", err);
    struct text *names = allocate(labels->class_count, sizeof *names, "names", err);
    struct labels renamed = {0};
    int rc = text && names ? store_read(store, part, text, size, err) : ERR_RESOURCE;
    for (int64_t i = 0, at = 0; i < labels->class_count && !rc; i++) {
        errno = 0;
        rc = at < size ? 0 : store_read_failure(store, err);
        names[i] = text_of(text + min64(at, size));
        at += (int64_t)text_size(names[i]) + 1;
    }
    for (int64_t i = 0; i < labels->count && !rc; i++)
        rc = labels_append_name(&renamed, names[labels->classes[i]], err);
    labels_free(rc ? &renamed : labels);
    if (!rc)
        *labels = renamed;
    free(names);
    free(text);
    return rc;
}

int store_keep_names(struct store *store, const char *part, struct labels *labels,
                     struct error *err)
{
    if (store_unread(store, part) > 0)
        return restore(store, part, labels, err);
    int rc = 0;
    for (int64_t i = 0; i < labels->class_count && !rc; i++)
        rc = store_put(store, part, labels->names[i], (int64_t)strlen(labels->names[i]) + 1, err);
    return rc;
}
