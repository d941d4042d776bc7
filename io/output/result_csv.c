/* Results as CSV (RFC 4180, with LF line ends). */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/number.h"
#include "io/output/stream.h"

/* A spreadsheet would run text that starts like a formula; an apostrophe in front keeps it text. */
void csv_put_text(const char *text, FILE *stream)
{
    double number = 0;
    bool is_formula = *text && text[1] && strchr("=+-@\t\r", *text) &&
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

static int csv_add_row(struct result *result, const union cell *cells, struct error *err)
{
    FILE *stream = ((struct stream_result *)result)->stream;
    char text[NUMBER_TEXT_SIZE];
    for (int i = 0; i < result->column_count; i++) {
        if (result->columns[i].type == COLUMN_INTEGER)
            fwrite(text, 1, (size_t)(number_write_integer(cells[i].integer, text) - text), stream);
        else if (result->columns[i].type == COLUMN_REAL)
            fputs(number_text(cells[i].real, text), stream);
        else
            csv_put_text(cells[i].text, stream);
        putc(i + 1 < result->column_count ? ',' : '\n', stream);
    }
    return stream_check(result, err);
}

static int csv_start(struct result *result, struct error *err)
{
    int rc = stream_start(result, err);
    for (int i = 0; i < result->column_count && result->staging.size == 0 && !rc; i++) {
        FILE *stream = ((struct stream_result *)result)->stream;
        csv_put_text(result->columns[i].name, stream);
        putc(i + 1 < result->column_count ? ',' : '\n', stream);
    }
    return rc ? rc : stream_check(result, err);
}

const struct result_writer result_csv = {.format = "CSV",
                                         .size = sizeof(struct stream_result),
                                         .start = csv_start,
                                         .add_row = csv_add_row,
                                         .flush = stream_flush,
                                         .finish = stream_flush,
                                         .release = stream_release};
