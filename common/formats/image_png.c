#include "common/base/files.h"
#include "common/formats/image_codecs.h"

#include <png.h>

/* What must outlive libpng's jump. */
typedef struct {
    Image *image;
    void *colours;
    GError **error;
} Decoding;

static void on_error(png_structp png, const char *message) {
    Decoding *decoding = png_get_error_ptr(png);
    g_set_error(decoding->error, WELDLOOP_ERROR, ERROR_INVALID, "damaged PNG: %s",
                g_str_equal(message, "Read Error") ? "the file ends early" : message);
    png_longjmp(png, 1);
}

static void on_warning([[maybe_unused]] png_structp png, [[maybe_unused]] const char *message) {
}

static bool decode(png_structp png, png_infop info, bool keep_indices, Decoding *decoding) {
    png_read_info(png, info);
    size_t rows = png_get_image_height(png, info), columns = png_get_image_width(png, info);
    if (!image_check_size(rows, columns, decoding->error))
        return false;
    if (keep_indices && png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE)
        png_set_packing(png);
    else
        png_set_expand(png);
    png_set_strip_alpha(png);
    if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
        png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    Image *image = decoding->image =
        image_new(rows, columns, png_get_bit_depth(png, info) == 16 ? SAMPLE_U16 : SAMPLE_U8);
    size_t row_bytes = png_get_rowbytes(png, info);
    if (png_get_channels(png, info) > 1)
        decoding->colours = g_malloc0(rows * row_bytes);
    uint8_t *target = decoding->colours ? decoding->colours : image->samples;
    for (size_t row = 0; row < rows * (size_t)passes; row++)
        png_read_row(png, target + row % rows * row_bytes, nullptr);
    png_read_end(png, nullptr);

    Image colours = {.type = image->type, .samples = decoding->colours};
    for (size_t i = 0; colours.samples && i < rows * columns; i++)
        image_put_colour(image, i, image_at(&colours, 3 * i), image_at(&colours, 3 * i + 1),
                         image_at(&colours, 3 * i + 2));
    return true;
}

G_GNUC_NO_INLINE static bool try_decode(png_structp png, png_infop info, bool keep_indices,
                                        Decoding *decoding) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    return decode(png, info, keep_indices, decoding);
}

Image *image_read_png(FILE *stream, bool keep_indices, GError **error) {
    Decoding decoding = {.error = error};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoding, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours has the clearer message */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr,
                                -1); /* no text or profile is inflated */
    if (!try_decode(png, info, keep_indices, &decoding))
        g_clear_pointer(&decoding.image, image_free);
    png_destroy_read_struct(&png, &info, nullptr);
    g_free(decoding.colours);
    return decoding.image;
}

static GBytes *encode(const void *samples, size_t rows, size_t columns, png_uint_32 format) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)columns,
                     .height = (png_uint_32)rows,
                     .format = format,
                     .flags = format == PNG_FORMAT_RGB
                                  ? 0
                                  : PNG_IMAGE_FLAG_FAST}; /* frames are noisy, and hardly shrink */
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    void *bytes = g_malloc(size);
    if (!png_image_write_to_memory(&png, bytes, &size, 0, samples, 0, nullptr))
        g_error("cannot encode a PNG: %s", png.message);
    return g_bytes_new_take(g_realloc(bytes, size), size);
}

GBytes *image_encode_png(const Image *image) {
    g_assert(image->type != SAMPLE_FLOAT);
    return encode(image->samples, image->rows, image->columns,
                  image->type == SAMPLE_U16 ? PNG_FORMAT_LINEAR_Y : PNG_FORMAT_GRAY);
}

bool image_write_png(const char *path, const Image *image, GError **error) {
    g_autoptr(GBytes) png = image_encode_png(image);
    /* Written in place, GLib 2.74 would leave the end of a longer file. */
    return g_file_set_contents_full(path, g_bytes_get_data(png, nullptr), (gssize)g_bytes_get_size(png),
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                    FILE_SHARED, error);
}

GBytes *image_encode_rgb_png(const uint8_t *rgb, size_t rows, size_t columns) {
    return encode(rgb, rows, columns, PNG_FORMAT_RGB);
}
