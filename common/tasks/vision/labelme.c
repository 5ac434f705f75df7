#include "common/tasks/vision/labelme.h"

#include "common/base/files.h"
#include "common/base/order.h"
#include "common/base/text.h"
#include "common/tasks/vision/contour.h"

#include <math.h>

enum { MOST_BYTES = 256 << 20, MOST_SHAPES = 1000, MOST_POINTS = 100000, CIRCLE_POINTS = 256 };

json_t *labelme_read(const char *path, GError **error) {
    g_autofree char *text = file_read_long_text(path, MOST_BYTES, error);
    if (!text)
        return nullptr;
    g_autoptr(json_t) file = json_parse(text, strlen(text), error);
    if (!file)
        return FAIL_NULL_WITHIN(error, "%s: ", path);
    const json_t *shapes = json_object_get(file, "shapes");
    if (!json_is_array(shapes))
        return FAIL_NULL(error, ERROR_INVALID, "%s: not a LabelMe file, since it has no \"shapes\"", path);
    if (json_array_size(shapes) > MOST_SHAPES)
        return FAIL_NULL(error, ERROR_TOO_LARGE, "%s: more than %d shapes", path, MOST_SHAPES);
    return g_steal_pointer(&file);
}

static bool is_background(const char *label) {
    return text_matches(label, "background");
}

static gboolean same_label(const void *left, const void *right) {
    return text_matches(left, right);
}

void labelme_add_labels(const json_t *file, GPtrArray *names) {
    const json_t *shapes = json_object_get(file, "shapes");
    for (size_t i = 0; i < json_array_size(shapes); i++) {
        const char *label = json_get_text(json_array_get(shapes, i), "label");
        if (label && !is_background(label) &&
            !g_ptr_array_find_with_equal_func(names, label, same_label, nullptr))
            g_ptr_array_add(names, g_strstrip(g_strdup(label)));
    }
}

Image *labelme_frame(const json_t *file, const char *path, GError **error) {
    const char *embedded = json_get_text(file, "imageData");
    if (embedded && *embedded) {
        g_autoptr(GBytes) bytes = text_decode_base64(embedded);
        Image *frame = image_decode(g_bytes_get_data(bytes, nullptr), g_bytes_get_size(bytes), error);
        return frame ? frame : FAIL_NULL_WITHIN(error, "imageData: ");
    }
    if (!json_get_text(file, "imagePath"))
        return FAIL_NULL(error, ERROR_INVALID, "it has neither imageData nor imagePath");
    g_autofree char *named = g_strdelimit(g_strdup(json_get_text(file, "imagePath")), "\\", '/');
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *whole = g_canonicalize_filename(folder, nullptr);
    g_autofree char *as_named = g_canonicalize_filename(named, whole);
    /* Files that have moved to another machine keep the path that they had there. */
    g_autofree char *name = g_path_get_basename(named);
    g_autofree char *beside = g_build_filename(folder, name, nullptr);
    return image_read(g_file_test(as_named, G_FILE_TEST_EXISTS) ? as_named : beside, error);
}

typedef struct {
    GArray *corners; /* of Point */
    uint8_t kind;
    double area;
} Polygon;

static void polygon_clear(void *polygon) {
    g_array_unref(((Polygon *)polygon)->corners);
}

static bool read_points(const json_t *points, GArray *corners, GError **error) {
    if (json_array_size(points) > MOST_POINTS)
        return FAIL(error, ERROR_TOO_LARGE, "more than %d points", MOST_POINTS);
    for (size_t i = 0; i < json_array_size(points); i++) {
        Point point;
        if (!json_read(json_array_get(points, i), nullptr, "[FF!]", &point.x, &point.y) ||
            fmax(fabs(point.x), fabs(point.y)) > 1e6)
            return FAIL(error, ERROR_INVALID, "point %zu is not a pixel's two coordinates", i + 1);
        g_array_append_val(corners, point);
    }
    return true;
}

/* A rectangle has two opposite corners or all four, and a circle its centre and a point on it. */
static bool make_polygon(const char *type, GArray *corners, GError **error) {
    bool polygon = !type || g_str_equal(type, "polygon"),
         rectangle = !polygon && g_str_equal(type, "rectangle");
    if (!polygon && !rectangle && !g_str_equal(type, "circle"))
        return FAIL(error, ERROR_INVALID, "a \"%s\" is not a polygon, a rectangle or a circle", type);
    if (polygon ? corners->len >= 3 : rectangle && corners->len == 4)
        return true;
    if (polygon || corners->len != 2)
        return FAIL(error, ERROR_INVALID, "a %s of %u points", type ? type : "polygon", corners->len);
    const Point p = g_array_index(corners, Point, 0), q = g_array_index(corners, Point, 1);
    g_array_set_size(corners, 0);
    if (rectangle)
        g_array_append_vals(corners, ((Point[]){p, {q.x, p.y}, q, {p.x, q.y}}), 4);
    for (size_t i = 0; !rectangle && i < CIRCLE_POINTS; i++) {
        double radius = hypot(q.x - p.x, q.y - p.y), angle = 2 * G_PI * (double)i / CIRCLE_POINTS;
        g_array_append_vals(corners, &(Point){p.x + radius * cos(angle), p.y + radius * sin(angle)}, 1);
    }
    return true;
}

static bool read_shape(const json_t *shape, const SegmenterDesign *design, Polygon *polygon, GError **error) {
    const char *label = json_get_text(shape, "label");
    polygon->kind = label ? (uint8_t)design_find_class(design, label) : 0;
    if (!polygon->kind && !(label && is_background(label)))
        return FAIL(error, ERROR_INVALID, "its label \"%s\" is not among [segmenter] classes",
                    label ? label : "");
    if (!read_points(json_object_get(shape, "points"), polygon->corners, error) ||
        !make_polygon(json_get_text(shape, "shape_type"), polygon->corners, error))
        return false;
    polygon->area = fabs(contour_area(polygon->corners));
    return true;
}

static int larger_first(const void *left, const void *right) {
    return order_of(((const Polygon *)right)->area, ((const Polygon *)left)->area);
}

/* A pixel belongs to the polygon if its centre does. */
static void fill(const Polygon *polygon, Image *mask) {
    const Point *corners = (const Point *)polygon->corners->data;
    const size_t count = polygon->corners->len;
    g_autofree double *crossings = g_new(double, count);
    for (size_t row = 0; row < mask->rows; row++) {
        const double y = (double)row + 0.5;
        size_t found = 0;
        for (size_t i = 0, before = count - 1; i < count; before = i++) {
            const Point p = corners[before], q = corners[i];
            if ((p.y <= y) != (q.y <= y))
                crossings[found++] = fmin(fmax(ceil(p.x + (q.x - p.x) * (y - p.y) / (q.y - p.y) - 0.5), 0),
                                          (double)mask->columns);
        }
        qsort(crossings, found, sizeof *crossings, order_doubles);
        for (size_t i = 0; i + 1 < found; i += 2)
            memset(mask->u8 + row * mask->columns + (size_t)crossings[i], polygon->kind,
                   (size_t)(crossings[i + 1] - crossings[i]));
    }
}

Image *labelme_mask(const json_t *file, const SegmenterDesign *design, const Image *frame, GError **error) {
    const double columns = json_get_number(file, "imageWidth"), rows = json_get_number(file, "imageHeight");
    if (islessgreater(columns, (double)frame->columns) || islessgreater(rows, (double)frame->rows))
        return FAIL_NULL(error, ERROR_INVALID,
                         "its shapes were drawn on %gx%g pixels, and its frame has %zux%zu", columns, rows,
                         frame->columns, frame->rows);
    const json_t *shapes = json_object_get(file, "shapes");
    g_autoptr(GArray) polygons = g_array_new(FALSE, FALSE, sizeof(Polygon));
    g_array_set_clear_func(polygons, polygon_clear);
    for (size_t i = 0; i < json_array_size(shapes); i++) {
        g_array_append_vals(polygons, &(Polygon){g_array_new(FALSE, FALSE, sizeof(Point))}, 1);
        if (!read_shape(json_array_get(shapes, i), design, &g_array_index(polygons, Polygon, i), error))
            return FAIL_NULL_WITHIN(error, "shape %zu: ", i + 1);
    }
    g_array_sort(polygons, larger_first);
    Image *mask = image_new(frame->rows, frame->columns, SAMPLE_U8);
    for (size_t i = 0; i < polygons->len; i++)
        fill(&g_array_index(polygons, Polygon, i), mask);
    return mask;
}
