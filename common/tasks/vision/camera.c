#include "common/tasks/vision/camera.h"

const char *const towards_names[] = {"right", "down", "left", "up", "unknown", nullptr};

Point camera_place(const Camera *camera, Point pixel) {
    double width_mm = camera->pixel_mm > 0 ? camera->pixel_mm : 1;
    double height_mm = camera->pixel_height_mm > 0 ? camera->pixel_height_mm : width_mm;
    return (Point){pixel.x * width_mm, pixel.y * height_mm};
}

double point_towards(Point point, Towards way) {
    return (towards_is_level(way) ? point.x : point.y) * (way >= TOWARDS_LEFT ? -1 : 1);
}

bool camera_check_frame(const Camera *camera, size_t rows, size_t columns, GError **error) {
    return (rows == camera->rows && columns == camera->columns) ||
           FAIL(
               error, ERROR_INVALID,
               "the frame is %zux%zu, and the segmenter is calibrated for %zux%zu; see weldloop vision calibrate",
               columns, rows, camera->columns, camera->rows);
}
