/* Grey images, from PNG, JPEG, TIFF and BMP. Samples keep their own units; colour is read as its luma. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>

enum { IMAGE_MOST_SIDE = 16384, IMAGE_MOST_PIXELS = 64 << 20 };

/* Fewer than 8 bits are widened to 8. Signed, 32-bit and 64-bit samples become floats. */
typedef enum { SAMPLE_U8, SAMPLE_U16, SAMPLE_FLOAT } SampleType;

typedef struct {
    size_t rows;
    size_t columns;
    SampleType type;
    bool had_colour; /* its channels differed somewhere, or it was a colour JPEG */
    union {          /* row by row from the top, without padding */
        void *samples;
        uint8_t *u8;
        uint16_t *u16;
        float *f32; /* may hold NaN and infinities */
    };
} Image;

/* Fails if a side is zero, or the size is past the limits. */
[[nodiscard]] bool image_check_size(size_t rows, size_t columns, GError **error);

/* All zeros. */
Image *image_new(size_t rows, size_t columns, SampleType type);
Image *image_copy(const Image *image);

/* Shares it. image_free() gives one share back, and accepts NULL. */
Image *image_ref(Image *image);
void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* For an array that owns its images. */
GPtrArray *images_new(void);

static inline size_t image_pixels(const Image *image) {
    return image->rows * image->columns;
}

static inline size_t image_bytes(const Image *image) {
    return image_pixels(image) << image->type;
}

/* `index` is row * columns + column. */
static inline float image_at(const Image *image, size_t index) {
    return image->type == SAMPLE_U8    ? (float)image->u8[index]
           : image->type == SAMPLE_U16 ? (float)image->u16[index]
                                       : image->f32[index];
}

/* Whether the name ends as those of the four formats do, in either case. Reading goes by content. */
bool image_has_suffix(const char *path);

/* A file's pages, in order. Only a TIFF has more than one. Errors name the file and the page. */
typedef struct ImageFile ImageFile;

ImageFile *image_file_open(const char *path, GError **error);
void image_file_close(ImageFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImageFile, image_file_close)

bool image_file_has_next(const ImageFile *file);

/* After a failure, the later pages can still be read if the file lets them be found. */
Image *image_file_next(ImageFile *file, GError **error);

/* The first page of a file, or of a file's bytes. */
Image *image_read(const char *path, GError **error);
Image *image_decode(const void *bytes, size_t size, GError **error);

/* As image_read(), but a PNG with a palette gives its indices, which is how masks hold their classes. */
Image *image_read_indices(const char *path, GError **error);

/* For 8 and 16 bits. */
GBytes *image_encode_png(const Image *image);

/* Not durable, since frames come by the thousand. */
[[nodiscard]] bool image_write_png(const char *path, const Image *image, GError **error);

/* `rgb` is [rows, columns, 3]. */
GBytes *image_encode_rgb_png(const uint8_t *rgb, size_t rows, size_t columns);

/* Lossless, for any sample type. The path never holds half a file. */
[[nodiscard]] bool image_write_tiff(const char *path, const GPtrArray *pages, GError **error);
