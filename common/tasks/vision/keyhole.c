/* Here x is the depth into the plate, and y runs along the travel. */
#include "common/tasks/vision/keyhole.h"

#include <math.h>

enum { FACE_SAMPLES = 16, SLICES = 64, BLUNT_SLICES = 5 };

typedef struct {
    double low;
    double high;
} Span;

static Span span_with(Span span, double value) {
    return (Span){fmin(span.low, value), fmax(span.high, value)};
}

static double span_at(Span span, double share) {
    return span.low + share * (span.high - span.low);
}

static Point turned(Point point, bool turn) {
    return turn ? (Point){point.y, point.x} : point;
}

/* The extent in y of the outline's cut at x; or, turned, that in x at y. NaN where it has none. */
static Span cut(const Point *points, size_t count, double at, bool turn) {
    Span span = {NAN, NAN};
    for (size_t i = 0, before = count - 1; i < count; before = i++) {
        const Point p = turned(points[before], turn), q = turned(points[i], turn);
        if ((p.x <= at) != (q.x <= at))
            span = span_with(span, p.y + (q.y - p.y) * (at - p.x) / (q.x - p.x));
    }
    return span;
}

static Span depths(const Point *points, size_t count) {
    Span span = {NAN, NAN};
    for (size_t i = 0; i < count; i++)
        span = span_with(span, points[i].x);
    return span;
}

/* The plate's faces are the outline's two straight sides. Turns the outline until they are level, and returns
 * their depths. They are sampled where the keyhole is open from one to the other. */
static Span level(Point *points, size_t count) {
    Span open = {NAN, NAN};
    for (size_t i = 1; i < 8; i++) {
        Span walls = cut(points, count, span_at(depths(points, count), (double)i / 8), false);
        open = (Span){fmax(open.low, walls.low), fmin(open.high, walls.high)};
    }
    if (!(open.low < open.high))
        return depths(points, count);
    Span faces = {};
    double rise = 0, run = 0;
    const double middle = span_at(open, 0.5);
    for (size_t i = 0; i < FACE_SAMPLES; i++) {
        double y = span_at(open, 0.15 + 0.7 * (double)i / (FACE_SAMPLES - 1));
        Span sides = cut(points, count, y, true);
        faces = (Span){faces.low + sides.low / FACE_SAMPLES, faces.high + sides.high / FACE_SAMPLES};
        rise += (y - middle) * span_at(sides, 0.5);
        run += (y - middle) * (y - middle);
    }
    const double tilt = atan2(rise, run), cosine = cos(tilt), sine = sin(tilt);
    for (size_t i = 0; i < count; i++) {
        const Point p = {points[i].x, points[i].y - middle};
        points[i] = (Point){p.x * cosine - p.y * sine, p.x * sine + p.y * cosine};
    }
    return (Span){faces.low * cosine, faces.high * cosine};
}

/* A segmenter rounds corners off, so a wall's last slices continue those before them. `wall` points at the
 * face, and `inward` is 1 or -1. */
static void sharpen(double *wall, ptrdiff_t inward) {
    const double known = wall[BLUNT_SLICES * inward];
    const double slope = (known - wall[2 * BLUNT_SLICES * inward]) / BLUNT_SLICES;
    for (ptrdiff_t i = 0; i < BLUNT_SLICES; i++)
        wall[i * inward] = known + slope * (double)(BLUNT_SLICES - i);
}

static double middle_of_top(const double *wall, double top, double band) {
    double sum = 0, weights = 0;
    for (size_t i = 0; i <= SLICES; i++) {
        double weight = fmax(0, wall[i] - (top - band));
        sum += weight * (double)i;
        weights += weight;
    }
    return sum / weights;
}

/* The slice where the wall reaches farthest. A crest is flat, so its whole top has a say. That leans to the
 * flatter side by the root of the band's height, which two heights cancel. */
static double crest_of(const double *wall, double top) {
    return fmin(fmax(2 * middle_of_top(wall, top, 0.5) - middle_of_top(wall, top, 2), 0), SLICES);
}

/* Between a wall and the line through the plate at `line`, from one slice to another. */
static double area_beside(const double *wall, double line, double from, double to) {
    double area = 0;
    for (size_t i = 0; i < SLICES; i++)
        area += fabs((wall[i] + wall[i + 1]) / 2 - line) *
                fmax(0, fmin(to, (double)i + 1) - fmax(from, (double)i));
    return area;
}

Keyhole keyhole_measure(const GArray *contour, const Camera *camera) {
    const size_t count = contour->len;
    if (count == 0)
        return (Keyhole){NAN, NAN, NAN, NAN, NAN};
    g_autofree Point *points = g_new(Point, count);
    for (size_t i = 0; i < count; i++) {
        const Point point = g_array_index(contour, Point, i);
        points[i] = (Point){point_towards(point, camera->arc), point_towards(point, camera->travel)};
    }
    const Span faces = level(points, count);
    const double slice = (faces.high - faces.low) / SLICES;

    /* Both walls, with the slice as the unit. */
    double front[SLICES + 1], rear[SLICES + 1], top = -INFINITY;
    for (size_t i = 0; i <= SLICES; i++) {
        Span walls = cut(points, count, faces.low + (double)i * slice, false);
        front[i] = walls.high / slice;
        rear[i] = walls.low / slice;
    }
    sharpen(front, 1);
    sharpen(front + SLICES, -1);
    sharpen(rear, 1);
    sharpen(rear + SLICES, -1);
    for (size_t i = 0; i <= SLICES; i++)
        top = fmax(top, rear[i]);
    const double saddle = crest_of(rear, top);
    return (Keyhole){saddle * slice, (front[0] - top) * slice,
                     area_beside(front, front[0], 0, SLICES) * slice * slice,
                     area_beside(rear, rear[0], 0, saddle) * slice * slice,
                     area_beside(rear, rear[SLICES], saddle, SLICES) * slice * slice};
}
