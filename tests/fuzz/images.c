/* Arrays, images and what is drawn on them. */
#include "common/formats/npy.h"
#include "common/tasks/vision/labelme.h"
#include "tests/fuzz/target.h"
#include "tests/support/tiny_models.h"

enum { MOST_PAGES = 4 };

static bool read_npy(GBytes *input, GError **error) {
    Npy *npy = npy_open(input_file("frames.npy", input), error);
    if (!npy)
        return false;
    for (size_t page = 0; page < npy_page_count(npy); page++)
        image_free(npy_page(npy, page));
    npy_close(npy);
    return true;
}

static void sow_npy(GPtrArray *seeds) {
    static const char later[] = "\x93NUMPY\x02\0\x3a\0\0\0"
                                "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }01234567";
    assert_succeeds(npy_write(scratch("seed.npy"), (float[12]){1, 2, 3}, 2, 2, 3, &error));
    sow_file(seeds, scratch("seed.npy"));
    g_ptr_array_add(seeds, g_bytes_new(later, sizeof later - 1));
}

const Target npy_target = {"npy", read_npy, sow_npy};

static bool read_image(GBytes *input, GError **error) {
    g_autoptr(ImageFile) file = image_file_open(input_file("image", input), error);
    for (size_t page = 0; file && page < MOST_PAGES && image_file_has_next(file); page++) {
        g_autoptr(Image) image = image_file_next(file, error);
        if (!image)
            return false;
    }
    return file != nullptr;
}

/* A small picture as ImageMagick saves it with each set of options. */
static void sow_converted(GPtrArray *seeds, const char *name, const char *const *options) {
    for (; *options; options++) {
        run_successfully("sh", "-c",
                         format("convert -size 20x3 gradient:red-blue %s %s", *options, scratch(name)));
        sow_file(seeds, scratch(name));
    }
}

/* PNG and JPEG are left to their libraries. */
static void sow_image(GPtrArray *seeds) {
    sow_converted(seeds, "seed.bmp",
                  (const char *[]){"-type TrueColor", "-type TrueColorAlpha", "-monochrome",
                                   "-type Palette -compress none", nullptr});
    g_autoptr(GPtrArray) pages = images_new();
    for (SampleType type = SAMPLE_U8; type <= SAMPLE_FLOAT; type++)
        g_ptr_array_add(pages, image_new(2, 3, type));
    assert_succeeds(image_write_tiff(scratch("seed.tif"), pages, &error));
    sow_file(seeds, scratch("seed.tif"));
    sow_converted(seeds, "seed.tif",
                  (const char *[]){"-depth 16 -compress lzw -define tiff:rows-per-strip=2",
                                   "-depth 8 -define tiff:tile-geometry=16x16", "-monochrome", nullptr});
}

const Target image_target = {"image", read_image, sow_image};

/* The frame is always the embedded one, so that no input has a file of this machine opened. */
static bool read_labelme(GBytes *input, GError **error) {
    const char *path = input_file("frame.json", input);
    g_autoptr(json_t) file = labelme_read(path, error);
    if (!file)
        return false;
    json_object_del(file, "imagePath");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    labelme_add_labels(file, names);
    g_autoptr(Image) frame = labelme_frame(file, path, error);
    g_autoptr(Image) mask = frame ? labelme_mask(file, tiny_segmenter()->design, frame, error) : nullptr;
    return mask != nullptr;
}

static void sow_labelme(GPtrArray *seeds) {
    g_autoptr(GBytes) png = tiny_frame_png();
    g_autofree char *frame = g_base64_encode(g_bytes_get_data(png, nullptr), g_bytes_get_size(png));
    sow_text(seeds,
             format("{\"imageWidth\":%d,\"imageHeight\":%d,\"imageData\":\"%s\",\"shapes\":["
                    "{\"label\":\"pool\",\"points\":[[1,1],[14.5,2],[7,15]]},"
                    "{\"label\":\"inlet\",\"shape_type\":\"circle\",\"points\":[[7,7],[9,7]]},"
                    "{\"label\":\"_background_\",\"shape_type\":\"rectangle\",\"points\":[[0,0],[3,4]]}]}",
                    TINY_SIDE, TINY_SIDE, frame));
}

const Target labelme_target = {"labelme", read_labelme, sow_labelme};
