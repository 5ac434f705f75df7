#include "tests/support/small_walls.h"

#include "cloud/demo/thermal_cell.h"
#include "common/tasks/field/recording.h"
#include "tests/support/testing.h"

WallSettings small_wall(size_t layers) {
    WallSettings settings = wall_settings_default();
    settings.wall.layers = layers;
    settings.process.dwell_s = 8.1;
    settings.mesh.threads = 1;
    settings.grid.rows = 2 * layers + 2;
    return settings;
}

const char *small_wall_recording(const char *name, size_t layers) {
    const WallSettings settings = small_wall(layers);
    assert_succeeds(wall_record(&settings, 0, scratch(name), &error));
    return scratch(name);
}

FieldSequence *field_recording_load(const char *folder, GError **error) {
    g_autoptr(FieldReader) reader = field_reader_open(folder, false, error);
    return reader ? field_reader_load(reader, error) : nullptr;
}

FieldConfig *small_field_config(void) {
    FieldConfig *config = field_config_new();
    config->interval_s = 0.25;
    config->row_spacing_mm = 1;
    config->column_spacing_mm = 2;
    config->plate_transfer_w_m2k = 5000;
    config->sizes.features = config->sizes.channels = 8;
    config->known_frames = 2;
    config->crop_rows = 12;
    config->crop_columns = 18;
    config->training.steps = 40;
    config->round.steps = 80;
    return config;
}

FieldModel *restless_field_model(const FieldConfig *config) {
    FieldModel *model = nullptr;
    assert_succeeds(model = field_model_new(config, nullptr, &error));
    const Tensor *output = tensors_find(model->weights, PIGEORNN_OUTPUT_LAYER ".weight");
    Random random = random_seeded(1);
    for (size_t i = 0; i < shape_count(output->shape); i++)
        output->data[i] = (float)random_between(&random, -0.3, 0.3);
    return model;
}
