#include "api/data.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/array.h"
#include "api/status.h"
#include "core/memory.h"

static int create_named(const char *const *names, int64_t count, warpkin_data **data,
                        struct error *err)
{
    warpkin_data *self = *data = allocate(1, sizeof *self, "data", err);
    if (!self || !(self->names = (char **)allocate(count, sizeof *self->names, "data", err)))
        return ERR_RESOURCE;
    for (const char *const *name = names; name < names + count; name++) {
        if (!*name || !**name)
            return fail(err, ERR_USAGE, "the data or one of its files has no name; give one");
        if (!(self->names[self->name_count++] = copy_text(*name, strlen(*name), err)))
            return ERR_RESOURCE;
    }
    return 0;
}

int data_create(const char *name, warpkin_data **data, struct error *err)
{
    return create_named(&name, 1, data, err);
}

int data_hand_over(int rc, warpkin_data *made, warpkin_data **data, const struct error *err)
{
    if (rc)
        warpkin_data_free(made);
    if (data)
        *data = rc ? NULL : made;
    return status_publish(rc, err);
}

int warpkin_data_from_arrays(const char *name, const warpkin_array *arrays, int64_t count,
                             warpkin_data **data)
{
    struct error err;
    warpkin_data *self = NULL;
    int rc = status_need(data, "data", &err);
    rc = rc || count == 0 ? rc : status_need(arrays, "arrays", &err);
    if (!rc && count < 0)
        rc = fail(&err, ERR_USAGE, "the number of arrays is negative; correct it");
    rc = rc ? rc : data_create(name, &self, &err);
    /* The caller's struct may be larger than ours, so its own size leads to the next. */
    for (const char *next = (const char *)arrays; count-- > 0 && !rc; next += arrays->size)
        if ((rc = array_add_samples((const warpkin_array *)next, &self->arrays, &err)))
            error_prefix(&err, "%s", name);
    return data_hand_over(rc, self, data, &err);
}

int warpkin_data_from_files(const char *const *paths, int64_t count, warpkin_data **data)
{
    struct error err;
    warpkin_data *self = NULL;
    int rc = status_need(data, "data", &err);
    if (!rc && (!paths || count < 1 || count > INT_MAX))
        rc = fail(&err, ERR_USAGE, "the list of files is empty or too long; name at least one");
    rc = rc ? rc : create_named(paths, count, &self, &err);
    if (!rc)
        self->is_files = true;
    return data_hand_over(rc, self, data, &err);
}

static int set_list(warpkin_data *data, const warpkin_array *given, bool is_groups)
{
    const char *what = is_groups ? "groups" : "labels";
    struct error err;
    struct labels list = {0};
    int rc = status_need(data, "data", &err);
    rc = rc ? rc : status_need(given, what, &err);
    if (rc)
        return status_publish(rc, &err);
    rc = data->is_files ? fail(&err, ERR_USAGE, "is files, so options say where its %s are", what)
                        : array_read_labels(given, data->arrays.shape.count, what, &list, &err);
    struct labels *own = is_groups ? &data->arrays.groups : &data->arrays.labels;
    labels_free(rc ? &list : own);
    if (rc)
        error_prefix(&err, "%s", *data->names);
    else
        *own = list;
    return status_publish(rc, &err);
}

int warpkin_data_set_labels(warpkin_data *data, const warpkin_array *labels)
{
    return set_list(data, labels, false);
}

int warpkin_data_set_groups(warpkin_data *data, const warpkin_array *groups)
{
    return set_list(data, groups, true);
}

void warpkin_data_keep(warpkin_data *data)
{
    if (data)
        data->is_kept = true;
}

void data_drop_resident(warpkin_data *data)
{
    if (data->resident && data->resident->engine->device_bytes > 0 && data->process != getpid())
        data->resident = NULL;
    resident_drop(&data->resident);
}

void warpkin_data_free(warpkin_data *data)
{
    if (!data)
        return;
    data_drop_resident(data);
    lent_arrays_free(&data->arrays);
    for (int i = 0; i < data->name_count; i++)
        free(data->names[i]);
    free((void *)data->names);
    free(data->sharding.starts);
    free(data);
}
