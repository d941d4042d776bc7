#include "io/output/result.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/text.h"
#include "io/disk.h"

bool path_is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0;
}

bool path_is_hdf5(const char *path)
{
    return text_ends_with(text_of(path), ".h5") || text_ends_with(text_of(path), ".hdf5");
}

bool path_is_paf(const char *path)
{
    return text_ends_with(text_of(path), ".paf");
}

bool result_path_is_valid(const char *path)
{
    return path_is_standard_output(path) || text_ends_with(text_of(path), ".csv") ||
           path_is_hdf5(path);
}

const char *result_name(const struct result *result)
{
    return result->file.path ? result->file.path : "standard output";
}

int result_open_with(const struct result_writer *writer, const char *path, struct result **result,
                     struct error *err)
{
    struct result *self = *result = allocate(1, writer->size, "the result", err);
    if (!self)
        return ERR_RESOURCE;
    self->writer = writer;
    const int rc = path_is_standard_output(path) ? 0 : atomic_begin(&self->file, path, err);
    self->staging = (struct staging_file){
        result_name(self), .descriptor = self->file.path ? self->file.descriptor : -1,
        .target = self->file.target, .should_stop = &self->should_stop};
    return rc;
}

int result_set_columns(struct result *result, const struct column *columns, int count,
                       struct error *err)
{
    if (!(result->columns = allocate(count, sizeof *columns, "the result", err)))
        return ERR_RESOURCE;
    result->column_count = count;
    memcpy(result->columns, columns, (size_t)count * sizeof *columns);
    return 0;
}

void result_drop_added_columns(struct result *result)
{
    result->column_count -= result->added_columns;
    result->added_columns = 0;
}

int result_mute(struct result *result, struct error *err)
{
    if (!result || result->file.path)
        return 0;
    struct staging_file *staging = &result->staging;
    snprintf(staging->path, sizeof staging->path, "/dev/null");
    staging->descriptor = open(staging->path, O_WRONLY | O_CLOEXEC);
    return staging->descriptor < 0 ? atomic_write_failure(staging->path, err) : 0;
}

int result_start(struct result *result, struct error *err)
{
    return result ? result->writer->start(result, err) : 0;
}

int result_check_disk(const struct result *result, double staging_bytes, double result_bytes,
                      struct error *err)
{
    if (!result)
        return 0;
    const struct staging_file *staging = &result->staging;
    const bool is_together =
        result->file.path && atomic_is_beside(&result->file, staging->descriptor);
    if (is_together)
        return disk_check_space(staging->descriptor, result_name(result),
                                staging_bytes + (result->is_printed ? result_bytes : 0), err);
    const int rc = result->file.path ? atomic_check_space(&result->file, result_bytes, err) : 0;
    return rc ? rc : disk_check_space(staging->descriptor, staging->name, staging_bytes, err);
}

int result_add_row(struct result *result, const union cell *cells, struct error *err)
{
    return result ? result->writer->add_row(result, cells, err) : 0;
}

int result_add_numbers(struct result *result, const void *cells, int64_t rows, struct error *err)
{
    if (result && result->writer->add_numbers)
        return result->writer->add_numbers(result, cells, rows, err);
    int rc = 0;
    for (int64_t i = 0; result && i < rows && !rc; i++) {
        union cell row[MAX_COLUMNS];
        const size_t size = (size_t)result->column_count * sizeof *row;
        rc = result_add_row(result, memcpy(row, (const char *)cells + (size_t)i * size, size), err);
    }
    return rc;
}

int result_save(struct result *result, struct error *err)
{
    const int rc = result ? result->writer->flush(result, err) : 0;
    return rc || !result ? rc : staging_save(&result->staging, err);
}

int result_sync(struct result *result, struct error *err)
{
    const int rc = result->writer->flush(result, err);
    return rc || disk_sync(result->staging.descriptor)
               ? rc
               : atomic_write_failure(result->staging.name, err);
}

static int hold_attribute(struct result *result, const char *text, struct error *err)
{
    char **attributes = grow(result->attributes, &result->attribute_capacity,
                             result->attribute_count + 1, sizeof *attributes, "the result", err);
    if (!attributes)
        return ERR_RESOURCE;
    result->attributes = attributes;
    return (attributes[result->attribute_count++] = copy_text(text, strlen(text), err))
               ? 0
               : ERR_RESOURCE;
}

int result_describe(struct result *result, const char *name, const char *value, struct error *err)
{
    if (!result || !result->writer->describe)
        return 0;
    const int rc = hold_attribute(result, name, err);
    return rc ? rc : hold_attribute(result, value, err);
}

int result_describe_printed(struct result *result, const char *name,
                            void (*print)(const void *context, FILE *), const void *context,
                            struct error *err)
{
    if (!result || !result->writer->describe)
        return 0;
    char *text = print_to_memory(print, context, name, err);
    const int rc = text ? result_describe(result, name, text, err) : ERR_RESOURCE;
    free(text);
    return rc;
}

static int publish(struct result *result, struct error *err)
{
    struct atomic_file *file = &result->file;
    const struct staging_file *staging = &result->staging;
    bool has_moved = false;
    int rc = 0;
    if (*staging->path && !result->is_printed) {
        rc = file->path ? atomic_adopt(file, staging->descriptor, staging->path, &has_moved, err)
                        : 0;
        if (!rc && !has_moved)
            rc = staging_copy(staging, file->path ? file->descriptor : STDOUT_FILENO,
                              result_name(result), err);
    }
    return rc || has_moved || !file->path ? rc : atomic_commit(file, err);
}

static int describe_warnings(struct result *result, struct error *err)
{
    char *text = warning_log_text(result->warnings, err);
    const int rc = text ? result_describe(result, "warnings", text, err) : ERR_RESOURCE;
    free(text);
    return rc;
}

int result_commit(struct result *result, struct error *err)
{
    if (!result)
        return 0;
    staging_end_journal(&result->staging);
    int rc = result->warnings ? describe_warnings(result, err) : 0;
    for (int64_t i = 0; i < result->attribute_count && !rc; i += 2)
        rc =
            result->writer->describe(result, result->attributes[i], result->attributes[i + 1], err);
    rc = rc ? rc : result->writer->finish(result, err);
    return rc ? rc : publish(result, err);
}

void result_close(struct result *result)
{
    if (!result)
        return;
    staging_end_journal(&result->staging);
    result->writer->release(result);
    staging_close(&result->staging);
    atomic_end(&result->file);
    for (int64_t i = 0; i < result->attribute_count; i++)
        free(result->attributes[i]);
    free(result->attributes);
    free(result->columns);
    free(result);
}
