/* How a camera's pixels lie on the workpiece. */
#pragma once

#include "common/base/error.h"

/* A way across the image. */
typedef enum { TOWARDS_RIGHT, TOWARDS_DOWN, TOWARDS_LEFT, TOWARDS_UP, TOWARDS_UNKNOWN } Towards;

extern const char *const towards_names[];

typedef struct {
    size_t columns; /* of its frames */
    size_t rows;
    double pixel_mm;        /* 0 if unknown: lengths are then in pixels */
    double pixel_height_mm; /* 0 for square pixels */
    Towards travel;         /* of the torch over the workpiece */
    Towards arc;            /* in a view from the side: from the torch into the plate */
} Camera;

/* x to the right and y down, from the top left corner of the first pixel. */
typedef struct {
    double x;
    double y;
} Point;

/* A point of a frame, in millimetres. */
Point camera_place(const Camera *camera, Point pixel);

/* How far the point lies that way. */
double point_towards(Point point, Towards way);

static inline bool towards_is_level(Towards way) {
    return way == TOWARDS_RIGHT || way == TOWARDS_LEFT;
}

/* Another size could be a crop as well as a scaling, so lengths in it would be a guess. */
[[nodiscard]] bool camera_check_frame(const Camera *camera, size_t rows, size_t columns, GError **error);
