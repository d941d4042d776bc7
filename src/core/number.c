#include "core/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A program that uses the library may have set a locale with a decimal comma. The library's calling
 * thread leaves that locale for the call, but reading also happens on other threads. */
static double parse_plainly(const char *text, char **end)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const double value = plain ? strtod_l(text, end, plain) : strtod(text, end);
    if (plain)
        freelocale(plain);
    return value;
}

static bool parse_with_library(struct text text, char mark, double *value)
{
    char copy[512], *end = NULL;
    size_t size = text_size(text);
    if (size == 0 || size >= sizeof copy)
        return false;
    for (size_t i = 0; i < size; i++) {
        char c = text.begin[i];
        /* strtod would also take leading space, hexadecimal and "nan(...)". */
        if (c <= ' ' || c == 'x' || c == 'X' || c == '(' || (c == '.' && mark != '.'))
            return false;
        copy[i] = (char)(c == mark ? '.' : c);
    }
    copy[size] = '\0';
    *value = parse_plainly(copy, &end);
    return end == copy + size;
}

/* digits x 10^exponent, where one exact operation gives it; else false. */
static bool scale_exactly(uint64_t digits, int64_t exponent, double *value)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int64_t size = exponent < 0 ? -exponent : exponent;
    if (digits <= (uint64_t)1 << DBL_MANT_DIG && size <= 22) {
        *value = exponent < 0 ? (double)digits / powers[size] : (double)digits * powers[size];
        return true;
    }
#if LDBL_MANT_DIG == 64
    /* Rounding to 64 bits and then to 53 goes wrong only from exactly half way between doubles. */
    if (size <= 27) {
        long double power = (long double)powers[size / 2] * powers[size - size / 2];
        long double wide = exponent < 0 ? (long double)digits / power : (long double)digits * power;
        uint64_t significand = 0;
        memcpy(&significand, &wide, sizeof significand);
        *value = (double)wide;
        return (significand & 0x7ff) != 0x400;
    }
#endif
    return false;
}

static const char *take_digits(const char *c, const char *end, uint64_t *digits, bool *fits)
{
    for (; c < end && (unsigned)(*c - '0') <= 9; c++) {
        *fits &= *digits < 1000000000000000000U;
        *digits = *digits * 10 + (unsigned)(*c - '0');
    }
    return c;
}

static const char *take_sign(const char *c, const char *end, bool *negative)
{
    *negative = c < end && *c == '-';
    return c + (c < end && (*c == '-' || *c == '+'));
}

const char *number_scan(struct text text, char mark, double *value)
{
    bool negative = false, plain = true;
    uint64_t digits = 0;
    int64_t exponent = 0;
    const char *first = take_sign(text.begin, text.end, &negative);
    const char *c = take_digits(first, text.end, &digits, &plain);
    bool has_digits = c > first;
    if (has_digits && c - first <= DBL_DIG && c < text.end && *c != mark && (*c | ' ') != 'e') {
        *value = negative ? -(double)(int64_t)digits : (double)(int64_t)digits;
        return c;
    }
    if (c < text.end && *c == mark) {
        first = c + 1;
        c = take_digits(first, text.end, &digits, &plain);
        exponent = first - c;
        has_digits |= c > first;
    }
    if (c < text.end && (*c == 'e' || *c == 'E')) {
        bool shrinks = false;
        uint64_t power = 0;
        first = take_sign(c + 1, text.end, &shrinks);
        c = take_digits(first, text.end, &power, &plain);
        plain &= c > first && power < 1000;
        exponent += plain ? (shrinks ? -(int64_t)power : (int64_t)power) : 0;
    }
    if (!plain || !has_digits || !scale_exactly(digits, exponent, value))
        return NULL;
    *value = copysign(*value, 0.5 - negative); /* a branch here would be mispredicted */
    return c;
}

/* strtod is too slow for large files, so it gets only what the exact short cuts cannot do. */
bool number_parse_with_mark(struct text text, char mark, double *value)
{
    const char *end = number_scan(text, mark, value);
    return (end && end == text.end) || parse_with_library(text, mark, value);
}

bool number_parse_count(struct text text, int64_t *value)
{
    *value = 0;
    for (const char *c = text.begin; c < text.end; c++)
        if (*c < '0' || *c > '9' || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *c - '0', value))
            return false;
    return text.begin < text.end;
}

const char *number_text(double value, char text[NUMBER_TEXT_SIZE])
{
    snprintf(text, NUMBER_TEXT_SIZE, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, NUMBER_TEXT_SIZE, "%.17g", value);
    return text;
}

const char *number_text_f32(float value, char text[NUMBER_TEXT_SIZE])
{
    snprintf(text, NUMBER_TEXT_SIZE, "%.6g", (double)value);
    if (strtof(text, NULL) != value)
        snprintf(text, NUMBER_TEXT_SIZE, "%.9g", (double)value);
    return text;
}

char *number_write_integer(int64_t value, char *text)
{
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (value < 0)
        *text++ = '-';
    char *end = text + 1;
    for (uint64_t rest = size; rest >= 10; rest /= 10)
        end++;
    *end = '\0';
    for (char *digit = end; digit > text; size /= 10)
        *--digit = (char)('0' + size % 10);
    return end;
}
