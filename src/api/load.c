/* warpkin_load_result. */
#include "api/result.h"
#include "api/status.h"
#include "api/turn.h"
#include "core/memory.h"
#include "io/hdf5/result_loader.h"

static int start_column(void *result, const struct column *column, struct error *err)
{
    return entries_add_column(result, column, err) ? 0 : ERR_RESOURCE;
}

static int add_cell(void *result, const union cell *cell, struct error *err)
{
    const warpkin_result *self = result;
    return entry_append(self->each[self->count - 1], *cell, err);
}

static int start_matrix(void *result, int64_t rows, int64_t columns, bool is_single, void **cells,
                        struct error *err)
{
    const struct entry *matrix =
        entries_add(result, "distances", is_single ? WARPKIN_FLOAT32 : WARPKIN_FLOAT64, 2,
                    (int64_t[]){rows, columns}, err);
    *cells = matrix ? matrix->bytes : NULL;
    return matrix ? 0 : ERR_RESOURCE;
}

static int add_text(void *result, const char *name, const char *text, struct error *err)
{
    return entries_put_text(result, name, text, err);
}

static int load(const char *path, warpkin_result *into, struct error *err)
{
    const struct result_loader loader = {start_column, add_cell, start_matrix, add_text, into};
    int rc = turn_take(&turn_of_files, "files", NULL, NULL, err);
    if (rc)
        return rc;
    rc = result_file_load(path, &loader, err);
    turn_end(&turn_of_files);
    return rc ? rc : entries_finish(into, err);
}

int warpkin_load_result(const char *path, warpkin_result **result)
{
    struct error err;
    warpkin_result *self = NULL;
    int rc = status_need(path, "path", &err);
    rc = rc ? rc : status_need(result, "result", &err);
    if (!rc)
        rc = (self = allocate(1, sizeof *self, "the result", &err)) ? load(path, self, &err)
                                                                    : ERR_RESOURCE;
    return entries_hand_over(rc, self, result, &err);
}
