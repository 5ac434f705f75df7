#include "common/formats/image_codecs.h"
#include "common/formats/suffix.h"

#include <errno.h>
#include <math.h>

struct ImageFile {
    char *path; /* NULL for bytes in memory */
    FILE *stream;
    TiffPages *tiff;
    bool keep_indices;
    bool more;
    size_t pages_read;
};

bool image_check_size(size_t rows, size_t columns, GError **error) {
    if (rows == 0 || columns == 0)
        return FAIL(error, ERROR_INVALID, "the image has no pixels");
    if (rows > IMAGE_MOST_SIDE || columns > IMAGE_MOST_SIDE || rows * columns > IMAGE_MOST_PIXELS)
        return FAIL(error, ERROR_TOO_LARGE,
                    "the image is %zux%zu, and the limits are %d a side and %d megapixels", columns, rows,
                    IMAGE_MOST_SIDE, IMAGE_MOST_PIXELS >> 20);
    return true;
}

Image *image_new(size_t rows, size_t columns, SampleType type) {
    Image *image = g_atomic_rc_box_new(Image);
    *image = (Image){.rows = rows, .columns = columns, .type = type};
    image->samples = g_malloc0(image_bytes(image));
    return image;
}

Image *image_copy(const Image *image) {
    Image *copy = image_new(image->rows, image->columns, image->type);
    copy->had_colour = image->had_colour;
    memcpy(copy->samples, image->samples, image_bytes(image));
    return copy;
}

Image *image_ref(Image *image) {
    return g_atomic_rc_box_acquire(image);
}

static void image_clear(void *image) {
    g_free(((Image *)image)->samples);
}

void image_free(Image *image) {
    if (image)
        g_atomic_rc_box_release_full(image, image_clear);
}

GPtrArray *images_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
}

void image_put_colour(Image *image, size_t index, double red, double green, double blue) {
    bool coloured = islessgreater(red, green) || islessgreater(green, blue);
    double luma = coloured ? 0.299 * red + 0.587 * green + 0.114 * blue : red;
    image->had_colour |= coloured;
    if (image->type == SAMPLE_U8)
        image->u8[index] = (uint8_t)lrint(luma);
    else if (image->type == SAMPLE_U16)
        image->u16[index] = (uint16_t)lrint(luma);
    else
        image->f32[index] = (float)luma;
}

bool image_has_suffix(const char *path) {
    return suffix_is(path, ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp");
}

ImageFile *image_file_open(const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FAIL_NULL(error, ERROR_INVALID, "%s: not an ordinary file", path);
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL_NULL(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE, "%s: %s", path,
                         g_strerror(errno));
    return g_memdup2(&(ImageFile){.path = g_strdup(path), .stream = stream, .more = true}, sizeof(ImageFile));
}

void image_file_close(ImageFile *file) {
    g_clear_pointer(&file->tiff, tiff_pages_close);
    fclose(file->stream);
    g_free(file->path);
    g_free(file);
}

bool image_file_has_next(const ImageFile *file) {
    return file->more;
}

static Image *read_first_page(ImageFile *file, GError **error) {
    char magic[3] = "";
    if (fread(magic, 1, 2, file->stream) == 0)
        return FAIL_NULL(error, ERROR_INVALID, "the image is empty");
    if (fseek(file->stream, 0, SEEK_SET) != 0)
        return FAIL_NULL(error, ERROR_INVALID, "an image must be a file, not a pipe");
    if (g_str_equal(magic, "\x89P"))
        return image_read_png(file->stream, file->keep_indices, error);
    if (g_str_equal(magic, "\xff\xd8"))
        return image_read_jpeg(file->stream, error);
    if (g_str_equal(magic, "BM"))
        return image_read_bmp(file->stream, error);
    if (!g_str_equal(magic, "II") && !g_str_equal(magic, "MM"))
        return FAIL_NULL(error, ERROR_INVALID, "not a PNG, JPEG, TIFF or BMP image");
    file->tiff = tiff_pages_open(file->stream, error);
    return file->tiff ? tiff_pages_next(file->tiff, &file->more, error) : nullptr;
}

Image *image_file_next(ImageFile *file, GError **error) {
    g_assert(file->more);
    file->more = false;
    file->pages_read++;
    Image *image =
        file->tiff ? tiff_pages_next(file->tiff, &file->more, error) : read_first_page(file, error);
    if (image || !file->path)
        return image;
    return file->more || file->pages_read > 1
               ? FAIL_NULL_WITHIN(error, "%s page %zu: ", file->path, file->pages_read)
               : FAIL_NULL_WITHIN(error, "%s: ", file->path);
}

static Image *read_path(const char *path, bool keep_indices, GError **error) {
    g_autoptr(ImageFile) file = image_file_open(path, error);
    if (!file)
        return nullptr;
    file->keep_indices = keep_indices;
    return image_file_next(file, error);
}

Image *image_read(const char *path, GError **error) {
    return read_path(path, false, error);
}

Image *image_read_indices(const char *path, GError **error) {
    return read_path(path, true, error);
}

Image *image_decode(const void *bytes, size_t size, GError **error) {
    FILE *stream = fmemopen((void *)bytes, size, "rb");
    if (!stream)
        return FAIL_NULL(error, ERROR_UNAVAILABLE, "cannot read the image: %s", g_strerror(errno));
    g_autoptr(ImageFile) file = g_memdup2(&(ImageFile){.stream = stream, .more = true}, sizeof(ImageFile));
    return image_file_next(file, error);
}
