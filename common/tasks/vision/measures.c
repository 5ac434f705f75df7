#include "common/tasks/vision/measures.h"

#include "common/tasks/vision/contour.h"
#include "common/tasks/vision/keyhole.h"

#include <math.h>

#define REGION_NAMES(side)                                                                                   \
    side "_axis", side "_minor_axis", side "_perimeter", side "_area", side "_compactness",                  \
        side "_eccentricity"

static const char *const pool_names[MOST_MEASURES + 1] = {
    "pool_length", "pool_length_ahead", "pool_length_behind", REGION_NAMES("inlet"), REGION_NAMES("outlet")};
static const char *const keyhole_names[] = {"saddle_depth",
                                            "saddle_offset",
                                            "front_channel_area",
                                            "rear_inlet_channel_area",
                                            "rear_outlet_channel_area",
                                            nullptr};
static const char *const no_names[] = {nullptr};

const char *const *measure_names(const SegmenterDesign *design) {
    if (design_find_class(design, "pool") && design_find_class(design, "inlet") &&
        design_find_class(design, "outlet"))
        return pool_names;
    return design_find_class(design, "keyhole") && design->camera.arc != TOWARDS_UNKNOWN ? keyhole_names
                                                                                         : no_names;
}

bool measures_check(const SegmenterDesign *design, GError **error) {
    if (!*measure_names(design) && design_find_class(design, "keyhole"))
        return FAIL(
            error, ERROR_INVALID,
            "a keyhole's features need camera.arc and camera.travel: which way across the frame the arc points, and the torch travels");
    g_autofree char *classes = g_strjoinv(", ", design->classes);
    return *measure_names(design) ||
           FAIL(error, ERROR_INVALID,
                "features need the classes pool, inlet and outlet, or the class keyhole; these are %s",
                classes);
}

static float *put_region(const GArray *contour, float *values) {
    const Region region = contour_measure(contour);
    const double measures[] = {region.major_axis, region.minor_axis,  region.perimeter,
                               region.area,       region.compactness, region.eccentricity};
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++)
        *values++ = (float)measures[i];
    return values;
}

/* The outlet is seen through the inlet, and the inlet lies in the pool, so each includes the one before. */
static void measure_pool(const SegmenterDesign *design, const Segmentation *segmentation, float *values) {
    const Camera *camera = &design->camera;
    unsigned classes = 1U << design_find_class(design, "outlet");
    g_autoptr(GArray) outlet = contour_trace(segmentation, classes, camera);
    classes |= 1U << design_find_class(design, "inlet");
    g_autoptr(GArray) inlet = contour_trace(segmentation, classes, camera);
    classes |= 1U << design_find_class(design, "pool");
    g_autoptr(GArray) pool = contour_trace(segmentation, classes, camera);

    const Towards back = (camera->travel + 2) % 4;
    const double front = contour_reach(pool, camera->travel), rear = contour_reach(pool, back);
    values[0] = (float)(front + rear);
    values[1] = inlet->len ? (float)(front - contour_reach(inlet, camera->travel)) : values[0] / 2;
    values[2] = inlet->len ? (float)(rear - contour_reach(inlet, back)) : values[0] / 2;
    put_region(outlet, put_region(inlet, values + 3));
    for (size_t i = 0; pool->len == 0 && i < MOST_MEASURES; i++)
        values[i] = NAN;
}

static void measure_keyhole(const SegmenterDesign *design, const Segmentation *segmentation, float *values) {
    g_autoptr(GArray) contour =
        contour_trace(segmentation, 1U << design_find_class(design, "keyhole"), &design->camera);
    const Keyhole keyhole = keyhole_measure(contour, &design->camera);
    const double measures[] = {keyhole.saddle_depth, keyhole.saddle_offset, keyhole.front_channel_area,
                               keyhole.rear_inlet_channel_area, keyhole.rear_outlet_channel_area};
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++)
        values[i] = (float)measures[i];
}

void measure(const SegmenterDesign *design, const Segmentation *segmentation, float *values) {
    if (measure_names(design) == pool_names)
        measure_pool(design, segmentation, values);
    else if (measure_names(design) == keyhole_names)
        measure_keyhole(design, segmentation, values);
}

void measure_mask(const SegmenterDesign *design, const Image *mask, float *values) {
    Segmentation segmentation = segmentation_from_mask(mask, design_class_count(design));
    measure(design, &segmentation, values);
    g_free((void *)segmentation.shares);
}
