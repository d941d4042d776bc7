/* The warping path under bounded steps, by Hirschberg's method. A pass between two known cells
 * carries along the column at which each path crosses the middle row. Bisecting so finds every
 * row's column, with memory for only one row. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/path.h"
#include "core/stop.h"

struct crossing {
    double cost;
    int64_t column;
};

struct tracer {
    const struct matching *matching;
    struct path_side query, subject;
    int64_t *columns; /* of each row */
    struct crossing *row;
};

static double cell_cost(const struct tracer *self, int64_t i, int64_t j)
{
    const struct series_set *a = self->query.set, *b = self->subject.set;
    const void *x = series_values(a, self->query.index), *y = series_values(b, self->subject.index);
    const int64_t rows = shape_length(&a->shape, self->query.index);
    const int64_t columns = shape_length(&b->shape, self->subject.index);
    double cost = 0;
    for (int64_t c = 0; c < a->shape.channels; c++) {
        double d = series_sample(a, x, c * rows + i) - series_sample(b, y, c * columns + j);
        cost += d * d;
    }
    return cost;
}

/* The result means nothing if a stop is wanted. */
static int64_t crossing_of(const struct tracer *self, int64_t top, int64_t middle, int64_t bottom)
{
    const int64_t first = self->columns[top], last = self->columns[bottom];
    struct crossing *row = self->row;
    for (int64_t j = first - 2; j <= last; j++)
        row[j] = (struct crossing){j == first ? 0 : INFINITY, 0};
    for (int64_t i = top + 1; i <= bottom && !stop_is_wanted(); i++) {
        const int64_t leftmost = max64(first, last - 2 * (bottom - i));
        for (int64_t j = min64(last, first + 2 * (i - top)); j >= leftmost; j--) {
            struct crossing best = row[j - 1];
            if (row[j].cost + self->matching->stay < best.cost)
                best = (struct crossing){row[j].cost + self->matching->stay, row[j].column};
            if (row[j - 2].cost + self->matching->skip < best.cost)
                best = (struct crossing){row[j - 2].cost + self->matching->skip, row[j - 2].column};
            row[j] =
                (struct crossing){best.cost + cell_cost(self, i, j), i == middle ? j : best.column};
        }
    }
    return row[last].column;
}

int64_t path_bounded_bytes(int64_t query_length, int64_t subject_length)
{
    return query_length * (int64_t)sizeof(int64_t) +
           (subject_length + 2) * (int64_t)sizeof(struct crossing);
}

int path_find_bounded(const struct matching *matching, struct path_side query,
                      struct path_side subject, unsigned char *steps, struct error *err)
{
    static const unsigned char by_advance[] = {STEP_QUERY, STEP_BOTH, STEP_SKIP};
    const int64_t last = shape_length(&query.set->shape, query.index) - 1;
    const int64_t width = shape_length(&subject.set->shape, subject.index);
    int64_t *columns = allocate(last + 1, sizeof *columns, "a warping path", err);
    struct crossing *row = allocate(width + 2, sizeof *row, "a warping path", err);
    int rc = columns && row ? 0 : ERR_RESOURCE;
    if (!rc) {
        const struct tracer self = {matching, query, subject, columns, row + 2};
        columns[last] = width - 1;
        for (int64_t half = LONGEST_QUERY; half > 0; half /= 2)
            for (int64_t middle = half; middle < last && !rc; middle += 2 * half) {
                columns[middle] =
                    crossing_of(&self, middle - half, middle, min64(middle + half, last));
                rc = stop_check(err);
            }
        for (int64_t i = 0; i < last && !rc; i++)
            steps[i] = by_advance[columns[i + 1] - columns[i]];
    }
    free(columns);
    free(row);
    return rc;
}
