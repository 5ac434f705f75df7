/* Uncompressed BMP, as cameras' software saves it. */
#include "common/formats/image_codecs.h"

enum { FILE_HEADER_BYTES = 14, HEADER_BYTES = 54, PLAIN = 0, BIT_FIELDS = 3 };

static uint32_t little_endian(const uint8_t *bytes, size_t count) {
    uint32_t value = 0;
    while (count--)
        value = value << 8 | bytes[count];
    return value;
}

/* Bit fields are accepted where they only spell out the plain order. */
static bool is_plain(const uint8_t *header, size_t bits) {
    static const uint8_t plain_fields[12] = {0, 0, 0xff, 0, 0, 0xff, 0, 0, 0xff, 0, 0, 0};
    uint32_t compression = little_endian(header + 30, 4);
    if (compression == BIT_FIELDS)
        return bits == 32 && memcmp(header + HEADER_BYTES, plain_fields, sizeof plain_fields) == 0;
    return compression == PLAIN && (bits == 1 || bits == 4 || bits == 8 || bits == 24 || bits == 32);
}

Image *image_read_bmp(FILE *stream, GError **error) {
    uint8_t header[HEADER_BYTES + 12] = {}, palette[256][4] = {};
    if (fread(header, 1, sizeof header, stream) < HEADER_BYTES)
        return FAIL_NULL(error, ERROR_INVALID, "damaged BMP: the file ends early");
    long palette_at = FILE_HEADER_BYTES + (long)little_endian(header + 14, 4);
    long height = (int32_t)little_endian(header + 22, 4); /* negative if the top row comes first */
    size_t rows = (size_t)labs(height), columns = little_endian(header + 18, 4);
    size_t bits = little_endian(header + 28, 2);
    if (palette_at < HEADER_BYTES || !is_plain(header, bits))
        return FAIL_NULL(error, ERROR_INVALID,
                         "a compressed or unusual BMP; save it uncompressed, or as PNG");
    if (!image_check_size(rows, columns, error))
        return nullptr;

    size_t colours = 0;
    if (bits <= 8 && fseek(stream, palette_at, SEEK_SET) == 0)
        colours = fread(palette, 4, 1U << bits, stream);
    bool whole = (bits > 8 || colours > 0) && fseek(stream, little_endian(header + 10, 4), SEEK_SET) == 0;
    size_t row_bytes = (columns * bits + 31) / 32 * 4;
    g_autofree uint8_t *line = g_malloc(row_bytes);
    g_autoptr(Image) image = image_new(rows, columns, SAMPLE_U8);
    for (size_t row = 0; row < rows; row++) {
        if (!whole || fread(line, row_bytes, 1, stream) != 1)
            return FAIL_NULL(error, ERROR_INVALID, "damaged BMP: the file ends early");
        size_t first = (height < 0 ? row : rows - 1 - row) * columns;
        for (size_t column = 0, bit = 0; column < columns; column++, bit += bits) {
            const uint8_t *bgr = line + bit / 8;
            if (bits <= 8)
                bgr = palette[*bgr >> (8 - bits - bit % 8) & ((1U << bits) - 1)];
            image_put_colour(image, first + column, bgr[2], bgr[1], bgr[0]);
        }
    }
    return g_steal_pointer(&image);
}
