#include "common/formats/image_codecs.h"

#include <setjmp.h>

#include <jpeglib.h>

#include <jerror.h>

/* A progressive file can ask for any number of passes over its pixels. */
enum { MOST_SCANS = 100 };

typedef struct {
    struct jpeg_decompress_struct jpeg; /* first, so that libjpeg's pointer is ours too */
    jmp_buf escape;
    Image *image;
    GError **error;
} Decoding;

static void escape(Decoding *decoding, const char *message) {
    g_set_error(decoding->error, WELDLOOP_ERROR, ERROR_INVALID, "damaged or unsupported JPEG: %s", message);
    longjmp(decoding->escape, 1);
}

static void on_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    escape((Decoding *)jpeg, message);
}

/* libjpeg only warns of cut or corrupt data, and makes up the missing pixels. */
static void on_message(j_common_ptr jpeg, int level) {
    if (level < 0 && jpeg->err->msg_code != JWRN_JFIF_MAJOR)
        on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg) {
    Decoding *decoding = (Decoding *)jpeg;
    if (decoding->jpeg.input_scan_number > MOST_SCANS)
        escape(decoding, "too many scans");
}

static bool decode(Decoding *decoding) {
    struct jpeg_decompress_struct *jpeg = &decoding->jpeg;
    jpeg_read_header(jpeg, TRUE);
    if (!image_check_size(jpeg->image_height, jpeg->image_width, decoding->error))
        return false;
    jpeg->out_color_space = JCS_GRAYSCALE;
    jpeg_start_decompress(jpeg);
    Image *image = decoding->image = image_new(jpeg->output_height, jpeg->output_width, SAMPLE_U8);
    image->had_colour = jpeg->num_components > 1;
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, &(JSAMPROW){image->u8 + jpeg->output_scanline * image->columns}, 1);
    return jpeg_finish_decompress(jpeg);
}

G_GNUC_NO_INLINE static bool try_decode(Decoding *decoding) {
    if (setjmp(decoding->escape))
        return false;
    return decode(decoding);
}

Image *image_read_jpeg(FILE *stream, GError **error) {
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress = {.progress_monitor = on_progress};
    Decoding decoding = {.jpeg.err = jpeg_std_error(&errors), .error = error};
    jpeg_create_decompress(&decoding.jpeg);
    jpeg_stdio_src(&decoding.jpeg, stream);
    errors.error_exit = on_error;
    errors.emit_message = on_message;
    decoding.jpeg.progress = &progress;
    if (!try_decode(&decoding))
        g_clear_pointer(&decoding.image, image_free);
    jpeg_destroy_decompress(&decoding.jpeg);
    return decoding.image;
}
