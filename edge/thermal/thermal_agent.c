#include "common/tasks/field/records.h"
#include "common/tasks/field/watcher.h"
#include "edge/commands.h"
#include "edge/thermal/service.h"

#include <errno.h>

static const ThermalService *const services[] = {&field_service, &history_service};

bool thermal_show(const char *line, GError **error) {
    return (puts(line) >= 0 && fflush(stdout) == 0) ||
           FAIL(error, ERROR_UNAVAILABLE, "cannot write the results: %s", g_strerror(errno));
}

/* The first model says which task the agent serves. It is loaded before there is a lineup. */
static const ThermalService *service;

static void *load([[maybe_unused]] void *context, const Bundle *bundle, GError **error) {
    for (size_t i = 0; !service && i < G_N_ELEMENTS(services); i++)
        if (g_strcmp0(services[i]->task, bundle_task(bundle)) == 0)
            service = services[i];
    if (!service)
        return FAIL_NULL(error, ERROR_INVALID, "a model for the task \"%s\", which is not a thermal one",
                         bundle_task(bundle));
    return service->loader.load(service->loader.context, bundle, error);
}

static void unload(void *loaded) {
    if (loaded)
        service->loader.unload(loaded);
}

bool thermal_command(int argc, char **argv, GError **error) {
    g_autofree char *model = nullptr;
    gboolean follow = FALSE;
    double interlayer_c = FIELD_DEFAULT_INTERLAYER_C;
    const GOptionEntry options[] = {
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model, "A model file, to run until the server assigns one",
         "MODEL"},
        {"follow", 'f', 0, G_OPTION_ARG_NONE, &follow,
         "Keep reading as the camera adds frames and recordings", nullptr},
        {"interlayer-c", 0, 0, G_OPTION_ARG_DOUBLE, &interlayer_c, "The temperature to count down to (250)",
         "CELSIUS"},
        {},
    };
    Usage usage = {
        "DIR...",
        "Forecasts temperatures from an infrared camera's frames, as CSV. A DIR is a recording, or holds several.\n"
        "With a history model, it may also be or hold tables of laser tracks.",
        options,
        agent_options,
        1,
        -1,
        .service = THERMAL_ROLE};
    char **paths = command_parse(&usage, argc, argv, error);
    if (!paths)
        return false;
    if (follow && paths[1])
        return FAIL_USAGE(error, "--follow takes one folder");
    g_autoptr(Agent) agent =
        agent_start(&(AgentPlan){THERMAL_ROLE, &(Loader){load, unload}, model, .lossless = true}, error);
    if (!agent)
        return false;
    return !keeper_await_lineup(agent_keeper(agent), INT64_MAX, nullptr, nullptr) ||
           service->serve(agent, &(ThermalInput){paths, follow, interlayer_c}, error);
}
