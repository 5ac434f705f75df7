#include "common/tasks/vision/contour.h"

#include <math.h>

/* The region's share of each cell, inside a frame of empty cells. */
typedef struct {
    ptrdiff_t stride;
    float *shares;
    bool *passed; /* an outline has crossed this cell's left edge */
} Field;

static bool is_inside(const Field *field, ptrdiff_t cell) {
    return field->shares[cell] > 0.5f;
}

/* Walks clockwise along the edges between inner and outer cells, from the left edge of `start`. Each edge
 * gives the point between the two centres where the share passes one half. */
static void follow(const Field *field, ptrdiff_t start, GArray *points) {
    static const Point ways[4] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    const ptrdiff_t steps[4] = {1, field->stride, -1, -field->stride};
    ptrdiff_t cell = start;
    size_t out = TOWARDS_LEFT;
    do {
        field->passed[cell] |= out == TOWARDS_LEFT;
        double inner = field->shares[cell],
               beyond = (inner - 0.5) / (inner - field->shares[cell + steps[out]]);
        ptrdiff_t row = cell / field->stride, column = cell % field->stride;
        Point point = {(double)column - 0.5 + beyond * ways[out].x, (double)row - 0.5 + beyond * ways[out].y};
        g_array_append_val(points, point);
        size_t on = (out + 1) % 4;
        if (!is_inside(field, cell + steps[on])) {
            out = on;
        } else if (!is_inside(field, cell + steps[on] + steps[out])) {
            cell += steps[on];
        } else {
            cell += steps[on] + steps[out];
            out = (out + 3) % 4;
        }
    } while (cell != start || out != TOWARDS_LEFT);
}

/* Integrals over the inside, of 1, x, y and their products. A hole's area is negative. */
typedef struct {
    double area, x, y, xx, xy, yy;
} Moments;

static Moments moments_of(const GArray *contour) {
    const Point *points = (const Point *)contour->data;
    Moments m = {};
    for (size_t i = 0, before = contour->len - 1; i < contour->len; before = i++) {
        const Point p = points[before], q = points[i];
        const double cross = p.x * q.y - q.x * p.y;
        m.area += cross / 2;
        m.x += cross * (p.x + q.x) / 6;
        m.y += cross * (p.y + q.y) / 6;
        m.xx += cross * (p.x * p.x + p.x * q.x + q.x * q.x) / 12;
        m.yy += cross * (p.y * p.y + p.y * q.y + q.y * q.y) / 12;
        m.xy += cross * (2 * p.x * p.y + p.x * q.y + q.x * p.y + 2 * q.x * q.y) / 24;
    }
    return m;
}

double contour_area(const GArray *contour) {
    return moments_of(contour).area;
}

static void add_class(const Segmentation *segmentation, size_t kind, const Field *field) {
    const float *share = segmentation->shares + kind;
    for (size_t row = 0; row < segmentation->rows; row++)
        for (size_t column = 0; column < segmentation->columns; column++, share += segmentation->classes)
            field->shares[(row + 1) * (size_t)field->stride + column + 1] += *share;
}

GArray *contour_trace(const Segmentation *segmentation, unsigned classes, const Camera *camera) {
    const size_t stride = segmentation->columns + 2, cells = (segmentation->rows + 2) * stride;
    g_autofree float *shares = g_new0(float, cells);
    g_autofree bool *passed = g_new0(bool, cells);
    const Field field = {(ptrdiff_t)stride, shares, passed};
    for (size_t kind = 0; kind < segmentation->classes; kind++)
        if (classes >> kind & 1)
            add_class(segmentation, kind, &field);

    GArray *largest = g_array_new(FALSE, FALSE, sizeof(Point));
    g_autoptr(GArray) next = g_array_new(FALSE, FALSE, sizeof(Point));
    double most_area = 0;
    for (ptrdiff_t cell = 1; cell < (ptrdiff_t)cells; cell++) {
        if (!is_inside(&field, cell) || is_inside(&field, cell - 1) || passed[cell])
            continue;
        follow(&field, cell, g_array_set_size(next, 0));
        double area = contour_area(next);
        if (area > most_area)
            g_array_append_vals(g_array_set_size(largest, 0), next->data, next->len);
        most_area = MAX(most_area, area);
    }
    for (size_t i = 0; i < largest->len; i++) {
        Point *point = &g_array_index(largest, Point, i);
        *point =
            camera_place(camera, (Point){point->x * (double)camera->columns / (double)segmentation->columns,
                                         point->y * (double)camera->rows / (double)segmentation->rows});
    }
    return largest;
}

static void smooth(Point *points, size_t count) {
    enum { PASSES = 8 };
    for (size_t pass = 0; pass < PASSES; pass++) {
        Point before = points[count - 1], first = points[0];
        for (size_t i = 0; i < count; i++) {
            Point here = points[i], after = i + 1 < count ? points[i + 1] : first;
            points[i] = (Point){(before.x + 2 * here.x + after.x) / 4, (before.y + 2 * here.y + after.y) / 4};
            before = here;
        }
    }
}

/* A mask's staircase is about 5% longer than the curve that it stands for. Smoothing removes the steps but
 * also tightens every bend, so what a second smoothing would take off is put back. */
static double perimeter_of(const GArray *contour) {
    const size_t count = contour->len;
    g_autofree Point *once = g_memdup2(contour->data, count * sizeof(Point));
    smooth(once, count);
    g_autofree Point *twice = g_memdup2(once, count * sizeof(Point));
    smooth(twice, count);
    double length = 0;
    for (size_t i = 0, before = count - 1; i < count; before = i++)
        length += hypot(2 * (once[i].x - once[before].x) - (twice[i].x - twice[before].x),
                        2 * (once[i].y - once[before].y) - (twice[i].y - twice[before].y));
    return length;
}

Region contour_measure(const GArray *contour) {
    if (contour->len == 0)
        return (Region){.compactness = 4 * G_PI};
    const Moments m = moments_of(contour);
    const double x = m.x / m.area, y = m.y / m.area;
    const double xx = m.xx / m.area - x * x, xy = m.xy / m.area - x * y, yy = m.yy / m.area - y * y;
    const double spread = hypot((xx - yy) / 2, xy), along = (xx + yy) / 2 + spread;
    const double across = fmax(0, along - 2 * spread);
    const double perimeter = fmax(perimeter_of(contour), sqrt(4 * G_PI * m.area)); /* none beats a circle */
    return (Region){
        4 * sqrt(along),         4 * sqrt(across), perimeter, m.area, perimeter * perimeter / m.area,
        sqrt(1 - across / along)};
}

double contour_reach(const GArray *contour, Towards way) {
    double farthest = -INFINITY;
    for (size_t i = 0; i < contour->len; i++)
        farthest = fmax(farthest, point_towards(g_array_index(contour, Point, i), way));
    return farthest;
}
