#include "core/samples.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/checksum.h"
#include "core/vectorised.h"

/* Only the exponent of NaN and infinity carries into the sign bit, and this loop vectorises. */
VECTORISED static bool are_finite(const double *values, int64_t count)
{
    const uint64_t unit = (uint64_t)1 << (DBL_MANT_DIG - 1), exponent = 0x7ff * unit;
    uint64_t carries = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        carries |= (bits & exponent) + unit;
    }
    return carries >> 63 == 0;
}

int64_t samples_first_nonfinite(const double *values, int64_t count)
{
    if (are_finite(values, count))
        return -1;
    int64_t at = 0;
    while (isfinite(values[at]))
        at++;
    return at;
}

static double between(struct indexed_sample left, struct indexed_sample right, int64_t at)
{
    if (isnan(left.value) || isnan(right.value))
        return isnan(left.value) ? right.value : left.value;
    double share = (double)(at - left.at) / (double)(right.at - left.at);
    /* Halving first keeps the difference of two huge samples finite. */
    return 2 * (left.value / 2 + share * (right.value / 2 - left.value / 2));
}

int64_t samples_interpolate_between(double *values, struct range time, struct indexed_sample before,
                                    struct indexed_sample after)
{
    int64_t gap = 0;
    for (int64_t i = 0; i < range_size(time); i++) {
        if (isinf(values[i]))
            return i;
        if (isnan(values[i]))
            continue;
        const struct indexed_sample known = {time.begin + i, values[i]};
        for (; gap < i; gap++)
            values[gap] = between(before, known, time.begin + gap);
        before = known;
        gap++;
    }
    for (; gap < range_size(time); gap++)
        values[gap] = between(before, after, time.begin + gap);
    return isnan(before.value) && isnan(after.value) ? 0 : -1;
}

int64_t samples_interpolate(double *values, int64_t count)
{
    const struct indexed_sample none = {-1, NAN};
    return samples_interpolate_between(values, (struct range){0, count}, none, none);
}

void samples_transpose(const double *from, int64_t rows, int64_t columns, double *to)
{
    enum { CACHED_ROWS = 256 };
    for (int64_t first = 0; first < rows; first += CACHED_ROWS)
        for (int64_t column = 0; column < columns; column++)
            for (int64_t row = first; row < min64(first + CACHED_ROWS, rows); row++)
                to[column * rows + row] = from[row * columns + column];
}

/* Running extremes in several vectors, so that no comparison waits for the one before it. */
enum { EXTREME_LANES = 32 };

VECTORISED static struct extremes extremes_of_groups(const double *values, int64_t count)
{
    double least[EXTREME_LANES], greatest[EXTREME_LANES];
    memcpy(least, values, sizeof least);
    memcpy(greatest, values, sizeof greatest);
    for (int64_t at = EXTREME_LANES; at < count; at += EXTREME_LANES) {
        const double *group = values + min64(at, count - EXTREME_LANES);
#pragma omp simd
        for (int i = 0; i < EXTREME_LANES; i++) {
            least[i] = least[i] < group[i] ? least[i] : group[i];
            greatest[i] = greatest[i] > group[i] ? greatest[i] : group[i];
        }
    }
    double low = INFINITY, high = -INFINITY;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int i = 0; i < EXTREME_LANES; i++) {
        low = low < least[i] ? low : least[i];
        high = high > greatest[i] ? high : greatest[i];
    }
    return (struct extremes){low, high};
}

struct extremes samples_extremes(const double *values, int64_t count)
{
    if (count >= EXTREME_LANES)
        return extremes_of_groups(values, count);
    struct extremes extremes = NO_EXTREMES;
    for (int64_t i = 0; i < count; i++)
        extremes = extremes_join(extremes, (struct extremes){values[i], values[i]});
    return extremes;
}

double samples_magnitude(const double *values, int64_t count)
{
    return extremes_magnitude(samples_extremes(values, count));
}

/* Adds the first `count` samples of MOMENT_RUNS runs, each in a lane of its own. */
VECTORISED static void add_in_lanes(struct summed_run *runs, int64_t count)
{
    enum { LANES = 4, VECTORS = MOMENT_RUNS / LANES };
    typedef double vector __attribute__((vector_size(LANES * sizeof(double))));
    vector centre[VECTORS], sum[VECTORS] = {0}, squares[VECTORS] = {0};
    for (int r = 0; r < MOMENT_RUNS; r++)
        centre[r / LANES][r % LANES] = runs[r].centre;
    for (int64_t t = 0; t < count; t++) {
        const struct summed_run *own = runs;
        for (int v = 0; v < VECTORS; v++, own += LANES) {
            const vector y =
                (vector){own[0].values[t], own[1].values[t], own[2].values[t], own[3].values[t]} -
                centre[v];
            sum[v] += y;
            squares[v] += y * y;
        }
    }
    for (int r = 0; r < MOMENT_RUNS; r++) {
        runs[r].sum = sum[r / LANES][r % LANES];
        runs[r].squares = squares[r / LANES][r % LANES];
    }
}

void samples_moments(struct summed_run runs[MOMENT_RUNS], int count)
{
    int64_t shared = count > 1 ? runs[0].count : 0;
    for (int r = 0; r < MOMENT_RUNS; r++) {
        runs[r] = runs[r < count ? r : 0];
        shared = min64(shared, runs[r].count);
    }
    add_in_lanes(runs, shared);
    for (struct summed_run *run = runs; run < runs + count; run++) {
        double sum = run->sum, squares = run->squares;
        for (int64_t t = shared; t < run->count; t++) {
            const double y = run->values[t] - run->centre;
            sum += y;
            squares += y * y;
        }
        run->sum = sum;
        run->squares = squares;
    }
}

/* Scaling by a power of two is exact, and keeps the squares in range. Measuring from the first
 * sample makes a constant series exactly zero, which subtracting a rounded mean would not. */
VECTORISED static void measure_from_first(double *values, int64_t count)
{
    int exponent = 0;
    (void)frexp(samples_magnitude(values, count), &exponent);
    const double scale = ldexp(1, (int)clamp64(-exponent, -1000, 1000)), origin = values[0] * scale;
    for (int64_t i = 0; i < count; i++)
        values[i] = values[i] * scale - origin;
}

VECTORISED static void standardise(double *values, int64_t count, double mean, double deviation)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - mean) / deviation;
}

/* Normalises `count` runs that follow each other from `values`; only their counts are set. Returns
 * their end. */
static double *znorm_runs(double *values, struct summed_run runs[MOMENT_RUNS], int count)
{
    double *next = values;
    for (int r = 0; r < count; next += runs[r++].count) {
        measure_from_first(next, runs[r].count);
        runs[r] = (struct summed_run){next, runs[r].count, .centre = 0};
    }
    samples_moments(runs, count);
    for (int r = 0; r < count; r++)
        runs[r].centre = runs[r].sum / (double)runs[r].count;
    samples_moments(runs, count);
    for (int r = 0; r < count; values += runs[r++].count)
        standardise(values, runs[r].count, runs[r].centre,
                    runs[r].squares == 0 ? 1 : sqrt(runs[r].squares / (double)runs[r].count));
    return values;
}

void samples_znorm(double *values, int64_t count)
{
    (void)znorm_runs(values, (struct summed_run[MOMENT_RUNS]){{.count = count}}, 1);
}

void samples_znorm_series(double *values, const struct shape *shape, struct range rows)
{
    struct summed_run runs[MOMENT_RUNS];
    int count = 0;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        for (int64_t c = 0; c < shape->channels; c++) {
            runs[count++].count = shape_length(shape, i);
            if (count == MOMENT_RUNS || (i == rows.end - 1 && c == shape->channels - 1)) {
                values = znorm_runs(values, runs, count);
                count = 0;
            }
        }
    }
}

static inline __attribute__((always_inline)) void scale_as(enum precision from, const void *samples,
                                                           int64_t count, struct scaling scaling,
                                                           enum precision to, void *out)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        sample_store(to, out, i, scaling_apply(scaling, sample_at(from, samples, i)));
}

/* `out` may be `samples`, if the precisions are equal. Nothing is scaled from float to double. */
VECTORISED static void scale(enum precision from, const void *samples, int64_t count,
                             struct scaling scaling, enum precision to, void *out)
{
    if (from == PRECISION_F32)
        scale_as(PRECISION_F32, samples, count, scaling, PRECISION_F32, out);
    else if (to == PRECISION_F32)
        scale_as(PRECISION_F64, samples, count, scaling, PRECISION_F32, out);
    else
        scale_as(PRECISION_F64, samples, count, scaling, PRECISION_F64, out);
}

void samples_store(const double *values, int64_t count, struct scaling scaling,
                   enum precision precision, void *stored)
{
    scale(PRECISION_F64, values, count, scaling, precision, stored);
}

void samples_rescale(enum precision precision, void *stored, int64_t count, struct scaling scaling)
{
    scale(precision, stored, count, scaling, precision, stored);
}

static inline __attribute__((always_inline)) uint64_t hash_values(const double *values,
                                                                  int64_t count, struct random keys)
{
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += checksum_term(values[i], &keys);
    return sum;
}

#ifdef __x86_64__
/* Before AVX-512DQ, no vector instruction multiplies 64-bit integers. */
__attribute__((target("avx512f,avx512dq"))) static uint64_t
hash_with_avx512(const double *values, int64_t count, struct random keys)
{
    return hash_values(values, count, keys);
}
#endif

uint64_t samples_checksum(const double *values, int64_t count, int64_t index)
{
    return samples_checksum_part(values, count, index, 0);
}

uint64_t samples_checksum_part(const double *values, int64_t count, int64_t index, int64_t first)
{
    const struct random keys = checksum_keys(index, first);
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512dq"))
        return hash_with_avx512(values, count, keys);
#endif
    return hash_values(values, count, keys);
}

double samples_largest_safe(enum precision precision, double terms)
{
    /* A difference is at most twice a sample, and rounding at most triples a running sum. */
    return sqrt((precision == PRECISION_F32 ? FLT_MAX : DBL_MAX) / (3 * terms)) / 2;
}

double samples_smallest_safe(enum precision precision)
{
    return sqrt(precision == PRECISION_F32 ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON);
}
