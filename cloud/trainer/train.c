#include "cloud/learn/train_saddle.h"
#include "cloud/torch/session.h"
#include "cloud/trainer/commands.h"
#include "common/base/files.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/saddle/saddle_file.h"

static bool show_progress(void *line, const char *stage, double fraction) {
    progress_show(line, stage, fraction);
    return true;
}

Progress progress_on(ProgressLine *line) {
    return (Progress){show_progress, line};
}

static char *output;
static char *device;
static gboolean as_json;
static char *saddle_path;

/* `train saddle` takes all but the first. */
static const GOptionEntry options[] = {
    {"saddle", 0, 0, G_OPTION_ARG_FILENAME, &saddle_path,
     "A saddle model to build in, which estimates the X-ray features where they are missing", "MODEL"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The model file to write", "MODEL"},
    {"device", 0, 0, G_OPTION_ARG_STRING, &device, "Where libtorch runs: cpu (the default) or cuda", "NAME"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", NULL},
    {0},
};

static char **parse(const char *description, const GOptionEntry *own_options, int argc, char **argv,
                    GError **error) {
    Usage usage = {"FILE|DIR... -o MODEL", description, own_options, config_options, 1, -1};
    char **paths = command_parse(&usage, argc, argv, error);
    bool ready = paths && (output || FAIL_USAGE(error, "name the model file with -o")) &&
                 file_check_writable(output, error) && (!device || torch_choose_device(device, error));
    return ready ? paths : NULL;
}

static void report(json_t *lineage, const char *samples) {
    if (as_json) {
        g_autofree char *name = g_filename_display_name(output);
        g_autoptr(json_t) json = json_pack("{ss sO}", "model", name, "lineage", lineage);
        json_print(json);
        return;
    }
    printf("Wrote %s: %" PRId64 " steps on %" PRId64 " %s from %" PRId64 " welds.\n"
           "Score it on welds that it has not seen: weldloop eval --model %s FILE|DIR...\n",
           output, json_get_integer(lineage, "steps"), json_get_integer(lineage, "new_samples"), samples,
           json_get_integer(lineage, "new_welds"), output);
}

static Config *config_with_saddle(GError **error) {
    g_autoptr(Saddle) saddle = saddle_read_file(saddle_path, error);
    if (!saddle)
        return NULL;
    g_autoptr(Config) base = config_copy(saddle->config);
    base->inputs = INPUTS_ALL;
    g_autoptr(Config) config = config_from_options(base, error);
    return config && saddle_attach(saddle, config, error) ? g_steal_pointer(&config) : NULL;
}

bool train_melt_pool_command(int argc, char **argv, GError **error) {
    char **paths = parse("Trains the predictor on labelled recordings.", options, argc, argv, error);
    if (!paths)
        return false;
    g_autoptr(Config) config = saddle_path ? config_with_saddle(error) : config_from_options(NULL, error);
    g_autoptr(GPtrArray) welds =
        config ? recording_read(paths, config, NEED_FEATURES | NEED_LABELS, error) : NULL;
    if (!welds)
        return false;

    ProgressLine line = {0};
    Progress progress = progress_on(&line);
    g_autoptr(Model) model =
        (saddle_path ? train_with_estimates : train_model)(config, welds, &progress, error);
    progress_end(&line);
    if (!model || !model_write_file(model, output, error))
        return false;
    report(model->lineage, "windows");
    return true;
}

bool train_saddle_command(int argc, char **argv, GError **error) {
    char **paths = parse("Trains the estimator of X-ray features on recordings that have them.", options + 1,
                         argc, argv, error);
    g_autoptr(Config) config = paths ? config_from_options(NULL, error) : NULL;
    g_autoptr(GPtrArray) welds = config ? saddle_read_welds(paths, config, INPUTS_ALL, error) : NULL;
    if (!welds)
        return false;

    ProgressLine line = {0};
    Progress progress = progress_on(&line);
    g_autoptr(Saddle) saddle = train_saddle(config, welds, &progress, error);
    progress_end(&line);
    if (!saddle || !saddle_write_file(saddle, output, error))
        return false;
    report(saddle->lineage, "frames");
    return true;
}
