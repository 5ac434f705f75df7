#include "cloud/learn/train_saddle.h"
#include "cloud/trainer/commands.h"
#include "common/tasks/melt_pool/config_options.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/saddle_file.h"
#include "common/tasks/vision/segmenter_file.h"

static const char operands[] = "FILE|DIR... -o MODEL";
static char *saddle_path;
static char *segmenter_path;

/* `train saddle` takes all but the first. */
static const GOptionEntry options[] = {
    {"saddle", 0, 0, G_OPTION_ARG_FILENAME, &saddle_path,
     "A saddle model to build in, which estimates the X-ray features where they are missing", "MODEL"},
    {"segmenter", 0, 0, G_OPTION_ARG_FILENAME, &segmenter_path,
     "Measures recordings that are frames; a predictor has it built in", "MODEL"},
    {},
};

static Config *config_with_saddle(GError **error) {
    g_autoptr(Saddle) saddle = saddle_read_file(saddle_path, error);
    if (!saddle)
        return nullptr;
    g_autoptr(Config) base = config_copy(saddle->config);
    base->inputs = INPUTS_ALL;
    g_autoptr(Config) config = config_from_options(base, error);
    return config && saddle_attach(saddle, config, error) ? g_steal_pointer(&config) : nullptr;
}

static bool add_segmenter(Config *config, GError **error) {
    g_autoptr(Segmenter) segmenter = segmenter_path ? segmenter_read_file(segmenter_path, error) : nullptr;
    return !segmenter_path || (segmenter && (gauge_attach(segmenter, config, error) ||
                                             FAIL_WITHIN(error, "%s: ", segmenter_path)));
}

/* All that the model learns from must have been measured as it will measure. */
static bool check_origins(const Config *config, const GPtrArray *welds, GError **error) {
    const Origin origin = origin_of_config(config);
    const json_t *saddle = config->xray_estimator ? config->xray_estimator->lineage : nullptr;
    if (saddle && !origins_equal(origin, (Origin){json_get_integer(saddle, "segmenter"),
                                                  json_get_integer(saddle, "calibration")}))
        return FAIL(error, ERROR_CONFLICT,
                    "%s was trained on features measured otherwise; give both the same --segmenter",
                    saddle_path);
    return welds_check_origin(welds, origin, error) ||
           FAIL_WITHIN(error, "--segmenter must be the one that measured the welds: ");
}

bool train_melt_pool_command(int argc, char **argv, GError **error) {
    char **paths = train_parse(
        &(Usage){operands, "Trains the predictor on labelled recordings.", options, settings_options}, argc,
        argv, error);
    if (!paths)
        return false;
    g_autoptr(Config) config = saddle_path ? config_with_saddle(error) : config_from_options(nullptr, error);
    g_autoptr(GPtrArray) welds = config && add_segmenter(config, error)
                                     ? recording_read(paths, config, NEED_FEATURES | NEED_LABELS, error)
                                     : nullptr;
    if (!welds || !check_origins(config, welds, error))
        return false;

    ProgressLine line = {};
    Progress progress = progress_on(&line);
    g_autoptr(Model) model =
        (saddle_path ? train_with_estimates : train_model)(config, welds, &progress, error);
    progress_end(&line);
    if (!model || !model_write_file(model, train_output(), error))
        return false;
    train_report(model->lineage, "windows", "welds");
    return true;
}

bool train_saddle_command(int argc, char **argv, GError **error) {
    char **paths =
        train_parse(&(Usage){operands, "Trains the estimator of X-ray features on recordings that have them.",
                             options + 1, settings_options},
                    argc, argv, error);
    g_autoptr(Config) config = paths ? config_from_options(nullptr, error) : nullptr;
    g_autoptr(GPtrArray) welds = config && add_segmenter(config, error)
                                     ? saddle_read_welds(paths, config, INPUTS_ALL, error)
                                     : nullptr;
    if (!welds || !check_origins(config, welds, error))
        return false;

    ProgressLine line = {};
    Progress progress = progress_on(&line);
    g_autoptr(Saddle) saddle = train_saddle(config, welds, &progress, error);
    progress_end(&line);
    if (saddle && config->segmenter)
        json_object_update_new(saddle->lineage, json_pack("{si si}", "segmenter", config->segmenter->version,
                                                          "calibration", config->segmenter->calibration));
    if (!saddle || !saddle_write_file(saddle, train_output(), error))
        return false;
    train_report(saddle->lineage, "frames", "welds");
    return true;
}
