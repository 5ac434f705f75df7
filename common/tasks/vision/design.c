#include "common/tasks/vision/design.h"

#include "common/base/settings_options.h"
#include "common/base/text.h"
#include "common/formats/image.h"
#include "common/models/vgg_unet.h"

#include <math.h>

#define AT(member) offsetof(SegmenterDesign, member)

const Setting design_settings[] = {
    {"segmenter", "classes", SETTING_NAMES, AT(classes), 0, MOST_SEGMENT_CLASSES - 1},
    {"segmenter", "width", SETTING_COUNT, AT(width), 1, VGG_FULL_WIDTH},
    {"segmenter", "resolution", SETTING_COUNT, AT(resolution), VGG_STRIDE, 1024},
    {"camera", "columns", SETTING_COUNT, AT(camera.columns), 0, IMAGE_MOST_SIDE},
    {"camera", "rows", SETTING_COUNT, AT(camera.rows), 0, IMAGE_MOST_SIDE},
    {"camera", "pixel_mm", SETTING_NUMBER, AT(camera.pixel_mm), 0, 100},
    {"camera", "pixel_height_mm", SETTING_NUMBER, AT(camera.pixel_height_mm), 0, 100},
    {"camera", "travel", SETTING_CHOICE, AT(camera.travel), 0, 0, towards_names},
    {"camera", "arc", SETTING_CHOICE, AT(camera.arc), 0, 0, towards_names},
    {"training", "steps", SETTING_COUNT, AT(steps), 1, 1e7},
    {"training", "batch_size", SETTING_COUNT, AT(batch_size), 1, 256},
    {"training", "learning_rate", SETTING_NUMBER, AT(learning_rate), 1e-9, 1},
    {"training", "crop", SETTING_COUNT, AT(crop), VGG_STRIDE, 1024},
    {"training", "frozen_blocks", SETTING_COUNT, AT(frozen_blocks), 0, VGG_BLOCKS},
    {"training", "seed", SETTING_COUNT, AT(seed), 0, UINT32_MAX},
    {"augment", "shift", SETTING_NUMBER, AT(augment.shift), 0, 1},
    {"augment", "rotation_deg", SETTING_NUMBER, AT(augment.rotation_deg), 0, 180},
    {"augment", "zoom", SETTING_NUMBER, AT(augment.zoom), 0, 1},
    {"augment", "brightness", SETTING_NUMBER, AT(augment.brightness), 0, 1},
    {"augment", "noise", SETTING_NUMBER, AT(augment.noise), 0, 1},
    {},
};

SegmenterDesign *design_new(void) {
    SegmenterDesign design = {
        .classes = g_new0(char *, 1),
        .width = 8,
        .resolution = 192,
        .camera = {.travel = TOWARDS_RIGHT, .arc = TOWARDS_UNKNOWN},
        .steps = 2000,
        .batch_size = 4,
        .learning_rate = 3e-3,
        .crop = 96,
        .seed = 1,
        .augment = {.shift = 0.15, .rotation_deg = 3, .zoom = 0.08, .brightness = 0.3, .noise = 0.03},
    };
    return g_memdup2(&design, sizeof design);
}

SegmenterDesign *design_copy(const SegmenterDesign *design) {
    return settings_copy(design_settings, design, sizeof *design);
}

void design_free(SegmenterDesign *design) {
    settings_free(design_settings, design);
}

SegmenterDesign *design_from_options(const SegmenterDesign *base, GError **error) {
    g_autoptr(SegmenterDesign) design = base ? design_copy(base) : design_new();
    return settings_from_options(design_settings, design, error) && design_check(design, error)
               ? g_steal_pointer(&design)
               : nullptr;
}

bool design_check(const SegmenterDesign *design, GError **error) {
    const Camera *camera = &design->camera;
    if (design->crop % VGG_STRIDE)
        return FAIL(error, ERROR_INVALID, "[training] crop: expected a multiple of %d", VGG_STRIDE);
    if (camera->travel == TOWARDS_UNKNOWN)
        return FAIL(error, ERROR_INVALID, "[camera] travel: expected right, down, left or up");
    if (camera->pixel_height_mm > 0 && camera->pixel_mm == 0)
        return FAIL(error, ERROR_INVALID, "[camera] pixel_height_mm needs pixel_mm, the pixel's width");
    if (camera->arc != TOWARDS_UNKNOWN && towards_is_level(camera->travel) == towards_is_level(camera->arc))
        return FAIL(error, ERROR_INVALID,
                    "[camera] travel is %s and arc is %s, but the two must be at right angles",
                    towards_names[camera->travel], towards_names[camera->arc]);
    return true;
}

size_t design_class_count(const SegmenterDesign *design) {
    return g_strv_length(design->classes) + 1;
}

size_t design_find_class(const SegmenterDesign *design, const char *name) {
    for (size_t i = 0; design->classes[i]; i++)
        if (text_matches(design->classes[i], name))
            return i + 1;
    return 0;
}

static size_t input_side(const SegmenterDesign *design, size_t side) {
    double scale =
        fmin(1, (double)design->resolution / (double)MAX(design->camera.rows, design->camera.columns));
    return VGG_STRIDE * (size_t)MAX(1, lround((double)side * scale / VGG_STRIDE));
}

size_t design_rows(const SegmenterDesign *design) {
    return input_side(design, design->camera.rows);
}

size_t design_columns(const SegmenterDesign *design) {
    return input_side(design, design->camera.columns);
}
