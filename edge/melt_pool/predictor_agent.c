#include "common/tasks/melt_pool/records.h"
#include "edge/commands.h"
#include "edge/melt_pool/forecaster.h"
#include "edge/melt_pool/input.h"

static bool serve(Forecaster *forecaster, char **recordings, GError **error) {
    g_autoptr(Ports) ports = ports_open(forecaster_agent(forecaster), PREDICTOR_ROLE, error);
    FeedPlan plan;
    return ports && (!forecaster_await_plan(forecaster, ports_panel(ports), INT64_MAX, &plan) ||
                     input_run(recordings, &plan, NEED_FEATURES, ports, error));
}

bool predictor_command(int argc, char **argv, GError **error) {
    g_autofree char *model = nullptr;
    double threshold = NAN;
    ClipOptions clips = CLIP_DEFAULTS;
    const GOptionEntry options[] = {
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model, "A model file, to run until the server assigns one",
         "MODEL"},
        {"threshold", 0, 0, G_OPTION_ARG_DOUBLE, &threshold,
         "This cell's alarm threshold, in place of the model's", "P"},
        {"clip-s", 0, 0, G_OPTION_ARG_DOUBLE, &clips.seconds,
         "How much of the frames around an alarm is kept (1)", "SECONDS"},
        {"clip-quota-mb", 0, 0, G_OPTION_ARG_DOUBLE, &clips.quota_mb,
         "The most that such clips may take; 0 keeps none (1024)", "MB"},
        {},
    };
    Usage usage = {"[RECORDING...]",
                   "Gives a verdict for each frame. Frames come from recordings, a socket, MQTT or standard "
                   "input.",
                   options,
                   agent_options,
                   0,
                   -1,
                   {input_options, port_options},
                   PREDICTOR_ROLE};
    char **recordings = command_parse(&usage, argc, argv, error);
    if (!recordings || !input_check_options(recordings, error))
        return false;
    if (!(clips.seconds > 0 && clips.seconds <= 60 && clips.quota_mb >= 0 && clips.quota_mb <= 1e9))
        return FAIL_USAGE(error, "--clip-s must be above 0 and at most 60, and --clip-quota-mb 0 or more");
    Forecaster *forecaster =
        forecaster_start(&(ForecasterPlan){model, input_can_wait(), nullptr, threshold, clips}, error);
    if (!forecaster)
        return false;
    bool served = serve(forecaster, recordings, error);
    return forecaster_stop(forecaster, served ? error : nullptr) && served;
}
