#include "io/arrays/element.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/number.h"
#include "core/range.h"
#include "core/vectorised.h"
#include "io/text/encoding.h"

union number {
    unsigned char bytes[sizeof(long double)];
    uint8_t u1;
    uint16_t u2;
    uint32_t u4;
    uint64_t u8;
    long double widest;
};

bool element_is_numeric(struct element type)
{
    bool is_usual = type.size == 2 || type.size == 4 || type.size == 8;
    if (type.kind == 'f')
        return is_usual || type.size == sizeof(long double);
    return (type.kind == 'i' || type.kind == 'u') && (is_usual || type.size == 1);
}

bool element_fits_f32(struct element type)
{
    return type.size <= (type.kind == 'f' ? 4 : 2);
}

bool element_as_sample_type(struct element element, enum sample_type *type)
{
    static const char kinds[] = {
        [SAMPLE_U8] = 'u',  [SAMPLE_I8] = 'i',  [SAMPLE_U16] = 'u', [SAMPLE_I16] = 'i',
        [SAMPLE_I32] = 'i', [SAMPLE_F32] = 'f', [SAMPLE_F64] = 'f'};
    for (*type = SAMPLE_U8; *type <= SAMPLE_F64; ++*type)
        if (kinds[*type] == element.kind && sample_type_size(*type) == element.size)
            return !element.swapped;
    return false;
}

static inline union number load(const unsigned char *item, int64_t size, bool swapped)
{
    union number number = {0};
    if (!swapped)
        memcpy(number.bytes, item, (size_t)size);
    for (int64_t i = 0; i < size && swapped; i++)
        number.bytes[i] = item[size - 1 - i];
    return number;
}

static inline uint64_t as_unsigned(union number number, int64_t size)
{
    return size == 1 ? number.u1 : size == 2 ? number.u2 : size == 4 ? number.u4 : number.u8;
}

static inline int64_t as_signed(union number number, int64_t size)
{
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    return (int64_t)((as_unsigned(number, size) ^ sign) - sign);
}

static inline float float_of(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double double_of(uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* With its exponent and fraction in their places in a float, a half is 2^112 times too small. */
static inline float from_half(uint32_t bits)
{
    const uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    return float_of((bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | special) * 0x1p112F;
}

static inline uint8_t keep8(uint8_t byte)
{
    return byte;
}

/* Defines a function that converts words of `bits` bits, by a loop that vectorises for each byte
 * order. `value` is an expression in `word`. */
#define DEFINE_WIDEN(name, bits, swap, value)                                                      \
    VECTORISED static void name(const char *restrict items, int64_t count, bool swapped,           \
                                double *restrict values)                                           \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            uint##bits##_t word = 0;                                                               \
            memcpy(&word, items + (size_t)i * sizeof word, sizeof word);                           \
            word = swapped ? swap(word) : word;                                                    \
            values[i] = (double)(value);                                                           \
        }                                                                                          \
    }

DEFINE_WIDEN(widen_u8, 8, keep8, word)
DEFINE_WIDEN(widen_i8, 8, keep8, (int8_t)word)
DEFINE_WIDEN(widen_u16, 16, __builtin_bswap16, word)
DEFINE_WIDEN(widen_i16, 16, __builtin_bswap16, (int16_t)word)
DEFINE_WIDEN(widen_f16, 16, __builtin_bswap16, from_half(word))
DEFINE_WIDEN(widen_u32, 32, __builtin_bswap32, word)
DEFINE_WIDEN(widen_i32, 32, __builtin_bswap32, (int32_t)word)
DEFINE_WIDEN(widen_f32, 32, __builtin_bswap32, float_of(word))
DEFINE_WIDEN(widen_u64, 64, __builtin_bswap64, word)
DEFINE_WIDEN(widen_i64, 64, __builtin_bswap64, (int64_t)word)
DEFINE_WIDEN(widen_f64, 64, __builtin_bswap64, double_of(word))

static void widen_long_doubles(const char *items, int64_t count, bool swapped, double *values)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)load((const unsigned char *)items + (size_t)i * sizeof(long double),
                                 sizeof(long double), swapped)
                        .widest;
}

static void widen(struct element type, const char *items, int64_t count, double *values)
{
    typedef void widener(const char *, int64_t, bool, double *);
    static widener *const by_size[][3] = {[1] = {widen_u8, widen_i8},
                                          [2] = {widen_u16, widen_i16, widen_f16},
                                          [4] = {widen_u32, widen_i32, widen_f32},
                                          [8] = {widen_u64, widen_i64, widen_f64}};
    const int kind = type.kind == 'u' ? 0 : type.kind == 'i' ? 1 : 2;
    (type.size < COUNT_OF(by_size) ? by_size[type.size][kind]
                                   : widen_long_doubles)(items, count, type.swapped, values);
}

void elements_to_samples(struct element type, const void *items, int64_t count, double *values)
{
    enum { COPIED = 512 };
    if (items != values) {
        widen(type, items, count, values);
        return;
    }
    /* From the end backwards, the values overwrite only items that have been copied. */
    for (int64_t end = count; end > 0; end -= COPIED) {
        char copy[COPIED * sizeof *values];
        const int64_t first = max64(end - COPIED, 0);
        memcpy(copy, (const char *)items + first * type.size, (size_t)((end - first) * type.size));
        widen(type, copy, end - first, values + first);
    }
}

static char *put_character(char *out, uint32_t character)
{
    if (character > 0x10ffff || (character >= 0xd800 && character < 0xe000))
        character = 0xfffd;
    int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    *out++ = (char)(leads[more] | character >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return out;
}

static int append_string(struct element type, const unsigned char *item, struct labels *labels,
                         struct error *err)
{
    char *room = allocate(3 * type.size, 1, "a label", err), *end = room;
    if (!room)
        return ERR_RESOURCE;
    const char *bytes = (const char *)item;
    if (type.kind == 'S')
        end += text_size(encoding_to_utf8(
            (struct text){bytes, bytes + strnlen(bytes, (size_t)type.size)}, room));
    for (int64_t at = 0; type.kind == 'U' && at + 4 <= type.size; at += 4) {
        uint32_t character = load(item + at, 4, type.swapped).u4;
        if (character == 0)
            break;
        end = put_character(end, character);
    }
    int rc = labels_append(labels, (struct text){room, end}, err);
    free(room);
    return rc;
}

int element_append_label(struct element type, const void *item, struct labels *labels,
                         struct error *err)
{
    if (type.kind == 'S' || type.kind == 'U')
        return append_string(type, item, labels, err);
    char text[NUMBER_TEXT_SIZE] = "";
    double value = 0;
    elements_to_samples(type, item, 1, &value);
    if (type.kind == 'u')
        snprintf(text, sizeof text, "%" PRIu64,
                 as_unsigned(load(item, type.size, type.swapped), type.size));
    else if (type.kind == 'i')
        (void)number_write_integer(as_signed(load(item, type.size, type.swapped), type.size), text);
    else if (!isnan(value))
        number_text(value, text);
    return labels_append(labels, text_of(text), err);
}
