/* png.h - a small picture as a data URI, for a page to hold. */
#ifndef IO_OUTPUT_PNG_H
#define IO_OUTPUT_PNG_H
#include <stdint.h>
#include <stdio.h>

#include "core/error.h"

enum { PALETTE_SIZE = 256 };

struct picture {
    int64_t width, height; /* from 1 to 2^15 */
    uint8_t *pixels;       /* row by row: places in the palette */
    uint8_t palette[PALETTE_SIZE][3];
};

/* The caller checks the stream. */
int png_print_uri(const struct picture *picture, FILE *stream, struct error *err);

#endif
