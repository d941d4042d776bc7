#include "cmd/prediction_table.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/metric_text.h"

enum { MOST_PROBABILITIES = 10000 };

static const struct labels *known_labels(const struct prediction_table *self)
{
    return &self->inputs->train.dataset.labels;
}

static const struct dataset *scored_set(const struct prediction_table *self)
{
    return &pair_inputs_queries(self->inputs)->dataset;
}

/* The set that rows are numbered through before the scored one: with resamples the training set,
 * and otherwise the scored one itself. */
static const struct dataset *first_set(const struct prediction_table *self)
{
    return self->parameters->resamples ? &self->inputs->train.dataset : scored_set(self);
}

static int64_t probabilities(const struct prediction_table *self)
{
    return self->parameters->wants_probabilities ? known_labels(self)->class_count : 0;
}

static void put(struct prediction_table *self, struct column column, union cell cell)
{
    self->columns[self->count] = column;
    self->cells[self->count++] = cell;
}

static void put_integer(struct prediction_table *self, const char *name, int64_t value)
{
    put(self, (struct column){name, .type = COLUMN_INTEGER}, (union cell){.integer = value});
}

static void put_real(struct prediction_table *self, const char *name, double value)
{
    put(self, (struct column){name, .type = COLUMN_REAL}, (union cell){.real = value});
}

static void put_name(struct prediction_table *self, const char *column, struct name_type type,
                     const char *name)
{
    union cell cell = {.text = name};
    if (type.is_integer)
        (void)label_as_integer(name, &cell.integer);
    put(self, (struct column){column, type.is_integer ? COLUMN_INTEGER : COLUMN_TEXT, type.longest},
        cell);
}

/* Lays out a row in `columns` and `cells`, so that a column and its cell are named in one place.
 * Returns how many columns come before the added ones of struct result, which a checkpoint of an
 * earlier version lacks. */
static int fill_row(struct prediction_table *self, const struct prediction *made,
                    char metric[METRIC_TEXT_SIZE])
{
    const struct classify_parameters *parameters = self->parameters;
    const bool lists_neighbor = !parameters->model && !parameters->regresses;
    self->count = 0;
    put_integer(self, "test", made->query);
    if (!parameters->model)
        put_integer(self, "k", made->k);
    if (lists_neighbor)
        put_integer(self, "radius", made->metric.radius);
    if (parameters->regresses) {
        put_real(self, "target", made->target);
        put_real(self, "prediction", made->mean);
        put_integer(self, "radius", made->metric.radius);
    } else {
        put_name(self, "label", self->label, made->label);
        put_name(self, "prediction", self->predicted, made->predicted);
    }
    if (lists_neighbor)
        put_integer(self, "neighbor", made->neighbor);
    if (lists_neighbor || parameters->model_has_distances)
        put_real(self, "distance", made->distance);
    if (!self->inputs->test)
        put_integer(self, "fold", made->fold);
    if (lists_neighbor && made->metric.rotate)
        put_integer(self, "shift", made->shift);
    const int released = self->count;
    const int64_t before = first_set(self)->shape.count;
    if (self->group.longest > 0)
        put_name(self, "group", self->group,
                 made->query < before
                     ? labels_name_of(&first_set(self)->groups, made->query)
                     : labels_name_of(&scored_set(self)->groups, made->query - before));
    if (parameters->resamples)
        put_integer(self, "resample", made->resample);
    if (parameters->tuning.metric && classify_runs_each_split(parameters))
        put_name(self, "metric", (struct name_type){false, METRIC_TEXT_SIZE},
                 metric_text(&made->metric, metric));
    for (int64_t i = 0; i < probabilities(self); i++)
        put_real(self, self->class_columns[i],
                 made->probabilities ? made->probabilities[self->classes[i]] : 0);
    return released;
}

static struct name_type type_of(const struct labels *a, const struct labels *b)
{
    const size_t longest[] = {labels_longest_name(a), labels_longest_name(b)};
    return (struct name_type){labels_are_integers(a) && labels_are_integers(b),
                              longest[longest[1] > longest[0]]};
}

static void choose_types(struct prediction_table *self)
{
    const struct dataset *first = first_set(self), *scored = scored_set(self);
    self->predicted = type_of(known_labels(self), known_labels(self));
    self->label = (struct name_type){false, 1};
    if (scored->has_labels) {
        self->label = type_of(&first->labels, &scored->labels);
        /* Both columns have one type, so that a reader can compare them. */
        self->label.is_integer = self->predicted.is_integer &= self->label.is_integer;
    }
    /* Groups that are named by an index would merge with those of the other set. */
    if (first->has_groups && scored->has_groups && (first == scored || !scored->groups_are_series))
        self->group = type_of(&first->groups, &scored->groups);
    /* A checkpoint may bring back the names that the files had in an earlier run. */
    if (self->group.longest > 0 && (first->groups_are_files || scored->groups_are_files))
        self->group = (struct name_type){false, PATH_MAX};
}

static void print_class_column(const void *label, FILE *stream)
{
    fprintf(stream, "p_%s", (const char *)label);
}

static int name_class_columns(struct prediction_table *self, struct error *err)
{
    char **names = known_labels(self)->names;
    const int64_t count = probabilities(self);
    if (count == 0)
        return 0;
    if (count > MOST_PROBABILITIES)
        return fail(err, ERR_INPUT,
                    "%s: has %" PRId64 " classes, but --probabilities takes at most %d; drop it",
                    self->inputs->train.dataset.name, count, MOST_PROBABILITIES);
    self->classes = labels_in_order(known_labels(self), err);
    self->class_columns = (char **)allocate(count + 1, sizeof *self->class_columns, "columns", err);
    if (!self->classes || !self->class_columns)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < count; i++)
        if (!(self->class_columns[i] =
                  print_to_memory(print_class_column, names[self->classes[i]], "columns", err)))
            return ERR_RESOURCE;
    return 0;
}

int prediction_table_open(struct prediction_table *self, struct job *job,
                          const struct pair_inputs *inputs,
                          const struct classify_parameters *parameters, struct error *err)
{
    *self = (struct prediction_table){job, inputs, .parameters = parameters};
    int rc = name_class_columns(self, err);
    if (rc)
        return rc;
    self->columns =
        allocate(MAX_COLUMNS + probabilities(self), sizeof *self->columns, "columns", err);
    self->cells = allocate(MAX_COLUMNS + probabilities(self), sizeof *self->cells, "columns", err);
    if (!self->columns || !self->cells)
        return ERR_RESOURCE;
    choose_types(self);
    const struct prediction blank = {.metric = inputs->metric, .label = "", .predicted = ""};
    const int released = fill_row(self, &blank, (char[METRIC_TEXT_SIZE]){0});
    rc = job_open_result(job, self->columns, self->count, err);
    if (job->result)
        job->result->added_columns = self->count - released;
    return rc;
}

int prediction_table_add(struct prediction_table *self, const struct prediction *made,
                         struct error *err)
{
    char metric[METRIC_TEXT_SIZE];
    (void)fill_row(self, made, metric);
    return result_add_row(self->job->result, self->cells, err);
}

void prediction_table_close(struct prediction_table *self)
{
    for (char **name = self->class_columns; name && *name; name++)
        free(*name);
    free((void *)self->class_columns);
    free(self->classes);
    free(self->columns);
    free(self->cells);
}
