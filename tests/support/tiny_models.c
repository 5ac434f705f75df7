#include "tests/support/tiny_models.h"

#include "common/base/files.h"
#include "common/sim/film.h"
#include "common/tasks/field/model_file.h"
#include "common/tasks/history/model_file.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/records.h"
#include "common/tasks/melt_pool/saddle_file.h"
#include "common/tasks/vision/segmenter_file.h"
#include "common/wire/batch.h"
#include "tests/support/small_walls.h"
#include "tests/support/testing.h"

Segmenter *tiny_segmenter(void) {
    static Segmenter *segmenter;
    if (segmenter)
        return segmenter;
    g_autoptr(SegmenterDesign) design = film_design(VIEW_POOL);
    design->width = 1;
    design->resolution = design->camera.rows = design->camera.columns = TINY_SIDE;
    g_autoptr(Tensors) weights = segmenter_initial_weights(design);
    assert_succeeds((segmenter = segmenter_new(design, weights, nullptr, &error)));
    return segmenter;
}

const HistoryModel *tiny_history_model(void) {
    static HistoryModel *model;
    if (model)
        return model;
    g_autoptr(HistoryConfig) config = history_config_new();
    config->layers = 2;
    config->interval_ms = 1;
    config->power_w = (Interval){100, 300};
    config->speed_m_s = (Interval){0.5, 1.5};
    config->spot_um = (Interval){80, 120};
    config->physics = (HistoryPhysics){300, 0.4, 30, 10, 1, 1, 1};
    assert_succeeds((model = history_model_new(config, nullptr, &error)));
    return model;
}

const Model *tiny_model(void) {
    static Model *model;
    if (model)
        return model;
    g_autoptr(Config) config = config_new();
    config->window_frames = 3;
    config->horizon_frames = config->hidden_units = config->mlp_units = config->layers = 2;
    char *schema[] = {("schema.features=" TINY_FEATURES), "schema.xray_features=xray",
                      "schema.settling_features=", "model.inputs=all", nullptr};
    assert_succeeds(config_apply(config, nullptr, schema, &error));
    g_autoptr(GPtrArray) none = weld_array_new();
    const SaddleScaling unscaled = saddle_scaling_fit(&config->schema, none);
    g_autoptr(Saddle) saddle = saddle_new(config, &unscaled, nullptr, nullptr);
    assert_succeeds(saddle_attach(saddle, config, &error) && gauge_attach(tiny_segmenter(), config, &error));
    const Scaling scaling = scaling_fit(config, none);
    return model = model_new(config, &scaling);
}

static bool write_field_model(const char *path, GError **error) {
    g_autoptr(FieldConfig) config = small_field_config();
    config->sizes.features = config->sizes.channels = config->sizes.node_channels = 1;
    config->horizon_frames = 2;
    g_autoptr(FieldModel) model = restless_field_model(config);
    return field_model_write_file(model, path, error);
}

static bool write_model(const char *task, const char *path, GError **error) {
    return g_str_equal(task, MELT_POOL_TASK) ? model_write_file(tiny_model(), path, error)
           : g_str_equal(task, SADDLE_TASK)
               ? saddle_write_file(tiny_model()->config->xray_estimator, path, error)
           : g_str_equal(task, SEGMENTER_TASK) ? segmenter_write_file(tiny_segmenter(), path, error)
           : g_str_equal(task, HISTORY_TASK)   ? history_model_write_file(tiny_history_model(), path, error)
                                               : write_field_model(path, error);
}

GBytes *tiny_model_file(const char *task) {
    static GData *files;
    if (!g_datalist_get_data(&files, task)) {
        assert_succeeds(write_model(task, scratch("tiny.model"), &error));
        g_datalist_set_data(&files, task, file_read(scratch("tiny.model"), BUNDLE_MOST_BYTES, nullptr));
    }
    return g_datalist_get_data(&files, task);
}

GBytes *tiny_frame_png(void) {
    g_autoptr(Image) frame = image_new(TINY_SIDE, TINY_SIDE, SAMPLE_U8);
    memset(frame->u8, 200, image_pixels(frame) / 2);
    return image_encode_png(frame);
}

GBytes *tiny_chunk(uint64_t run) {
    enum { RECORDS = 2 };
    g_autoptr(json_t) fields = frame_record_fields(&tiny_model()->config->schema);
    ChunkHead head = {.boot = 1,
                      .first_sequence = run * RECORDS,
                      .run = run,
                      .last = true,
                      .task = MELT_POOL_TASK,
                      .stream = PREDICTOR_ROLE,
                      .condition = "flat"};
    g_snprintf(head.weld, NAME_SIZE, "w%" PRIu64, run);
    g_autoptr(Chunk) chunk = chunk_new(&head, fields);
    for (int64_t i = 0; i < RECORDS; i++)
        chunk_append(chunk, &(int64_t){10000 * i}, (float[MAX_RECORD_WIDTH]){1, 2, (float)(run + i)}, 1);
    return chunk_encode(chunk);
}

GBytes *tiny_batch(uint64_t run) {
    g_autoptr(GArray) batch = batch_new();
    g_array_append_vals(batch, &(BatchEntry){tiny_chunk(run), 5}, 1);
    return batch_encode(batch);
}
