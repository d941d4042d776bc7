/* Times the writer and the disk with made-up rows, in a result that is never published. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/dry_run.h"
#include "core/memory.h"
#include "core/number.h"
#include "core/random.h"

enum { BLOCK_ROWS = 1 << 12, LONGEST_TEXT = 1 << 16 };

/* Standard output cannot be tried. These are of a file on a local disk. */
static const double PRINTED_REALS_PER_SECOND = 1.5e6, PRINTED_BYTES_PER_SECOND = 2e8;

struct scribble {
    struct result *result;
    union cell *block;
    char *text; /* or NULL */
    int64_t text_size;
};

/* It is composed anew for each row, as a path is. */
static int add_row_with_text(const struct scribble *self, struct error *err)
{
    for (char *end = self->text; end < self->text + self->text_size;)
        end = number_write_integer(end - self->text, stpcpy(end, " "));
    self->block[self->result->column_count - 1].text = self->text;
    return result_add_row(self->result, self->block, err);
}

static int write_sample(void *context, double wanted, double *done, struct error *err)
{
    const struct scribble *self = context;
    int rc = 0;
    for (*done = 0; *done < wanted && !rc;) {
        const int64_t rows = self->text ? 1 : (int64_t)fmin(ceil(wanted - *done), BLOCK_ROWS);
        rc = self->text ? add_row_with_text(self, err)
                        : result_add_numbers(self->result, self->block, rows, err);
        *done += (double)rows;
    }
    return rc || *done == 0 ? rc : result_sync(self->result, err);
}

static int open_scribble(struct scribble *self, const char *path, const struct table_size *table,
                         struct error *err)
{
    struct column columns[MAX_COLUMNS];
    static const char names[][2] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"};
    int count = 0;
    for (; count < table->integers + table->reals; count++)
        columns[count] = (struct column){
            names[count], .type = count < table->integers ? COLUMN_INTEGER : COLUMN_REAL};
    if (self->text_size > 0) {
        const int64_t room = self->text_size + NUMBER_TEXT_SIZE;
        columns[count++] = (struct column){"text", COLUMN_LONG_TEXT, (size_t)room};
        if (!(self->text = allocate(room, 1, "a sample", err)))
            return ERR_RESOURCE;
    }
    const int64_t cells = (int64_t)BLOCK_ROWS * count;
    if (!(self->block = allocate(cells, sizeof *self->block, "a sample", err)))
        return ERR_RESOURCE;
    struct random random = random_start(0, 0);
    for (int64_t i = 0; i < cells; i++)
        self->block[i] = i % count < table->integers
                             ? (union cell){.integer = i}
                             : (union cell){.real = random_uniform(&random)};
    const int rc = result_open(path, columns, count, &self->result, err);
    return rc ? rc : result_start(self->result, err);
}

int dry_run_writing(const struct job *job, const struct table_size *table, double *seconds,
                    struct error *err)
{
    const char *path = job->options.output;
    *seconds = 0;
    if (!path || !job_leads(job) || table->rows < 1)
        return 0;
    if (path_is_standard_output(path)) {
        const double bytes = table->text_bytes + 8.0 * table->integers;
        *seconds = table->rows *
                   (table->reals / PRINTED_REALS_PER_SECOND + bytes / PRINTED_BYTES_PER_SECOND);
        return 0;
    }
    struct scribble scribble = {.text_size = (int64_t)fmin(table->text_bytes, LONGEST_TEXT)};
    const double rows = table->rows * fmax(1, table->text_bytes / LONGEST_TEXT);
    double rate = INFINITY;
    int rc = open_scribble(&scribble, path, table, err);
    rc = rc ? rc
            : dry_run_rate(write_sample, &scribble, scribble.text ? 16 : BLOCK_ROWS, rows, &rate,
                           err);
    *seconds = rows / rate;
    result_close(scribble.result);
    free(scribble.block);
    free(scribble.text);
    return rc;
}
