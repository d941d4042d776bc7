/* The matrix of features, with every operation as it is defined. */
#include "core/minirocket.h"
#include "kernels/host_features.h"

static void transform_series(const struct minirocket *rocket, const float *series, uint16_t *row)
{
    for (int i = 0; i < minirocket_convolutions(rocket); i++) {
        const struct dilation *dilation = &rocket->dilations[i / ROCKET_KERNELS];
        const struct convolution *convolution = &rocket->convolutions[i];
        const int first = dilation->first_feature + i % ROCKET_KERNELS * dilation->biases;
        int counts[ROCKET_BIASES] = {0};
        for (int time = convolution->margin; time < rocket->length - convolution->margin; time++) {
            const float output =
                minirocket_output(convolution, series, rocket->length, dilation->step, time);
            for (int b = 0; b < dilation->biases; b++)
                counts[b] += output > rocket->biases[first + b];
        }
        for (int b = 0; b < dilation->biases; b++)
            row[first + b] = (uint16_t)(counts[b] >> rocket->dropped_bits);
    }
}

static int transform(struct features *self, int64_t first_row, const struct minirocket *rocket,
                     const struct series_set *set, struct error *err)
{
    (void)err;
    for (int64_t i = 0; i < set->shape.count; i++)
        transform_series(rocket, series_values(set, i), host_features_row(self, first_row + i));
    return 0;
}

static int multiply(struct features *self, const struct feature_product *product, struct error *err)
{
    (void)err;
    for (int64_t row = 0; row < product->rows; row++) {
        for (int64_t v = 0; v < product->vectors; v++) {
            int64_t sum = 0;
            for (int64_t column = 0; column < self->columns; column++)
                sum += (int64_t)host_features_row(self, row)[column] *
                       product->factors[v * self->columns + column];
            product->sums[row * product->vectors + v] = sum;
        }
    }
    return 0;
}

static int add_transposed(struct features *self, const struct feature_product *product,
                          struct error *err)
{
    (void)err;
    for (int64_t row = 0; row < product->rows; row++)
        for (int64_t v = 0; v < product->vectors; v++)
            for (int64_t column = 0; column < self->columns; column++)
                product->sums[v * self->columns + column] +=
                    (int64_t)host_features_row(self, row)[column] *
                    product->factors[row * product->vectors + v];
    return 0;
}

static int add_moments(struct features *self, int64_t rows, int64_t *moments, struct error *err)
{
    (void)err;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < self->columns; column++) {
            const int64_t value = host_features_row(self, row)[column];
            moments[column] += value;
            moments[self->columns + column] += value * value;
        }
    }
    return 0;
}

int reference_open_features(struct engine *engine, int64_t rows, int64_t columns,
                            struct features **opened, struct error *err)
{
    const struct features operations = {.transform = transform,
                                        .multiply = multiply,
                                        .add_transposed = add_transposed,
                                        .add_moments = add_moments,
                                        .columns = columns};
    return host_features_open(engine, rows, operations, opened, err);
}
