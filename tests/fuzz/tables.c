/* The readers of text. Each goes on to use what it has read, since a wrong value does its harm later. */
#include "common/formats/matrix.h"
#include "common/tasks/field/recording_settings.h"
#include "common/tasks/history/track_table.h"
#include "common/tasks/melt_pool/predictor.h"
#include "common/tasks/melt_pool/recording.h"
#include "tests/fuzz/target.h"
#include "tests/support/tiny_models.h"

#include <math.h>

static bool read_table(GBytes *input, GError **error) {
    g_autoptr(Table) table = table_open(input_file("table.csv", input), error);
    TableResult result = TABLE_FAILED;
    while (table && (result = table_next(table, error)) == TABLE_ROW)
        for (size_t column = 0; column <= table_cell_count(table); column++) {
            double value = 0;
            (void)!table_number(table, column, &value, nullptr);
        }
    return result == TABLE_NO_ROW;
}

static void sow_table(GPtrArray *seeds) {
    sow_text(seeds, "a,b\n1.5,\"two\nlines\"\n# a comment\n\n-3e2,\n");
    sow_text(seeds, "\xEF\xBB\xBFTitle\r\na;b;c\r\n1.234,5;2,5;\"x\"\"y\"\r\n");
    sow_text(seeds, "1\t2\r3\t4\r");
    sow_text(seeds, " 1  2 \n3 | 4");
}

const Target table_target = {"table", read_table, sow_table};

static bool read_recording(GBytes *input, GError **error) {
    const Model *model = tiny_model();
    char *paths[] = {(char *)input_file("weld.csv", input), nullptr};
    g_autoptr(GPtrArray) welds = recording_read(paths, model->config, NEED_FEATURES | NEED_LABELS, error);
    g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
    for (size_t i = 0; welds && i < welds->len; i++)
        g_free(predictor_run(predictor, welds->pdata[i]));
    return welds != nullptr;
}

static void sow_recording(GPtrArray *seeds) {
    sow_text(seeds,
             "time_s,weld,condition,part,work_order,speed_mm_s,tilt_deg,intervened," TINY_FEATURES ",state\n"
             "0.00,w1,flat,p,o,3,45,0,1,2,3,0\n0.01,w1,flat,p,o,3,45,0,1,2,3,quasistable\n"
             "0.02,w1,flat,p,o,3,45,1,1,,3,2\n0.04,w1,flat,p,o,3,45,0,1,2,3,1\n5,w2,,,,,,,1,2,3,\n");
    sow_text(seeds, "time," TINY_FEATURES ",state\n2026-03-01T10:00:00.01Z,1,2,3,0\n"
                    "2026-03-01 10:00:00.02+00:00,1,2,3,1\n");
    sow_text(seeds, "1;2,5;3;0\n1;2,6;3;1\n1;2,7;3;2\n");
}

const Target recording_target = {"recording", read_recording, sow_recording};

static bool read_matrix(GBytes *input, GError **error) {
    g_autoptr(MatrixFile) file = matrix_file_open(input_file("frame.csv", input), error);
    while (file && matrix_file_has_next(file)) {
        g_autoptr(Image) image = matrix_file_next(file, error);
        if (!image)
            return false;
        g_assert(image_pixels(image) > 0);
    }
    return file != nullptr;
}

static void sow_matrix(GPtrArray *seeds) {
    sow_text(seeds, "20.5,21,22\n23,,25\n");
    sow_text(seeds, "File: a.seq\nFrame 1;20,5;21;22\n;23;24;25\nFrame 2;26;27;28\n;29;30;31\n");
    sow_text(seeds, ",0,1\n0,20,21\n1,22,23\n");
}

const Target matrix_target = {"matrix", read_matrix, sow_matrix};

static bool read_tracks(GBytes *input, GError **error) {
    g_autoptr(GPtrArray) tracks = tracks_new();
    if (!track_table_read(input_file("tracks.csv", input), &(TrackDefaults){2, 3}, tracks, error))
        return false;
    const Track *first = tracks->pdata[0];
    if (history_config_check_scan(tiny_history_model()->config, &first->scan, nullptr))
        track_free(history_forecast(tiny_history_model(), first, nullptr));
    return true;
}

static void sow_tracks(GPtrArray *seeds) {
    sow_text(seeds, "run,condition,power_w,speed_m_s,spot_um,length_mm,time_ms,start_k,middle_k,end_c\n"
                    "a,ti,200,1,100,2,0.1,2000,300,25\na,ti,200,1,100,2,1,900,2000,25\n"
                    "a,ti,200,1,100,2,2,700,900,1700\na,ti,200,1,100,2,3,600,,600\n");
    sow_text(seeds, "Power (kW);Speed (mm/s);Spot (mm)\n0,2;800;0,1\n");
}

const Target tracks_target = {"tracks", read_tracks, sow_tracks};

static bool read_torch_path(const char *name, GBytes *input, GError **error) {
    enum { SIDE = 6, FRAMES = 4 };
    const PathSettings settings = {{6, 2}, .power_w = NAN, .efficiency = 0.8, .rapid_m_min = 6};
    input_file(name, input);
    g_autoptr(TorchPath) path = path_file_read(scratch(name), &settings, error);
    if (!path)
        return false;
    g_autoptr(FieldSequence) sequence =
        field_sequence_new(&(FieldSequence){{SIDE, SIDE, 1, 8}, .interval_s = 7, .frames = FRAMES}, nullptr);
    torch_path_draw_sequence(path, sequence);
    return true;
}

static bool read_path(GBytes *input, GError **error) {
    return read_torch_path("path.csv", input, error);
}

static void sow_path(GPtrArray *seeds) {
    sow_text(seeds, "time_s,x_mm,z_mm,power_w\n0,0,2,2000\n5,40,2,0\n12,40,4,2000\n17,0,4,0\n");
    sow_text(seeds, "t (ms);X (m);y;Z;current;voltage;arc\n0;0;0;2;100;20;1\n5000;0,04;0;2;100;20;0\n");
}

const Target path_target = {"path", read_path, sow_path};

static bool read_gcode(GBytes *input, GError **error) {
    return read_torch_path("path.gcode", input, error);
}

static void sow_gcode(GPtrArray *seeds) {
    sow_text(seeds, "%\nG21 G90 (wall)\nG0 X0 Y0 Z2\nM3 S2000\nG1 X40 F480 ; out\nM5\nG4 P6\n"
                    "G91\nG0 Z2\nM4\nn10 g1 x-40.0\nM5\nG20\nG0 Z0.1\nM2\n");
}

const Target gcode_target = {"gcode", read_gcode, sow_gcode};

/* A file is of one kind or the other. */
static bool read_settings(GBytes *input, GError **error) {
    g_autoptr(Config) config = config_new();
    if (config_apply(config, input_file(RECORDING_SETTINGS_FILE, input), nullptr, nullptr))
        return true;
    RecordingSettings settings;
    Material material;
    bool read = recording_settings_read(scratch(RECORDING_SETTINGS_FILE), &settings, error) &&
                material_from_settings(&settings.material, &material, error);
    recording_settings_clear(&settings);
    return read;
}

static void sow_settings(GPtrArray *seeds) {
    sow_text(seeds, "# a cell\n[schema]\nfeatures = a, b, c\nxray_features = c\nsettling_features = a\n"
                    "rate_hz = 50\n[model]\nnetwork = lstm\nlayers = 2\n[alarm]\nthreshold = 0.5\n");
    sow_text(seeds, "[recording]\nversion = 1\n[region]\npixel_width_mm = 0.5\n[grid]\nrows = 20\n"
                    "[path]\nbead_width_mm = 6\nbead_height_mm = 2\naxis = y\n"
                    "[material]\nproperties = 20 50 450, 800 27 900\n");
}

const Target settings_target = {"settings", read_settings, sow_settings};
