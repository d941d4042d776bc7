#include "core/folds.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/range.h"

static void shuffle(struct random random, int64_t count, int64_t *order)
{
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = random_between(&random, 0, i);
        order[i] = order[place];
        order[place] = i;
    }
}

static void arrange(const struct split *split, int64_t count, int64_t *order)
{
    for (int64_t i = 0; i < count; i++)
        order[i] = i;
    if (split->shuffles)
        shuffle(random_start(split->seed, split->stream), count, order);
}

/* The j-th of a class's n series goes to fold ceil(folds j / n) - 1, as in MTSS. */
static void assign_classes(const struct labels *labels, const int64_t *order, const int64_t *sizes,
                           int64_t *assigned, int64_t count, int32_t *folds)
{
    for (int64_t i = 0; i < labels->count; i++) {
        int64_t class = labels->classes[order[i]];
        folds[order[i]] = (int32_t)(ceil_div(count * ++assigned[class], sizes[class]) - 1);
    }
}

static int larger_first(const void *left, const void *right, void *sizes)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    int64_t difference = ((const int64_t *)sizes)[b] - ((const int64_t *)sizes)[a];
    return difference ? (difference > 0) - (difference < 0) : (a > b) - (a < b);
}

/* Each group in turn joins the fold that is smallest so far. */
static void assign_groups(const struct labels *groups, const int64_t *order, const int64_t *sizes,
                          int64_t *fold_of, int64_t *loads, int64_t count, int32_t *folds)
{
    for (int64_t i = 0; i < groups->class_count; i++) {
        int64_t lightest = 0;
        for (int64_t fold = 1; fold < count; fold++)
            lightest = loads[fold] < loads[lightest] ? fold : lightest;
        fold_of[order[i]] = lightest;
        loads[lightest] += sizes[order[i]];
    }
    for (int64_t i = 0; i < groups->count; i++)
        folds[i] = (int32_t)fold_of[groups->classes[i]];
}

static int assign(const struct split *split, const struct labels *units, bool by_group,
                  int32_t *folds, struct error *err)
{
    int64_t classes = units->class_count, largest = 0;
    int64_t *order =
        allocate(units->count + 2 * classes + split->folds, sizeof *order, "folds", err);
    if (!order)
        return ERR_RESOURCE;
    int64_t *sizes = order + units->count, *spare = sizes + classes;
    for (int64_t i = 0; i < units->count; i++)
        largest = max64(largest, ++sizes[units->classes[i]]);
    arrange(split, by_group ? classes : units->count, order);
    if (by_group && !split->shuffles)
        qsort_r(order, (size_t)classes, sizeof *order, larger_first, sizes);
    if (by_group)
        assign_groups(units, order, sizes, spare, spare + classes, split->folds, folds);
    else
        assign_classes(units, order, sizes, spare, split->folds, folds);
    free(order);
    if (by_group || largest >= split->folds)
        return 0;
    return fail(err, ERR_INPUT,
                "its largest class has %" PRId64 " series, too few for %" PRId64
                " folds; use fewer, or --folds loo",
                largest, split->folds);
}

int folds_assign(const struct split *split, const struct labels *labels,
                 const struct labels *groups, int32_t *folds, struct error *err)
{
    int64_t units = groups ? groups->class_count : labels->count;
    const int64_t count = split->folds == LEAVE_ONE_OUT ? max64(units, 2) : split->folds;
    if (count > units)
        return fail(err, ERR_INPUT,
                    "has %" PRId64 " %s, too few for %" PRId64
                    " folds; use fewer folds, or more data",
                    units, groups ? "groups" : "series", count);
    if (split->folds != LEAVE_ONE_OUT)
        return assign(split, groups ? groups : labels, groups != NULL, folds, err);
    for (int64_t i = 0; i < labels->count; i++)
        folds[i] = groups ? groups->classes[i] : (int32_t)i;
    return 0;
}

int folds_resample(const struct labels *pooled, int64_t training, struct random random,
                   int32_t *is_test, struct error *err)
{
    int64_t *order = allocate(pooled->count + pooled->class_count, sizeof *order, "folds", err);
    if (!order)
        return ERR_RESOURCE;
    int64_t *places = order + pooled->count; /* left for each class in the training part */
    for (int64_t i = 0; i < training; i++)
        places[pooled->classes[i]]++;
    shuffle(random, pooled->count, order);
    for (int64_t i = 0; i < pooled->count; i++)
        is_test[order[i]] = places[pooled->classes[order[i]]]-- <= 0;
    free(order);
    return 0;
}
