/* weldloop vision track. */
#include "cloud/cli/output.h"
#include "cloud/cli/vision_commands.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/tasks/vision/flow.h"
#include "common/tasks/vision/footage.h"
#include "common/tasks/vision/overlay.h"

#include <math.h>

enum { OVERLAY_COLUMNS = 800 };

/* Returns the last frame. */
static Image *follow(const char *path, Tracker *tracker, GError **error) {
    g_autoptr(Footage) footage = footage_open(path, error);
    g_autoptr(Image) frame = nullptr;
    while (footage && footage_has_next(footage)) {
        image_free(frame);
        if (!(frame = footage_next(footage, error)))
            return nullptr;
        if (!tracker_add(tracker, frame, error))
            return FAIL_NULL_WITHIN(error, "%s: ", footage_file(footage));
    }
    return g_steal_pointer(&frame);
}

static bool write_paths(const char *path, const GPtrArray *tracks, const TrackerPlan *plan, GError **error) {
    g_autoptr(GString) text = g_string_new("track,frame,time_s,column,row,x,y,velocity_x,velocity_y,speed\n");
    for (size_t t = 0; t < tracks->len; t++)
        for (size_t i = 0; i < ((const GArray *)tracks->pdata[t])->len; i++) {
            const TrackPoint *p = &g_array_index((GArray *)tracks->pdata[t], TrackPoint, i);
            g_string_append_printf(text, "%zu,%zu,%.6f,%.2f,%.2f,%.5g,%.5g,%.5g,%.5g,%.5g\n", t + 1, p->frame,
                                   (double)p->frame / plan->rate_hz, p->pixel.x, p->pixel.y, p->place.x,
                                   p->place.y, p->velocity.x, p->velocity.y,
                                   hypot(p->velocity.x, p->velocity.y));
        }
    return file_write_text(path, text->str, FILE_SHARED, error);
}

static bool write_overlay(const char *path, const Image *frame, const GPtrArray *tracks, Point split,
                          const TrackerPlan *plan, GError **error) {
    g_autoptr(Overlay) overlay = overlay_new(frame, OVERLAY_COLUMNS);
    const double radius = plan->spots.diameter_px;
    for (size_t t = 0; t < tracks->len; t++) {
        const GArray *track = tracks->pdata[t];
        const TrackPoint *points = (const TrackPoint *)track->data;
        for (size_t i = 1; i < track->len; i++)
            overlay_line(overlay, points[i - 1].pixel, points[i].pixel, overlay_colour(t));
        overlay_ring(overlay, points[track->len - 1].pixel, radius, overlay_colour(t));
    }
    const Point pixel = camera_place(&plan->camera, (Point){1, 1}),
                at = {split.x / pixel.x, split.y / pixel.y};
    for (int side = -1; isfinite(at.x) && side <= 1; side += 2)
        overlay_line(overlay, (Point){at.x - radius, at.y - side * radius},
                     (Point){at.x + radius, at.y + side * radius}, 0xffffff);
    g_autoptr(GBytes) png = overlay_png(overlay);
    return file_write(path, png, FILE_SHARED, error);
}

static void print_summary(const GPtrArray *tracks, Point split, const char *unit, bool as_json) {
    g_autoptr(json_t) json =
        json_pack("{ss s[] so}", "unit", unit, "tracks", "split",
                  isnan(split.x) ? json_null() : json_pack("{sf sf}", "x", split.x, "y", split.y));
    for (size_t t = 0; t < tracks->len; t++) {
        const GArray *track = tracks->pdata[t];
        const TrackPoint *first = (const TrackPoint *)track->data, *last = first + track->len - 1;
        json_array_append_new(json_object_get(json, "tracks"),
                              json_pack("{sI sI s[ff] s[ff] sf}", "first_frame", (json_int_t)first->frame,
                                        "last_frame", (json_int_t)last->frame, "from", first->place.x,
                                        first->place.y, "to", last->place.x, last->place.y, "mean_speed",
                                        track_speed(track)));
        if (!as_json)
            printf("Track %zu: frames %zu to %zu, from (%.4g, %.4g) to (%.4g, %.4g), at %.4g %s/s.\n", t + 1,
                   first->frame, last->frame, first->place.x, first->place.y, last->place.x, last->place.y,
                   track_speed(track), unit);
    }
    if (as_json)
        json_print(json);
    else if (tracks->len == 0)
        puts("No moving spot was found. Check --diameter-px and --contrast.");
    else if (isnan(split.x))
        puts("The tracks show no point where the flow splits.");
    else
        printf("The flow splits at (%.4g, %.4g) %s from the top left corner.\n", split.x, split.y, unit);
}

static bool check_plan(const TrackerPlan *plan, GError **error) {
    const Camera *camera = &plan->camera;
    if (!(plan->rate_hz > 0 && plan->rate_hz <= 1e7))
        return FAIL_USAGE(error, "give the frames a second, with --rate-hz");
    if (!(plan->spots.diameter_px >= 3 && plan->spots.diameter_px <= 1000 && plan->spots.least_contrast > 0 &&
          plan->spots.least_contrast < 1))
        return FAIL_USAGE(error, "--diameter-px must be from 3 to 1000, and --contrast between 0 and 1");
    return (camera->pixel_mm >= 0 && camera->pixel_mm <= 100 && camera->pixel_height_mm >= 0 &&
            camera->pixel_height_mm <= 100 * camera->pixel_mm) ||
           FAIL_USAGE(error, "--pixel-mm must be from 0 to 100, and --pixel-height-mm needs it");
}

bool track_command(int argc, char **argv, GError **error) {
    TrackerPlan plan = {.spots = {.diameter_px = 14, .least_contrast = 0.08}};
    gboolean as_json = FALSE;
    g_autofree char *paths_file = nullptr;
    g_autofree char *overlay_file = nullptr;
    const GOptionEntry options[] = {
        {"rate-hz", 0, 0, G_OPTION_ARG_DOUBLE, &plan.rate_hz, "Frames a second", "RATE"},
        {"pixel-mm", 0, 0, G_OPTION_ARG_DOUBLE, &plan.camera.pixel_mm, "Without it, lengths are pixels",
         "MM"},
        {"pixel-height-mm", 0, 0, G_OPTION_ARG_DOUBLE, &plan.camera.pixel_height_mm,
         "If pixels are not square", "MM"},
        {"diameter-px", 0, 0, G_OPTION_ARG_DOUBLE, &plan.spots.diameter_px, "Of a tracer, roughly (14)",
         "PIXELS"},
        {"contrast", 0, 0, G_OPTION_ARG_DOUBLE, &plan.spots.least_contrast,
         "How much darker than its surroundings it is, at least (0.08)", "SHARE"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &paths_file, "Write every point of every path", "FILE.csv"},
        {"overlay", 0, 0, G_OPTION_ARG_FILENAME, &overlay_file, "Draw the paths over the last frame",
         "FILE.png"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", nullptr},
        {},
    };
    Usage usage = {
        "DIR|FILE --rate-hz RATE",
        "Follows dark tracer particles, and gives their paths, their speeds and where the flow splits.",
        options,
        nullptr,
        1,
        1};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths || !check_plan(&plan, error) || !output_check(paths_file, ".csv", error) ||
        !output_check(overlay_file, ".png", error))
        return false;
    g_autoptr(Tracker) tracker = tracker_new(&plan);
    g_autoptr(Image) last = follow(paths[0], tracker, error);
    if (!last)
        return false;
    const GPtrArray *tracks = tracker_finish(tracker);
    Point split = flow_find_split(tracks);
    print_summary(tracks, split, plan.camera.pixel_mm > 0 ? "mm" : "px", as_json);
    return (!paths_file || write_paths(paths_file, tracks, &plan, error)) &&
           (!overlay_file || write_overlay(overlay_file, last, tracks, split, &plan, error));
}
