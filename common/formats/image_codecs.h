/* What image.c and the four formats' files share. */
#pragma once

#include "common/formats/image.h"

#include <stdio.h>

/* Stores one colour pixel as its luma, by the weights that JPEG uses. */
void image_put_colour(Image *image, size_t index, double red, double green, double blue);

/* Each reads from the start of a stream that it does not own. */
Image *image_read_png(FILE *stream, bool keep_indices, GError **error);
Image *image_read_jpeg(FILE *stream, GError **error);
Image *image_read_bmp(FILE *stream, GError **error);

typedef struct TiffPages TiffPages;

TiffPages *tiff_pages_open(FILE *stream, GError **error);
void tiff_pages_close(TiffPages *pages);

/* Sets `more` whether it succeeds or not. */
Image *tiff_pages_next(TiffPages *pages, bool *more, GError **error);
