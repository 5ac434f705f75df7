#include "cloud/cli/offline.h"

#include "common/base/command.h"
#include "common/tasks/melt_pool/model_file.h"

static char *model_path;
static char *scaling;
static char *threshold;

const GOptionEntry offline_options[] = {
    {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model_path, "The model file", "MODEL"},
    {"scaling", 0, 0, G_OPTION_ARG_STRING, &scaling,
     "whole-file scales each weld by its own statistics, as the paper does and no live cell can",
     "whole-file"},
    {"threshold", 0, 0, G_OPTION_ARG_STRING, &threshold, "The alarm's threshold, in place of the model's",
     "P"},
    {0},
};

static bool adjust_model(Offline *offline, GError **error) {
    Config *config = offline->model->config;
    g_autofree char *assignment = threshold ? g_strconcat("alarm.threshold=", threshold, NULL) : NULL;
    if (assignment && !settings_assign(config_settings, assignment, config, error))
        return false;
    if (offline->whole_file && config->scaling == SCALING_CAUSAL)
        return FAIL_USAGE(error,
                          "--scaling whole-file is for imported weights and models with model.scaling=fixed; "
                          "%s has causal features of its own",
                          model_path);
    if (offline->whole_file)
        config->scaling = SCALING_FIXED;
    return true;
}

Offline *offline_open(char *const *paths, RowNeeds needs, GError **error) {
    if (!model_path || (scaling && !g_str_equal(scaling, "whole-file"))) {
        (void)FAIL_USAGE(error,
                         model_path ? "--scaling can only be whole-file" : "name the model with --model");
        return NULL;
    }
    g_autoptr(Offline) offline = g_new0(Offline, 1);
    offline->whole_file = scaling != NULL;
    offline->model = model_read_file(model_path, error);
    if (!offline->model || !adjust_model(offline, error))
        return NULL;
    offline->welds = recording_read(paths, offline->model->config, needs, error);
    if (!offline->welds)
        return NULL;
    offline->predictor = predictor_new(offline->model, &offline->model->config->alarm);
    return g_steal_pointer(&offline);
}

void offline_free(Offline *offline) {
    if (!offline)
        return;
    g_clear_pointer(&offline->welds, g_ptr_array_unref);
    predictor_free(offline->predictor);
    model_free(offline->model);
    g_free(offline);
}

Verdict *offline_run(Offline *offline, const Weld *weld) {
    if (offline->whole_file) {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, (Weld *)weld);
        offline->model->scaling = scaling_fit(offline->model->config, alone);
    }
    return predictor_run(offline->predictor, weld);
}
