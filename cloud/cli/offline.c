#include "cloud/cli/offline.h"

#include "common/base/command.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/saddle_file.h"

static char *scaling;
static char *threshold;

const GOptionEntry offline_options[] = {
    {"scaling", 0, 0, G_OPTION_ARG_STRING, &scaling,
     "whole-file scales each weld by its own statistics, as the paper does and no live cell can",
     "whole-file"},
    {"threshold", 0, 0, G_OPTION_ARG_STRING, &threshold, "The alarm's threshold, in place of the model's",
     "P"},
    {},
};

static bool adjust_model(Offline *offline, GError **error) {
    Config *config = offline->subject.model->config;
    g_autofree char *assignment = threshold ? g_strconcat("alarm.threshold=", threshold, nullptr) : nullptr;
    if (assignment && !settings_assign(config_settings, assignment, config, error))
        return false;
    if (offline->subject.whole_file && config->scaling == SCALING_CAUSAL)
        return FAIL_USAGE(error,
                          "--scaling whole-file is for imported weights and models with model.scaling=fixed; "
                          "this one has causal features of its own");
    if (offline->subject.whole_file)
        config->scaling = SCALING_FIXED;
    return true;
}

static bool open_melt_pool(Offline *offline, const Bundle *bundle, GError **error) {
    Subject *subject = &offline->subject;
    subject->model = model_from_bundle(bundle, error);
    if (!subject->model || !adjust_model(offline, error))
        return false;
    subject->predictor = predictor_new(subject->model, &subject->model->config->alarm);
    return true;
}

static bool open_saddle(Offline *offline, const Bundle *bundle, GError **error) {
    if (scaling || threshold)
        return FAIL_USAGE(error, "a saddle model takes no --scaling or --threshold");
    offline->saddle = saddle_from_bundle(bundle, error);
    return offline->saddle != nullptr;
}

static bool read_welds(Offline *offline, char *const *paths, RowNeeds needs, GError **error) {
    if (offline->saddle) {
        offline->welds = saddle_read_welds(paths, offline->saddle->config,
                                           needs & NEED_LABELS ? INPUTS_ALL : INPUTS_CAMERA, error);
        return offline->welds != nullptr;
    }
    const Config *config = offline->subject.model->config;
    offline->welds = recording_read(paths, config, needs, error);
    return offline->welds && welds_check_origin(offline->welds, origin_of_config(config), error);
}

Offline *offline_open(const char *model_path, char *const *paths, RowNeeds needs, GError **error) {
    if (scaling && !g_str_equal(scaling, "whole-file")) {
        (void)FAIL_USAGE(error, "--scaling can only be whole-file");
        return nullptr;
    }
    g_autoptr(Offline) offline = g_new0(Offline, 1);
    offline->subject.whole_file = scaling != nullptr;
    g_autoptr(Bundle) bundle = bundle_read_file(model_path, error);
    if (!bundle)
        return nullptr;
    if (!(g_str_equal(bundle_task(bundle), SADDLE_TASK) ? open_saddle : open_melt_pool)(offline, bundle,
                                                                                        error))
        return FAIL_NULL_WITHIN(error, "%s: ", model_path);
    return read_welds(offline, paths, needs, error) ? g_steal_pointer(&offline) : nullptr;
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
