#include "cloud/cli/offline.h"

#include "common/base/command.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/saddle/saddle_file.h"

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
    Config *config = offline->subject.model->config;
    g_autofree char *assignment = threshold ? g_strconcat("alarm.threshold=", threshold, NULL) : NULL;
    if (assignment && !settings_assign(config_settings, assignment, config, error))
        return false;
    if (offline->subject.whole_file && config->scaling == SCALING_CAUSAL)
        return FAIL_USAGE(error,
                          "--scaling whole-file is for imported weights and models with model.scaling=fixed; "
                          "%s has causal features of its own",
                          model_path);
    if (offline->subject.whole_file)
        config->scaling = SCALING_FIXED;
    return true;
}

static bool open_melt_pool(Offline *offline, const Bundle *bundle, char *const *paths, RowNeeds needs,
                           GError **error) {
    offline->subject.model = model_from_bundle(bundle, error);
    if (!offline->subject.model)
        return FAIL_WITHIN(error, "%s: ", model_path);
    if (!adjust_model(offline, error))
        return false;
    offline->subject.predictor =
        predictor_new(offline->subject.model, &offline->subject.model->config->alarm);
    offline->welds = recording_read(paths, offline->subject.model->config, needs, error);
    return offline->welds &&
           welds_check_origin(offline->welds, origin_of_config(offline->subject.model->config), error);
}

static bool open_saddle(Offline *offline, const Bundle *bundle, char *const *paths, RowNeeds needs,
                        GError **error) {
    if (scaling || threshold)
        return FAIL_USAGE(error, "%s is a saddle model, which takes no --scaling or --threshold", model_path);
    offline->saddle = saddle_from_bundle(bundle, error);
    if (!offline->saddle)
        return FAIL_WITHIN(error, "%s: ", model_path);
    offline->welds = saddle_read_welds(paths, offline->saddle->config,
                                       needs & NEED_LABELS ? INPUTS_ALL : INPUTS_CAMERA, error);
    return offline->welds != NULL;
}

Offline *offline_open(char *const *paths, RowNeeds needs, GError **error) {
    if (!model_path || (scaling && !g_str_equal(scaling, "whole-file"))) {
        (void)FAIL_USAGE(error,
                         model_path ? "--scaling can only be whole-file" : "name the model with --model");
        return NULL;
    }
    g_autoptr(Offline) offline = g_new0(Offline, 1);
    offline->model_path = model_path;
    offline->subject.whole_file = scaling != NULL;
    g_autoptr(Bundle) bundle = bundle_read_file(model_path, error);
    if (!bundle)
        return NULL;
    bool opened = g_str_equal(bundle_task(bundle), SADDLE_TASK)
                      ? open_saddle(offline, bundle, paths, needs, error)
                      : open_melt_pool(offline, bundle, paths, needs, error);
    return opened ? g_steal_pointer(&offline) : NULL;
}

void offline_free(Offline *offline) {
    if (!offline)
        return;
    g_clear_pointer(&offline->welds, g_ptr_array_unref);
    predictor_free(offline->subject.predictor);
    model_free(offline->subject.model);
    saddle_unref(offline->saddle);
    g_free(offline);
}
