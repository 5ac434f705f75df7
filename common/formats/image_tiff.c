#include "common/base/files.h"
#include "common/formats/image_codecs.h"

#include <errno.h>
#include <tiffio.h>
#include <unistd.h>

enum { MESSAGE_SIZE = 256, MOST_BLOCK_BYTES = 512 << 20 };

struct TiffPages {
    TIFF *tiff;
    char fault[MESSAGE_SIZE]; /* libtiff's first complaint about this page */
    bool started;
};

typedef struct {
    uint32_t rows, columns;
    uint32_t block_rows, block_columns; /* of a strip or a tile */
    uint16_t bits, format, channels, photometric, planes, orientation;
} Page;

static int on_error([[maybe_unused]] TIFF *tiff, void *fault, [[maybe_unused]] const char *module,
                    const char *pattern, va_list arguments) {
    if (!*(char *)fault)
        g_vsnprintf(fault, MESSAGE_SIZE, pattern, arguments);
    return 1;
}

/* libtiff only warns of a tag that is cut off, such as the palette, and of JPEG data that is, and reads on.
 */
static int on_warning(TIFF *tiff, void *fault, const char *module, const char *pattern, va_list arguments) {
    bool serious = g_str_has_prefix(pattern, "IO error") || g_strcmp0(module, "JPEGLib") == 0;
    return serious ? on_error(tiff, fault, module, pattern, arguments) : 1;
}

static tmsize_t stream_read(thandle_t stream, void *bytes, tmsize_t size) {
    return (tmsize_t)fread(bytes, 1, (size_t)size, stream);
}

static tmsize_t stream_write(thandle_t stream, void *bytes, tmsize_t size) {
    return (tmsize_t)fwrite(bytes, 1, (size_t)size, stream);
}

static toff_t stream_seek(thandle_t stream, toff_t offset, int whence) {
    return (toff_t)(fseeko(stream, (off_t)offset, whence) == 0 ? ftello(stream) : -1);
}

static int stream_leave_open([[maybe_unused]] thandle_t stream) {
    return 0;
}

static toff_t stream_size(thandle_t stream) {
    off_t here = ftello(stream);
    toff_t size = stream_seek(stream, 0, SEEK_END);
    stream_seek(stream, (toff_t)here, SEEK_SET);
    return size;
}

static TIFF *open_stream(FILE *stream, const char *mode, char *fault) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, MOST_BLOCK_BYTES);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, fault);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, fault);
    TIFF *tiff = TIFFClientOpenExt("TIFF", mode, stream, stream_read, stream_write, stream_seek,
                                   stream_leave_open, stream_size, nullptr, nullptr, options);
    TIFFOpenOptionsFree(options);
    return tiff;
}

static void *damaged(const TiffPages *pages, GError **error) {
    return FAIL_NULL(error, ERROR_INVALID, "damaged TIFF: %s",
                     *pages->fault ? pages->fault : "unreadable data");
}

TiffPages *tiff_pages_open(FILE *stream, GError **error) {
    g_autofree TiffPages *pages = g_new0(TiffPages, 1);
    pages->tiff = open_stream(stream, "rm", pages->fault);
    return pages->tiff ? g_steal_pointer(&pages) : damaged(pages, error);
}

void tiff_pages_close(TiffPages *pages) {
    TIFFClose(pages->tiff);
    g_free(pages);
}

static Page describe(TIFF *tiff) {
    Page page = {.photometric = PHOTOMETRIC_MINISBLACK};
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &page.rows);
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &page.columns);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &page.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &page.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &page.format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &page.channels);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &page.planes);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ORIENTATION, &page.orientation);
    page.block_columns = page.columns;
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &page.block_rows);
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &page.block_columns);
    } else {
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &page.block_rows);
    }
    return page;
}

/* Whether the samples are whole numbers of bytes, and mean brightness as they stand. */
static bool is_direct(const Page *page) {
    bool integer = (page->format == SAMPLEFORMAT_UINT || page->format == SAMPLEFORMAT_INT) &&
                   (page->bits == 8 || page->bits == 16 || page->bits == 32);
    bool real = page->format == SAMPLEFORMAT_IEEEFP && (page->bits == 32 || page->bits == 64);
    bool grey = page->photometric == PHOTOMETRIC_MINISBLACK;
    bool rgb = page->photometric == PHOTOMETRIC_RGB && page->channels >= 3;
    return (integer || real) && (grey || rgb) && (page->channels == 1 || page->planes == PLANARCONFIG_CONTIG);
}

static double sample_at(const Page *page, const void *block, size_t index) {
    if (page->format == SAMPLEFORMAT_IEEEFP)
        return page->bits == 32 ? ((const float *)block)[index] : ((const double *)block)[index];
    int64_t value = page->bits == 8    ? ((const uint8_t *)block)[index]
                    : page->bits == 16 ? ((const uint16_t *)block)[index]
                                       : ((const uint32_t *)block)[index];
    bool negative = page->format == SAMPLEFORMAT_INT && value >> (page->bits - 1);
    return (double)(negative ? value - (INT64_C(1) << page->bits) : value);
}

static void copy_block(const Page *page, const uint8_t *block, size_t top, size_t left, Image *image) {
    size_t step = page->photometric == PHOTOMETRIC_RGB,
           width = MIN(page->block_columns, page->columns - left);
    bool same_type = page->channels == 1 && page->bits == 8 << image->type &&
                     (image->type == SAMPLE_FLOAT) == (page->format == SAMPLEFORMAT_IEEEFP);
    for (size_t row = 0; row < MIN(page->block_rows, page->rows - top); row++) {
        size_t from = row * page->block_columns * page->channels, to = (top + row) * page->columns + left;
        if (same_type)
            memcpy(image->u8 + (to << image->type), block + (from << image->type), width << image->type);
        for (size_t column = 0; !same_type && column < width; column++, from += page->channels)
            image_put_colour(image, to + column, sample_at(page, block, from),
                             sample_at(page, block, from + step), sample_at(page, block, from + 2 * step));
    }
}

static Image *read_direct(TiffPages *pages, const Page *page, GError **error) {
    TIFF *tiff = pages->tiff;
    tmsize_t size = TIFFIsTiled(tiff) ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    if (size <= 0 || size > MOST_BLOCK_BYTES || page->block_rows == 0 || page->block_columns == 0)
        return FAIL_NULL(error, ERROR_INVALID, "damaged TIFF: a strip or tile of %td bytes", size);
    SampleType type = page->format != SAMPLEFORMAT_UINT || page->bits > 16 ? SAMPLE_FLOAT
                      : page->bits == 16                                   ? SAMPLE_U16
                                                                           : SAMPLE_U8;
    g_autoptr(Image) image = image_new(page->rows, page->columns, type);
    g_autofree void *block = g_malloc0((size_t)size);
    uint32_t index = 0;
    for (size_t top = 0; top < page->rows; top += page->block_rows)
        for (size_t left = 0; left < page->columns; left += page->block_columns) {
            if ((TIFFIsTiled(tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index++, block, size) <
                0)
                return damaged(pages, error);
            copy_block(page, block, top, left, image);
        }
    return g_steal_pointer(&image);
}

/* Palettes, single bits, YCbCr and the like. */
static Image *read_rendered(TiffPages *pages, const Page *page, GError **error) {
    if (page->bits > 8)
        return FAIL_NULL(error, ERROR_INVALID,
                         "a TIFF of %d bits in an unusual layout; save it as grey of 8, 16 or 32 bits",
                         page->bits);
    g_autofree uint32_t *rgba = g_new(uint32_t, (size_t)page->rows * page->columns);
    /* Asking for the page's own orientation leaves its rows as stored, like those of every other image. */
    if (!TIFFReadRGBAImageOriented(pages->tiff, page->columns, page->rows, rgba, page->orientation, 1))
        return damaged(pages, error);
    Image *image = image_new(page->rows, page->columns, SAMPLE_U8);
    for (size_t i = 0; i < image_pixels(image); i++)
        image_put_colour(image, i, TIFFGetR(rgba[i]), TIFFGetG(rgba[i]), TIFFGetB(rgba[i]));
    return image;
}

Image *tiff_pages_next(TiffPages *pages, bool *more, GError **error) {
    *more = false;
    if (pages->started)
        *pages->fault = 0;
    if ((pages->started && !TIFFReadDirectory(pages->tiff)) || strstr(pages->fault, "IO error"))
        return damaged(pages, error);
    pages->started = true;
    *more = !TIFFLastDirectory(pages->tiff);
    Page page = describe(pages->tiff);
    if (!image_check_size(page.rows, page.columns, error))
        return nullptr;
    *pages->fault = 0;
    g_autoptr(Image) image = (is_direct(&page) ? read_direct : read_rendered)(pages, &page, error);
    return image && *pages->fault ? damaged(pages, error) : g_steal_pointer(&image);
}

static bool write_page(TIFF *tiff, const Image *image) {
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)image->rows);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)image->columns);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, (uint32_t)image->rows);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 << image->type);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                 image->type == SAMPLE_FLOAT ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    return TIFFWriteEncodedStrip(tiff, 0, image->samples, (tmsize_t)image_bytes(image)) >= 0 &&
           TIFFWriteDirectory(tiff);
}

bool image_write_tiff(const char *path, const GPtrArray *pages, GError **error) {
    if (!file_check_writable(path, error))
        return false;
    g_autofree char *partial = g_strconcat(path, ".partial", nullptr);
    char fault[MESSAGE_SIZE] = "";
    FILE *stream = fopen(partial, "w+be");
    TIFF *tiff = stream ? open_stream(stream, "w", fault) : nullptr;
    bool written = tiff != nullptr;
    for (size_t i = 0; written && i < pages->len; i++)
        written = write_page(tiff, pages->pdata[i]);
    g_clear_pointer(&tiff, TIFFClose);
    written = written && fflush(stream) == 0 && fsync(fileno(stream)) == 0;
    if (stream && fclose(stream) == 0 && written && rename(partial, path) == 0)
        return true;
    g_set_error(error, WELDLOOP_ERROR, ERROR_UNAVAILABLE, "cannot write %s: %s", path,
                *fault ? fault : g_strerror(errno));
    (void)remove(partial);
    return false;
}
