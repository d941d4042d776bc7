#include "api/writers.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/number.h"
#include "io/output/result.h"

struct table {
    struct result base;
    warpkin_result *into;
    int64_t first_column; /* among its entries */
};

static int start_table(struct result *base, struct error *err)
{
    struct table *self = (struct table *)base;
    self->first_column = self->into->count;
    for (int i = 0; i < base->column_count; i++)
        if (!entries_add_column(self->into, &base->columns[i], err))
            return ERR_RESOURCE;
    return 0;
}

static int add_row(struct result *base, const union cell *cells, struct error *err)
{
    const struct table *self = (struct table *)base;
    int rc = 0;
    for (int i = 0; i < base->column_count && !rc; i++)
        rc = entry_append(self->into->each[self->first_column + i], cells[i], err);
    return rc;
}

static int describe(struct result *base, const char *name, const char *value, struct error *err)
{
    return entries_put_text(((struct table *)base)->into, name, value, err);
}

static int leave_table(struct result *base, struct error *err)
{
    (void)base;
    (void)err;
    return 0;
}

static void release_table(struct result *base)
{
    (void)base;
}

int writers_open_table(warpkin_result *into, const struct column *columns, int count,
                       struct result **table, struct error *err)
{
    static const struct result_writer writer = {
        "memory", sizeof(struct table), start_table, add_row,      NULL,
        describe, leave_table,          leave_table, release_table};
    /* Like standard output, it has no file to publish. */
    const int rc = result_open_with(&writer, "-", table, err);
    if (rc)
        return rc;
    ((struct table *)*table)->into = into;
    return count > 0 ? result_set_columns(*table, columns, count, err) : 0;
}

struct series_writer {
    struct dataset_writer base;
    warpkin_result *into;
    const struct shape *shape;
    enum precision precision;
    void *values;
};

static int write_series(struct dataset_writer *base, struct range rows, const double *values,
                        struct error *err)
{
    const struct series_writer *self = (struct series_writer *)base;
    const int64_t first = shape_values(self->shape, (struct range){0, rows.begin}),
                  count = shape_values(self->shape, rows);
    (void)err;
    for (int64_t i = 0; i < count; i++)
        sample_store(self->precision, self->values, first + i, values[i]);
    return 0;
}

static int write_labels(struct dataset_writer *base, const char *name, const struct labels *labels,
                        struct error *err)
{
    return entries_add_labels(((struct series_writer *)base)->into,
                              strcmp(name, "y") == 0 ? "labels" : name, labels, err);
}

static int write_rate(struct dataset_writer *base, double hertz, struct error *err)
{
    char text[NUMBER_TEXT_SIZE];
    return entries_put_text(((struct series_writer *)base)->into, "rate", number_text(hertz, text),
                            err);
}

static int write_lengths(struct dataset_writer *base, struct error *err)
{
    const struct series_writer *self = (struct series_writer *)base;
    const struct entry *lengths =
        entries_add(self->into, "lengths", WARPKIN_INT64, 1, &self->shape->count, err);
    for (int64_t i = 0; lengths && i < self->shape->count; i++)
        ((int64_t *)lengths->bytes)[i] = shape_length(self->shape, i);
    return lengths ? 0 : ERR_RESOURCE;
}

static void close_series(struct dataset_writer *base)
{
    free(base);
}

int writers_open_dataset(warpkin_result *into, const struct shape *shape, enum precision precision,
                         struct dataset_writer **writer, struct error *err)
{
    const int64_t sizes[] = {shape->starts ? shape_all_values(shape) : shape->count,
                             shape->channels, shape->max_length};
    entries_drop(into, "series"); /* a clustering's column, which only counts its rows */
    const struct entry *series =
        entries_add(into, "series", precision == PRECISION_F32 ? WARPKIN_FLOAT32 : WARPKIN_FLOAT64,
                    shape->starts ? 1 : COUNT_OF(sizes), sizes, err);
    struct series_writer *self = series ? allocate(1, sizeof *self, "a writer", err) : NULL;
    if (!self)
        return ERR_RESOURCE;
    *self = (struct series_writer){
        {write_series, write_labels, write_rate, .commit = write_lengths, close_series},
        into,
        shape,
        precision,
        series->bytes};
    *writer = &self->base;
    return 0;
}
