#include "cloud/learn/history_curve.h"
#include "cloud/learn/history_train.h"
#include "cloud/trainer/commands.h"
#include "common/base/settings_options.h"
#include "common/tasks/history/model_file.h"
#include "common/tasks/history/track_files.h"

static gboolean with_curve;

static const GOptionEntry options[] = {
    {"learning-curve", 0, 0, G_OPTION_ARG_NONE, &with_curve,
     "Also measure how the error falls with more tracks, beside a dense net and an LSTM; eval --report plots it",
     nullptr},
    {},
};

static HistoryModel *train(const HistoryConfig *config, const GPtrArray *tracks, const Progress *progress,
                           GError **error) {
    g_autoptr(HistoryModel) model = history_train(config, tracks, progress, error);
    if (model && with_curve &&
        json_object_set_new(model->lineage, "learning_curve",
                            history_learning_curve(config, tracks, progress, error)) != 0)
        return nullptr;
    return g_steal_pointer(&model);
}

bool train_history_command(int argc, char **argv, GError **error) {
    char **paths = train_parse(&(Usage){"FILE|DIR... -o MODEL",
                                        "Trains APIDL on laser tracks. docs/history.md lists the settings.",
                                        options, settings_options},
                               argc, argv, error);
    g_autoptr(HistoryConfig) config = history_config_new();
    g_autoptr(GPtrArray) tracks = paths && settings_from_options(history_settings, config, error)
                                      ? tracks_read(paths, &(TrackDefaults){config->length_mm}, error)
                                      : nullptr;
    if (!tracks)
        return false;
    ProgressLine line = {};
    Progress progress = progress_on(&line);
    g_autoptr(HistoryModel) model = train(config, tracks, &progress, error);
    progress_end(&line);
    if (!model || !history_model_write_file(model, train_output(), error))
        return false;
    train_report(model->lineage, "times", "tracks");
    return true;
}
