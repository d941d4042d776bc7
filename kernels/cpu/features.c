/* The CPU's matrix of features. Its products are taken in doubles, which multiply faster than
 * 64-bit integers, and are exact as long as a sum has at most RUN terms. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/minirocket.h"
#include "core/parallel.h"
#include "core/vectorised.h"
#include "kernels/cpu/cpu.h"
#include "kernels/host_features.h"

enum { RUN = 1 << (DBL_MANT_DIG - 16 - FACTOR_BITS) };

/* A task of the transposed product has up to this many columns and vectors, and RUN rows. */
enum { STRIP = 256, VECTORS = 16 };

/* A task of the plain product has this many rows. Four rows at a time share each load. */
enum { ROWS = 16 };

static struct cpu *cpu_of(const struct features *self)
{
    return (struct cpu *)((const struct host_features *)self)->engine;
}

/* A solver takes hundreds of products, so a small one must not wait for threads to wake. */
static int threads_for(const struct features *self, int64_t rows, int64_t vectors)
{
    enum { TERMS_FOR_A_THREAD = 1 << 20 };
    return (int)clamp64(rows * self->columns * vectors / TERMS_FOR_A_THREAD, 1,
                        cpu_of(self)->threads);
}

/* Lays out `lanes` series from `first` on as [value][lane]. Lanes beyond the set stay 0. */
static void interleave(const struct series_set *set, int64_t first, int64_t lanes, float *samples)
{
    const int64_t each = set->shape.channels * set->shape.max_length;
    const int64_t count = min64(lanes, set->shape.count - first);
    const float *series = series_values(set, first);
    for (int64_t at = 0; at < each; at++)
        for (int64_t lane = 0; lane < count; lane++)
            samples[at * lanes + lane] = series[lane * each + at];
}

static int transform(struct features *self, int64_t first_row, const struct minirocket *rocket,
                     const struct series_set *set, struct error *err)
{
    const struct convolve_kernel *kernel = cpu_of(self)->instructions.convolve;
    const int64_t count = set->shape.count, lanes = kernel->lanes;
    const int64_t each = (int64_t)rocket->channels * rocket->length;
    const int64_t threads =
        min64(cpu_of(self)->threads, ceil_div(count, lanes) * rocket->dilation_count);
    void *memory = allocate(SCRATCH_ALIGNMENT + threads * FEATURE_SCRATCH_BYTES +
                                round_up(count, lanes) * each * (int64_t)sizeof(float),
                            1, "MiniRocket's scratch", err);
    if (!memory)
        return ERR_RESOURCE;
    char *scratch = scratch_aligned(memory);
    float *samples = (float *)(scratch + threads * FEATURE_SCRATCH_BYTES);
#pragma omp parallel num_threads((int)threads)
    {
#pragma omp for
        for (int64_t first = 0; first < count; first += lanes)
            interleave(set, first, lanes, samples + first * each);
#pragma omp for collapse(2) schedule(dynamic)
        for (int64_t first = 0; first < count; first += lanes)
            for (int dilation = 0; dilation < rocket->dilation_count; dilation++)
                if (!stop_flag_poll(&cpu_of(self)->stop))
                    kernel->run(&(struct convolve_task){
                        rocket, dilation, (int)min64(lanes, count - first), samples + first * each,
                        scratch + (int64_t)parallel_thread() * FEATURE_SCRATCH_BYTES,
                        host_features_row(self, first_row + first)});
    }
    free(memory);
    return stop_flag_clear(&cpu_of(self)->stop, 0, err);
}

/* Rows beyond `rows` become zeros. */
static inline void widen(const struct features *self, int64_t row, struct range rows,
                         struct range columns, double *wide)
{
    if (row >= rows.end) {
        memset(wide, 0, (size_t)range_size(columns) * sizeof *wide);
        return;
    }
    const uint16_t *values = host_features_row(self, row) + columns.begin;
    for (int64_t i = 0; i < range_size(columns); i++)
        wide[i] = values[i];
}

VECTORISED static void multiply_rows(const struct features *self,
                                     const struct feature_product *product, struct range rows)
{
    const int64_t vectors = product->vectors;
    memset(product->sums + rows.begin * vectors, 0,
           (size_t)(range_size(rows) * vectors) * sizeof *product->sums);
    for (int64_t first = 0; first < self->columns; first += RUN) {
        const struct range columns = range_from(first, RUN, self->columns);
        for (int64_t row = rows.begin; row < rows.end; row += 4) {
            _Alignas(64) double x[4][RUN];
            for (int i = 0; i < 4; i++)
                widen(self, row + i, rows, columns, x[i]);
            for (int64_t v = 0; v < vectors; v++) {
                const int32_t *factors = product->factors + v * self->columns + first;
                double a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
                for (int64_t i = 0; i < range_size(columns); i++) {
                    a += x[0][i] * factors[i];
                    b += x[1][i] * factors[i];
                    c += x[2][i] * factors[i];
                    d += x[3][i] * factors[i];
                }
                const double sums[] = {a, b, c, d};
                for (int i = 0; i < 4 && row + i < rows.end; i++)
                    product->sums[(row + i) * vectors + v] += (int64_t)sums[i];
            }
        }
    }
}

static int multiply(struct features *self, const struct feature_product *product, struct error *err)
{
    (void)err;
#pragma omp parallel for schedule(dynamic)                                                         \
    num_threads(threads_for(self, product->rows, product->vectors))
    for (int64_t first = 0; first < product->rows; first += ROWS)
        multiply_rows(self, product, range_from(first, ROWS, product->rows));
    return 0;
}

VECTORISED static void add_block(const struct features *self, const struct feature_product *product,
                                 struct range rows, struct range columns, struct range vectors)
{
    _Alignas(64) double sums[VECTORS][STRIP] = {0}, x[4][STRIP];
    for (int64_t row = rows.begin; row < rows.end; row += 4) {
        for (int i = 0; i < 4; i++)
            widen(self, row + i, rows, columns, x[i]);
        /* The rows are too far apart for the processor to see them coming. */
        for (int64_t ahead = row + 4; ahead < min64(row + 8, rows.end); ahead++)
            for (int64_t column = columns.begin; column < columns.end; column += 32)
                __builtin_prefetch(host_features_row(self, ahead) + column);
        for (int64_t v = vectors.begin; v < vectors.end; v++) {
            double factor[4], *sum = sums[v - vectors.begin];
            for (int i = 0; i < 4; i++)
                factor[i] = product->factors[min64(row + i, rows.end - 1) * product->vectors + v];
            for (int64_t i = 0; i < range_size(columns); i++)
                sum[i] += x[0][i] * factor[0] + x[1][i] * factor[1] + x[2][i] * factor[2] +
                          x[3][i] * factor[3];
        }
    }
    for (int64_t v = vectors.begin; v < vectors.end; v++)
        for (int64_t column = columns.begin; column < columns.end; column++)
#pragma omp atomic
            product->sums[v * self->columns + column] +=
                (int64_t)sums[v - vectors.begin][column - columns.begin];
}

static int add_transposed(struct features *self, const struct feature_product *product,
                          struct error *err)
{
    (void)err;
#pragma omp parallel for collapse(3) schedule(dynamic)                                             \
    num_threads(threads_for(self, product->rows, product->vectors))
    for (int64_t row = 0; row < product->rows; row += RUN)
        for (int64_t column = 0; column < self->columns; column += STRIP)
            for (int64_t v = 0; v < product->vectors; v += VECTORS)
                add_block(self, product, range_from(row, RUN, product->rows),
                          range_from(column, STRIP, self->columns),
                          range_from(v, VECTORS, product->vectors));
    return 0;
}

VECTORISED static void add_strip_moments(const struct features *self, int64_t rows,
                                         struct range columns, int64_t *restrict sums,
                                         int64_t *restrict squares)
{
    for (int64_t row = 0; row < rows; row++) {
        const uint16_t *values = host_features_row(self, row);
        for (int64_t column = columns.begin; column < columns.end; column++) {
            const uint32_t value = values[column], square = value * value;
            sums[column] += value;
            squares[column] += square;
        }
    }
}

static int add_moments(struct features *self, int64_t rows, int64_t *moments, struct error *err)
{
    (void)err;
#pragma omp parallel for schedule(dynamic) num_threads(threads_for(self, rows, 2))
    for (int64_t column = 0; column < self->columns; column += STRIP)
        add_strip_moments(self, rows, range_from(column, STRIP, self->columns), moments,
                          moments + self->columns);
    return 0;
}

int cpu_open_features(struct engine *engine, int64_t rows, int64_t columns,
                      struct features **opened, struct error *err)
{
    const struct features operations = {.transform = transform,
                                        .multiply = multiply,
                                        .add_transposed = add_transposed,
                                        .add_moments = add_moments,
                                        .columns = columns};
    return host_features_open(engine, rows, operations, opened, err);
}
