/* make_fixtures FOLDER: saves one of everything that this release stores, for test_formats.c to open in later
 * ones. Its keys and tokens belong to a plant that ends with this program. */
#include "common/base/files.h"
#include "common/tasks/field/recording_settings.h"
#include "common/tasks/task.h"
#include "tests/support/fleet.h"
#include "tests/support/tiny_models.h"

#include <signal.h>

static const char *folder;

static const char *place(const char *name) {
    return format("%s/%s", folder, name);
}

static void save_text(const char *name, const char *text) {
    assert_succeeds(file_write_text(place(name), text, FILE_SHARED, &error));
}

static void save_models_and_settings(void) {
    for (const Task *task = tasks; task->name; task++)
        assert_succeeds(file_write(place(format("%s.model", task->name)), tiny_model_file(task->name),
                                   FILE_SHARED, &error));
    save_text("model.ini", "[schema]\nversion = 1\nrate_hz = 50\n\n[model]\nlayers = 2\n");
    run_successfully("cp", SOURCE_DIR "/deploy/config/server.conf", folder);
    const MaterialSettings steel = material_settings_default(MATERIAL_STEEL);
    assert_succeeds(recording_settings_write(folder, &(FieldSequence){field_default_grid, 0, 0.25, 300},
                                             (Bead){6, 2}, &steel, &error));
}

static void weld(Cell *cell, double duration_s) {
    g_autoptr(Weld) simulated =
        weld_simulate(&(SimPlan){"nominal", SIM_HEALTHY, false, duration_s, cell->welds}, "weld");
    assert_succeeds(cell_weld(cell, simulated, nullptr, nullptr, &error));
}

/* A server that has one weld, and an agent that holds a second which the server has not seen. */
static void save_plant(void) {
    g_autoptr(Config) config = config_new();
    config->layers = config->hidden_units = config->mlp_units = 2;
    g_autoptr(Model) model = untrained_model(config);
    weldloop("group", "set", "learning.start=on-request", "rollout.mode=direct");
    Cell *cell = started_cell("a", nullptr);
    await_running(cell, publish(model, nullptr));
    weld(cell, 1);
    json_decref(cell_await_weld(cell, plant, nullptr));
    await_value(rollout_path(nullptr), "stage", "\"done\"");
    save_text("weld.csv", run_successfully("weldloop", "data", "export", "1"));
    save_text("invitation.txt", run_successfully("weldloop", "agent", "invite", "b", "predictor"));
    run_successfully("weldloop-server", "rotate", "signing-key", "--data", plant->data);
    run_successfully("weldloop-server", "backup", place("backup"), "--data", plant->data);
    process_stop(plant->server, SIGTERM);
    weld(cell, 0.5);
    cell_agent_stop(&cell->predictor, SIGTERM);
    run_successfully("cp", "-r", cell->predictor.folder, place("agent"));
    run_successfully("rm", "-f", place("agent/spool.reserve"));
    run_successfully("cp", format("%s/" OPERATOR_FILE, plant->data), folder);
    g_autoptr(json_t) facts = json_pack("{sI sI}", "agent", (json_int_t)cell->predictor.id, "records",
                                        (json_int_t)cell->predictor.records_sent);
    assert_succeeds(json_write_file(place("facts.json"), facts, &error));
}

static void save_everything(void **) {
    assert_succeeds(folder_make(folder, &error));
    save_models_and_settings();
    save_plant();
}

int main(int argc, char **argv) {
    if (argc != 2 || g_file_test(argv[1], G_FILE_TEST_EXISTS)) {
        fputs("Name a folder that does not exist yet. A released version's fixtures must never change.\n",
              stderr);
        return 2;
    }
    folder = argv[1];
    const struct CMUnitTest steps[] = {
        cmocka_unit_test_setup_teardown(save_everything, plant_up, plant_down)};
    return cmocka_run_group_tests(steps, nullptr, nullptr);
}
