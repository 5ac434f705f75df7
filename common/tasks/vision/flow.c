/* Near a split the velocity is linear in the place, with one axis that draws in and one that drives out. That
 * is fitted around many centres and over several distances, and the best fit wins. */
#include "common/tasks/vision/flow.h"

#include <math.h>

enum { MOST_CENTRES = 200, LEAST_POINTS = 24, RADII = 4 };

static const double least_explained = 0.8; /* of the velocities' variance */

static bool is_near(const TrackPoint *point, Point centre, double radius) {
    const double x = point->place.x - centre.x, y = point->place.y - centre.y;
    return x * x + y * y <= radius * radius;
}

enum { X, Y, U, V, TERMS };

/* Returns the number of points. */
static double covariances(const GArray *points, Point centre, double radius, double *mean,
                          double c[TERMS][TERMS]) {
    double count = 0;
    for (size_t p = 0; p < points->len; p++) {
        const TrackPoint *point = &g_array_index(points, TrackPoint, p);
        const double terms[TERMS] = {point->place.x, point->place.y, point->velocity.x, point->velocity.y};
        if (!is_near(point, centre, radius))
            continue;
        count++;
        for (size_t i = 0; i < TERMS; i++) {
            mean[i] += terms[i];
            for (size_t j = 0; j < TERMS; j++)
                c[i][j] += terms[i] * terms[j];
        }
    }
    for (size_t i = 0; i < TERMS; i++)
        mean[i] /= count;
    for (size_t i = 0; i < TERMS; i++)
        for (size_t j = 0; j < TERMS; j++)
            c[i][j] = c[i][j] / count - mean[i] * mean[j];
    return count;
}

/* Whether tracers leave both ways along the axis, faster than most move at all. */
static bool leaves_both_ways(const GArray *points, Point centre, double radius, Point axis, double speed) {
    double least = 0, most = 0;
    for (size_t p = 0; p < points->len; p++) {
        const TrackPoint *point = &g_array_index(points, TrackPoint, p);
        if (!is_near(point, centre, radius))
            continue;
        double along = (point->velocity.x * axis.x + point->velocity.y * axis.y) / hypot(axis.x, axis.y);
        least = fmin(least, along);
        most = fmax(most, along);
    }
    return fmin(-least, most) > speed / 2;
}

/* The share of the variance that a split explains; 0 if the flow has none here. */
static double fit_split(const GArray *points, Point centre, double radius, Point *split) {
    double mean[TERMS] = {}, c[TERMS][TERMS] = {};
    if (covariances(points, centre, radius, mean, c) < LEAST_POINTS)
        return 0;
    const double area = c[X][X] * c[Y][Y] - c[X][Y] * c[X][Y];
    if (!(area > 0.01 * pow(c[X][X] + c[Y][Y], 2))) /* the points lie on one line */
        return 0;
    const double ux = (c[U][X] * c[Y][Y] - c[U][Y] * c[X][Y]) / area,
                 uy = (c[U][Y] * c[X][X] - c[U][X] * c[X][Y]) / area;
    const double vx = (c[V][X] * c[Y][Y] - c[V][Y] * c[X][Y]) / area,
                 vy = (c[V][Y] * c[X][X] - c[V][X] * c[X][Y]) / area;
    const double determinant = ux * vy - uy * vx, variance = c[U][U] + c[V][V];
    if (!(determinant < 0))
        return 0;
    *split = (Point){mean[X] - (vy * mean[U] - uy * mean[V]) / determinant,
                     mean[Y] - (ux * mean[V] - vx * mean[U]) / determinant};
    const double growth = (ux + vy) / 2 + sqrt(pow(ux + vy, 2) / 4 - determinant);
    const Point outward =
        fabs(growth - ux) > fabs(growth - vy) ? (Point){uy, growth - ux} : (Point){growth - vy, vx};
    if (hypot(split->x - centre.x, split->y - centre.y) > radius / 2 ||
        !leaves_both_ways(points, centre, radius, outward, sqrt(variance)))
        return 0;
    return (ux * c[U][X] + uy * c[U][Y] + vx * c[V][X] + vy * c[V][Y]) / variance;
}

Point flow_find_split(const GPtrArray *tracks) {
    Point split = {NAN, NAN};
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(TrackPoint));
    for (size_t t = 0; t < tracks->len; t++)
        g_array_append_vals(points, ((GArray *)tracks->pdata[t])->data, ((GArray *)tracks->pdata[t])->len);
    double mean[TERMS] = {}, c[TERMS][TERMS] = {}, best = least_explained;
    covariances(points, (Point){}, INFINITY, mean, c);
    for (size_t p = 0; tracks->len > 1 && p < points->len; p += 1 + points->len / MOST_CENTRES)
        for (int halvings = 0; halvings < RADII; halvings++) {
            Point found = {};
            double radius = ldexp(2 * sqrt(c[X][X] + c[Y][Y]), -halvings);
            double explained = fit_split(points, g_array_index(points, TrackPoint, p).place, radius, &found);
            if (explained > best)
                split = found;
            best = fmax(best, explained);
        }
    return split;
}
