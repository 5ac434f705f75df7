#include "cloud/demo/thermal_story.h"

#include "cloud/demo/narrator.h"
#include "cloud/demo/thermal_cell.h"

enum { LAYERS = 6, SHADOW_LAYERS = 4 }; /* as many as a round needs, and a stage of a rollout */

typedef struct {
    Plant *plant;
    ThermalCell *cell;
    json_t *job;
    WallOutcome before;
    WallOutcome after;
} Story;

/* The dwell is no whole number of frames, since a camera does not wait for the torch. */
static WallSettings short_wall(double wire_feed_m_min, double travel_m_min) {
    WallSettings settings = wall_settings_default();
    settings.wall.layers = LAYERS;
    settings.process.wire_feed_m_min = wire_feed_m_min;
    settings.process.travel_m_min = travel_m_min;
    settings.process.dwell_s = 25.09;
    return settings;
}

static bool set_up(Story *story, GError **error) {
    static const double recipes[][2] = {{5, 0.48}, {6, 0.42}, {7, 0.5}};
    Plant *plant = story->plant;
    narrate("Simulating %zu walls of %d layers, training the first model on them, and starting the server.",
            G_N_ELEMENTS(recipes), LAYERS);
    g_autofree char *walls = g_build_filename(plant->folder, "simulated", nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(recipes); i++) {
        const WallSettings settings = short_wall(recipes[i][0], recipes[i][1]);
        g_autofree char *folder = g_strdup_printf("%s/wall-%zu", walls, i + 1);
        if (!wall_record(&settings, 0, folder, error))
            return false;
    }
    g_autofree char *model = g_build_filename(plant->folder, "first.model", nullptr);
    g_autoptr(Process) training = plant_process(plant, "weldloop", "training");
    process_add(training, "train", "field", walls, "-o", model, "--set", "training.steps=600", "--set",
                "round.steps=600", nullptr);
    if (!process_start(training, error) || !plant_start_server(plant, error) ||
        !process_start(plant->trainer, error) ||
        !(story->cell = thermal_cell_new(plant, "cell-1", nullptr, error)) ||
        !plant_command(plant, error, "data", "import", walls, nullptr))
        return false;
    narrate("The server, the trainer and a cell's thermal agent are running.");
    return process_finish(training, error) &&
           plant_command(plant, error, "release", "publish", model, nullptr);
}

static bool build(Story *story, const char *what, size_t layers, WallOutcome *outcome, GError **error) {
    WallSettings settings = short_wall(6, 0.45);
    settings.wall.layers = layers;
    if (!thermal_cell_build(story->cell, &settings, outcome, error))
        return false;
    narrate("%s: release %" PRId64 " misses the worst node by %.1f%% of the range, 1.25 s ahead.", what,
            outcome->release, 100 * outcome->max_error);
    return true;
}

static bool is_shadowing(const json_t *agent, [[maybe_unused]] const void *context) {
    return json_get_text(agent, "shadowing") != nullptr;
}

static bool has_left_the_shadow(const json_t *agent, const void *release) {
    return json_get_integer(agent, "running_release") == *(const int64_t *)release;
}

static bool roll_out(Story *story, GError **error) {
    const int64_t release = json_get_integer(story->job, "release");
    g_autofree char *path = g_strdup_printf("/v1/agents/%" PRId64, story->cell->agent_id);
    g_autoptr(json_t) shadowing = plant_await(story->plant, path, is_shadowing, nullptr, error);
    g_autoptr(json_t) running = shadowing && build(story, "Another wall, with the new model in the shadow",
                                                   SHADOW_LAYERS, &(WallOutcome){}, error)
                                    ? plant_await(story->plant, path, has_left_the_shadow, &release, error)
                                    : nullptr;
    if (running)
        narrate("It has proved itself there, and takes over between two layers.");
    return running != nullptr;
}

static json_t *sum_up(const Story *story) {
    const json_t *report = json_object_get(story->job, "report");
    const double no_change =
        json_get_number(json_object_get(json_object_get(report, "new"), "shop"), "baseline_error");
    printf(
        "\nThe walls, the shop and the camera were simulated. No model had seen the wall that it forecast.\n"
        "Forecasting that nothing changes misses by %.1f%%.\n",
        100 * no_change);
    return json_pack("{ss sf sf sf sO sO sf}", "data", "simulated", "error_before", story->before.max_error,
                     "error_after", story->after.max_error, "no_change_error", no_change, "gate_new",
                     json_object_get(report, "new"), "gate_prior", json_object_get(report, "prior"),
                     "seconds", narrated_s());
}

json_t *thermal_story_tell(const char *programs, GError **error) {
    g_autoptr(Plant) plant = plant_new(programs, error);
    Story story = {plant};
    bool told = plant && set_up(&story, error) &&
                build(&story, "A wall in the shop, seen by its camera", LAYERS, &story.before, error) &&
                (story.job = narrate_round(
                     plant, "transfer learning, with the simulated layers replayed at 1:2", error)) &&
                roll_out(&story, error) && build(&story, "A third wall", LAYERS, &story.after, error);
    json_t *figures = told ? sum_up(&story) : nullptr;
    g_clear_pointer(&story.cell, thermal_cell_free);
    json_decref(story.job);
    return figures;
}
