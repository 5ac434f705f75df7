#include "common/tasks/vision/overlay.h"

#include "common/tasks/vision/shrink.h"

#include <math.h>

struct Overlay {
    size_t rows;
    size_t columns;
    double scale; /* from the frame's pixels */
    uint8_t *rgb;
};

Overlay *overlay_new(const Image *frame, size_t columns) {
    const double scale = (double)columns / (double)frame->columns;
    const size_t rows = (size_t)ceil((double)frame->rows * scale);
    g_autoptr(Image) grey = image_new(rows, columns, SAMPLE_FLOAT);
    shrink(frame, grey);
    float darkest = INFINITY, brightest = -INFINITY;
    for (size_t i = 0; i < rows * columns; i++) {
        darkest = fminf(darkest, grey->f32[i]);
        brightest = fmaxf(brightest, grey->f32[i]);
    }
    Overlay overlay = {rows, columns, scale, g_malloc(3 * rows * columns)};
    for (size_t i = 0; i < rows * columns; i++)
        memset(overlay.rgb + 3 * i, (int)fmaxf(0, 255 * (grey->f32[i] - darkest) / (brightest - darkest)), 3);
    return g_memdup2(&overlay, sizeof overlay);
}

void overlay_free(Overlay *overlay) {
    g_free(overlay->rgb);
    g_free(overlay);
}

uint32_t overlay_colour(size_t index) {
    static const uint32_t okabe_ito[] = {0x56b4e9, 0xe69f00, 0xcc79a7, 0x009e73,
                                         0xf0e442, 0xd55e00, 0x0072b2};
    return okabe_ito[index % G_N_ELEMENTS(okabe_ito)];
}

static void paint(Overlay *overlay, size_t row, size_t column, uint32_t colour, double opacity) {
    for (size_t i = 0; row < overlay->rows && column < overlay->columns && i < 3; i++) {
        uint8_t *level = &overlay->rgb[3 * (row * overlay->columns + column) + i];
        *level = (uint8_t)(*level + opacity * ((double)(colour >> (16 - 8 * i) & 0xff) - *level));
    }
}

static uint8_t class_at(const Overlay *overlay, const Image *mask, size_t row, size_t column) {
    size_t from_row = MIN((size_t)(((double)row + 0.5) / overlay->scale), mask->rows - 1);
    return mask->u8[from_row * mask->columns +
                    MIN((size_t)(((double)column + 0.5) / overlay->scale), mask->columns - 1)];
}

void overlay_tint(Overlay *overlay, const Image *mask) {
    for (size_t row = 0; row < overlay->rows; row++)
        for (size_t column = 0; column < overlay->columns; column++) {
            size_t kind = class_at(overlay, mask, row, column);
            if (kind)
                paint(overlay, row, column, overlay_colour(kind - 1), 0.45);
        }
}

void overlay_outline(Overlay *overlay, const Image *mask, uint32_t colour) {
    for (size_t row = 0; row < overlay->rows; row++)
        for (size_t column = 0; column < overlay->columns; column++) {
            uint8_t kind = class_at(overlay, mask, row, column);
            if (kind != class_at(overlay, mask, row + 1, column) ||
                kind != class_at(overlay, mask, row, column + 1))
                paint(overlay, row, column, colour, 1);
        }
}

void overlay_line(Overlay *overlay, Point from, Point to, uint32_t colour) {
    const long steps = 1 + lround(2 * overlay->scale * hypot(to.x - from.x, to.y - from.y));
    for (long step = 0; step <= steps; step++) {
        const double share = (double)step / (double)steps;
        const long column = lround(overlay->scale * (from.x + share * (to.x - from.x)));
        const long row = lround(overlay->scale * (from.y + share * (to.y - from.y)));
        for (long i = 0; i < 4; i++)
            paint(overlay, (size_t)(row - i / 2), (size_t)(column - i % 2), colour, 1);
    }
}

void overlay_ring(Overlay *overlay, Point centre, double radius, uint32_t colour) {
    enum { SIDES = 32 };
    Point before = {centre.x + radius, centre.y};
    for (int side = 1; side <= SIDES; side++) {
        const double angle = 2 * G_PI * side / SIDES;
        const Point next = {centre.x + radius * cos(angle), centre.y + radius * sin(angle)};
        overlay_line(overlay, before, next, colour);
        before = next;
    }
}

GBytes *overlay_png(const Overlay *overlay) {
    return image_encode_rgb_png(overlay->rgb, overlay->rows, overlay->columns);
}
