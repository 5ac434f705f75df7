/* Features from masks, against shapes whose formulas are known. */
#include "common/base/random.h"
#include "common/sim/film.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/vision/contour.h"
#include "common/tasks/vision/measures.h"
#include "common/tasks/vision/shrink.h"
#include "tests/support/testing.h"

#include <math.h>

#define assert_within_share(found, expected, share)                                                          \
    assert_between((found) / (expected), 1 - (share), 1 + (share))

enum { SIDE = 240, POOL = 1, INLET, OUTLET };

static void draw_ellipse(Image *mask, uint8_t kind, Point centre, double a, double b, double angle) {
    for (size_t row = 0; row < mask->rows; row++)
        for (size_t column = 0; column < mask->columns; column++) {
            double x = (double)column + 0.5 - centre.x, y = (double)row + 0.5 - centre.y;
            double along = (x * cos(angle) + y * sin(angle)) / a,
                   across = (y * cos(angle) - x * sin(angle)) / b;
            if (along * along + across * across < 1)
                mask->u8[row * mask->columns + column] = kind;
        }
}

/* The perimeter is Ramanujan's. */
static void check_ellipse(const float *values, double a, double b) {
    const double perimeter = G_PI * (3 * (a + b) - sqrt((3 * a + b) * (a + 3 * b))), area = G_PI * a * b;
    const double expected[] = {
        2 * a, 2 * b, perimeter, area, perimeter * perimeter / area, sqrt(1 - b * b / (a * a))};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_within_share(values[i], expected[i], 0.02);
}

static SegmenterDesign *pool_design(double pixel_mm) {
    SegmenterDesign *design = film_design(VIEW_POOL);
    design->camera = (Camera){SIDE, SIDE, pixel_mm};
    return design;
}

static void drawn_ellipses_match_their_formulas(void **) {
    Random random = random_seeded(1);
    for (size_t trial = 0; trial < 100; trial++) {
        const double pixel_mm = random_between(&random, 0.01, 1), angle = random_between(&random, 0, G_PI);
        const double a = random_between(&random, 60, 110), b = a * random_between(&random, 0.4, 0.8);
        const double shrunk = random_between(&random, 0.5, 0.9);
        const Point centre = {random_between(&random, 115, 125), random_between(&random, 115, 125)};
        g_autoptr(SegmenterDesign) design = pool_design(pixel_mm);
        g_autoptr(Image) mask = image_new(SIDE, SIDE, SAMPLE_U8);
        draw_ellipse(mask, INLET, centre, a, b, angle);
        draw_ellipse(mask, OUTLET, centre, a * shrunk, b * shrunk, angle);
        draw_ellipse(mask, OUTLET, (Point){3, 3}, 2, 2, 0); /* spatter */
        draw_ellipse(mask, 0, centre, 4, 4, 0);             /* glare */
        float values[MOST_MEASURES];
        measure_mask(design, mask, values);
        check_ellipse(values + 3, a * pixel_mm, b * pixel_mm);
        check_ellipse(values + 9, a * shrunk * pixel_mm, b * shrunk * pixel_mm);
    }
}

static void coarse_shares_and_oblong_pixels_give_the_same_ellipse(void **) {
    g_autoptr(Image) mask = image_new(SIDE, SIDE, SAMPLE_U8);
    g_autoptr(Image) coarse = image_new(SIDE / 5, SIDE / 7, SAMPLE_FLOAT);
    draw_ellipse(mask, 1, (Point){118, 121}, 70, 70, 0);
    shrink(mask, coarse);
    g_autoptr(GArray) contour = contour_trace(&(Segmentation){coarse->rows, coarse->columns, 1, coarse->f32},
                                              1, &(Camera){SIDE, SIDE, 0.1, 0.05});
    const Region r = contour_measure(contour);
    check_ellipse((float[]){(float)r.major_axis, (float)r.minor_axis, (float)r.perimeter, (float)r.area,
                            (float)r.compactness, (float)r.eccentricity},
                  7, 3.5);
}

static void pool_lengths_follow_the_travel(void **) {
    static const float expected[][3] = {
        [TOWARDS_RIGHT] = {100, 15, 65}, {60, 10, 30}, {100, 65, 15}, {60, 30, 10}};
    g_autoptr(SegmenterDesign) design = pool_design(0.5);
    g_autoptr(Image) mask = image_new(SIDE, SIDE, SAMPLE_U8);
    float values[MOST_MEASURES];
    measure_mask(design, mask, values);
    assert_true(isnan(values[0]) && isnan(values[MOST_MEASURES - 1]));
    draw_ellipse(mask, POOL, (Point){120, 120}, 100, 60, 0);
    draw_ellipse(mask, INLET, (Point){170, 140}, 20, 20, 0);
    for (Towards way = 0; way < TOWARDS_UNKNOWN; way++) {
        design->camera.travel = way;
        measure_mask(design, mask, values);
        assert_all_within(values, expected[way], 3, 0.01);
    }
    /* A keyhole that has closed is news, not a fault. */
    assert_all_near(values + 9, ((float[]){0, 0, 0, 0, 4 * G_PI, 0}), 6, 1e-6);
}

/* Rotated about the middle of a square frame. */
static Image *turn(const Image *mask, double angle) {
    Image *turned = image_new(mask->columns, mask->columns, SAMPLE_U8);
    const double middle = (double)mask->columns / 2;
    for (size_t i = 0; i < image_pixels(turned); i++) {
        const size_t to_row = i / mask->columns;
        double x = (double)(i % mask->columns) + 0.5 - middle, y = (double)to_row + 0.5 - middle;
        size_t column = (size_t)(long)floor(x * cos(angle) + y * sin(angle) + middle);
        size_t row = (size_t)(long)floor(y * cos(angle) - x * sin(angle) + (double)mask->rows / 2);
        turned->u8[i] = row < mask->rows && column < mask->columns && mask->u8[row * mask->columns + column];
    }
    return turned;
}

static void the_saddle_and_the_channels_are_those_simulated_however_the_plate_lies(void **) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 28, 2);
    g_autoptr(SegmenterDesign) design = film_design(VIEW_XRAY);
    design->camera.rows = design->camera.columns;
    static const double allowed[] = {0.04, 0.01, 0.04, 0.1, 0.1};
    double errors[G_N_ELEMENTS(allowed)] = {};
    for (size_t i = 0; i < welds->len; i++) {
        Keyhole truth;
        g_auto(Shot) shot = film_xray(welds->pdata[i], 150, &truth);
        g_autoptr(Image) mask = turn(shot.mask, (double)(i % 4) * G_PI / 2 + 0.015 * ((double)(i % 7) - 3));
        design->camera.travel = i % 4;
        design->camera.arc = (i + 1) % 4;
        float values[MOST_MEASURES];
        measure_mask(design, mask, values);
        const double expected[] = {truth.saddle_depth, truth.saddle_offset, truth.front_channel_area,
                                   truth.rear_inlet_channel_area, truth.rear_outlet_channel_area};
        for (size_t f = 0; f < G_N_ELEMENTS(errors); f++) {
            assert_within_share(values[f], expected[f], 4 * allowed[f]);
            errors[f] += fabs(values[f] / expected[f] - 1) / welds->len;
        }
    }
    for (size_t f = 0; f < G_N_ELEMENTS(errors); f++) {
        print_message("%s is off by %.1f%% on average\n", measure_names(design)[f], 100 * errors[f]);
        assert_between(errors[f], 0, allowed[f]);
    }
}

static void a_keyhole_has_no_features_until_the_arcs_direction_is_known(void **) {
    g_autoptr(SegmenterDesign) design = film_design(VIEW_XRAY);
    design->camera.arc = TOWARDS_UNKNOWN;
    assert_fails(measures_check(design, &error), "camera.arc");
    design->camera.arc = TOWARDS_LEFT;
    assert_fails(design_check(design, &error), "right angles");
}

static void shrinking_keeps_the_mean_and_standardising_drops_the_depth(void **) {
    Random random = random_seeded(2);
    for (size_t trial = 0; trial < 30; trial++) {
        g_autoptr(Image) bytes =
            image_new(2 + random_below(&random, 90), 2 + random_below(&random, 90), SAMPLE_U8);
        g_autoptr(Image) words = image_new(bytes->rows, bytes->columns, SAMPLE_U16);
        double mean = 0;
        for (size_t i = 0; i < image_pixels(bytes); i++) {
            bytes->u8[i] = (uint8_t)random_bits(&random);
            words->u16[i] = 16 * bytes->u8[i] + 100;
            mean += bytes->u8[i] / (double)image_pixels(bytes);
        }
        g_autoptr(Image) first = image_new(16, 32, SAMPLE_FLOAT);
        g_autoptr(Image) second = image_copy(first);
        shrink(bytes, first);
        shrink(words, second);
        assert_within_share(standardise(first).mean, mean, 1e-5);
        standardise(second);
        assert_all_near(first->f32, second->f32, image_pixels(first), 1e-3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drawn_ellipses_match_their_formulas),
        cmocka_unit_test(coarse_shares_and_oblong_pixels_give_the_same_ellipse),
        cmocka_unit_test(pool_lengths_follow_the_travel),
        cmocka_unit_test(the_saddle_and_the_channels_are_those_simulated_however_the_plate_lies),
        cmocka_unit_test(a_keyhole_has_no_features_until_the_arcs_direction_is_known),
        cmocka_unit_test(shrinking_keeps_the_mean_and_standardising_drops_the_depth),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
