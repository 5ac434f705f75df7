#include "common/tasks/history/track_frames.h"

#include "common/base/files.h"
#include "common/tasks/field/frame_folder.h"

#include <math.h>

constexpr double LEAST_JUMP_K = 300.0;
constexpr double MOST_PIXELS = 0x1p29;
#define WRITTEN_CALIBRATION 2.07

typedef struct {
    FrameSettings frames;
    Scan scan;
    size_t before_laser;
    size_t samples;
    GStrv condition;
} TrackSettings;

static const Setting table[] = {
    FRAME_SETTINGS(TrackSettings),
    {"frames", "before_laser", SETTING_COUNT, offsetof(TrackSettings, before_laser), 0, 10000},
    {"frames", "count", SETTING_COUNT, offsetof(TrackSettings, samples), 2, TRACK_MOST_SAMPLES},
    {"track", "power_w", SETTING_NUMBER, offsetof(TrackSettings, scan.power_w), -INFINITY, INFINITY},
    {"track", "speed_m_s", SETTING_NUMBER, offsetof(TrackSettings, scan.speed_m_s), -INFINITY, INFINITY},
    {"track", "spot_um", SETTING_NUMBER, offsetof(TrackSettings, scan.spot_um), -INFINITY, INFINITY},
    {"track", "length_mm", SETTING_NUMBER, offsetof(TrackSettings, scan.length_mm), -INFINITY, INFINITY},
    {"track", "points", SETTING_COUNT, offsetof(TrackSettings, scan.points), 1, TRACK_MOST_POINTS},
    {"track", "condition", SETTING_NAMES, offsetof(TrackSettings, condition), 0, 1},
    {},
};

static void track_settings_clear(TrackSettings *settings) {
    settings_clear(table, settings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrackSettings, track_settings_clear)

float track_pixel_mean(const Image *image, size_t row, size_t column) {
    float sum = 0;
    float count = 0;
    for (size_t r = row - (row > 0); r <= row + 1 && r < image->rows; r++)
        for (size_t c = column - (column > 0); c <= column + 1 && c < image->columns; c++)
            if (!isnan(image->f32[r * image->columns + c])) {
                sum += image->f32[r * image->columns + c];
                count++;
            }
    return count > 0 ? sum / count : NAN;
}

typedef struct {
    size_t row;
    size_t column;
    float temperature_k;
} Spot;

/* By the means of 3 by 3, so that noise and spatter do not decide. */
static Spot hottest_spot(const Image *image) {
    Spot hottest = {};
    for (size_t row = 0; row < image->rows; row++)
        for (size_t column = 0; column < image->columns; column++)
            if (image->f32[row * image->columns + column] > hottest.temperature_k) {
                Spot spot = {row, column, track_pixel_mean(image, row, column)};
                hottest = spot.temperature_k > hottest.temperature_k ? spot : hottest;
            }
    return hottest;
}

/* The frames from shortly before the laser comes on. */
typedef struct {
    GPtrArray *images;
    GArray *times_ms;
    size_t first_lit; /* 0 until it is found */
} Clip;

static bool read_clip(FrameFolder *frames, const TrackSettings *settings, Clip *clip, GError **error) {
    float dark_k = NAN;
    while (!clip->first_lit || clip->images->len < settings->samples) {
        CameraFrame frame;
        FrameEvent event = frame_folder_next(frames, -INFINITY, &frame, error);
        if (event != FRAME_READY)
            return event == FRAME_END;
        if ((double)clip->images->len * (double)(frame.rows * frame.columns) > MOST_PIXELS)
            return FAIL(error, ERROR_TOO_LARGE, "%s: the frames take more than 2 GiB; lower [frames] count",
                        frame.file);
        Image *image = image_copy(
            &(Image){frame.rows, frame.columns, SAMPLE_FLOAT, .f32 = (float *)frame.temperature_k});
        g_ptr_array_add(clip->images, image);
        g_array_append_vals(clip->times_ms, &(double){1000 * frame.time_s}, 1);
        if (clip->first_lit)
            continue;
        float hottest_k = hottest_spot(image).temperature_k;
        dark_k = isnan(dark_k) ? MAX(hottest_k, 300) : dark_k;
        if (hottest_k > dark_k + LEAST_JUMP_K) {
            clip->first_lit = clip->images->len - 1;
        } else if (clip->images->len > settings->before_laser + 1) {
            g_ptr_array_remove_index(clip->images, 0);
            g_array_remove_index(clip->times_ms, 0);
        }
    }
    return true;
}

/* The laser is taken to come on at the last dark frame. */
static Track *track_from_clip(const char *name, const Scan *scan, const Clip *clip, GError **error) {
    if (!clip->first_lit)
        return FAIL_NULL(
            error, ERROR_INVALID,
            "no frame is %g K hotter than the first; start before the laser, and check [frames] scale",
            LEAST_JUMP_K);
    const double *times_ms = (const double *)clip->times_ms->data;
    const double on_ms = times_ms[clip->first_lit - 1];
    size_t off = clip->first_lit;
    while (off < clip->images->len && times_ms[off] - on_ms < scan->length_mm / scan->speed_m_s - 1e-9)
        off++;
    if (off == clip->images->len)
        return FAIL_NULL(error, ERROR_INVALID,
                         "the frames end before the laser goes off, at %.3g ms; see [frames] count",
                         scan->length_mm / scan->speed_m_s);
    const Spot start = hottest_spot(clip->images->pdata[clip->first_lit]);
    const Spot end = hottest_spot(clip->images->pdata[off]);
    Track *track = track_new(name, scan);
    for (size_t sample = 0; sample < clip->images->len; sample++) {
        float points_k[TRACK_MOST_POINTS];
        for (size_t i = 0; i < scan->points; i++) {
            double share = scan->position_mm[i] / scan->length_mm;
            points_k[i] =
                track_pixel_mean(clip->images->pdata[sample],
                                 lround((1 - share) * (double)start.row + share * (double)end.row),
                                 lround((1 - share) * (double)start.column + share * (double)end.column));
        }
        track_append(track, times_ms[sample] - on_ms, points_k);
    }
    return track;
}

bool track_frames_exist(const char *folder) {
    g_autofree char *path = g_build_filename(folder, TRACK_SETTINGS_FILE, nullptr);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool read_settings(const char *folder, TrackSettings *settings, GError **error) {
    g_autofree char *path = g_build_filename(folder, TRACK_SETTINGS_FILE, nullptr);
    if (!settings_read_file(table, path, settings, error))
        return false;
    Scan *scan = &settings->scan;
    if (isnan(scan->power_w + scan->speed_m_s + scan->spot_um + scan->length_mm))
        return FAIL(error, ERROR_INVALID, "%s: give [track] power_w, speed_m_s, spot_um and length_mm", path);
    scan_spread_points(scan);
    return scan_check(scan, error) || FAIL_WITHIN(error, "%s: ", path);
}

Track *track_frames_read(const char *folder, GError **error) {
    g_auto(TrackSettings) settings = {frame_settings_default, {NAN, NAN, NAN, NAN, 3}, 5, 100};
    g_autoptr(FrameFolder) frames = read_settings(folder, &settings, error)
                                        ? frame_folder_open(folder, &settings.frames, false, error)
                                        : nullptr;
    g_autoptr(GPtrArray) images = images_new();
    g_autoptr(GArray) times_ms = g_array_new(false, false, sizeof(double));
    Clip clip = {images, times_ms};
    if (!frames || !read_clip(frames, &settings, &clip, error))
        return nullptr;
    g_autofree char *whole = g_canonicalize_filename(folder, nullptr);
    g_autofree char *name = g_filename_display_basename(whole);
    g_autoptr(Track) track = text_check_name("the folder's name", name, error)
                                 ? track_from_clip(name, &settings.scan, &clip, error)
                                 : nullptr;
    if (!track || !track_check(track, error))
        return FAIL_NULL_WITHIN(error, "%s: ", folder);
    if (settings.condition && *settings.condition)
        g_strlcpy(track->condition, *settings.condition, NAME_SIZE);
    return g_steal_pointer(&track);
}

bool track_frames_write(const char *folder, const Track *track, const GPtrArray *frames, GError **error) {
    g_autoptr(GPtrArray) pages = images_new();
    for (size_t page = 0; page < frames->len; page++) {
        Image *image = image_copy(frames->pdata[page]);
        for (size_t i = 0; i < image_pixels(image); i++)
            image->f32[i] /= (float)WRITTEN_CALIBRATION;
        g_ptr_array_add(pages, image);
    }
    const Scan *scan = &track->scan;
    g_autofree char *text = g_strdup_printf(
        "[track]\nversion = 1\npower_w = %.9g\nspeed_m_s = %.9g\nspot_um = %.9g\nlength_mm = %.9g\npoints = %zu\n\n"
        "[frames]\nunit = K\nscale = %g\nrate_hz = %.9g\ncount = %u\n",
        scan->power_w, scan->speed_m_s, scan->spot_um, scan->length_mm, scan->points, WRITTEN_CALIBRATION,
        1000 / (track_times_ms(track)[1] - track_times_ms(track)[0]), frames->len);
    g_autofree char *stack = g_build_filename(folder, "frames.tif", nullptr);
    g_autofree char *settings = g_build_filename(folder, TRACK_SETTINGS_FILE, nullptr);
    return folder_make(folder, error) && image_write_tiff(stack, pages, error) &&
           file_write_text(settings, text, FILE_SHARED, error);
}
