#include "cloud/learn/field_train.h"
#include "cloud/trainer/commands.h"
#include "common/base/settings_options.h"
#include "common/tasks/field/model_file.h"
#include "common/tasks/field/recording_settings.h"
#include "common/tasks/field/walls.h"

static char *layers;
static char *parent_path;
static char **replay_paths;

static const GOptionEntry options[] = {
    {"layers", 0, 0, G_OPTION_ARG_STRING, &layers, "Only these, such as 1-15", "RANGE"},
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &parent_path, "Fine-tune this model, by its [round] settings",
     "MODEL"},
    {"replay", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &replay_paths,
     "With --from: recordings that it must not forget", "DIR"},
    {},
};

/* That of the first recording. */
static bool take_material(FieldConfig *config, char **paths, GError **error) {
    g_autoptr(GPtrArray) folders = field_recordings_named(paths, error);
    if (!folders)
        return false;
    RecordingSettings first;
    bool read = recording_settings_read(folders->pdata[0], &first, error);
    config->material = first.material;
    first.material.properties = nullptr;
    recording_settings_clear(&first);
    return read;
}

static FieldModel *from_scratch(char **paths, LayerRange range, const Progress *progress, GError **error) {
    g_autoptr(FieldConfig) config = field_config_new();
    g_autoptr(FieldWalls) walls =
        take_material(config, paths, error) && settings_from_options(field_settings, config, error)
            ? field_walls_load(paths, range, nullptr, error)
            : nullptr;
    return walls ? field_train(config, walls->layers, progress, error) : nullptr;
}

static FieldModel *from_parent(char **paths, LayerRange range, const Progress *progress, GError **error) {
    g_autoptr(FieldModel) parent = field_model_read_file(parent_path, error);
    if (!parent || !settings_from_options(field_settings, parent->config, error))
        return nullptr;
    const FieldSequence like = field_config_shape(parent->config);
    g_autoptr(FieldWalls) fresh = field_walls_load(paths, range, &like, error);
    g_autoptr(FieldWalls) prior = !fresh         ? nullptr
                                  : replay_paths ? field_walls_load(replay_paths, range, &like, error)
                                                 : field_walls_new();
    g_autoptr(json_t) lineage = json_pack("{ss}", "parent", parent->hash.text);
    return prior ? field_fine_tune(parent,
                                   &(Course){fresh->layers, prior->layers, parent->config->frozen_layers,
                                             lineage, progress},
                                   error)
                 : nullptr;
}

bool train_field_command(int argc, char **argv, GError **error) {
    char **paths =
        train_parse(&(Usage){"DIR... -o MODEL",
                             "Trains PIGeoRNN on recordings of walls. docs/thermal.md lists the settings.",
                             options, settings_options},
                    argc, argv, error);
    LayerRange range;
    if (!paths || !layer_range_parse(layers, &range, error))
        return false;
    if (replay_paths && !parent_path)
        return FAIL_USAGE(error, "--replay goes with --from");
    ProgressLine line = {};
    Progress progress = progress_on(&line);
    g_autoptr(FieldModel) model = (parent_path ? from_parent : from_scratch)(paths, range, &progress, error);
    progress_end(&line);
    if (!model || !field_model_write_file(model, train_output(), error))
        return false;
    train_report(model->lineage, "windows", "layers");
    return true;
}
