#include "tests/conformance/features.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/minirocket.h"
#include "tests/conformance/check.h"

/* The matrices of the back end under test and of the reference. */
enum { TESTED, REFERENCE, BOTH };

static int open_both(int64_t rows, int64_t columns, struct features *matrices[BOTH])
{
    const int rc = tested->backend->open_features(tested, rows, columns, &matrices[TESTED], &err);
    return rc ? rc
              : reference->backend->open_features(reference, rows, columns, &matrices[REFERENCE],
                                                  &err);
}

static void close_both(struct features *matrices[BOTH])
{
    features_close(matrices[TESTED]);
    features_close(matrices[REFERENCE]);
}

/* Whole numbers make many outputs equal to their biases. */
enum samples { NORMAL, WHOLE_NUMBERS, SUBNORMAL, SAMPLE_KINDS };

static float next_sample(enum samples kind)
{
    return kind == WHOLE_NUMBERS ? (float)between(-1, 1)
                                 : (float)random_normal(&generator) * (kind == NORMAL ? 1 : 1e-42F);
}

static int fit_rocket(struct minirocket *rocket, const struct series_set *set)
{
    const struct shape *shape = &set->shape;
    double *scratch = allocate(shape->max_length, sizeof *scratch, "a test", &err);
    if (!scratch)
        return ERR_RESOURCE;
    minirocket_draw(rocket, shape->count, shape->channels, shape->max_length,
                    random_bits(&generator));
    for (int i = 0; i < minirocket_convolutions(rocket); i++)
        minirocket_fit_biases(rocket, i, series_values(set, rocket->convolutions[i].example),
                              scratch);
    free(scratch);
    return 0;
}

/* The features start in the second row of each matrix. */
static int compare_transforms(const struct minirocket *rocket, const struct series_set *set)
{
    const struct range rows = {1, 1 + set->shape.count};
    const int64_t size = set->shape.count * ROCKET_FEATURES;
    struct features *matrices[BOTH] = {0};
    uint16_t *found = allocate(BOTH * size, sizeof *found, "a test", &err);
    int rc = found ? open_both(rows.end, ROCKET_FEATURES, matrices) : ERR_RESOURCE;
    for (int i = 0; i < BOTH && !rc; i++) {
        rc = matrices[i]->transform(matrices[i], rows.begin, rocket, set, &err);
        rc = rc ? rc : matrices[i]->fetch(matrices[i], rows, found + i * size, &err);
    }
    char shape[SHAPE_TEXT_SIZE];
    for (int64_t i = 0; i < size && !rc; i++)
        if (found[i] != found[size + i])
            rc =
                fail(&err, ERR_INPUT, "%s: feature %" PRId64 " of series %" PRId64 " is %d, not %d",
                     shape_text(&set->shape, shape), i % ROCKET_FEATURES, i / ROCKET_FEATURES,
                     found[i], found[size + i]);
    close_both(matrices);
    free(found);
    return rc;
}

/* `dropped_bits` stands in for a length above 65,535, which the reference would take long over. */
static int check_transform(int64_t count, int64_t channels, int64_t length, int dropped_bits)
{
    if (problems_seen++ % stride != 0)
        return 0;
    const enum samples kind = (enum samples)between(0, SAMPLE_KINDS - 1);
    struct series_set set = {0};
    struct minirocket *rocket = allocate(1, sizeof *rocket, "a test", &err);
    int rc = rocket
                 ? series_set_create(&set, &(struct shape){count, channels, length, length, NULL},
                                     (struct range){0, count}, PRECISION_F32, &err)
                 : ERR_RESOURCE;
    for (int64_t at = 0; at < count * channels * length && !rc; at++)
        ((float *)set.values)[at] = next_sample(kind);
    rc = rc ? rc : fit_rocket(rocket, &set);
    if (!rc) {
        rocket->dropped_bits = dropped_bits;
        rc = compare_transforms(rocket, &set);
    }
    series_set_free(&set);
    free(rocket);
    return rc;
}

int minirocket_at_every_tile_edge(void)
{
    static const int64_t lengths[] = {9, 10, 16, 17, 31, 33, 64, 65, 127, 128, 130, 256, 259};
    int rc = 0;
    for (int i = 0; i < COUNT_OF(lengths) && !rc; i++)
        rc = check_transform(1 + i % 4, 1, lengths[i], 0);
    return rc;
}

int minirocket_with_any_channels(void)
{
    static const int64_t channels[] = {2, 3, 9, 10, 22, 23, 64, 65, 200};
    int rc = 0;
    for (int i = 0; i < COUNT_OF(channels) && !rc; i++)
        rc = check_transform(between(1, 4), channels[i], between(ROCKET_TAPS, i < 2 ? 150 : 50), 0);
    return rc;
}

int minirocket_of_long_and_many_series(void)
{
    /* The last has enough values to go to a GPU in two pieces. */
    int rc = check_transform(1, 1, 1100, 0);
    rc = rc ? rc : check_transform(16, 1, 30, 2);
    rc = rc ? rc : check_transform(35, 2, 12, 0);
    return rc || !tests_cuda() ? rc : check_transform(1030, 57, ROCKET_TAPS, 0);
}

enum operation { MULTIPLY, ADD_TRANSPOSED, ADD_MOMENTS, OPERATIONS };

static int operate(struct features *matrix, enum operation operation,
                   const struct feature_product *product)
{
    if (operation == ADD_MOMENTS)
        return matrix->add_moments(matrix, product->rows, product->sums, &err);
    return (operation == MULTIPLY ? matrix->multiply : matrix->add_transposed)(matrix, product,
                                                                               &err);
}

/* With `is_extreme`, every term is near the largest, so that a sum in doubles would round. Each
 * matrix has one more row than the products use, and their sums do not start at 0. */
static int check_products(int64_t rows, int64_t columns, int64_t vectors, bool is_extreme)
{
    if (problems_seen++ % stride != 0)
        return 0;
    const int64_t size = max64(rows, columns) * max64(vectors, 2), top = 1 << FACTOR_BITS;
    struct features *matrices[BOTH] = {0};
    uint16_t *values = allocate((rows + 1) * columns, sizeof *values, "a test", &err);
    int32_t *factors = allocate(size, sizeof *factors, "a test", &err);
    int64_t *sums = allocate(BOTH * size, sizeof *sums, "a test", &err);
    int rc = values && factors && sums ? open_both(rows + 1, columns, matrices) : ERR_RESOURCE;
    for (int64_t i = 0; i < (rows + 1) * columns && !rc; i++)
        values[i] = (uint16_t)between(is_extreme ? UINT16_MAX - 1 : 0, UINT16_MAX);
    for (int64_t i = 0; i < size && !rc; i++) {
        factors[i] = (int32_t)between(is_extreme ? top - 1 : -top, top);
        sums[i] = sums[size + i] = between(-top, top);
    }
    for (int i = 0; i < BOTH && !rc; i++)
        rc = matrices[i]->store(matrices[i], (struct range){0, rows + 1}, values, &err);
    for (enum operation operation = 0; operation < OPERATIONS && !rc; operation++) {
        for (int i = 0; i < BOTH && !rc; i++)
            rc = operate(matrices[i], operation,
                         &(struct feature_product){rows, vectors, factors, sums + i * size});
        if (!rc && memcmp(sums, sums + size, (size_t)size * sizeof *sums) != 0)
            rc = fail(&err, ERR_INPUT,
                      "operation %d differs for %" PRId64 " x %" PRId64 " and %" PRId64 " vectors",
                      operation, rows, columns, vectors);
    }
    close_both(matrices);
    free(values);
    free(factors);
    free(sums);
    return rc;
}

int products_of_features_are_exact(void)
{
    static const int64_t shapes[][3] = {{1, 4, 1},      {3, 8, 2},    {17, 132, 5}, {16, 512, 4},
                                        {257, 260, 17}, {5, 2052, 3}, {1300, 12, 6}};
    int rc = 0;
    for (int i = 0; i < 2 * COUNT_OF(shapes) && !rc; i++)
        rc = check_products(shapes[i / 2][0], shapes[i / 2][1], shapes[i / 2][2], i % 2);
    return rc;
}
