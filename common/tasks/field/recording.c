#include "common/tasks/field/recording.h"

#include "common/base/files.h"
#include "common/formats/npy.h"
#include "common/tasks/field/hot_spot.h"
#include "common/tasks/field/recording_settings.h"

#include <math.h>

constexpr double SAME_TIME_S = 1e-5;
constexpr unsigned MOST_VALUES = 1u << 29; /* more than field_sequence_new() takes, so that it refuses */
constexpr double MOST_UNSEEN = 0.25;       /* of the metal; a frame with more counts as dropped */
constexpr double LONGEST_COLD_TORCH_S = 1.5;

/* A camera frame on the grid, with NaN in the air. */
typedef struct {
    double time_s;
    float *nodes_k;
} Sample;

struct FieldReader {
    char *folder;
    RecordingSettings settings;
    FieldSequence shape;
    TorchPath *path;
    FrameFolder *frames;
    Sample earlier;
    Sample later;
    Sample spare;
    size_t index;
    FieldSequence *latest; /* one frame */
    double cold_torch_s;   /* for how long the arc has been on with no heat to be seen at the torch */
    size_t most_dead_pixels;
};

static bool sees_a_pass(const TorchPath *path, const FieldGrid *grid) {
    for (const TorchPass *pass = path->passes; pass < path->passes + path->pass_count; pass++)
        if (MAX(pass->from_mm, pass->to_mm) > grid->left_mm &&
            MIN(pass->from_mm, pass->to_mm) < field_grid_x_mm(grid, grid->columns - 1))
            return true;
    return false;
}

static bool open_parts(FieldReader *reader, bool growing, GError **error) {
    RecordingSettings *settings = &reader->settings;
    Material material;
    if (!recording_settings_read(reader->folder, settings, error))
        return false;
    if (!material_from_settings(&settings->material, &material, error))
        return FAIL_WITHIN(error, "%s: ", reader->folder);
    reader->path = path_file_read(reader->folder, &settings->path, error);
    if (!reader->path)
        return false;
    if (!sees_a_pass(reader->path, &settings->grid))
        return FAIL(error, ERROR_INVALID,
                    "%s: the path starts at x = %g mm, and never crosses the grid; set [grid] left_mm",
                    reader->folder, reader->path->passes[0].from_mm);
    reader->frames = frame_folder_open(reader->folder, &settings->frames, growing, error);
    return reader->frames;
}

FieldReader *field_reader_open(const char *folder, bool growing, GError **error) {
    g_autoptr(FieldReader) reader = g_new0(FieldReader, 1);
    reader->folder = g_strdup(folder);
    if (!open_parts(reader, growing, error))
        return nullptr;
    const RecordingSettings *settings = &reader->settings;
    reader->shape = (FieldSequence){.grid = settings->grid,
                                    .start_s = settings->start_s,
                                    .interval_s = settings->interval_s,
                                    .ambient_k = settings->ambient_c + ZERO_CELSIUS_K,
                                    .wall_width_mm = settings->path.bead.width_mm,
                                    .frames = 1};
    if (settings->condition && *settings->condition)
        g_strlcpy(reader->shape.condition, *settings->condition, NAME_SIZE);
    reader->latest = field_sequence_new(&reader->shape, nullptr);
    reader->shape.frames = 0;
    Sample *samples[] = {&reader->earlier, &reader->later, &reader->spare};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        *samples[i] = (Sample){-INFINITY, g_new0(float, field_grid_nodes(&settings->grid))};
    return g_steal_pointer(&reader);
}

void field_reader_close(FieldReader *reader) {
    g_clear_pointer(&reader->frames, frame_folder_close);
    recording_settings_clear(&reader->settings);
    torch_path_free(reader->path);
    field_sequence_free(reader->latest);
    g_free(reader->earlier.nodes_k);
    g_free(reader->later.nodes_k);
    g_free(reader->spare.nodes_k);
    g_free(reader->folder);
    g_free(reader);
}

const FieldSequence *field_reader_shape(const FieldReader *reader) {
    return &reader->shape;
}

const TorchPath *field_reader_path(const FieldReader *reader) {
    return reader->path;
}

/* Makes the camera's next usable frame the later sample. */
static FrameEvent take_sample(FieldReader *reader, double wanted_s, GError **error) {
    CameraFrame frame;
    FrameEvent event =
        frame_folder_next(reader->frames, wanted_s - reader->shape.start_s + SAME_TIME_S, &frame, error);
    if (event != FRAME_READY)
        return event;
    Sample sample = {reader->shape.start_s + frame.time_s, reader->spare.nodes_k};
    NodeCounts counts;
    if (!pixel_map_sample(&reader->settings.region, &frame, reader->path, &reader->shape.grid, sample.time_s,
                          sample.nodes_k, &counts, error))
        return FRAME_FAILED;
    if ((double)counts.unseen > MOST_UNSEEN * (double)counts.metal) {
        if (sample.time_s - reader->later.time_s <= reader->settings.longest_gap_s)
            return FRAME_READY;
        g_set_error(error, WELDLOOP_ERROR, ERROR_INVALID,
                    "%s: at %g s, %zu of the %zu nodes in the metal have only dead pixels or impossible "
                    "temperatures; check [frames] unit, scale and offset",
                    frame.file, sample.time_s, counts.unseen, counts.metal);
        return FRAME_FAILED;
    }
    reader->most_dead_pixels = MAX(reader->most_dead_pixels, frame.dead_pixels);
    reader->spare = reader->earlier;
    reader->earlier = reader->later;
    reader->later = sample;
    return FRAME_READY;
}

static void interpolate(FieldReader *reader, double time_s) {
    FieldSequence *latest = reader->latest;
    size_t nodes = field_grid_nodes(&latest->grid);
    double before_s = reader->later.time_s - time_s;
    float back =
        before_s <= SAME_TIME_S ? 0 : (float)(before_s / (reader->later.time_s - reader->earlier.time_s));
    latest->start_s = time_s;
    torch_path_draw_sequence(reader->path, latest);
    for (size_t i = 0; i < nodes; i++) {
        float later_k = reader->later.nodes_k[i];
        float change_k = reader->earlier.nodes_k[i] - later_k;
        latest->temperature_k[i] =
            isnan(later_k) ? (float)latest->ambient_k : later_k + (isnan(change_k) ? 0 : back * change_k);
    }
    field_blank_air(latest->temperature_k, latest->deposit, nodes, latest->ambient_k);
}

/* A wrong clock, place or direction would otherwise give a plausible field with the heat in the wrong spot.
 */
static bool check_heat_at_torch(FieldReader *reader, double time_s, GError **error) {
    const FieldSequence *latest = reader->latest;
    HeatSource source = torch_path_source(reader->path, time_s);
    if (reader->settings.path_check == PATH_TRUSTED || source.power_w == 0)
        return true;
    bool hot = hot_spot_fits(latest, reader->path);
    reader->cold_torch_s = hot ? 0 : reader->cold_torch_s + latest->interval_s;
    if (reader->cold_torch_s <= MAX(LONGEST_COLD_TORCH_S, latest->interval_s))
        return true;
    return FAIL(
        error, ERROR_INVALID,
        "%s: at %g s the path has the torch at x = %.4g mm, but the frames show no hot spot there; check "
        "[frames] start_s and rate_hz, [region], and whether frames are missing, or set [path] check = no",
        reader->folder, time_s, source.x_mm);
}

FrameEvent field_reader_next(FieldReader *reader, FieldFrame *frame, GError **error) {
    double time_s = field_sequence_time_s(&reader->shape, reader->index);
    while (reader->later.time_s < time_s - SAME_TIME_S) {
        FrameEvent event = take_sample(reader, time_s, error);
        if (event != FRAME_READY)
            return event;
    }
    double gap_s =
        reader->later.time_s <= time_s + SAME_TIME_S ? 0 : reader->later.time_s - reader->earlier.time_s;
    if (gap_s > reader->settings.longest_gap_s + SAME_TIME_S) {
        reader->index = (size_t)ceil((reader->later.time_s - SAME_TIME_S - reader->shape.start_s) /
                                     reader->shape.interval_s);
        g_set_error(error, WELDLOOP_ERROR, ERROR_INVALID,
                    "%s: frames are missing from %g s to %g s, which is longer than [frames] longest_gap_s",
                    reader->folder, MAX(reader->earlier.time_s, reader->shape.start_s), reader->later.time_s);
        return FRAME_FAILED;
    }
    interpolate(reader, time_s);
    const FieldSequence *latest = reader->latest;
    *frame = (FieldFrame){reader->index++,
                          gap_s > 1.5 * fmax(latest->interval_s, 1 / reader->settings.frames.rate_hz),
                          latest->temperature_k, latest->deposit, latest->source_w_m3};
    return check_heat_at_torch(reader, time_s, error) ? FRAME_READY : FRAME_FAILED;
}

static FieldSequence *read_all(FieldReader *reader, size_t *bridged, GError **error) {
    FieldSequence shape = reader->shape;
    size_t nodes = field_grid_nodes(&shape.grid);
    g_autoptr(GArray) temperatures_k = g_array_new(false, false, sizeof(float));
    FieldFrame frame;
    FrameEvent event;
    while ((event = field_reader_next(reader, &frame, error)) == FRAME_READY &&
           temperatures_k->len < MOST_VALUES) {
        g_array_append_vals(temperatures_k, frame.temperature_k, nodes);
        shape.frames++;
        *bridged += frame.bridged;
    }
    FieldSequence *sequence = event == FRAME_FAILED ? nullptr : field_sequence_new(&shape, error);
    if (sequence) {
        g_free(sequence->temperature_k);
        sequence->temperature_k = g_array_steal(temperatures_k, nullptr);
        torch_path_draw_sequence(reader->path, sequence);
    }
    return sequence;
}

FieldSequence *field_reader_load(FieldReader *reader, GError **error) {
    const char *folder = reader->folder;
    size_t bridged = 0;
    g_autoptr(FieldSequence) sequence = read_all(reader, &bridged, error);
    if (!sequence)
        return nullptr;
    double end_s = field_sequence_time_s(sequence, sequence->frames - 1);
    const TorchPath *path = reader->path;
    if (end_s < path->passes[0].start_s)
        return FAIL_NULL(
            error, ERROR_INVALID,
            "%s: the frames end at %g s, before the arc starts at %g s; check [frames] start_s and rate_hz",
            folder, end_s, path->passes[0].start_s);
    if (bridged || reader->most_dead_pixels)
        g_message("%s: filled in %zu dropped frames, and up to %zu dead pixels a frame", folder, bridged,
                  reader->most_dead_pixels);
    return g_steal_pointer(&sequence);
}

bool field_recording_exists(const char *folder) {
    g_autofree char *path = g_build_filename(folder, RECORDING_SETTINGS_FILE, nullptr);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool field_recording_write(const char *folder, const FieldSequence *sequence, const TorchPath *path,
                           const MaterialSettings *material, GError **error) {
    const FieldGrid *grid = &sequence->grid;
    size_t lines = sequence->frames * grid->rows;
    g_autofree float *top_down = g_malloc_n(lines * grid->columns, sizeof(float));
    for (size_t line = 0; line < lines; line++) {
        size_t row = line % grid->rows;
        memcpy(top_down + line * grid->columns,
               sequence->temperature_k + (line - row + grid->rows - 1 - row) * grid->columns,
               grid->columns * sizeof(float));
    }
    g_autofree char *frames = g_build_filename(folder, "frames.npy", nullptr);
    return folder_make(folder, error) &&
           npy_write(frames, top_down, sequence->frames, grid->rows, grid->columns, error) &&
           path_file_write(folder, path, error) &&
           recording_settings_write(folder, sequence, path->bead, material, error);
}
