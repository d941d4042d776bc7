#include "io/output/png.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "core/memory.h"

enum { HEADER_SIZE = 13, BITS = 8, INDEXED_COLOUR = 3 };

struct base64 {
    FILE *stream;
    uint32_t bits;
    int bit_count;
};

static void put_bits(struct base64 *out, uint32_t bits, int count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    out->bits = out->bits << count | bits;
    for (out->bit_count += count; out->bit_count >= 6; out->bit_count -= 6)
        fputc(digits[out->bits >> (out->bit_count - 6) & 63], out->stream);
}

static void put_bytes(struct base64 *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        put_bits(out, ((const uint8_t *)bytes)[i], 8);
}

static void pad(struct base64 *out)
{
    const int spare = out->bit_count;
    if (spare == 0)
        return;
    put_bits(out, 0, 6 - spare);
    fputs(spare == 2 ? "==" : "=", out->stream);
}

static const uint8_t *big_endian(uint64_t number, uint8_t bytes[4])
{
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(number >> (24 - 8 * i));
    return bytes;
}

static void put_chunk(struct base64 *out, const char *kind, const void *data, size_t size)
{
    uint8_t word[4];
    put_bytes(out, big_endian(size, word), sizeof word);
    put_bytes(out, kind, 4);
    put_bytes(out, data, size);
    const uLong check = crc32(crc32(0, (const Bytef *)kind, 4), data, (uInt)size);
    put_bytes(out, big_endian(check, word), sizeof word);
}

static void put_file(const struct picture *picture, const uint8_t *packed, size_t size,
                     FILE *stream)
{
    struct base64 out = {.stream = stream};
    uint8_t header[HEADER_SIZE] = {[8] = BITS, INDEXED_COLOUR};
    big_endian((uint64_t)picture->width, header);
    big_endian((uint64_t)picture->height, header + 4);
    fputs("data:image/png;base64,", stream);
    put_bytes(&out, "\x89PNG\r\n\x1a\n", 8);
    put_chunk(&out, "IHDR", header, sizeof header);
    put_chunk(&out, "PLTE", picture->palette, sizeof picture->palette);
    put_chunk(&out, "IDAT", packed, size);
    put_chunk(&out, "IEND", "", 0);
    pad(&out);
}

int png_print_uri(const struct picture *picture, FILE *stream, struct error *err)
{
    const int64_t stride = picture->width + 1; /* each row starts with its filter: 0, for none */
    const int64_t size = stride * picture->height;
    uLongf packed_size = compressBound((uLong)size);
    uint8_t *rows = allocate(size, 1, "a picture", err);
    uint8_t *packed = allocate((int64_t)packed_size, 1, "a picture", err);
    int rc = rows && packed ? 0 : ERR_RESOURCE;
    for (int64_t y = 0; y < picture->height && !rc; y++)
        memcpy(rows + y * stride + 1, picture->pixels + y * picture->width, (size_t)picture->width);
    if (!rc && compress(packed, &packed_size, rows, (uLong)size) != Z_OK)
        rc = fail(err, ERR_RESOURCE, "out of memory for a picture; ask for more memory");
    if (!rc)
        put_file(picture, packed, packed_size, stream);
    free(packed);
    free(rows);
    return rc;
}
