#include "common/tasks/vision/crops.h"

#include "common/base/random.h"
#include "common/tasks/vision/shrink.h"

#include <math.h>

enum { MOST_SAMPLES = 4 }; /* of the frame, along each side of a network's pixel */

/* The others are drawn from anywhere, so that the network learns the background too. */
static const double on_object_share = 0.7;

struct Crops {
    const SegmenterDesign *design;
    const GPtrArray *examples;
    Levels *levels;                        /* of each example */
    GArray *holders[MOST_SEGMENT_CLASSES]; /* the examples that show each class */
    Random random;
};

size_t crop_rows(const SegmenterDesign *design) {
    return MIN(design->crop, design_rows(design));
}

size_t crop_columns(const SegmenterDesign *design) {
    return MIN(design->crop, design_columns(design));
}

Crops *crops_new(const SegmenterDesign *design, const GPtrArray *examples, GError **error) {
    g_autoptr(Crops) crops = g_new(Crops, 1);
    *crops = (Crops){design, examples, g_new(Levels, examples->len), .random = random_seeded(design->seed)};
    for (size_t kind = 0; kind < MOST_SEGMENT_CLASSES; kind++)
        crops->holders[kind] = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(Image) small = image_new(design_rows(design), design_columns(design), SAMPLE_FLOAT);
    for (size_t i = 0; i < examples->len; i++) {
        const Example *example = examples->pdata[i];
        shrink(example->frame, small);
        crops->levels[i] = standardise(small);
        if (!isfinite(crops->levels[i].deviation))
            return FAIL_NULL(error, ERROR_INVALID, "%s has samples that are NaN or infinite", example->name);
        for (size_t kind = 1; kind < design_class_count(design); kind++)
            if (memchr(example->mask->u8, (int)kind, image_pixels(example->mask)))
                g_array_append_val(crops->holders[kind], i);
    }
    for (size_t kind = 1; kind < design_class_count(design); kind++)
        if (crops->holders[kind]->len == 0)
            return FAIL_NULL(error, ERROR_INVALID, "no mask shows the class \"%s\"",
                             design->classes[kind - 1]);
    return g_steal_pointer(&crops);
}

void crops_free(Crops *crops) {
    for (size_t kind = 0; kind < MOST_SEGMENT_CLASSES; kind++)
        g_array_unref(crops->holders[kind]);
    g_free(crops->levels);
    g_free(crops);
}

static double vary(Random *random, double amount) {
    return random_between(random, -amount, amount);
}

/* Where a crop's pixels lie in a frame. */
typedef struct {
    size_t example;
    Point corner;
    Point across; /* from one column to the next */
    Point down;
} Window;

/* Whether another class than the background is near. Such borders are the hardest part to learn. */
static bool meets_another(const Image *mask, size_t pixel) {
    const size_t reach = 1 + mask->columns / 32;
    const size_t neighbours[] = {pixel - reach, pixel + reach, pixel - reach * mask->columns,
                                 pixel + reach * mask->columns};
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++)
        if (neighbours[i] < image_pixels(mask) && mask->u8[neighbours[i]] &&
            mask->u8[neighbours[i]] != mask->u8[pixel])
            return true;
    return false;
}

/* Each class is drawn equally often, however rare. */
static size_t choose_pixel(Crops *crops, size_t *example) {
    enum { TRIES = 1000 };
    Random *random = &crops->random;
    const size_t kind = 1 + random_below(random, design_class_count(crops->design) - 1);
    const bool on_object = random_chance(random, on_object_share);
    *example = on_object ? g_array_index(crops->holders[kind], size_t,
                                         random_below(random, crops->holders[kind]->len))
                         : random_below(random, crops->examples->len);
    const Image *mask = ((const Example *)crops->examples->pdata[*example])->mask;
    size_t pixel = random_below(random, image_pixels(mask));
    for (size_t i = 0; on_object && i < TRIES && !(mask->u8[pixel] == kind && meets_another(mask, pixel));
         i++) {
        size_t next = random_below(random, image_pixels(mask));
        pixel = mask->u8[next] == kind ? next : pixel;
    }
    return pixel;
}

/* The middle of a window that holds the pixel, and that leaves the frame by no more than the shift. */
static double choose_middle(Crops *crops, size_t pixel, double window, size_t frame) {
    double middle = (double)pixel + vary(&crops->random, 0.4 * window);
    return fmin(fmax(middle, window / 2), (double)frame - window / 2) +
           vary(&crops->random, crops->design->augment.shift * (double)frame);
}

static Window choose_window(Crops *crops) {
    const SegmenterDesign *design = crops->design;
    const Camera *camera = &design->camera;
    const double rows = (double)crop_rows(design), columns = (double)crop_columns(design);
    const double width = (double)camera->columns / (double)design_columns(design);
    const double height = (double)camera->rows / (double)design_rows(design);
    const double turn = vary(&crops->random, design->augment.rotation_deg * G_PI / 180);
    const double zoom_x = width * exp(vary(&crops->random, design->augment.zoom));
    const double zoom_y = height * exp(vary(&crops->random, design->augment.zoom));
    Window window = {.across = {zoom_x * cos(turn), zoom_x * sin(turn)},
                     .down = {-zoom_y * sin(turn), zoom_y * cos(turn)}};
    const size_t pixel = choose_pixel(crops, &window.example);
    window.corner.x = choose_middle(crops, pixel % camera->columns, columns * width, camera->columns) -
                      (columns * window.across.x + rows * window.down.x) / 2;
    window.corner.y = choose_middle(crops, pixel / camera->columns, rows * height, camera->rows) -
                      (columns * window.across.y + rows * window.down.y) / 2;
    return window;
}

/* Beyond the frame, its border goes on. */
static void sample(const Crops *crops, const Window *window, float *image, float *shares) {
    const Example *example = crops->examples->pdata[window->example];
    const Image frame = *example->frame;
    const size_t classes = design_class_count(crops->design);
    const size_t rows = crop_rows(crops->design), columns = crop_columns(crops->design);
    const size_t samples = MIN(MOST_SAMPLES, (size_t)ceil(hypot(window->across.x, window->across.y)));
    const float weight = 1 / (float)(samples * samples);
    const Point step = {window->across.x / (double)samples, window->across.y / (double)samples};
    memset(image, 0, rows * columns * sizeof(float));
    memset(shares, 0, rows * columns * classes * sizeof(float));
    for (size_t line = 0; line < rows * samples; line++) {
        const double down = ((double)line + 0.5) / (double)samples;
        Point at = {window->corner.x + down * window->down.x + step.x / 2,
                    window->corner.y + down * window->down.y + step.y / 2};
        for (size_t to = line / samples * columns, end = to + columns; to < end; to++)
            for (size_t i = 0; i < samples; i++, at = (Point){at.x + step.x, at.y + step.y}) {
                size_t from = (size_t)CLAMP((long)at.y, 0, (long)frame.rows - 1) * frame.columns +
                              (size_t)CLAMP((long)at.x, 0, (long)frame.columns - 1);
                image[to] += weight * image_at(&frame, from);
                shares[to * classes + example->mask->u8[from]] += weight;
            }
    }
}

/* Gain and offset stand for what else is in view, which moves a frame's mean and deviation. */
static void relight(Crops *crops, Levels levels, float *image) {
    const Augmentation *augment = &crops->design->augment;
    Random *random = &crops->random;
    const size_t rows = crop_rows(crops->design), columns = crop_columns(crops->design);
    const double gain = exp(vary(random, augment->brightness)), offset = vary(random, augment->brightness);
    const double bend = vary(random, augment->brightness / 2),
                 noise = random_between(random, 0, augment->noise) * sqrt(3);
    const Point shading = {vary(random, augment->brightness / 2), vary(random, augment->brightness / 2)};
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++, image++) {
            double value = (*image - levels.mean) / levels.deviation;
            value += bend * (sqrt(1 + value * value) - G_SQRT2);
            *image = (float)(gain * value + offset + vary(random, noise) +
                             shading.x * (2 * (double)column / (double)columns - 1) +
                             shading.y * (2 * (double)row / (double)rows - 1));
        }
}

void crops_draw(Crops *crops, float *images, float *shares) {
    const size_t pixels = crop_rows(crops->design) * crop_columns(crops->design);
    for (size_t i = 0; i < crops->design->batch_size; i++) {
        const Window window = choose_window(crops);
        sample(crops, &window, images + i * pixels, shares + i * pixels * design_class_count(crops->design));
        relight(crops, crops->levels[window.example], images + i * pixels);
    }
}
