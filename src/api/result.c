#include "api/result.h"

#include <stdlib.h>
#include <string.h>

#include "api/array.h"
#include "api/status.h"
#include "core/memory.h"
#include "mpi/collectives.h"

static const char WHAT[] = "the result";

static struct entry *add_entry(warpkin_result *self, const char *name, warpkin_array array,
                               int64_t size, struct error *err)
{
    struct entry **each = (struct entry **)grow((void *)self->each, &self->capacity,
                                                self->count + 1, sizeof(struct entry *), WHAT, err);
    if (!each)
        return NULL;
    self->each = each;
    struct entry *entry = allocate(1, sizeof *entry, WHAT, err);
    if (!entry)
        return NULL;
    each[self->count++] = entry;
    *entry = (struct entry){copy_text(name, strlen(name), err), array, allocate(size, 1, WHAT, err),
                            size, .capacity = size};
    return entry->name && entry->bytes ? entry : NULL;
}

struct entry *entries_add(warpkin_result *self, const char *name, enum warpkin_type type, int axes,
                          const int64_t *shape, struct error *err)
{
    warpkin_array array = {sizeof array, .type = (int32_t)type, .axes = axes};
    memcpy(array.shape, shape, (size_t)axes * sizeof *shape);
    const int64_t size = array_set_strides(&array) ? array.strides[0] * shape[0] : INT64_MAX;
    return add_entry(self, name, array, size, err);
}

struct entry *entries_add_column(warpkin_result *self, const struct column *column,
                                 struct error *err)
{
    const enum warpkin_type type = column->type == COLUMN_INTEGER ? WARPKIN_INT64
                                   : column->type == COLUMN_REAL  ? WARPKIN_FLOAT64
                                                                  : WARPKIN_TEXT;
    return entries_add(self, column->name, type, 1, &(int64_t){0}, err);
}

static int append_bytes(struct entry *entry, const void *more, size_t size, struct error *err)
{
    char *bytes = grow(entry->bytes, &entry->capacity, entry->size + (int64_t)size, 1, WHAT, err);
    if (!bytes)
        return ERR_RESOURCE;
    entry->bytes = bytes;
    memcpy(bytes + entry->size, more, size);
    entry->size += (int64_t)size;
    return 0;
}

int entry_append(struct entry *column, union cell cell, struct error *err)
{
    column->array.shape[0]++;
    return column->array.type == WARPKIN_TEXT
               ? append_bytes(column, cell.text, strlen(cell.text) + 1, err)
               : append_bytes(column, &cell, sizeof cell.integer, err);
}

int entries_add_labels(warpkin_result *self, const char *name, const struct labels *labels,
                       struct error *err)
{
    struct entry *column =
        entries_add_column(self, &(struct column){name, .type = COLUMN_TEXT}, err);
    int rc = column ? 0 : ERR_RESOURCE;
    for (int64_t i = 0; i < labels->count && !rc; i++)
        rc = entry_append(column, (union cell){.text = labels_name_of(labels, i)}, err);
    return rc;
}

/* Among the texts or among the arrays, the one of that name, or with a NULL name of that index. */
static struct entry *find(const warpkin_result *self, bool is_text, const char *name, int64_t index)
{
    for (int64_t i = 0; self && i < self->count; i++) {
        struct entry *entry = self->each[i];
        if ((entry->array.axes == 0) == is_text &&
            (name ? strcmp(entry->name, name) == 0 : index-- == 0))
            return entry;
    }
    return NULL;
}

static void free_entry(struct entry *entry)
{
    free(entry->name);
    free(entry->bytes);
    free((void *)entry->texts);
    free(entry);
}

void entries_drop(warpkin_result *self, const char *name)
{
    struct entry *dropped = find(self, false, name, 0);
    if (!dropped)
        return;
    int64_t kept = 0;
    for (int64_t i = 0; i < self->count; i++)
        if (self->each[i] != dropped)
            self->each[kept++] = self->each[i];
    self->count = kept;
    free_entry(dropped);
}

int entries_put_text(warpkin_result *self, const char *name, const char *text, struct error *err)
{
    struct entry *entry = find(self, true, name, 0);
    if (!entry && !(entry = add_entry(self, name, (warpkin_array){0}, 0, err)))
        return ERR_RESOURCE;
    entry->size = 0;
    return append_bytes(entry, text, strlen(text) + 1, err);
}

static int share_entry(warpkin_result *self, struct team *team, int64_t index, struct error *err)
{
    struct entry *entry = team->rank == 0 ? self->each[index] : NULL;
    struct {
        warpkin_array array;
        int64_t size, name_size;
    } head = {0};
    if (entry) {
        head.array = entry->array;
        head.size = entry->size;
        head.name_size = (int64_t)strlen(entry->name) + 1;
    }
    int rc = team_broadcast(team, 0, &head, sizeof head, err);
    if (rc)
        return rc;
    if (!entry) {
        if (!(entry = add_entry(self, "", head.array, head.size, err)))
            return ERR_RESOURCE;
        free(entry->name);
        if (!(entry->name = allocate(head.name_size, 1, WHAT, err)))
            return ERR_RESOURCE;
    }
    rc = team_broadcast(team, 0, entry->name, head.name_size, err);
    return team_broadcast(team, rc, entry->bytes, head.size, err);
}

int entries_share(warpkin_result *self, struct team *team, int rc, struct error *err)
{
    if (rc || team->size == 1)
        return rc;
    int64_t count = self->count;
    rc = team_broadcast(team, 0, &count, sizeof count, err);
    for (int64_t i = 0; i < count && !rc; i++)
        rc = share_entry(self, team, i, err);
    return rc;
}

int entries_finish(warpkin_result *self, struct error *err)
{
    for (int64_t i = 0; i < self->count; i++) {
        struct entry *entry = self->each[i];
        warpkin_array *array = &entry->array;
        array->values = entry->bytes;
        if (array->axes == 0 || array->type != WARPKIN_TEXT)
            continue;
        entry->texts = (const char **)allocate(array->shape[0], sizeof *entry->texts, WHAT, err);
        if (!entry->texts)
            return ERR_RESOURCE;
        array->values = (const void *)entry->texts;
        const char *text = entry->bytes;
        for (int64_t row = 0; row < array->shape[0]; row++, text += strlen(text) + 1)
            entry->texts[row] = text;
    }
    return 0;
}

int entries_hand_over(int rc, warpkin_result *made, warpkin_result **result,
                      const struct error *err)
{
    if (rc)
        warpkin_result_free(made);
    if (result)
        *result = rc ? NULL : made;
    return status_publish(rc, err);
}

const char *warpkin_result_array_name(const warpkin_result *result, int64_t index)
{
    const struct entry *entry = find(result, false, NULL, index);
    return entry ? entry->name : NULL;
}

const char *warpkin_result_text_name(const warpkin_result *result, int64_t index)
{
    const struct entry *entry = find(result, true, NULL, index);
    return entry ? entry->name : NULL;
}

const warpkin_array *warpkin_result_array(const warpkin_result *result, const char *name)
{
    const struct entry *entry = name ? find(result, false, name, 0) : NULL;
    return entry ? &entry->array : NULL;
}

const char *warpkin_result_text(const warpkin_result *result, const char *name)
{
    const struct entry *entry = name ? find(result, true, name, 0) : NULL;
    return entry ? entry->bytes : NULL;
}

void warpkin_result_free(warpkin_result *result)
{
    if (!result)
        return;
    for (int64_t i = 0; i < result->count; i++)
        free_entry(result->each[i]);
    free((void *)result->each);
    free(result);
}
