#include "cloud/learn/train.h"
#include "cloud/torch/session.h"
#include "cloud/trainer/commands.h"
#include "common/base/files.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/recording.h"

static bool show_progress(void *line, const char *stage, double fraction) {
    progress_show(line, stage, fraction);
    return true;
}

Progress progress_on(ProgressLine *line) {
    return (Progress){show_progress, line};
}

static void report(const Model *model, const char *path, bool as_json) {
    if (as_json) {
        g_autofree char *name = g_filename_display_name(path);
        g_autoptr(json_t) json = json_pack("{ss sO}", "model", name, "lineage", model->lineage);
        json_print(json);
        return;
    }
    printf("Wrote %s: %" PRId64 " steps on %" PRId64 " windows from %" PRId64 " welds.\n"
           "Score it on welds that it has not seen: weldloop eval --model %s FILE|DIR...\n",
           path, json_get_integer(model->lineage, "steps"), json_get_integer(model->lineage, "new_samples"),
           json_get_integer(model->lineage, "new_welds"), path);
}

bool train_melt_pool_command(int argc, char **argv, GError **error) {
    g_autofree char *output = NULL;
    g_autofree char *device = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The model file to write", "MODEL"},
        {"device", 0, 0, G_OPTION_ARG_STRING, &device, "Where libtorch runs: cpu (the default) or cuda",
         "NAME"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", NULL},
        {0},
    };
    Usage usage = {"FILE|DIR... -o MODEL",
                   "Trains the predictor on labelled recordings.",
                   options,
                   config_options,
                   1,
                   -1};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths)
        return false;
    if (!output)
        return FAIL_USAGE(error, "name the model file with -o");
    if (!file_check_writable(output, error) || (device && !torch_choose_device(device, error)))
        return false;
    g_autoptr(Config) config = config_from_options(NULL, error);
    g_autoptr(GPtrArray) welds =
        config ? recording_read(paths, config, NEED_FEATURES | NEED_LABELS, error) : NULL;
    if (!welds)
        return false;

    ProgressLine line = {0};
    Progress progress = progress_on(&line);
    g_autoptr(Model) model = train_model(config, welds, &progress, error);
    progress_end(&line);
    if (!model || !model_write_file(model, output, error))
        return false;
    report(model, output, as_json);
    return true;
}
