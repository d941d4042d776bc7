#include "io/output/warning_log.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static const char PART[] = "warnings";

void warning_log_add(struct warning_log *log, struct text message)
{
    struct error ignored;
#pragma omp critical(warning_log)
    if (text_size(message) > 0 && labels_find_text(&log->lines, message) == NO_CLASS)
        log->is_incomplete |= labels_append_name(&log->lines, message, &ignored) != 0;
}

const char *warning_log_line(const struct warning_log *log, int64_t index)
{
    const char *line = NULL;
#pragma omp critical(warning_log)
    if (index < log->lines.count)
        line = labels_name_of(&log->lines, index);
    return line;
}

static void print_lines(const void *log, FILE *stream)
{
    const struct labels *lines = &((const struct warning_log *)log)->lines;
#pragma omp critical(warning_log)
    for (int64_t i = 0; i < lines->count; i++)
        fprintf(stream, "%s\n", labels_name_of(lines, i));
}

char *warning_log_text(const struct warning_log *log, struct error *err)
{
    if (!log->is_incomplete)
        return print_to_memory(print_lines, log, "the warnings", err);
    error_set(err, "out of memory for the warnings; ask for more memory");
    return NULL;
}

int warning_log_save(const struct warning_log *log, struct store *store, struct error *err)
{
    if (!log)
        return 0;
    char *text = warning_log_text(log, err);
    if (!text)
        return ERR_RESOURCE;
    const int rc = *text ? store_put(store, PART, text, (int64_t)strlen(text), err) : 0;
    free(text);
    return rc;
}

int warning_log_restore(struct warning_log *log, struct store *store, struct error *err)
{
    const int64_t size = log ? store_unread(store, PART) : 0;
    if (size == 0)
        return 0;
    char *text = allocate(size, 1, "the warnings", err);
    if (!text)
        return ERR_RESOURCE;
    const int rc = store_read(store, PART, text, size, err);
    for (struct text rest = {text, text + size}; rest.begin && !rc;)
        warning_log_add(log, text_split(&rest, '\n'));
    free(text);
    return rc;
}
