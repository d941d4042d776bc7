/* Results as CSV (RFC 4180, with LF line ends). */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/number.h"
#include "io/output/result.h"

struct csv_result {
    struct result base;
    FILE *stream;
};

static int csv_failure(const struct result *result, struct error *err)
{
    return atomic_write_failure(result->file.path ? result->file.path : "standard output", err);
}

/* A spreadsheet would run text that starts like a formula; an apostrophe in front keeps it text. */
static void put_text(const char *text, FILE *stream)
{
    double number = 0;
    bool is_formula = *text && strchr("=+-@\t\r", *text) &&
                      !(number_parse(text_of(text), &number) && isfinite(number));
    if (!is_formula && !strpbrk(text, ",;\"\t\r\n")) {
        fputs(text, stream);
        return;
    }
    fputs(is_formula ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            putc('"', stream);
        putc(*text, stream);
    }
    putc('"', stream);
}

/* A stream remembers a failed write, so one check a row covers them all. */
static int csv_add_row(struct result *result, const union cell *cells, struct error *err)
{
    FILE *stream = ((struct csv_result *)result)->stream;
    char text[NUMBER_TEXT_SIZE];
    for (int i = 0; i < result->column_count; i++) {
        if (result->columns[i].type == COLUMN_INTEGER)
            fprintf(stream, "%" PRId64, cells[i].integer);
        else if (result->columns[i].type == COLUMN_REAL)
            fputs(number_text(cells[i].real, text), stream);
        else
            put_text(cells[i].text, stream);
        putc(i + 1 < result->column_count ? ',' : '\n', stream);
    }
    return ferror(stream) ? csv_failure(result, err) : 0;
}

static int csv_start(struct result *result, struct error *err)
{
    FILE *stream = result->file.path ? fopen(result->file.temporary, "w") : stdout;
    if (!stream)
        return csv_failure(result, err);
    ((struct csv_result *)result)->stream = stream;
    for (int i = 0; i < result->column_count; i++)
        fprintf(stream, "%s%c", result->columns[i].name, i + 1 < result->column_count ? ',' : '\n');
    return ferror(stream) ? csv_failure(result, err) : 0;
}

static int close_stream(struct result *result)
{
    struct csv_result *self = (struct csv_result *)result;
    FILE *stream = self->stream;
    self->stream = NULL;
    return !stream ? 0 : stream == stdout ? fflush(stream) : fclose(stream);
}

static int csv_finish(struct result *result, struct error *err)
{
    return close_stream(result) ? csv_failure(result, err) : 0;
}

static void csv_release(struct result *result)
{
    (void)close_stream(result); /* still open only if the table is being discarded */
}

const struct result_writer result_csv = {.size = sizeof(struct csv_result),
                                         .start = csv_start,
                                         .add_row = csv_add_row,
                                         .finish = csv_finish,
                                         .release = csv_release};
