/* Times the writer and the disk with made-up rows. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/dry_run.h"
#include "core/memory.h"
#include "core/number.h"

enum { BLOCK_ROWS = 1 << 12, FIRST_ROWS = 16, LONGEST_TEXT = 1 << 16 };

/* A typical path has little more than half of the most steps. */
static const double USUAL_TEXT_SHARE = 0.6;

struct scribble {
    struct result *result;
    union cell *block;
    bool has_text;
    char *long_text;
    double long_size, written_share; /* of a row's long text, what a made-up row has */
    int64_t next_row;
};

/* A long text is composed anew for each row, as a path is. */
static int add_row_with_text(struct scribble *self, struct error *err)
{
    const char *last = self->long_text + (int64_t)(self->long_size * self->written_share);
    for (char *end = self->long_text; end < last;)
        end = number_write_integer(end - self->long_text, stpcpy(end, " "));
    return result_add_row(self->result,
                          self->block + self->next_row++ % BLOCK_ROWS * self->result->column_count,
                          err);
}

static int add_rows(void *context, double wanted, double *done, struct error *err)
{
    struct scribble *self = context;
    int rc = 0;
    for (*done = 0; *done < wanted && !rc;) {
        const int64_t rows = self->has_text ? 1 : (int64_t)fmin(ceil(wanted - *done), BLOCK_ROWS);
        rc = self->has_text ? add_row_with_text(self, err)
                            : result_add_numbers(self->result, self->block, rows, err);
        *done += (double)rows * self->written_share;
    }
    return rc;
}

static int open_scribble(struct scribble *self, struct error *err)
{
    const struct column *columns = self->result->columns;
    const int count = self->result->column_count;
    for (const struct column *column = columns; column < columns + count; column++) {
        self->has_text |= column->type == COLUMN_TEXT || column->type == COLUMN_LONG_TEXT;
        if (column->type == COLUMN_LONG_TEXT)
            self->long_size = USUAL_TEXT_SHARE * (double)column->text_size;
    }
    self->written_share = self->long_size > LONGEST_TEXT ? LONGEST_TEXT / self->long_size : 1;
    self->long_text = allocate(LONGEST_TEXT + 2 * NUMBER_TEXT_SIZE, 1, "a sample", err);
    self->block = allocate((int64_t)BLOCK_ROWS * count, sizeof *self->block, "a sample", err);
    if (!self->long_text || !self->block)
        return ERR_RESOURCE;
    struct random random = random_start(0, 0);
    for (int64_t i = 0; i < (int64_t)BLOCK_ROWS * count; i++) {
        const enum column_type type = columns[i % count].type;
        if (type == COLUMN_INTEGER)
            self->block[i].integer = i;
        else if (type == COLUMN_REAL)
            self->block[i].real = dry_run_distance(&random);
        else
            self->block[i].text = type == COLUMN_TEXT ? "a" : self->long_text;
    }
    return 0;
}

static int write_to_disk(void *context, double wanted, double *done, struct error *err)
{
    const struct table_outlook *table = context;
    const int rc = table->write(table->context, wanted, done, err);
    return rc || *done == 0 ? rc : result_sync(table->result, err);
}

int dry_run_writing(struct table_outlook table, double *seconds, struct error *err)
{
    *seconds = 0;
    if (!table.result || table.rows < 1)
        return 0;
    struct scribble scribble = {.result = table.result};
    int rc = 0;
    if (!table.write) {
        table = (struct table_outlook){table.result, table.rows, add_rows, &scribble};
        rc = open_scribble(&scribble, err);
    }
    double rate = INFINITY;
    rc = rc ? rc : dry_run_rate(write_to_disk, &table, FIRST_ROWS, table.rows, &rate, err);
    *seconds = table.rows / rate;
    free(scribble.block);
    free(scribble.long_text);
    return rc;
}
