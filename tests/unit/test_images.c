/* The image readers, on files that ImageMagick writes. */
#include "common/base/files.h"
#include "common/base/random.h"
#include "common/formats/image.h"
#include "tests/support/testing.h"

#include <math.h>

enum { ROWS = 21, COLUMNS = 37 };

static const char *save_png(const char *name, GBytes *png) {
    assert_succeeds(file_write(scratch(name), png, FILE_SHARED, &error));
    g_bytes_unref(png);
    return scratch(name);
}

static Image *ramp(void) {
    Image *image = image_new(ROWS, COLUMNS, SAMPLE_U8);
    for (size_t i = 0; i < image_pixels(image); i++)
        image->u8[i] = (uint8_t)(7 * (i / COLUMNS) + 3 * (i % COLUMNS));
    return image;
}

static const char *convert(const char *source, const char *options, const char *name) {
    run_successfully("sh", "-c", format("convert %s %s%s", source, options, scratch(name)));
    return scratch(name);
}

static const char *convert_ramp(const char *options, const char *name) {
    g_autoptr(Image) image = ramp();
    return convert(save_png("ramp.png", image_encode_png(image)), options, name);
}

static const struct {
    const char *options, *name;
    float scale, tolerance;
} VARIANTS[] = {
    {"-interlace PNG ", "interlaced.png", 1, 0},
    {"PNG8:", "palette.png", 1, 0},
    {"PNG32:", "alpha.png", 1, 0},
    {"PNG48:", "deep.png", 257, 0},
    {"-quality 100 ", "grey.jpg", 1, 2},
    {"-quality 100 -type TrueColor -interlace JPEG ", "progressive.JPEG", 1, 2},
    {"-compress LZW -define tiff:rows-per-strip=4 ", "strips.tif", 1, 0},
    {"-depth 16 -define tiff:endian=msb -define tiff:tile-geometry=16x16 ", "tiles.tif", 257, 0},
    {"-type TrueColor -depth 16 ", "colour.tif", 257, 0},
    {"-type TrueColor -interlace Plane ", "planes.tif", 1, 0},
    {"-type Palette ", "palette.tif", 1, 8}, /* ImageMagick merges near greys */
    {"-depth 64 -define quantum:format=floating-point ", "double.tif", 1 / 255.0F, 1e-6F},
    {"-type TrueColor BMP3:", "colour.bmp", 1, 0},
    {"-type TrueColorAlpha ", "alpha.bmp", 1, 0},
    {"-type Palette -compress None ", "palette.bmp", 1, 8},
};

static void every_layout_gives_the_same_picture(void **) {
    g_autoptr(Image) expected = ramp();
    for (size_t v = 0; v < G_N_ELEMENTS(VARIANTS); v++) {
        const char *path = convert_ramp(VARIANTS[v].options, VARIANTS[v].name);
        g_autoptr(Image) image = nullptr;
        assert_true(image_has_suffix(path));
        assert_succeeds((image = image_read(path, &error)));
        assert_true(image->rows == ROWS && image->columns == COLUMNS);
        for (size_t i = 0; i < image_pixels(image); i++)
            if (!(fabsf(image_at(image, i) - image_at(expected, i) * VARIANTS[v].scale) <=
                  VARIANTS[v].tolerance))
                fail_msg("%s: pixel %zu is %g", path, i, image_at(image, i));
    }
}

static void colour_becomes_luma_and_a_palette_can_stay_indices(void **) {
    const uint8_t rgb[] = {0, 0, 0, 255, 0, 0, 0, 0, 255};
    const char *path = convert(save_png("rgb.png", image_encode_rgb_png(rgb, 1, 3)), "PNG8:", "indexed.png");
    g_autoptr(Image) luma = image_read(path, nullptr);
    assert_true(luma->had_colour);
    assert_memory_equal(luma->u8, ((uint8_t[]){0, 76, 29}), 3);
    g_autoptr(Image) indices = image_read_indices(path, nullptr);
    assert_int_equal(1 << indices->u8[0] | 1 << indices->u8[1] | 1 << indices->u8[2], 7);
}

static void pages_keep_their_own_units(void **) {
    g_autoptr(GPtrArray) pages = images_new();
    Image *counts = image_new(1, 2, SAMPLE_U16), *kelvin = image_new(2, 1, SAMPLE_FLOAT);
    counts->u16[1] = 40001;
    kelvin->f32[0] = -1793.25F;
    kelvin->f32[1] = NAN;
    g_ptr_array_add(pages, counts);
    g_ptr_array_add(pages, kelvin);
    assert_succeeds(image_write_tiff(scratch("stack.tif"), pages, &error));
    g_autoptr(ImageFile) file = image_file_open(scratch("stack.tif"), nullptr);
    for (size_t i = 0; i < pages->len; i++) {
        assert_true(image_file_has_next(file));
        g_autoptr(Image) page = image_file_next(file, nullptr);
        assert_memory_equal(page->samples, ((Image *)pages->pdata[i])->samples, image_bytes(page));
    }
    assert_false(image_file_has_next(file));
    g_autoptr(Image) png = image_read(save_png("counts.png", image_encode_png(counts)), nullptr);
    assert_int_equal(png->u16[1], 40001);
}

static void what_is_no_image_or_too_large_is_refused(void **) {
    assert_fails(image_read(scratch("absent.png"), &error), "absent.png: No such file");
    assert_fails(image_read(scratch_file("empty.png", ""), &error), "the image is empty");
    assert_fails(image_read(scratch_file("text.png", "1,2,3\n"), &error), "not a PNG, JPEG, TIFF or BMP");
    assert_fails(image_read(convert_ramp("-type Palette -compress RLE BMP3:", "rle.bmp"), &error),
                 "uncompressed");
    g_autoptr(Image) wide = image_new(1, IMAGE_MOST_SIDE + 1, SAMPLE_U8);
    assert_fails(image_read(save_png("wide.png", image_encode_png(wide)), &error), "the image is 16385x1");
    uint8_t bmp[54] = {'B', 'M', [14] = 40, [19] = 0x30, [23] = 0x30, [28] = 24};
    assert_fails(image_decode(bmp, sizeof bmp, &error), "the image is 12288x12288");
}

static void cut_files_fail_and_damaged_ones_never_crash(void **) {
    Random random = random_seeded(1);
    for (size_t v = 0; v < G_N_ELEMENTS(VARIANTS); v++) {
        g_autoptr(GBytes) whole =
            file_read(convert_ramp(VARIANTS[v].options, VARIANTS[v].name), 1 << 20, nullptr);
        size_t size = g_bytes_get_size(whole);
        assert_fails(image_decode(g_bytes_get_data(whole, nullptr), size * 2 / 3, &error), "damaged");
        for (size_t trial = 0; trial < 100; trial++) {
            g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(whole, nullptr), size);
            bytes[random_below(&random, size)] = (uint8_t)random_bits(&random);
            g_autoptr(GError) error = nullptr;
            g_autoptr(Image) image = image_decode(bytes, size, &error);
            assert_true(!image != !error);
        }
    }
}

static void a_tiff_is_read_as_stored_whatever_its_orientation_says(void **) {
    g_autoptr(Image) upright = image_read(convert_ramp("-type Palette ", "upright.tif"), nullptr);
    g_autoptr(Image) tagged =
        image_read(convert_ramp("-type Palette -orient BottomLeft ", "tagged.tif"), nullptr);
    assert_memory_equal(tagged->samples, upright->samples, image_bytes(upright));
}

static void jpeg_data_that_ends_early_in_a_tiff_is_not_made_up(void **) {
    g_autoptr(GBytes) whole =
        file_read(convert_ramp("-compress JPEG -depth 8 ", "jpeg.tif"), 1 << 20, nullptr);
    size_t size = g_bytes_get_size(whole);
    g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(whole, nullptr), size);
    uint8_t *scan = memmem(bytes, size, "\xff\xda", 2);
    assert_non_null(scan);
    memcpy(scan + 20, (uint8_t[]){0xff, 0xd9}, 2);
    assert_fails(image_decode(bytes, size, &error), "damaged TIFF");
}

static void a_png_replaces_a_longer_file_whole(void **) {
    g_autoptr(Image) image = image_new(2, 2, SAMPLE_U8);
    g_autoptr(GBytes) expected = image_encode_png(image);
    assert_succeeds(image_write_png(scratch_file("old.png", format("%1000s", "")), image, &error));
    g_autoptr(GBytes) found = file_read(scratch("old.png"), 1 << 20, nullptr);
    assert_true(g_bytes_equal(found, expected));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_picture),
        cmocka_unit_test(colour_becomes_luma_and_a_palette_can_stay_indices),
        cmocka_unit_test(a_png_replaces_a_longer_file_whole),
        cmocka_unit_test(pages_keep_their_own_units),
        cmocka_unit_test(what_is_no_image_or_too_large_is_refused),
        cmocka_unit_test(cut_files_fail_and_damaged_ones_never_crash),
        cmocka_unit_test(a_tiff_is_read_as_stored_whatever_its_orientation_says),
        cmocka_unit_test(jpeg_data_that_ends_early_in_a_tiff_is_not_made_up),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
