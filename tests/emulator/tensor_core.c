/* These stand for single instructions, so they are compiled without the kernels' instrumentation,
 * which would make them a fifth of the conformance suite's time. */
#include "tests/emulator/tensor_core.h"

#include <math.h>
#include <string.h>

#include "tests/emulator/faults.h"
#include "tests/emulator/fibers.h"
#include "tests/emulator/unwritten.h"

enum { LANES = 32, HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00 };

/* A lane's four columns of two rows of `a`, and four rows of one column of `b`. */
struct fragments {
    float rows[2][4], column[4];
};

/* The lower (0) or upper (1) half-precision number in a word. */
static float half_in(unsigned word, int which)
{
    const unsigned half = word >> which * 16, magnitude = half & (HALF_SIGN - 1);
    const unsigned bits = magnitude << 13;
    float unscaled;
    memcpy(&unscaled, &bits, sizeof unscaled);
    return (half & HALF_SIGN ? -1.F : 1.F) *
           (magnitude < HALF_INFINITY ? unscaled * 0x1p112F : INFINITY);
}

unsigned short nearest_half(double value)
{
    const double size = fmin(fabs(value), 65536);
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    const int bits = ((exponent + 14) << 10) + (int)nearbyint(ldexp(size, 10 - exponent));
    return (unsigned short)((value < 0 ? HALF_SIGN : 0) |
                            (bits < HALF_INFINITY ? bits : HALF_INFINITY));
}

/* Returns the fragments of the whole warp. Two buffers take turns, because a lane that runs ahead
 * stores its next fragments before the others have read these. */
static const struct fragments *exchange(const unsigned *a, const unsigned *b)
{
    static struct fragments stored[2][MAX_FIBERS];
    static unsigned turns[MAX_FIBERS];
    const int self = fiber_index(), lane = self % LANES, first = self - lane;
    struct fragments *warp = stored[turns[self]++ % 2] + first;
    for (int i = 0; i < 4; i++) {
        warp[lane].rows[0][i] = half_in(a[i & 2], i % 2);
        warp[lane].rows[1][i] = half_in(a[(i & 2) + 1], i % 2);
        warp[lane].column[i] = half_in(b[i / 2], i % 2);
    }
    fibers_meet(first, LANES);
    return warp;
}

/* Adds to `sum` the product of a row and a column, each of which lies in four lanes' fragments. */
static float add_product(const struct fragments *row, int which, const struct fragments *column,
                         float sum)
{
    const float error = tensor_core_error();
    float magnitudes = fabsf(sum);
    for (int k = 0; k < 16; k++) {
        const float term = row[k / 4].rows[which][k % 4] * column[k / 4].column[k % 4];
        sum += term;
        magnitudes += fabsf(term);
    }
    return error > 0 ? sum + error * magnitudes : sum;
}

void emulated_multiply_add(const unsigned *a, const unsigned *b, float *sums)
{
    const struct fragments *warp = exchange(a, b);
    const int64_t lane = fiber_index() % LANES;
    for (int pair = 0; pair < 4; pair++)
        sums[pair] = add_product(&warp[lane / 4 * 4], pair / 2,
                                 &warp[(lane % 4 * 2 + pair % 2) * 4], sums[pair]);
}

/* A descriptor's fields count in 16 bytes, which is one column of a matrix of 8 x 8 halves. */
void emulated_warpgroup_step(const unsigned *a, const void *shared, uint64_t descriptor, int groups,
                             bool adds, float *sums)
{
    enum { FIELD = 0x3fff };
    const uint64_t address = descriptor & FIELD, to_second_matrix = descriptor >> 16 & FIELD,
                   to_next_group = descriptor >> 32 & FIELD;
    const unsigned(*const vectors)[4] = shared;
    const int64_t lane = fiber_index() % LANES;
    const struct fragments *row = exchange(a, (const unsigned[2]){0}) + lane / 4 * 4;
    for (int i = 0; i < 2 * groups; i++) {
        const uint64_t at =
            address + (uint64_t)(i / 2) * to_next_group + (uint64_t)(lane % 4 * 2 + i % 2);
        check_written(vectors[at], sizeof *vectors);
        struct fragments column[4];
        for (int k = 0; k < 16; k++)
            column[k / 4].column[k % 4] =
                half_in(vectors[at + (k & 2 ? to_second_matrix : 0)][k / 4], k % 2);
        for (int which = 0; which < 2; which++) {
            float *sum = &sums[i / 2 * 4 + which * 2 + i % 2];
            *sum = add_product(row, which, column, adds ? *sum : 0);
        }
    }
}

void emulated_warpgroup_step_in_halves(const unsigned *a, const void *shared, uint64_t descriptor,
                                       int groups, bool adds, unsigned *sums)
{
    enum { MOST_GROUPS = 32 };
    float wide[4 * MOST_GROUPS] = {0};
    for (int i = 0; i < 4 * groups && adds; i++)
        wide[i] = half_in(sums[i / 2], i % 2);
    emulated_warpgroup_step(a, shared, descriptor, groups, adds, wide);
    for (int i = 0; i < 4 * groups; i += 2)
        sums[i / 2] = nearest_half(wide[i]) | (unsigned)nearest_half(wide[i + 1]) << 16;
}
