/* Labels or groups in a file of their own: a vector in any array format, or text with one on each
 * line or all on one. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "io/arrays/array.h"
#include "io/format.h"
#include "io/text/fields.h"
#include "io/text/lines.h"

/* The separator that cuts a line into `count` fields, or 0. */
static char separator_for(struct text line, int64_t count)
{
    for (const char *separator = "\t;, "; *separator; separator++) {
        int64_t fields = 0;
        for (struct text rest = line; rest.begin; fields++)
            (void)field_next(&rest, *separator);
        if (fields == count)
            return *separator;
    }
    return 0;
}

static int count_lines(struct lines *lines, int64_t *count, struct error *err)
{
    int64_t start = lines->source->position;
    int rc = 0;
    while (!(rc = lines_next_block(lines, MIB, err)) && lines->count > 0)
        *count += lines->count;
    return rc ? rc : lines_return_to(lines, start, 1, err);
}

static int append_line(const struct line *line, char separator, struct labels *labels,
                       struct error *err)
{
    int rc = 0;
    for (struct text rest = line->text; rest.begin && !rc;)
        rc = field_append_label(labels, field_next(&rest, separator), '.', err);
    if (rc)
        error_prefix(err, "line %" PRId64, line->number);
    return rc;
}

/* One line too many is a header only if that line is no number and no other line repeats it. */
static int check_header(const struct labels *header, const struct labels *labels, struct error *err)
{
    double value = 0;
    const char *name = header->names[0];
    if (!field_to_sample(text_of(name), '.', &value) && labels_find(labels, name) == NO_CLASS)
        return 0;
    return fail(err, ERR_INPUT,
                "has %" PRId64 " lines for %" PRId64 " series; if the first is a header, remove it",
                labels->count + 1, labels->count);
}

static int read_text(const char *path, int64_t count, struct labels *labels, struct error *err)
{
    struct lines lines;
    struct labels header = {0};
    int64_t line_count = 0;
    int rc = lines_open(&lines, path, err);
    rc = rc ? rc : count_lines(&lines, &line_count, err);
    while (!rc && !(rc = lines_next_block(&lines, MIB, err)) && lines.count > 0) {
        for (int64_t i = 0; i < lines.count && !rc; i++) {
            const struct line *line = &lines.block[i];
            bool is_header = line_count == count + 1 && header.count == 0;
            char separator =
                (char)(line_count == 1 && count > 1 ? separator_for(line->text, count) : 0);
            rc = append_line(line, (char)(separator ? separator : '\n'),
                             is_header ? &header : labels, err);
        }
    }
    if (!rc && header.count > 0)
        rc = check_header(&header, labels, err);
    labels_free(&header);
    lines_close(&lines);
    return rc;
}

static int read_probed(const struct probe *probe, int64_t count, struct labels *labels,
                       struct error *err)
{
    if (probe->is_folder)
        return fail(err, ERR_INPUT, "is a folder; name a file in it");
    if (!probe->format->open_archive)
        return read_text(probe->path, count, labels, err);
    struct archive *archive = NULL;
    int rc = probe->format->open_archive(probe, &archive, err);
    rc = rc ? rc : archive_read_labels(archive, probe->member, labels, err);
    archive_close(archive);
    return rc;
}

int label_file_read(const char *name, int64_t count, struct labels *labels, struct error *err)
{
    struct probe probe;
    labels_free(labels);
    int rc = probe_file(name, &probe, err);
    rc = rc ? rc : read_probed(&probe, count, labels, err);
    if (!rc && labels->count != count)
        rc = fail(err, ERR_INPUT,
                  "holds %" PRId64 " labels for %" PRId64
                  " series; give one for each, and if a series spans several rows, say how many "
                  "with --channels",
                  labels->count, count);
    if (rc)
        error_prefix(err, "%s", name);
    free(probe.path);
    return rc;
}
