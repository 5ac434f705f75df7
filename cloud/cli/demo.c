#include "cloud/cli/commands.h"
#include "cloud/demo/showroom.h"
#include "cloud/demo/story.h"
#include "cloud/demo/thermal_story.h"
#include "common/base/stop.h"

/* Takes a story's figures, which are NULL if it failed. */
static bool demo_finish(json_t *figures, bool as_json, GError **error) {
    g_autoptr(json_t) taken = figures;
    if (!taken && stop_requested()) {
        g_clear_error(error);
        return FAIL(error, ERROR_CONFLICT, "interrupted");
    }
    if (taken && as_json)
        json_print(taken);
    return taken != nullptr;
}

/* A demo that takes no options of its own. */
static bool tell(json_t *(*story)(const char *programs, GError **error), const char *description, int argc,
                 char **argv, GError **error) {
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "End with one line of JSON", nullptr},
        {},
    };
    if (!command_parse(&(Usage){"", description, options}, argc, argv, error))
        return false;
    stop_on_signals();
    g_autofree char *programs = command_sibling("");
    return demo_finish(story(programs, error), as_json, error);
}

static bool demo_thermal_command(int argc, char **argv, GError **error) {
    return tell(thermal_story_tell,
                "Trains a field model in simulation, and lets it adapt to a simulated shop and its camera.",
                argc, argv, error);
}

static json_t *filmed_story_tell(const char *programs, GError **error) {
    return story_tell(&(StoryPlan){programs, .seed = 1, .filmed = true}, error);
}

static bool demo_vision_command(int argc, char **argv, GError **error) {
    return tell(
        filmed_story_tell,
        "Trains two segmenters, and runs the learning loop on simulated frames of the pool and the seam.",
        argc, argv, error);
}

const Command demo_commands[] = {
    {"thermal", "A wall's temperature forecast adapts to a new camera.", demo_thermal_command},
    {"vision", "The loop runs from pixels, with nobody labelling.", demo_vision_command},
    {},
};

bool demo_command(int argc, char **argv, GError **error) {
    g_autofree char *prior = nullptr;
    g_autofree char *fresh = nullptr;
    gboolean as_json = FALSE;
    gboolean serve = FALSE;
    int seed = 1;
    const GOptionEntry options[] = {
        {"prior", 0, 0, G_OPTION_ARG_FILENAME, &prior, "Labelled recordings of the original condition",
         "DIR"},
        {"new", 0, 0, G_OPTION_ARG_FILENAME, &fresh, "And of the new one", "DIR"},
        {"serve", 0, 0, G_OPTION_ARG_NONE, &serve,
         "Keep a small, drifting fleet running, to see in the console", nullptr},
        {"seed", 0, 0, G_OPTION_ARG_INT, &seed, "For the simulator and for training (1)", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "End with one line of JSON", nullptr},
        {},
    };
    Usage usage = {
        "",
        "Runs two agents, the server, PostgreSQL and the trainer through a change of working condition.\n"
        "The welds are simulated, unless you give recordings.",
        options};
    if (!command_parse(&usage, argc, argv, error))
        return false;
    if (!prior != !fresh || seed < 0)
        return FAIL_USAGE(error, seed < 0 ? "--seed must not be negative"
                                          : "give both --prior and --new, or neither");
    if (serve && (prior || as_json))
        return FAIL_USAGE(error, "--serve takes no recordings, and gives no JSON");
    stop_on_signals();
    g_autofree char *programs = command_sibling("");
    if (serve)
        return showroom_run(programs, seed, error);
    return demo_finish(story_tell(&(StoryPlan){programs, prior, fresh, seed}, error), as_json, error);
}
