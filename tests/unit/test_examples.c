/* Reading frames with their masks or LabelMe files. */
#include "common/base/files.h"
#include "common/tasks/vision/examples.h"
#include "common/tasks/vision/footage.h"
#include "tests/support/testing.h"

enum { ROWS = 60, COLUMNS = 80 };

static const char *write_image(const char *name, size_t columns, uint8_t left, uint8_t right) {
    g_autoptr(Image) image = image_new(ROWS, columns, SAMPLE_U8);
    memset(image->u8, left, 100);
    memset(image->u8 + 100, right, 200);
    g_autofree char *folder = g_path_get_dirname(scratch(name));
    assert_succeeds(folder_make(folder, &error) && image_write_png(scratch(name), image, &error));
    return scratch(name);
}

/* The pixels of each class in the first mask, as "name=count ...". */
static const char *read_counts(const char *path, const char *classes, GError **error) {
    g_autoptr(SegmenterDesign) design = design_new();
    assert_true(settings_assign(design_settings, format("segmenter.classes=%s", classes), design, nullptr));
    g_autoptr(GPtrArray) examples = examples_read((char *[]){(char *)path, nullptr}, design, error);
    const char *counts = "";
    for (size_t kind = 1; examples && kind < design_class_count(design); kind++) {
        const Image *mask = ((const Example *)examples->pdata[0])->mask;
        size_t count = 0;
        for (size_t i = 0; i < image_pixels(mask); i++)
            count += mask->u8[i] == kind;
        counts = format("%s%s=%zu ", counts, design->classes[kind - 1], count);
    }
    return examples ? counts : nullptr;
}

static const char *labelme(const char *shapes, const char *rest) {
    return scratch_file("drawn.json", format("{\"shapes\": [%s], %s}", shapes, rest));
}

#define SHAPE_OF(label, type, points)                                                                        \
    "{\"label\": \"" label "\", \"shape_type\": \"" type "\", \"points\": " points "}"
#define CIRCLE SHAPE_OF("outlet", "circle", "[[20, 20], [20, 30]]")
#define SHAPES                                                                                               \
    CIRCLE "," SHAPE_OF("Pool", "rectangle", "[[50, 40], [-5, 0]]") "," SHAPE_OF(                            \
        "inlet", "polygon", "[[60, 10], [80, 10], [60, 50]]")

static void labelme_shapes_fill_their_areas_with_or_without_an_embedded_frame(void **) {
    g_autoptr(GBytes) png = file_read(write_image("frame 1.png", COLUMNS, 9, 9), 1 << 20, nullptr);
    g_autofree char *encoded = g_base64_encode(g_bytes_get_data(png, nullptr), g_bytes_get_size(png));
    const char *frames[] = {format("\"imagePath\": \"gone.png\", \"imageData\": \"%s\"", encoded),
                            "\"imagePath\": \"frame 1.png\", \"imageData\": null, \"imageWidth\": 80",
                            "\"imagePath\": \"C:\\\\Users\\\\x\\\\frame 1.png\""};
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
        assert_string_equal(read_counts(labelme(SHAPES, frames[i]), "", nullptr),
                            "inlet=400 outlet=316 Pool=1684 ");
}

static void a_labelme_file_that_cannot_be_right_says_why(void **) {
    const char *frame = format("\"imagePath\": \"%s\"", write_image("frame.png", COLUMNS, 9, 9));
    assert_fails(read_counts(labelme(CIRCLE, frame), "pool", &error),
                 "shape 1: its label \"outlet\" is not among");
    assert_fails(read_counts(labelme(SHAPE_OF("a", "line", "[[1, 1], [2, 2]]"), frame), "", &error),
                 "a \"line\" is not");
    assert_fails(read_counts(labelme(SHAPE_OF("a", "polygon", "[[1, 1], [2, 2]]"), frame), "", &error),
                 "of 2 points");
    assert_fails(read_counts(labelme(SHAPE_OF("a", "circle", "[[1, 1], [2]]"), frame), "", &error),
                 "point 2");
    assert_fails(read_counts(labelme(CIRCLE, format("%s, \"imageWidth\": 60", frame)), "", &error),
                 "drawn on 60x");
    assert_fails(read_counts(labelme(CIRCLE, "\"imagePath\": \"gone.png\""), "", &error),
                 "gone.png: No such file");
    assert_fails(read_counts(scratch_file("other.json", "[1]"), "", &error), "not a LabelMe file");
}

static void masks_hold_classes_or_are_black_and_white(void **) {
    write_image("set/Images/a.png", COLUMNS, 9, 9);
    write_image("set/masks/a_mask.png", COLUMNS, 255, 250);
    assert_string_equal(read_counts(scratch("set"), "", nullptr), "keyhole=300 ");
    assert_fails(read_counts(scratch("set"), "a,b", &error), "the value 255");
    write_image("set/masks/a_mask.png", COLUMNS, 255, 1);
    assert_fails(read_counts(scratch("set"), "", &error), "the value 255");
    write_image("set/masks/a_mask.png", COLUMNS, 38, 75);
    assert_fails(read_counts(scratch("set"), "", &error), "several colours");
    write_image("set/masks/a_mask.png", COLUMNS, 2, 1);
    assert_fails(read_counts(scratch("set"), "", &error), "only 0 to 1 are classes");
    assert_string_equal(read_counts(scratch("set"), "a,b", nullptr), "a=200 b=100 ");
    scratch_file("set/class_names.txt", "__ignore__\r\n_background_\r\nc\r\nd\r\n");
    assert_string_equal(read_counts(scratch("set"), "", nullptr), "c=200 d=100 ");
    assert_fails(read_counts(scratch("set"), "d,c", &error), "has \"c\" as class 1");
    write_image("set/masks/a_mask.png", COLUMNS / 2, 1, 1);
    assert_fails(read_counts(scratch("set"), "", &error), "is 40x60, and the camera's frames are 80x60");
    write_image("set/masks/b.png", COLUMNS, 1, 1);
    assert_fails(read_counts(scratch("set"), "", &error), "no frame of that name");
}

static void a_real_labelme_file_comes_close_to_the_real_mask(void **) {
    if (!test_data("phoenix/xray"))
        skip();
    g_autoptr(SegmenterDesign) design = design_new();
    g_autoptr(GPtrArray) drawn =
        examples_read((char *[]){(char *)test_data("phoenix/xray/labelme"), nullptr}, design, nullptr);
    assert_int_equal(drawn->len, 2);
    const Example *example = drawn->pdata[1]; /* the first frame's mask is far from what its file draws */
    g_autoptr(Image) mask =
        image_read(test_data(format("phoenix/xray/masks/%s.png", example->name)), nullptr);
    double both = 0, either = 0;
    for (size_t i = 0; i < image_pixels(mask); i++) {
        both += mask->u8[i] && example->mask->u8[i];
        either += mask->u8[i] || example->mask->u8[i];
    }
    assert_between(both / either, 0.93, 1);
}

static void frames_follow_the_numbers_in_their_names(void **) {
    static const char *const names[] = {"shot/f2.png", "shot/f009.PNG", "shot/f10.png", "shot/g1.png"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        write_image(names[i], COLUMNS, 0, 0);
    scratch_file("shot/Thumbs.db", "");
    g_autoptr(GPtrArray) paths = footage_list(scratch("shot"), nullptr);
    assert_int_equal(paths->len, G_N_ELEMENTS(names));
    for (size_t i = 0; i < paths->len; i++)
        assert_string_equal(paths->pdata[i], scratch(names[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labelme_shapes_fill_their_areas_with_or_without_an_embedded_frame),
        cmocka_unit_test(a_labelme_file_that_cannot_be_right_says_why),
        cmocka_unit_test(masks_hold_classes_or_are_black_and_white),
        cmocka_unit_test(a_real_labelme_file_comes_close_to_the_real_mask),
        cmocka_unit_test(frames_follow_the_numbers_in_their_names),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
